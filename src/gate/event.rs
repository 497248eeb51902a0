//! What a client tells the hook, in terms that do not depend on the client.

use crate::shell::Change;

/// What the rules need to know of a client.
pub struct Client {
    /// Whether a hook can put a call to the user.
    pub can_ask: bool,
    pub edit_tools: &'static str,
    /// Whether `apply_patch` is its edit tool, even when it is called through the shell.
    pub patches: bool,
    /// How the model is told to delegate, up to the role's name.
    pub delegate_call: &'static str,
}

pub struct Event {
    pub client: &'static Client,
    pub session: String,
    /// The client's id for the current prompt.
    pub prompt_id: Option<String>,
    pub call_id: String,
    pub in_background: bool,
    pub cwd: String,
    pub caller: Caller,
    pub moment: Moment,
}

impl Event {
    /// The main agent's, in a turn of its own.
    pub fn new(client: &'static Client, cwd: &str, moment: Moment) -> Self {
        Self {
            client,
            session: "nosession".to_owned(),
            prompt_id: Some(String::new()),
            call_id: String::new(),
            in_background: false,
            cwd: cwd.to_owned(),
            caller: Caller::default(),
            moment,
        }
    }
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
    Edit(Vec<Change<String>>),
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
