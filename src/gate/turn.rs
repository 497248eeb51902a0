//! What the main agent has spent since the user's last message.

use serde::{Deserialize, Serialize};

/// Keeps the state small, should the end of a round trip never be reported.
const MOST_UNCONFIRMED: usize = 16;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    /// The code files edited so far, as real paths.
    pub files: Vec<String>,
    /// Those that `fable allow` let through, whose lines are not counted.
    pub allowed: Vec<String>,
    pub lines: usize,
    /// The files and sizes of a patch just counted in the shell, which Codex will report again.
    pub patch: Option<String>,
    /// Round trips since the turn began or work was last handed over.
    pub steps: usize,
    /// The response that was last counted, for a client that reports calls and not round trips.
    pub response: Option<String>,
    pub handover: Handover,
    /// Whether a plan has had its note.
    pub planned: bool,
    pub delegates: usize,
    pub has_handed_over: bool,
    /// Whether the client has refused to start the executor.
    pub has_no_executor: bool,
    /// The replies that have had a call denied, since work was last handed over.
    pub denials: usize,
    /// Until its round trip ends.
    pub last_denial: Option<Denial>,
    /// What the calls of this round trip have spent, should the client decline them.
    pub unconfirmed: Vec<Spent>,
    /// What is left from `fable allow`, which outlives a turn.
    pub granted: usize,
    /// Set by `fable pause`, which does too.
    pub is_paused: bool,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Handover {
    /// The round trips that held work, counted as `steps` are.
    pub worked: usize,
    pub response: Option<String>,
    /// Calls under way that only look like work.
    pub wrap_ups: usize,
    /// Whether the user has let the main agent carry on.
    pub is_lifted: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Denial {
    pub reply: String,
    pub call: String,
    pub rule: String,
}

impl Denial {
    /// Whether the two are different calls of one reply, made before the model heard of either.
    pub fn is_beside(&self, other: &Self) -> bool {
        self.reply == other.reply && self.call != other.call
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spent {
    call: String,
    /// Those that it writes, and that no earlier round trip has.
    files: Vec<String>,
    lines: usize,
    delegates: usize,
    grants: usize,
    lifts_handover: bool,
}

impl Turn {
    pub fn next(&self) -> Self {
        Self { granted: self.granted, is_paused: self.is_paused, ..Self::default() }
    }

    /// Uses one grant from `fable allow`, if any is left.
    pub fn spend_grant(&mut self) -> bool {
        let has_one = self.granted > 0;
        self.granted = self.granted.saturating_sub(1);
        has_one
    }

    /// Lets the main agent carry on, and edit these files, for the rest of the turn.
    pub fn free(&mut self, files: Vec<String>) {
        self.files.retain(|known| !files.contains(known));
        self.files.extend(files.iter().cloned());
        self.allowed.extend(files);
        self.handover.is_lifted = true;
    }

    /// Whether the user has said, in this turn, that the main agent is to do the work itself.
    pub fn is_let_through(&self) -> bool {
        self.handover.is_lifted || !self.allowed.is_empty()
    }

    /// A delegate has really started.
    pub fn hand_over(&mut self) {
        self.steps = 0;
        self.handover.worked = 0;
        self.denials = 0;
        self.has_handed_over = true;
    }

    /// Remembers what a call that writes `files` has spent since `before`.
    pub(super) fn note_spending(&mut self, call: &str, before: &Self, mut files: Vec<String>) {
        let is_unconfirmed = |file| self.unconfirmed.iter().any(|one| one.files.contains(file));
        let confirmed: Vec<&String> =
            before.files.iter().filter(|file| !is_unconfirmed(*file)).collect();
        files.retain(|file| !confirmed.contains(&file));
        let spent = Spent {
            call: String::new(),
            files,
            lines: self.lines.saturating_sub(before.lines),
            delegates: self.delegates.saturating_sub(before.delegates),
            grants: before.granted.saturating_sub(self.granted),
            lifts_handover: self.handover.is_lifted && !before.handover.is_lifted,
        };
        if self.unconfirmed.len() >= MOST_UNCONFIRMED {
            self.unconfirmed.clear();
        } else if spent != Spent::default() {
            self.unconfirmed.push(Spent { call: call.to_owned(), ..spent });
        }
    }

    /// Gives back what the `declined` calls spent.
    pub fn end_round_trip(&mut self, declined: &[String]) {
        self.last_denial = None;
        let all = std::mem::take(&mut self.unconfirmed).into_iter();
        let (void, real): (Vec<_>, Vec<_>) = all.partition(|one| declined.contains(&one.call));
        for spent in void {
            let is_written = |file: &String| {
                !spent.files.contains(file) || real.iter().any(|one| one.files.contains(file))
            };
            self.files.retain(is_written);
            self.allowed.retain(is_written);
            self.lines = self.lines.saturating_sub(spent.lines);
            self.delegates = self.delegates.saturating_sub(spent.delegates);
            self.granted += spent.grants;
            self.handover.is_lifted &= !spent.lifts_handover;
        }
    }
}
