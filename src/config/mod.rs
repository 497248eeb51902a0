//! The settings, and how files are layered over the defaults. Reading the files is `store`'s job.

mod agent;
mod layer;
mod policy;
mod preset;
mod read;
mod role;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use agent::{Options, Server};
pub use layer::{Layers, Scope};
pub use policy::{Policies, Policy, check_role_key};
pub use preset::Preset;

use crate::prices::Price;
pub use crate::roles::role_key;
use crate::sys::globs::Globs;
use crate::sys::paths;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Config {
    pub gate: Gate,
    pub undo: Undo,
    pub quota: Quota,
    pub launcher: Launcher,
    pub roles: BTreeMap<String, role::RoleKeys>,
    pub prices: BTreeMap<String, Price>,
    pub agent: Options,
    pub mcp: BTreeMap<String, Server>,
    #[serde(skip)]
    pub policy: Policies,
    #[serde(skip)]
    pub offered: agent::Offered,
    /// fable-agent has other defaults.
    #[serde(skip)]
    pub is_agents: bool,
    /// What the files set under `[gate]`, which holds under any preset.
    #[serde(skip)]
    pub gate_keys: serde_json::Value,
    /// Every file that was found.
    #[serde(skip)]
    pub files: Vec<PathBuf>,
    /// The file that set each dotted key.
    #[serde(skip)]
    pub sources: BTreeMap<String, PathBuf>,
    #[serde(skip)]
    pub problems: Vec<Problem>,
    /// The files that set something and have no problem, with their text.
    #[serde(skip)]
    pub sound: Vec<(PathBuf, String)>,
    /// The files that hold only comments.
    #[serde(skip)]
    pub blank: Vec<PathBuf>,
    /// The folder that holds the project file's `.claude` or `.codex`, if there is such a file.
    #[serde(skip)]
    pub project: Option<PathBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gate {
    /// False leaves only the user's policies, and the protection that they rest on.
    pub enabled: bool,
    pub preset: Preset,
    pub mode: Mode,
    pub limit: usize,
    /// Here and below, `None` is no limit.
    #[serde(deserialize_with = "read::or_off")]
    pub lines: Option<usize>,
    #[serde(deserialize_with = "read::positive_or_off")]
    pub steps: Option<usize>,
    #[serde(deserialize_with = "read::positive_or_off")]
    pub handover: Option<usize>,
    #[serde(deserialize_with = "read::or_off")]
    pub delegates: Option<usize>,
    #[serde(deserialize_with = "read::positive_or_off")]
    pub cold_tokens: Option<u64>,
    pub shell_writes: ShellWrites,
    pub scratch: Treatment,
    pub generated: Treatment,
    #[serde(deserialize_with = "read::extensions")]
    pub extensions: Vec<String>,
    #[serde(deserialize_with = "read::globs")]
    pub exempt: Globs,
    /// MCP tools that edit files, beyond those that fable knows.
    #[serde(deserialize_with = "read::globs")]
    pub edit_tools: Globs,
    pub reroute: bool,
    pub plans: bool,
    pub ceiling: bool,
    pub routes: bool,
    pub subagents: Subagents,
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            enabled: true,
            preset: Preset::Classic,
            mode: Mode::Enforce,
            limit: 2,
            lines: None,
            steps: Some(15),
            handover: None,
            delegates: None,
            cold_tokens: None,
            shell_writes: ShellWrites::Deny,
            scratch: Treatment::Code,
            generated: Treatment::Code,
            extensions: Vec::new(),
            exempt: Globs::default(),
            edit_tools: Globs::default(),
            reroute: true,
            plans: false,
            ceiling: false,
            routes: false,
            subagents: Subagents::Pass,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Enforce,
    Warn,
    /// An edit over the limit is put to the user, where the client can ask.
    Ask,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ShellWrites {
    Deny,
    Budget,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Treatment {
    Code,
    Free,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subagents {
    Pass,
    Cheaper,
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Undo {
    pub enabled: bool,
    #[serde(deserialize_with = "read::globs")]
    pub exclude: Globs,
    pub max_days: u64,
    pub max_mb: u64,
}

impl Default for Undo {
    fn default() -> Self {
        Self { enabled: true, exclude: Globs::default(), max_days: 14, max_mb: 500 }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Quota {
    /// The percentage of the week's quota above which `strict` applies.
    #[serde(deserialize_with = "read::percentage_or_off")]
    pub strict_above: Option<u32>,
    /// The reported percentage, while it is above that.
    #[serde(skip)]
    pub exceeded: Option<f64>,
    /// The preset that the files name, which `strict` then replaces.
    #[serde(skip)]
    pub named: Preset,
    /// What `auto` stands for.
    #[serde(skip)]
    pub choice: Option<Preset>,
}

/// Limits for Codex roles, in seconds.
#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Launcher {
    pub deadline: u64,
    pub lock_wait: u64,
    pub request_ttl: u64,
}

impl Default for Launcher {
    fn default() -> Self {
        Self { deadline: 3300, lock_wait: 30, request_ttl: 900 }
    }
}

#[derive(Serialize)]
pub struct Problem {
    pub file: PathBuf,
    pub line: Option<usize>,
    pub message: String,
    #[serde(skip)]
    pub section: Section,
}

/// The part of a file that a problem lies in.
#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Gate,
    Policy,
    Undo,
    Quota,
    Launcher,
    Roles,
    Prices,
    Agent,
    Mcp,
    Unknown,
    WholeFile,
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(out, "{}{line}: {}", self.file.display(), self.message)
    }
}

/// Claude Code's worktrees are copies of the project, kept inside it.
pub const WORKTREES: &str = "/.claude/worktrees/";

/// Whether globs that are written for `project` cover a path.
pub fn covers(globs: &Globs, project: &str, path: &str) -> bool {
    let copied = || {
        let rest = path.strip_prefix(project)?.strip_prefix(WORKTREES)?;
        Some(rest.split_once('/')?.1)
    };
    globs.cover(copied().or(paths::below(project, path)).unwrap_or(path), path)
}
