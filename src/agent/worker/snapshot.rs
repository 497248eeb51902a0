//! The project's files at one moment. Two of these show what a command changed, whatever it ran.

use std::collections::BTreeMap;
use std::sync::Arc;

use walkdir::WalkDir;

use super::Worker;
use super::receipt::Side;
use crate::agent::events::MAIN_AGENT;
use crate::agent::tools;
use crate::sys::files::{self, Stamp};
use crate::sys::lock::Hold;
use crate::sys::{clock, paths};

/// Past this many files, only those that a command names are looked at.
const MOST_FILES: usize = 20_000;
const MOST_IN_NAMED_FOLDER: usize = 1000;
/// Past these sizes a change is noticed, but its lines are not counted.
const LARGEST_KEPT_FILE: u64 = 512 << 10;
const MOST_KEPT_BYTES: u64 = 32 << 20;

#[derive(Default)]
pub struct Snapshot {
    files: BTreeMap<String, (Stamp, Side)>,
    /// Those that the command names, which git may ignore.
    named: Vec<String>,
    is_partial: bool,
    at: u64,
}

impl Worker<'_> {
    /// `None` for the main agent, which has no receipt.
    pub(super) fn watch_files(&self, named: &[String]) -> Option<Arc<Snapshot>> {
        if self.id == MAIN_AGENT {
            return None;
        }
        let real = named.iter().map(|path| files::real_text(path.as_ref()));
        let with_contents = |path: String| {
            let inside = WalkDir::new(&path).min_depth(1).into_iter().flatten();
            let inside = inside.take(MOST_IN_NAMED_FOLDER).map(|entry| paths::text(entry.path()));
            inside.chain([path])
        };
        Some(self.snapshot(real.flat_map(with_contents).collect(), false))
    }

    /// Only files that have changed since the crew's latest snapshot are read.
    fn snapshot(&self, named: Vec<String>, is_partial: bool) -> Arc<Snapshot> {
        let mut latest = self.crew.latest_snapshot.hold();
        let mut snapshot = Snapshot { at: clock::instant(), is_partial, ..Snapshot::default() };
        let mut paths = Vec::new();
        if !is_partial && !latest.is_partial {
            let entries = tools::walk(&self.crew.settings.project, None);
            let files =
                entries.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
            paths.extend(files.take(MOST_FILES + 1).map(|entry| paths::text(entry.path())));
        }
        if latest.is_partial || paths.len() > MOST_FILES {
            snapshot.is_partial = true;
            paths.clear();
        }
        let mut room = MOST_KEPT_BYTES;
        for path in named.iter().cloned().chain(paths) {
            let Ok(file) = std::fs::symlink_metadata(&path) else { continue };
            if file.is_dir() || path.starts_with("/dev/") {
                continue;
            }
            let stamp = Stamp::of(&file);
            let fits = file.is_file() && file.len() <= LARGEST_KEPT_FILE.min(room);
            let side = match latest.files.get(&path) {
                Some((known, side)) if *known == stamp => side.clone(),
                _ if fits && !self.is_secret(&path) => {
                    std::fs::read(&path).map_or(Side::Unknown, |bytes| Side::Text(bytes.into()))
                }
                _ => Side::Unknown,
            };
            if fits {
                room -= file.len();
            }
            snapshot.files.insert(path, (stamp, side));
        }
        snapshot.named = named;
        *latest = snapshot.into();
        latest.clone()
    }

    pub(super) fn note_changes_since(&self, before: &Snapshot) {
        let after = self.snapshot(before.named.clone(), before.is_partial);
        let written = self.crew.written.hold();
        let mut receipt = self.receipt.hold();
        receipt.may_miss_files |= after.is_partial;
        let added = after.files.keys().filter(|path| !before.files.contains_key(*path));
        for path in before.files.keys().chain(added) {
            let old = before.files.get(path);
            let new = after.files.get(path);
            let is_same = old.map(|(stamp, _)| stamp) == new.map(|(stamp, _)| stamp);
            let is_anothers_edit = written.get(path).is_some_and(|at| *at > before.at);
            let is_now_ignored = new.is_none() && std::path::Path::new(path).is_file();
            let is_unlisted = is_now_ignored || (after.is_partial && !before.named.contains(path));
            if !is_same && !is_anothers_edit && !is_unlisted {
                let side = |file: Option<&(Stamp, Side)>| {
                    file.map_or(Side::Missing, |(_, side)| side.clone())
                };
                receipt.note_change(path, side(old), side(new));
            }
        }
    }
}
