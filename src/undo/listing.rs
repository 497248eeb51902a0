//! Each turn, with who changed which file.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::blobs::Snapshot;
use super::history::History;
use super::journal::Line;
use super::timeline::{Spans, Timelines};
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
        let all = &self.checkpoints;
        let mut files: Vec<BTreeMap<&str, File>> = all.iter().map(|_| BTreeMap::new()).collect();
        for (turn, files) in all.iter().zip(&mut files) {
            for touch in turn.touches().filter(|touch| !touch.folder || touch.before.is_uncovered())
            {
                let file = files.entry(&touch.path).or_default();
                file.by.insert(touch.by.clone());
                file.tasks.extend(touch.task.clone().or(touch.agent.clone()));
            }
        }
        let timelines = Timelines::new(&self.folders, all);
        let spans: Vec<Spans> = (0..all.len()).map(|at| Spans::of(all, &[at])).collect();
        let is_a_file = |one: &Snapshot| !one.is_folder() && *one != Snapshot::Absent;
        let lines = all.iter().flat_map(|turn| &turn.lines);
        for path in lines.filter_map(Line::path).collect::<BTreeSet<_>>() {
            for change in timelines.of(path, usize::MAX).changes {
                let is_shown =
                    !change.is_known && (is_a_file(&change.from) || is_a_file(&change.to));
                if is_shown && spans[change.seen_in].cover(&change) {
                    files[change.seen_in].entry(path).or_default().by.insert("unknown".to_owned());
                }
            }
        }
        let mut listed = Vec::new();
        for (turn, mut files) in all.iter().zip(files).filter(|(turn, _)| self.is_here(turn)) {
            files.retain(|path, _| self.includes(path));
            let named = |(path, file): (&str, File)| File { path: path.to_owned(), ..file };
            listed.push(Listed {
                number: turn.header.number,
                time: clock::timestamp(turn.header.time),
                session: turn.header.session.clone(),
                prompt: turn.header.prompt.clone(),
                files: files.into_iter().map(named).collect(),
                blind: turn.is_blind(),
            });
        }
        listed.retain(|turn| turn.blind || !turn.files.is_empty());
        listed
    }
}
