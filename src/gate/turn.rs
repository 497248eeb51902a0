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

    /// Uses one grant from `fable allow`, if any is left.
    pub fn spend_grant(&mut self) -> bool {
        let has_one = self.granted > 0;
        self.granted = self.granted.saturating_sub(1);
        has_one
    }

    /// Lets the main agent edit these files for the rest of the turn.
    pub fn free(&mut self, files: Vec<String>) {
        self.files.retain(|known| !files.contains(known));
        self.files.extend(files.iter().cloned());
        self.allowed.extend(files);
    }
}
