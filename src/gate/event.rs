//! What a client tells the hook, in terms that do not depend on the client.

use crate::shell::{Analysis, Change, CommandLine, Dialect, Means, Typed};

use std::cell::OnceCell;
use std::rc::Rc;

pub use crate::shell::workflow::AgentCall as Delegate;

/// What the rules need to know of a client.
pub struct Client {
    /// The command that starts it.
    pub program: &'static str,
    /// Whether a hook can put a call to the user.
    pub can_ask: bool,
    /// Whether it shows the user a line of ours beside a denial.
    pub explains_denials: bool,
    /// Whether it has permissions of its own. Without them, the policies must cover everything.
    pub has_permissions: bool,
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
    /// Of a round trip: the calls that may have changed files.
    pub batch_ids: Vec<String>,
    /// Of a round trip: the calls that the client, the user or a hook kept from running.
    pub declined: Vec<String>,
    /// Of a round trip: whether the executor was called, and the client would not start it.
    pub lacks_executor: bool,
    pub in_background: bool,
    /// Whether the session is in plan mode.
    pub is_planning: bool,
    pub cwd: String,
    pub transcript: String,
    /// Whether a person is there to answer.
    pub is_attended: bool,
    /// Whether the client shows the user what the hook answers.
    pub is_shown: bool,
    /// Of a turn's end: the weekly limit that stopped it.
    pub limit_hit: Option<Limit>,
    pub caller: Caller,
    pub moment: Moment,
    /// Kept by the gate, so that an event that is judged under several configurations is read once.
    pub(super) analysis: OnceCell<Rc<Analysis>>,
}

impl Event {
    /// The main agent's, in a turn of its own.
    pub fn new(client: &'static Client, cwd: &str, moment: Moment) -> Self {
        Self {
            client,
            session: "nosession".to_owned(),
            prompt_id: Some(String::new()),
            call_id: String::new(),
            batch_ids: Vec::new(),
            declined: Vec::new(),
            lacks_executor: false,
            in_background: false,
            is_planning: false,
            cwd: cwd.to_owned(),
            transcript: String::new(),
            is_attended: true,
            is_shown: true,
            limit_hit: None,
            caller: Caller::default(),
            moment,
            analysis: OnceCell::new(),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Limit {
    Fable,
    AllModels,
}

#[derive(Default)]
pub struct Caller {
    /// The subagent's role. The main agent has none.
    pub role: Option<String>,
    pub model: Option<String>,
    pub id: Option<String>,
    /// The first words of its task, where the event itself has them.
    pub task: Option<String>,
}

impl Caller {
    pub fn is_main(&self) -> bool {
        self.role.is_none()
    }

    /// The name that policies, the log and checkpoints know this caller by.
    pub fn name(&self) -> &str {
        self.role.as_deref().map_or("main", |role| role.strip_prefix("fable:").unwrap_or(role))
    }
}

pub enum Moment {
    BeforeTool(Action),
    /// A tool has finished changing files.
    AfterTool,
    /// The calls of one reply have all been answered, and the next request is about to go out.
    RoundTrip(Vec<Action>),
    AgentStart,
    TurnEnd {
        /// Whether a timer will send the next prompt.
        is_scheduled: bool,
        /// Whether agents or commands carry on in the background.
        has_background_work: bool,
    },
    /// `typed` is the start of the user's message; a background task's notice has none.
    Prompt {
        typed: Option<String>,
    },
    /// `fresh` means that the model's context was just built from the files on disk.
    SessionStart {
        fresh: bool,
    },
}

pub enum Action {
    Edit(Edit),
    Shell(CommandLine),
    Read(String),
    /// Any other reading or searching, of files or the web.
    Look,
    /// The model writes a to-do list, or has its plan approved.
    Plan,
    Delegate(Delegate),
    /// A further message to an agent that has already run.
    FollowUp,
    Workflow(Workflow),
    /// Codex's own way of starting an agent.
    NativeSpawn,
    /// A call to fable's MCP server, with the role that it names.
    Launch(Option<String>),
    /// A tool that may change files unseen. If it names one: the tool's name, and the edit that it
    /// would be, should the user have listed it as an edit tool.
    Opaque(Option<(String, Box<Action>)>),
    /// What a client with permissions of its own never tells the gate.
    #[cfg_attr(not(feature = "agent"), expect(dead_code))]
    Uses(Resource),
    Other,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(not(feature = "agent"), expect(dead_code))]
pub enum Resource {
    /// A file or folder that is only looked at.
    Path(String),
    /// A file that looks like a secret, whose text would be read.
    Secret(String),
    /// An edit inside `.git`, which can make a read-only command run anything.
    Git,
    Network,
    Memory,
    McpTool,
}

impl Action {
    pub fn bash(text: String) -> Self {
        Self::Shell(CommandLine { text, dialect: Dialect::Bash })
    }

    pub fn powershell(text: String) -> Self {
        Self::Shell(CommandLine { text, dialect: Dialect::PowerShell })
    }

    /// Whether it is something that a delegate could do instead. The clients keep adding tools, so
    /// whatever is not named here is never refused.
    pub fn is_work(&self) -> bool {
        matches!(
            self,
            Self::Edit(_) | Self::Shell(_) | Self::Read(_) | Self::Look | Self::Opaque(_)
        )
    }

    pub fn hands_work_over(&self) -> bool {
        matches!(
            self,
            Self::Delegate(_)
                | Self::FollowUp
                | Self::Workflow(_)
                | Self::NativeSpawn
                | Self::Launch(_)
        )
    }
}

/// A call of an edit tool, with paths as the payload gives them.
pub struct Edit {
    pub changes: Vec<Change<String>>,
    pub typed: Vec<Typed>,
    /// The call's text, if it is a patch.
    pub patch: Option<String>,
    /// Whether the tool is an MCP server's, and not the client's own.
    pub is_foreign: bool,
}

impl Edit {
    /// Of one file.
    pub fn of(path: &str, parts: impl IntoIterator<Item = (Option<String>, String)>) -> Self {
        Self {
            changes: vec![Change::Write { path: path.to_owned(), means: Means::EditTool }],
            typed: parts
                .into_iter()
                .map(|(old, new)| Typed { path: path.to_owned(), old, new })
                .collect(),
            patch: None,
            is_foreign: false,
        }
    }
}

pub enum Workflow {
    Script(String),
    File(String),
    /// One that the client keeps.
    Named(String),
}
