//! The one catalogue of the roles that fable ships, for every client.

pub const EXECUTOR: &str = "executor";
pub const DEEP_REASONER: &str = "deep-reasoner";
pub const RUNNER: &str = "runner";

/// The agent that the user talks to.
pub const MAIN: &str = "main";

const OPUS: &str = "~anthropic/claude-opus-latest";
const SONNET: &str = "~anthropic/claude-sonnet-latest";
pub const MAIN_ON_OPENROUTER: (&str, &str) = (OPUS, "medium");

pub struct Role {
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

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Edits,
    /// It builds and tests, which writes files, but it edits none.
    Runs,
    Reads,
}

pub static CORE: [Role; 3] = [
    Role {
        name: EXECUTOR,
        definition: include_str!("../../agents/executor.md"),
        on_codex: Some(("gpt-6.2-sol", "medium")),
        on_openrouter: (SONNET, "medium"),
        access: Access::Edits,
        routes: &[RUNNER, DEEP_REASONER],
    },
    Role {
        name: DEEP_REASONER,
        definition: include_str!("../../agents/deep-reasoner.md"),
        on_codex: Some(("gpt-6.2-sol", "max")),
        on_openrouter: (OPUS, "high"),
        access: Access::Reads,
        routes: &[RUNNER],
    },
    Role {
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
        Role {
            name: $name,
            definition: include_str!(concat!("../../fable/specialists/", $name, ".md")),
            on_codex: None,
            on_openrouter: (SONNET, "medium"),
            access: $access,
            routes: &[],
        }
    };
}

pub static SPECIALISTS: [Role; 5] = [
    specialist!("codebase-investigator", Access::Reads),
    specialist!("code-reviewer", Access::Reads),
    specialist!("software-architect", Access::Reads),
    specialist!("test-writer", Access::Edits),
    specialist!("debugger", Access::Edits),
];

pub fn all() -> impl Iterator<Item = &'static Role> {
    CORE.iter().chain(&SPECIALISTS)
}

pub fn named(name: &str) -> Option<&'static Role> {
    all().find(|role| role.name == name)
}

pub fn check_name(name: &str) -> anyhow::Result<()> {
    let is_plain = name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_alphanumeric() || c == '-');
    anyhow::ensure!(is_plain, "a role's name is made of letters, digits and dashes");
    Ok(())
}

/// For a role that the user has added and not yet instructed.
pub const PLAIN_INSTRUCTIONS: &str = "Do the work in your brief yourself, and report briefly.";

pub fn core(name: &str) -> Option<&'static Role> {
    CORE.iter().find(|role| role.name == name)
}

pub fn core_names() -> [&'static str; 3] {
    CORE.each_ref().map(|role| role.name)
}

impl Role {
    /// Roles nest once: one that the main agent started is at depth 1.
    pub fn routes_at(&self, depth: u8) -> &'static [&'static str] {
        if depth == 1 { self.routes } else { &[] }
    }
}
