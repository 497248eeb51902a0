//! What the main agent has spent since the user's last message.

use serde::{Deserialize, Serialize};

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
    /// Whether a plan has had its note.
    pub planned: bool,
    pub delegates: usize,
    pub denials: usize,
    /// What is left from `fable allow`, which outlives a turn.
    pub granted: usize,
}

impl Turn {
    pub fn next(&self) -> Self {
        Self { granted: self.granted, ..Self::default() }
    }
}

/// The turn as the rules leave it. It is fetched at the first look, since most calls need none.
pub(super) struct Tab<'a> {
    facts: &'a dyn super::Facts,
    pub changed: Option<Turn>,
}

impl<'a> Tab<'a> {
    pub fn new(facts: &'a dyn super::Facts) -> Self {
        Self { facts, changed: None }
    }

    /// `None` if the call has no turn identity or the state is unavailable.
    pub fn turn(&mut self) -> Option<&mut Turn> {
        if self.changed.is_none() {
            self.changed = self.facts.turn();
        }
        self.changed.as_mut()
    }
}
