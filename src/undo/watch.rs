//! Opens a turn's checkpoint over the whole work tree, and closes it by noting what has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, OpenOptions};
use std::path::Path;

use anyhow::{Context, Result};

use super::blobs::{self, EXCLUDED, Snapshot};
use super::journal::{self, Checkpoint, Journal, Line, Sight, Stored};
use super::tree::{self, Survey, Tree};
use super::{git, prune};
use crate::config::{self, Undo};
use crate::host::Folders;
use crate::sys::content::fingerprint;
use crate::sys::{clock, files, lock, paths};

/// Objects are fetched from git in batches of about this size.
const BATCH_BYTES: u64 = 32 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Closing {
    /// Work goes on in the background, or the user only looks.
    StaysOpen,
    OnTime,
    /// At the next prompt, as after an interrupt. The user may have edited a named file meanwhile.
    Late,
}

/// One turn in one work tree.
pub struct Watch<'a> {
    pub folders: &'a Folders,
    pub limits: &'a Undo,
    pub root: &'a str,
    pub journal: &'a Path,
}

impl Watch<'_> {
    pub fn is_open(&self) -> bool {
        journal::baseline_of(self.journal).exists()
    }

    fn lock(&self) -> Result<fs::File> {
        lock::folder(self.journal.parent().context("the journal has no folder")?)
    }

    /// A call that starts meanwhile waits for this. Where it fails, the turn is marked blind.
    pub fn open(&self, journal: &mut Journal) -> Result<()> {
        let _lock = self.lock()?;
        if self.is_open() {
            return Ok(());
        }
        let (at, baseline) = (clock::instant(), journal::baseline_of(self.journal));
        let latest = self.journal.with_file_name(tree::LATEST);
        let noted = git::is_work_tree(self.root)
            .then(|| tree::refresh(self.folders, self.limits, self.root, &latest));
        if let Some(Ok(stored)) = noted {
            journal.append(&[Line::Opened { at }])?;
            fs::hard_link(&latest, &baseline)
                .or_else(|_| fs::copy(&latest, &baseline).map(drop))?;
            prune::account(self.folders, self.limits, stored);
            return Ok(());
        }
        journal.append(&[Line::Blind { at }])?;
        files::open_private(&baseline, OpenOptions::new().write(true).create(true))?;
        noted.transpose().map(drop).context("only the files that calls name are saved")
    }

    /// Notes what differs from the baseline.
    pub fn close(&self, closing: Closing) -> Result<()> {
        if !self.journal.exists() {
            return Ok(());
        }
        let _lock = self.lock()?;
        let Some(Stored::Readable(checkpoint)) = Checkpoint::read(self.journal) else {
            return Ok(());
        };
        let (mut known, mut opened, mut is_due) = (BTreeMap::new(), None, self.is_open());
        for line in &checkpoint.lines {
            match line {
                Line::Touch(touch) => {
                    known.insert(touch.path.as_str(), &touch.before);
                    is_due = true;
                }
                Line::Left { path, after, .. }
                | Line::Settled(Sight { path, after, .. })
                | Line::Ended(Sight { path, after, .. }) => drop(known.insert(path, after)),
                Line::Opened { at } => opened = Some(*at),
                Line::Closed { .. } => is_due = self.is_open(),
                _ => {}
            }
        }
        if !is_due {
            return Ok(());
        }
        let baseline = journal::baseline_of(self.journal);
        let has_tree = fs::metadata(&baseline).is_ok_and(|metadata| metadata.len() > 0);
        let (changed, stored) = match opened.filter(|_| has_tree) {
            Some(opened) => self.changed_since(&baseline, opened)?,
            None => Default::default(),
        };
        let mut lines = Vec::new();
        let paths: BTreeSet<&str> =
            known.keys().copied().chain(changed.keys().map(String::as_str)).collect();
        for path in paths {
            let (before, last) = (changed.get(path), known.get(path).copied());
            let now = Snapshot::in_place(path).0;
            lines.extend(before.zip(opened).map(|(before, at)| Line::Began {
                path: path.to_owned(),
                before: before.clone(),
                at,
            }));
            // Even if this journal has seen it so, another may have seen it otherwise since.
            let is_news =
                |last: &Snapshot| closing != Closing::Late && (*last != now || !now.is_uncovered());
            if last.is_none_or(is_news) {
                lines.push(Line::Ended(Sight::of(path, now)));
            }
        }
        lines.push(Line::Closed { at: clock::instant() });
        let written = Journal::create(self.journal)?.append(&lines)?;
        if closing != Closing::StaysOpen {
            files::remove(&baseline)?;
        }
        prune::account(self.folders, self.limits, stored + written);
        Ok(())
    }

    /// What each changed path held at the baseline, with its contents now stored, and their size.
    fn changed_since(
        &self,
        baseline: &Path,
        opened: u64,
    ) -> Result<(BTreeMap<String, Snapshot>, u64)> {
        let Survey { earlier, stamps, listed } = Survey::take(self.root, baseline);
        // Even with the repository gone, the files that were there can be followed.
        let listed = listed.unwrap_or_default();
        let absolute = |name: &str| paths::join(self.root, name);
        let (mut changed, mut in_git, mut inodes) = (BTreeMap::new(), Vec::new(), BTreeSet::new());
        for (entry, stamp) in
            earlier.entries.iter().zip(stamps).filter(|(entry, stamp)| !entry.is_as_before(*stamp))
        {
            let (path, before) = (absolute(&entry.path), entry.snapshot());
            inodes.insert(entry.stamp.inode);
            let differs = if before.is_uncovered() {
                stamp != Some(entry.stamp)
            } else {
                Snapshot::in_place(&path).0 != before
            };
            if differs {
                in_git.extend(entry.object().map(|object| (path.clone(), object, before.clone())));
                changed.insert(path, before);
            }
        }
        let began = fs::metadata(self.journal)
            .and_then(|file| file.created())
            .map_or(0, clock::nanoseconds);
        // File times come from a coarser clock than ours.
        let since = began.max(opened.saturating_sub(clock::SECOND / 50));
        let mut moved_into = BTreeSet::new();
        for (name, _) in listed.iter().filter(|(name, _)| earlier.find(name).is_none()) {
            let path = absolute(name);
            let before = if config::covers(&self.limits.exclude, self.root, &path) {
                Snapshot::uncovered(EXCLUDED)
            } else {
                Snapshot::Absent
            };
            let Some(stamp) = tree::stamp_at(&path) else { continue };
            if inodes.contains(&stamp.inode) {
                moved_into.extend(folders_above(&path));
            }
            if born(&path) >= since || inodes.contains(&stamp.inode) {
                changed.insert(path, before);
            } else if stamp.changed >= since {
                changed.insert(
                    path,
                    Snapshot::uncovered(
                        "it was ignored, or outside the project, when the turn began",
                    ),
                );
            }
        }
        // A renamed folder is new to the tree, however long ago it was made.
        let is_new = |folder: &str| born(folder) >= since || moved_into.contains(folder);
        self.add_folders(&earlier, is_new, &mut changed);
        let stored = self.fetch(&in_git, &mut changed)?;
        Ok((changed, stored))
    }

    /// Those that came or went with their files.
    fn add_folders(
        &self,
        earlier: &Tree,
        is_new: impl Fn(&str) -> bool,
        changed: &mut BTreeMap<String, Snapshot>,
    ) {
        let folders: BTreeSet<String> =
            changed.keys().flat_map(|path| folders_above(path)).collect();
        for folder in folders {
            let Some(name) = paths::below(self.root, &folder).filter(|name| !name.is_empty())
            else {
                continue;
            };
            let is_folder = matches!(Snapshot::in_place(&folder).0, Snapshot::Folder { .. });
            match (earlier.has_files_in(name), is_folder) {
                (true, false) => drop(changed.insert(folder, Snapshot::Folder { mode: 0o755 })),
                (false, true) if is_new(&folder) => {
                    _ = changed.entry(folder).or_insert(Snapshot::Absent);
                }
                _ => {}
            }
        }
    }

    /// Copies out of git what only it has, so that the checkpoint outlives a rebase or a collection.
    fn fetch(
        &self,
        wanted: &[(String, &str, Snapshot)],
        changed: &mut BTreeMap<String, Snapshot>,
    ) -> Result<u64> {
        let (mut stored, mut total) = (0, 0);
        let fits = |(.., before): &(_, _, Snapshot), _: &_| {
            let batch = total / BATCH_BYTES;
            total += before.blob().map_or(0, |(_, size)| size);
            batch == total / BATCH_BYTES
        };
        for batch in wanted.chunk_by(fits) {
            let objects: Vec<&str> = batch.iter().map(|(_, object, _)| *object).collect();
            let contents = git::contents(self.root, &objects).unwrap_or_default();
            for (path, object, before) in batch {
                let is_right = |bytes: &&Vec<u8>| {
                    before.blob().is_some_and(|(blob, _)| fingerprint(bytes) == blob)
                };
                match contents.get(*object).filter(is_right) {
                    Some(bytes) => stored += blobs::store(self.folders, before, bytes, false)?,
                    None if before
                        .blob()
                        .is_some_and(|(blob, _)| blobs::load(self.folders, blob).is_ok()) => {}
                    None => drop(
                        changed.insert(path.clone(), Snapshot::uncovered("git no longer has it")),
                    ),
                }
            }
        }
        Ok(stored)
    }
}

fn folders_above(path: &str) -> impl Iterator<Item = String> {
    Path::new(path).ancestors().skip(1).filter_map(Path::to_str).map(str::to_owned)
}

/// When a file was made, or else last written, in nanoseconds.
fn born(path: &str) -> u64 {
    fs::symlink_metadata(path)
        .and_then(|file| file.created().or_else(|_| file.modified()))
        .map_or(0, clock::nanoseconds)
}
