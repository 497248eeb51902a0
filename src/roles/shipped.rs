//! The one catalogue of the roles that fable ships, for every client.

use super::{Access, DEEP_REASONER, EXECUTOR, RUNNER};

const OPUS: &str = "~anthropic/claude-opus-latest";
const SONNET: &str = "~anthropic/claude-sonnet-latest";
pub const MAIN_ON_OPENROUTER: (&str, &str) = (OPUS, "medium");

/// What a [`super::Role`] starts from, before a host and the user have had their say.
pub struct Shipped {
    pub name: &'static str,
    /// As a Claude Code agent file, which names its model and effort there.
    pub definition: &'static str,
    /// Its model and effort under Codex. The specialists have none.
    pub on_codex: Option<(&'static str, &'static str)>,
    /// The same under fable-agent.
    pub on_openrouter: (&'static str, &'static str),
    pub access: Access,
    /// The roles that it may hand one task on to.
    pub routes: &'static [&'static str],
}

pub static CORE: [Shipped; 3] = [
    Shipped {
        name: EXECUTOR,
        definition: include_str!("../../agents/executor.md"),
        on_codex: Some(("gpt-6.2-sol", "medium")),
        on_openrouter: (SONNET, "medium"),
        access: Access::Edits,
        routes: &[RUNNER, DEEP_REASONER],
    },
    Shipped {
        name: DEEP_REASONER,
        definition: include_str!("../../agents/deep-reasoner.md"),
        on_codex: Some(("gpt-6.2-sol", "max")),
        on_openrouter: (OPUS, "high"),
        access: Access::Reads,
        routes: &[RUNNER],
    },
    Shipped {
        name: RUNNER,
        definition: include_str!("../../agents/runner.md"),
        on_codex: Some(("gpt-6-luna", "low")),
        on_openrouter: ("~anthropic/claude-haiku-latest", "low"),
        access: Access::Runs,
        routes: &[],
    },
];

macro_rules! specialist {
    ($name:literal, $access:expr) => {
        Shipped {
            name: $name,
            definition: include_str!(concat!("../../fable/specialists/", $name, ".md")),
            on_codex: None,
            on_openrouter: (SONNET, "medium"),
            access: $access,
            routes: &[],
        }
    };
}

pub static SPECIALISTS: [Shipped; 5] = [
    specialist!("codebase-investigator", Access::Reads),
    specialist!("code-reviewer", Access::Reads),
    specialist!("software-architect", Access::Reads),
    specialist!("test-writer", Access::Edits),
    specialist!("debugger", Access::Edits),
];

pub fn all() -> impl Iterator<Item = &'static Shipped> {
    CORE.iter().chain(&SPECIALISTS)
}

pub fn named(name: &str) -> Option<&'static Shipped> {
    all().find(|role| role.name == name)
}

pub fn core(name: &str) -> Option<&'static Shipped> {
    CORE.iter().find(|role| role.name == name)
}

pub fn core_names() -> [&'static str; 3] {
    CORE.each_ref().map(|role| role.name)
}

impl Shipped {
    /// Roles nest once: one that the main agent started is at depth 1.
    pub fn routes_at(&self, depth: u8) -> &'static [&'static str] {
        if depth == 1 { self.routes } else { &[] }
    }
}
