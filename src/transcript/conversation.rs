//! What a main agent did, in order. A long history holds many requests, so each is kept small, and
//! its usage stays in the ledger.

use std::path::PathBuf;

use super::claude::Totals;
use super::ledger::{Key, Ledger, Message, Origin};
use crate::gate::event::Action;

#[derive(Default)]
pub struct Conversation {
    /// Of its first request.
    pub origin: Origin,
    pub title: String,
    pub file: PathBuf,
    pub(super) age_rank: u32,
    pub turns: Vec<Turn>,
    pub requests: Vec<Request>,
    pub calls: Vec<Call>,
    /// The sizes in bytes of the briefs that it wrote, and of the reports that came back.
    pub briefs: Vec<u32>,
    pub reports: Vec<u32>,
    pub subjects: Vec<Subject>,
    pub arrivals: Vec<Arrival>,
    pub totals: Vec<Totals>,
}

/// A subagent that has a file of its own.
pub struct Delegate {
    pub role: String,
    pub(super) age_rank: u32,
    pub(super) requests: Vec<Key>,
}

impl Delegate {
    /// Without the history that a fork copies.
    pub fn messages(&self, ledger: &Ledger) -> impl Iterator<Item = Message> {
        let all = self.requests.iter().filter_map(|key| ledger.get(*key));
        all.filter(|message| message.is_from(self.age_rank))
    }
}

/// Where a tool's result came from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Subject {
    pub kind: SubjectKind,
    pub name: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum SubjectKind {
    File,
    Command,
    Server,
}

/// A tool's result, and the request that first carried it.
pub struct Arrival {
    pub request: usize,
    pub subject: usize,
    pub bytes: u32,
}

/// It begins with a message from the user.
pub struct Turn {
    pub first_request: u32,
    /// Where the transcript has the message.
    pub offset: u64,
    /// Whether fable was on, if the transcript shows it.
    pub is_on: Option<bool>,
}

#[derive(Default)]
pub struct Request {
    pub key: Key,
    /// Bytes that came in since the request before.
    pub reads: u32,
    pub command_output: u32,
    pub delegate_reports: u32,
    /// Bytes of the reply.
    pub tool_inputs: u32,
    pub prose: u32,
    pub thinks: bool,
    pub follows_compaction: bool,
    pub is_planning: bool,
    pub(super) has_calls: bool,
    pub(super) asks: bool,
    /// Those that really started.
    pub(super) delegations: u8,
    /// What fable really said to the reply.
    pub was_refused: bool,
    /// The denial offered an edit tool as a way on.
    pub was_told_to_edit: bool,
    pub was_noted: bool,
    /// What came of that. Reading the transcript leaves these open.
    pub after_denial: Option<Reaction>,
    pub after_note: Option<Reaction>,
}

#[derive(Clone, Copy)]
pub enum Reaction {
    Delegated,
    /// It made the small fix that the denial offered.
    Advised,
    /// After a note: it carried on for ten round trips, or until it was refused.
    OtherRoute,
    Stopped,
}

impl Request {
    /// Of several calls, the most telling.
    pub fn reply(&self) -> Reply {
        if self.delegations > 0 {
            Reply::Delegates
        } else if self.asks {
            Reply::Asks
        } else if self.has_calls {
            Reply::Works
        } else {
            Reply::Answers
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reply {
    Answers,
    Works,
    Asks,
    Delegates,
}

pub struct Call {
    pub request: usize,
    pub cwd: String,
    pub action: Action,
    /// The client or fable refused it.
    pub is_void: bool,
}

impl Conversation {
    /// A request's final usage, and whether it is this conversation's own and not copied history.
    pub fn usage(&self, request: &Request, ledger: &Ledger) -> Option<(Message, bool)> {
        ledger.get(request.key).map(|message| (message, message.is_from(self.age_rank)))
    }

    /// The positions of each turn's requests.
    pub fn spans(&self) -> impl Iterator<Item = (&Turn, std::ops::Range<usize>)> {
        let ends = self
            .turns
            .iter()
            .skip(1)
            .map(|next| next.first_request as usize)
            .chain([self.requests.len()]);
        self.turns.iter().zip(ends).map(|(turn, end)| (turn, turn.first_request as usize..end))
    }

    /// The first words of the message that began a turn.
    pub fn words(&self, turn: &Turn) -> String {
        super::claude::words_at(&self.file, turn.offset).unwrap_or_else(|| "(no prompt)".to_owned())
    }
}
