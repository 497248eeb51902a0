//! A role as a host would start it, and the catalogue and files that roles come from.

mod front_matter;
mod name;
mod shipped;

use std::path::PathBuf;

use serde::Serialize;

pub use front_matter::{FrontMatter, with_field};
pub use name::{check_name, role_key, same_name};
pub use shipped::{CORE, MAIN_ON_OPENROUTER, SPECIALISTS, all, core, core_names, named};

pub const EXECUTOR: &str = "executor";
pub const DEEP_REASONER: &str = "deep-reasoner";
pub const RUNNER: &str = "runner";
/// The agent that the user talks to.
pub const MAIN: &str = "main";

pub const SANDBOXES: [&str; 2] = ["read-only", "workspace-write"];
/// For a role that the user has added and not yet instructed.
pub const PLAIN_INSTRUCTIONS: &str = "Do the work in your brief yourself, and report briefly.";

/// From an agent file under Claude Code, and from the config elsewhere.
#[derive(Clone, Default, Serialize)]
pub struct Role {
    /// As a model must spell it, with a plugin's prefix.
    #[serde(skip)]
    pub name: String,
    /// These two are empty where they are inherited.
    pub model: String,
    pub effort: String,
    pub service_tier: String,
    /// Empty for the provider that Codex itself is set to.
    pub provider: String,
    #[serde(rename = "sandbox")]
    pub access: Access,
    /// The roles that it may ask for.
    pub routes: Vec<String>,
    /// In the host's own words. `None` is all that its access allows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<String>>,
    #[serde(skip)]
    pub denied_tools: Vec<String>,
    /// For fable-agent: the model that takes over when a delegate's check keeps failing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub escalate_to: Option<String>,
    /// These two are empty where the shipped text holds.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub instructions: String,
    /// The agent file, if it has one.
    #[serde(skip)]
    pub file: PathBuf,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
pub enum Access {
    #[serde(rename = "workspace-write")]
    Edits,
    /// It builds and tests, which writes files, but it edits none.
    #[serde(rename = "workspace-write")]
    Runs,
    #[default]
    #[serde(rename = "read-only")]
    Reads,
}

impl Role {
    /// Reads the text of one of Claude Code's agent files.
    pub fn defined_by(text: &str) -> Option<Self> {
        let front = FrontMatter::of(text)?;
        let model = front.text("model").filter(|model| !model.eq_ignore_ascii_case("inherit"));
        let mut role = Self {
            name: front.text("name")?,
            model: model.unwrap_or_default(),
            effort: front.text("effort").unwrap_or_default(),
            tools: front.names("tools"),
            denied_tools: front.names("disallowedTools").unwrap_or_default(),
            ..Self::default()
        };
        role.access = if role.has_an_edit_tool() { Access::Edits } else { Access::Runs };
        Some(role)
    }

    /// An MCP tool that is granted by name may be one that edits.
    fn has_an_edit_tool(&self) -> bool {
        let is_allowed = |tool: &str| !self.denied_tools.iter().any(|denied| denied == tool);
        let Some(tools) = &self.tools else { return is_allowed("Edit") || is_allowed("Write") };
        tools.iter().any(|tool| match tool.split('(').next().unwrap_or(tool) {
            "*" => is_allowed("Edit") || is_allowed("Write"),
            name @ ("Edit" | "Write") => is_allowed(name),
            name => name.starts_with("mcp__"),
        })
    }

    /// `None` if it inherits.
    pub fn pinned_model(&self) -> Option<&str> {
        Some(self.model.as_str()).filter(|model| !model.is_empty())
    }

    /// What it is told when fable launches it: the user's text, or else the shipped one.
    pub fn prompt(&self) -> &str {
        if !self.instructions.is_empty() {
            return &self.instructions;
        }
        let shipped = named(&self.name).and_then(|role| FrontMatter::of(role.definition));
        shipped.map_or(PLAIN_INSTRUCTIONS, |front| front.body)
    }

    /// Roles nest once: one that the main agent started is at depth 1.
    pub fn routes_at(&self, depth: u8) -> &[String] {
        if depth == 1 { &self.routes } else { &[] }
    }
}
