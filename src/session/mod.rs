//! What fable remembers of a session: its current turn, and what outlives a turn.
//!
//! The parts are flattened into one JSON object, which is a stored format.

mod file;
mod told;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use file::{Session, latest_in, peek, sweep_if_due};
pub use told::{Told, Topic};

use crate::gate::Turn;
use crate::sys::clock::{HOUR, unique_name};

/// `prompt_id` and the turn's `files` are also the whole format of the Python gate.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub prompt_id: String,
    /// Our id for the user's request, which can span several `prompt_id`s.
    #[serde(rename = "turn")]
    pub turn_id: String,
    pub previous_turn: String,
    /// The request's first words. `None` if the prompt hook did not see it.
    pub prompt: Option<String>,
    pub project: String,
    pub granted_until: u64,
    /// Whether the session has prompts that a timer sends.
    pub is_scheduled: bool,
    pub asked: Option<Question>,
    pub handoff: Handoff,
    #[serde(flatten)]
    pub turn: Turn,
    #[serde(flatten)]
    pub told: Told,
    #[serde(flatten)]
    pub undo: Undo,
    /// What another version of fable keeps here.
    #[serde(flatten)]
    unknown: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Undo {
    /// The work trees in which the session has lately had checkpoints.
    pub turn_roots: Vec<String>,
    /// The latest calls that saved files, whose ends are awaited.
    pub in_flight: Vec<String>,
    /// The calls under way that may change files which they do not name.
    pub commands: Vec<String>,
    /// For each agent, a finished call since which only the user's hooks have run.
    pub unsettled: BTreeMap<String, String>,
    /// Those that another call has followed. The end of the reply tells whether it did so at once.
    pub followed: Vec<String>,
    /// What `fable undo` has done since the last prompt.
    pub undone: Vec<String>,
}

/// A call that the user has been asked about, and that has not run.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub call: String,
    /// The code files that a yes frees for the turn.
    pub files: Vec<String>,
    /// What the model is told after a no.
    pub advice: String,
    /// Whether it only reads or searches.
    #[serde(default)]
    pub is_look: bool,
}

/// What the main agent knows this turn that an executor does not.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Handoff {
    pub read: Vec<String>,
    pub changed: Vec<String>,
    pub drafts: Vec<Draft>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    /// The file that the refused call would have changed.
    pub file: String,
    /// Such as `the whole file`.
    pub form: String,
    pub saved_at: PathBuf,
    /// Whether it is from the turn before.
    #[serde(default)]
    pub is_old: bool,
}

impl State {
    pub fn begin_turn(&mut self, prompt_id: &str, prompt: Option<String>) {
        prompt_id.clone_into(&mut self.prompt_id);
        self.previous_turn = std::mem::replace(&mut self.turn_id, unique_name());
        self.turn = self.turn.next();
        // The model may have stopped to ask whether to delegate.
        let drafts = self.handoff.drafts.drain(..).filter(|draft| !draft.is_old);
        let drafts = drafts.map(|draft| Draft { is_old: true, ..draft }).collect();
        self.handoff = Handoff { drafts, ..Handoff::default() };
        self.undo.commands.clear();
        self.prompt = prompt;
    }

    /// What is left from `fable allow`.
    pub fn grant(&self, now: u64) -> usize {
        if self.granted_until > now { self.turn.granted } else { 0 }
    }

    pub fn add_grant(&mut self, more: usize, now: u64) {
        self.turn.granted = self.grant(now).saturating_add(more);
        self.granted_until = now + HOUR;
    }
}
