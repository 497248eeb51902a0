//! What a main agent did, in order. A long history holds many requests, so each is kept small, and
//! its usage stays in the ledger.

use std::path::PathBuf;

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
    pub reply: Reply,
    /// What fable really said to the reply.
    pub was_refused: bool,
    pub was_noted: bool,
}

/// From least to most telling, for a reply with several calls.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Reply {
    #[default]
    Answers,
    Works,
    Asks,
    Delegates,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Heard {
    Note,
    Denial,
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
        const FLAGS: u32 = 0b11 << 29;
        ledger.get(request.key).map(|message| (message, message.rank & !FLAGS == self.age_rank))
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
