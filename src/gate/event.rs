//! What a client tells the hook, in terms that do not depend on the client.

use crate::shell::Change;

#[derive(Clone, Copy, PartialEq, Eq, Debug, clap::ValueEnum)]
pub enum Host {
    Claude,
    Codex,
}

impl Host {
    pub const ALL: [Self; 2] = [Self::Claude, Self::Codex];

    /// As `--host` spells it.
    pub fn key(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
        }
    }

    /// What to add to a command to aim it at this host.
    pub fn flag(self) -> &'static str {
        match self {
            Self::Claude => "",
            Self::Codex => " --host codex",
        }
    }
}

pub struct Event {
    pub host: Host,
    pub session: String,
    /// The client's id for the current prompt.
    pub prompt_id: Option<String>,
    pub call_id: String,
    pub in_background: bool,
    pub cwd: String,
    pub caller: Caller,
    pub moment: Moment,
}

#[derive(Default)]
pub struct Caller {
    /// The subagent's role. The main agent has none.
    pub role: Option<String>,
    pub model: Option<String>,
}

impl Caller {
    /// The name that policies, the log and checkpoints know this caller by.
    pub fn name(&self) -> &str {
        self.role.as_deref().map_or("main", |role| role.strip_prefix("fable:").unwrap_or(role))
    }
}

pub enum Moment {
    BeforeTool(Action),
    /// A tool has finished changing files.
    AfterTool,
    /// `typed` is the start of the user's message; a background task's notice has none.
    Prompt {
        typed: Option<String>,
        transcript: String,
    },
    /// `fresh` means that the model's context was just built from the files on disk.
    SessionStart {
        fresh: bool,
    },
    Other,
}

pub enum Action {
    /// An edit tool, with paths as the payload gives them.
    Edit(Vec<Change>),
    Shell(String),
    Delegate {
        agent_type: Option<String>,
        model: Option<String>,
    },
    Workflow(String),
    WorkflowFile(String),
    /// Codex's own way of starting an agent.
    NativeSpawn,
    /// A call to fable's MCP server.
    Launch,
    Other,
}
