//! What a delegate really did. fable-agent writes this, so the conductor need not pay to check a claim.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use super::Worker;
use crate::agent::spend::{dollars, sum};
use crate::agent::tools::{Content, Draft, Outcome};
use crate::ui::screen;
use crate::ui::text::{count, printable, shorten};

const MOST_FILES_NAMED: usize = 40;
const LONGEST_COMMAND: usize = 200;

/// A file before or after.
#[derive(Clone, PartialEq)]
pub enum Side {
    Missing,
    Text(Arc<[u8]>),
    /// It is there, but too large or too secret to keep.
    Unknown,
}

impl Side {
    fn bytes(&self) -> Option<&[u8]> {
        if let Self::Text(bytes) = self { Some(bytes) } else { None }
    }
}

#[derive(Default)]
pub struct Receipt {
    /// Each as it was at first, and as it was left.
    files: BTreeMap<String, [Side; 2]>,
    pub may_miss_files: bool,
    last_command: Option<String>,
    pub refusals: usize,
    /// What the user said to it directly.
    pub messages: Vec<String>,
    pub check: Option<String>,
    cost: Option<f64>,
    has_unknown_cost: bool,
}

/// On one line, so that it cannot pass for more of the receipt.
pub fn quoted(text: &str) -> String {
    format!("`{}`", printable(&shorten(text.trim(), LONGEST_COMMAND)))
}

impl Receipt {
    pub fn note_change(&mut self, path: &str, old: Side, new: Side) {
        self.files.entry(path.to_owned()).or_insert([old, Side::Unknown])[1] = new;
    }

    pub fn note_draft(&mut self, draft: &Draft, is_secret: bool) {
        let side = |content: &Content| match content.bytes() {
            None => Side::Missing,
            Some(_) if is_secret => Side::Unknown,
            Some(bytes) => Side::Text(bytes.into()),
        };
        self.note_change(&draft.path, side(&draft.old), side(&draft.new));
    }

    pub fn note_command(&mut self, command: &str, outcome: &Result<Outcome>) {
        let ending = match outcome {
            Ok(_) if command.contains(" | ") => "exit code 0, from the end of a pipe".to_owned(),
            Ok(_) => "exit code 0".to_owned(),
            Err(error) => error.to_string().lines().next().unwrap_or_default().to_owned(),
        };
        self.last_command = Some(format!("{}: {ending}", quoted(command)));
    }

    pub fn note_cost(&mut self, cost: Option<f64>) {
        self.cost = sum([self.cost, cost]);
        self.has_unknown_cost |= cost.is_none();
    }

    /// A delegate answers for its own delegates.
    pub fn absorb(&mut self, inner: Self) {
        for (path, [old, new]) in inner.files {
            self.note_change(&path, old, new);
        }
        self.may_miss_files |= inner.may_miss_files;
        self.last_command = inner.last_command.or(self.last_command.take());
        self.refusals += inner.refusals;
        self.messages.extend(inner.messages);
        self.cost = sum([self.cost, inner.cost]);
        self.has_unknown_cost |= inner.has_unknown_cost;
    }

    fn changed(&self) -> impl Iterator<Item = (&String, &[Side; 2])> {
        self.files.iter().filter(|(_, [old, new])| old != new || *old == Side::Unknown)
    }

    pub fn diff(&self, reader: &Worker) -> String {
        let known = self.changed().filter(|(_, sides)| !sides.contains(&Side::Unknown));
        let diff = |(path, [old, new]): (&String, &[Side; 2])| {
            screen::diff(&reader.shown(path), old.bytes(), new.bytes())
        };
        known.take(MOST_FILES_NAMED).map(diff).collect()
    }

    pub fn lines(&self, reader: &Worker) -> Vec<String> {
        let mut lines = vec![format!("Changed: {}", self.files_in_words(reader))];
        lines.push(format!("Last command: {}", self.last_command.as_deref().unwrap_or("none")));
        if let Some(check) = &self.check {
            lines.push(format!("Check: {check}"));
        }
        if self.refusals > 0 {
            lines.push(format!("Refused: {}", count(self.refusals, "call")));
        }
        for message in &self.messages {
            lines.push(format!("The user told it: {}", printable(message)));
        }
        lines.push(match self.cost {
            Some(_) if self.has_unknown_cost => format!("Cost: at least {}", dollars(self.cost)),
            Some(_) => format!("Cost: {}", dollars(self.cost)),
            None => "Cost: unknown".to_owned(),
        });
        lines
    }

    fn files_in_words(&self, reader: &Worker) -> String {
        let mut files = Vec::new();
        for (path, sides @ [old, new]) in self.changed().take(MOST_FILES_NAMED) {
            let mut words = printable(&reader.shown(path));
            if !sides.contains(&Side::Unknown)
                && let Some((added, removed)) = screen::changed_lines(old.bytes(), new.bytes())
            {
                words += &format!(" +{added} -{removed}");
            }
            if *old == Side::Missing {
                words += " (new)";
            } else if *new == Side::Missing {
                words += " (deleted)";
            }
            files.push(words);
        }
        match self.changed().count() {
            0 => files.push("no file".to_owned()),
            all if all > files.len() => files.push(format!("and {} more", all - files.len())),
            _ => {}
        }
        if self.may_miss_files {
            files.push(
                "and whatever its commands changed unnamed (too many files to watch)".to_owned(),
            );
        }
        files.join(", ")
    }
}
