//! Each turn, with who changed which file.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::blobs::Snapshot;
use super::history::{History, Request};
use crate::sys::clock;

/// The serialised form is an item of `fable checkpoints --json`.
#[derive(Serialize)]
pub struct Listed {
    pub number: u64,
    pub time: jiff::Timestamp,
    pub session: Option<String>,
    pub prompt: String,
    pub files: Vec<File>,
    /// It ran commands where only the files that they name can be followed.
    pub blind: bool,
}

#[derive(Default, Serialize)]
pub struct File {
    pub path: String,
    /// Roles, or `unknown`.
    pub by: BTreeSet<String>,
    /// The tasks of those agents, or their ids where no task is known.
    pub tasks: BTreeSet<String>,
}

impl History {
    /// Oldest first, without the turns in which nothing happened.
    pub fn list(&self) -> Vec<Listed> {
        let everything = Request::default();
        let scope = self.empty_scope(&everything);
        let mut files: Vec<BTreeMap<&str, File>> =
            self.checkpoints.iter().map(|_| BTreeMap::new()).collect();
        let mut turns_of: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (at, turn) in self.checkpoints.iter().enumerate() {
            scope
                .paths([&at])
                .into_iter()
                .for_each(|path| turns_of.entry(path).or_default().push(at));
            for touch in turn.touches().filter(|touch| {
                (!touch.folder || touch.before.is_uncovered()) && self.includes(&touch.path)
            }) {
                let file = files[at].entry(&touch.path).or_default();
                file.by.insert(touch.by.clone());
                file.tasks.extend(touch.task.clone().or(touch.agent.clone()));
            }
        }
        for (path, turns) in turns_of {
            let is_a_file = |snapshot: &Snapshot| {
                !matches!(snapshot, Snapshot::Folder { .. } | Snapshot::Absent)
            };
            for change in scope
                .timelines
                .of(path)
                .0
                .iter()
                .filter(|one| one.by.is_none() && (is_a_file(&one.from) || is_a_file(&one.to)))
            {
                for at in turns.iter().filter(|at| scope.is_of(**at, change)) {
                    files[*at].entry(path).or_default().by.insert("unknown".to_owned());
                }
            }
        }
        let listed = self
            .checkpoints
            .iter()
            .zip(files)
            .enumerate()
            .filter(|(_, (turn, _))| self.is_here(turn))
            .map(|(at, (turn, files))| Listed {
                number: turn.header.number,
                time: clock::timestamp(turn.header.time),
                session: turn.header.session.clone(),
                prompt: turn.header.prompt.clone(),
                files: files
                    .into_iter()
                    .map(|(path, file)| File { path: path.to_owned(), ..file })
                    .collect(),
                blind: scope.is_blind(at),
            });
        listed.filter(|turn| turn.blind || !turn.files.is_empty()).collect()
    }
}
