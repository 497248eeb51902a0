//! Git asks before it prints a secret file. A diff can also come from a script or a saved patch,
//! which nothing foresees, so there the secret files' parts are cut.

use crate::agent::worker::Worker;
use crate::sys::lock::Hold;
use crate::sys::secrets::is_secret_file;

/// How the lines start that make up one file's diff.
const BODY: [&str; 12] = [
    " ",
    "+",
    "-",
    "@@",
    "\\",
    "index ",
    "new ",
    "old ",
    "deleted ",
    "similarity ",
    "rename ",
    "copy ",
];

pub struct SecretDiffs<'s> {
    worker: &'s Worker<'s>,
    has_leave: bool,
    is_skipping: bool,
}

impl<'s> SecretDiffs<'s> {
    pub fn new(worker: &'s Worker<'s>, command: &str) -> Self {
        let has_leave = worker.secret_readers.hold().contains(command);
        Self { worker, has_leave, is_skipping: false }
    }

    /// `text` is the next few whole lines of the output.
    pub fn left_out_of(&mut self, text: &str) -> String {
        let mut kept = String::with_capacity(text.len());
        for line in text.split_inclusive('\n') {
            if self.is_skipping && BODY.iter().any(|start| line.starts_with(start)) {
                continue;
            }
            self.is_skipping = self.starts_secret(line);
            kept += line;
            if self.is_skipping {
                kept += "[skipped, as this file may hold secrets]\n";
            }
        }
        kept
    }

    fn starts_secret(&self, line: &str) -> bool {
        let Some(names) = line.strip_prefix("diff --git ").or(line.strip_prefix("diff --cc "))
        else {
            return false;
        };
        let mut names = names.split_whitespace().map(|name| name.trim_matches('"'));
        names.any(is_secret_file) && !self.has_leave && !self.worker.reads_secrets_freely()
    }
}
