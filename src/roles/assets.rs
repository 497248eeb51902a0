//! The files that ship inside the binary, so that `fable install` needs no checkout.

pub const INSTRUCTIONS: &str = include_str!("../../fable/fable.md");
pub const CODEX_INSTRUCTIONS: &str = include_str!("../../fable/codex.md");
pub const NO_INSTRUCTIONS: &str = include_str!("../../fable/empty.md");
pub const CONFIG: &str = include_str!("../../fable/config.toml");
pub const PRICES: &str = include_str!("../../fable/prices.toml");
pub const CLAUDE_HOOKS: &str = include_str!("../../hooks/hooks.json");
pub const CODEX_HOOKS: &str = include_str!("../../hooks/codex.json");
pub const PLUGIN_MANIFEST: &str = include_str!("../../.claude-plugin/plugin.json");

/// Names and definitions.
pub const ROLES: [(&str, &str); 3] = [
    ("executor", include_str!("../../agents/executor.md")),
    ("deep-reasoner", include_str!("../../agents/deep-reasoner.md")),
    ("runner", include_str!("../../agents/runner.md")),
];

pub const SPECIALISTS: [(&str, &str); 5] = [
    ("codebase-investigator", include_str!("../../fable/specialists/codebase-investigator.md")),
    ("code-reviewer", include_str!("../../fable/specialists/code-reviewer.md")),
    ("software-architect", include_str!("../../fable/specialists/software-architect.md")),
    ("test-writer", include_str!("../../fable/specialists/test-writer.md")),
    ("debugger", include_str!("../../fable/specialists/debugger.md")),
];
