//! What the loop tells a front end, and the one thing that it asks.

use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::approved::{Approval, Prefix};

/// The main agent is 0, and delegates count up from 1 through a session.
pub type AgentId = u32;
pub const MAIN_AGENT: AgentId = 0;

pub type Sink = Box<dyn Fn(AgentId, Event) + Send + Sync>;

pub enum Event {
    /// What the user typed.
    Prompt(String),
    /// A delegate begins a task or a follow-up.
    Started {
        role: String,
        model: String,
        task: String,
    },
    Finished {
        failure: Option<String>,
    },
    Requesting,
    /// A request has failed, and is made again after this long.
    Retrying(std::time::Duration),
    Text(String),
    Reasoning(String),
    /// What has streamed since the request is void, and will be asked for again.
    Retracted,
    Call {
        id: String,
        name: String,
        summary: String,
    },
    Output {
        id: String,
        text: String,
    },
    Diff {
        id: String,
        diff: String,
    },
    Done {
        id: String,
        result: String,
        failed: bool,
    },
    Plan(Vec<PlanStep>),
    /// A request was billed. `tokens` is the size of that agent's context.
    Billed {
        cost: Option<f64>,
        tokens: u64,
    },
    Notice(String),
    Ask(Box<Question>),
}

#[derive(Deserialize)]
pub struct PlanStep {
    #[serde(alias = "content", alias = "text")]
    pub step: String,
    #[serde(default)]
    pub status: Progress,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    #[serde(alias = "in_progress")]
    Doing,
    #[serde(alias = "completed")]
    Done,
    #[default]
    #[serde(other)]
    Todo,
}

impl PlanStep {
    pub fn mark(&self) -> &'static str {
        match self.status {
            Progress::Todo => "[ ]",
            Progress::Doing => "[>]",
            Progress::Done => "[x]",
        }
    }
}

pub struct Question {
    /// The role and its model.
    pub who: String,
    pub why: String,
    pub subject: Subject,
    /// Of a command, if a yes may extend to others that start so.
    pub prefix: Option<Prefix>,
    pub answer: oneshot::Sender<Answer>,
}

/// What an approval is for.
#[derive(Clone)]
pub struct Subject {
    /// The exact command, address or diff.
    pub text: String,
    pub is_diff: bool,
    /// What a yes for the session extends to, as a phrase. Equal phrases share that yes.
    pub kind: String,
}

impl Subject {
    pub fn new(text: &str, kind: String) -> Self {
        Self { text: text.to_owned(), is_diff: false, kind }
    }
}

pub enum Answer {
    Once,
    Always(Approval),
    /// With the user's reason, which may be empty.
    No(String),
}

/// A call that would have asked, had anyone been there.
#[derive(Clone, Serialize)]
pub struct Refusal {
    pub role: String,
    pub tool: String,
    pub subject: String,
    pub reason: String,
    pub advice: String,
    pub is_edit: bool,
}
