//! Opens a turn's checkpoint over the whole work tree, and closes it by noting what has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, OpenOptions};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::blobs::{self, IGNORED, Snapshot};
use super::journal::{self, Checkpoint, Journal, Line, Sight, Stored, Touch};
use super::privacy::Privacy;
use super::tree::{self, Entry, Found, Held, Survey};
use super::{noting, prune};
use crate::config::Undo;
use crate::host::Folders;
use crate::sys::{clock, files, git, lock, paths};

const CHANGED_UNSEEN: &str = "it changed in the turn before any copy was made";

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
    pub journal: PathBuf,
}

/// What each path held when the turn opened.
type Began = BTreeMap<String, Snapshot>;

impl Watch<'_> {
    pub fn privacy(&self) -> Privacy<'_> {
        Privacy::of(self.folders, self.limits, self.root)
    }

    pub fn is_open(&self) -> bool {
        journal::baseline_of(&self.journal).exists()
    }

    pub fn has_note(&self) -> bool {
        fs::metadata(journal::baseline_of(&self.journal)).is_ok_and(|note| note.len() > 0)
    }

    fn lock(&self) -> Result<fs::File> {
        lock::folder(self.journal.parent().context("the journal has no folder")?)
    }

    /// A call that starts meanwhile waits for this.
    pub fn open(&self, journal: &mut Journal) -> Result<()> {
        let _lock = self.lock()?;
        if self.is_open() {
            return Ok(());
        }
        let at = clock::instant();
        let baseline = journal::baseline_of(&self.journal);
        let without_note =
            || files::open_private(&baseline, OpenOptions::new().write(true).create(true));
        if !git::is_work_tree(self.root) {
            journal.append(&[Line::Blind { at, why: None }])?;
            return Ok(without_note().map(drop)?);
        }
        journal.append(&[Line::Noting { at }])?;
        let latest = self.journal.with_file_name(tree::LATEST);
        let noted = noting::refresh(self, &latest).inspect_err(|_| drop(without_note()))?;
        fs::hard_link(&latest, &baseline).or_else(|_| fs::copy(&latest, &baseline).map(drop))?;
        let mut lines = vec![Line::Opened { at, head: Some(noted.head) }];
        lines.extend(noted.refused.iter().map(|one| Line::blind(format!("git cannot read {one}"))));
        journal.append(&lines)?;
        // Only now that the turn holds the note are its copies safe from pruning.
        prune::account(self.folders, self.limits, noted.stored);
        Ok(())
    }

    /// Notes what differs from the baseline.
    pub fn close(&self, closing: Closing) -> Result<()> {
        if !self.journal.exists() {
            return Ok(());
        }
        let _lock = self.lock()?;
        let Some(Stored::Readable(mut checkpoint)) = Checkpoint::read(&self.journal) else {
            return Ok(());
        };
        if !self.is_open() && matches!(checkpoint.lines.last(), Some(Line::Closed { .. })) {
            return Ok(());
        }
        let opened = checkpoint.lines.iter().rev().find_map(Line::opening).unwrap_or(u64::MAX);
        let mut touched: BTreeMap<&str, &Touch> = BTreeMap::new();
        for touch in checkpoint.touches().filter(|touch| touch.at >= opened) {
            touched.entry(&touch.path).or_insert(touch);
        }
        let mut lines = Vec::new();
        let mut began = Began::new();
        if self.has_note() {
            began = self.compare(opened, &touched, &mut lines)?;
        }
        // Where no note tells, a file's own time shows whether a call's copy came too late.
        for touch in touched.values().filter(|touch| touch.changed > opened) {
            began.entry(touch.path.clone()).or_insert_with(|| Snapshot::uncovered(CHANGED_UNSEEN));
        }
        let seen: BTreeMap<&str, &Snapshot> =
            checkpoint.lines.iter().filter_map(Line::sight).collect();
        let paths: BTreeSet<&str> =
            seen.keys().copied().chain(began.keys().map(String::as_str)).collect();
        let is_in_turn =
            closing == Closing::OnTime || (closing == Closing::StaysOpen && self.has_note());
        for path in paths {
            let before = began.get(path);
            let is_only_ignored = before == Some(&Snapshot::uncovered(IGNORED))
                && !touched.contains_key(path)
                && Path::new(path).is_file();
            let now = if is_only_ignored {
                Snapshot::uncovered(IGNORED)
            } else {
                Snapshot::in_place(path).0
            };
            if let Some(before) = before.cloned() {
                lines.push(Line::Began { path: path.to_owned(), before, at: opened });
            }
            // Even if this journal has seen it so, another may have seen it otherwise since.
            let is_news = |last: &&Snapshot| {
                (is_in_turn || before == Some(*last)) && (**last != now || !now.is_uncovered())
            };
            if seen.get(path).is_none_or(is_news) {
                lines.push(Line::Ended(Sight::of(path, now)));
            }
        }
        lines.push(Line::Closed { at: clock::instant() });
        let written = Journal::open(&self.journal)?.append(&lines)?;
        if closing != Closing::StaysOpen {
            files::remove(&journal::baseline_of(&self.journal))?;
        }
        let fetched = began.iter().filter(|(path, _)| !seen.contains_key(path.as_str()));
        let fetched = fetched.filter_map(|(_, before)| Some(blobs::on_disk(before.blob()?.1)));
        prune::account(self.folders, self.limits, written + fetched.sum::<u64>());
        checkpoint.lines.extend(lines);
        if !checkpoint.needless_copies().is_empty() {
            prune::prune(self.folders, self.limits);
        }
        Ok(())
    }

    /// What the note knows of each path that has changed or was `touched`, with its contents now stored.
    fn compare(
        &self,
        opened: u64,
        touched: &BTreeMap<&str, &Touch>,
        lines: &mut Vec<Line>,
    ) -> Result<Began> {
        let Survey { earlier, found, listing } =
            Survey::take(self.root, &journal::baseline_of(&self.journal), true);
        // Even with the repository gone, the files that were there can be followed.
        let listing = listing
            .inspect_err(|error| lines.push(Line::blind(format!("no new file, since {error}"))))
            .unwrap_or_default();
        if earlier.about.root.is_empty() {
            lines.push(Line::blind("the turn's note does not tell which files are new".to_owned()));
        }
        let touched: BTreeMap<&str, &Touch> = touched
            .iter()
            .filter_map(|(path, touch)| Some((paths::below(self.root, path)?, *touch)))
            .collect();
        let absolute = |name: &str| format!("{}/{name}", self.root);
        let privacy = self.privacy();
        let mut began = Began::new();
        let mut present: Vec<Option<&Found>> = vec![None; earlier.entries.len()];
        let mut new = Vec::new();
        for one in &found {
            if let Some(at) = earlier.position(&one.path) {
                present[at] = Some(one);
            } else if one.is_read
                || listing.files.contains_key(&one.path)
                || touched.contains_key(one.path.as_str())
            {
                new.push((one.path.as_str(), one.stamp.changed));
            }
        }
        let is_gone =
            |name: &&&str| !name.is_empty() && fs::symlink_metadata(absolute(name)).is_err();
        new.extend(touched.keys().filter(is_gone).map(|name| (*name, 0)));
        for (name, changed) in new {
            if earlier.lacks(name) {
                let why = privacy.forbids(&absolute(name));
                began.insert(absolute(name), why.map_or(Snapshot::Absent, Snapshot::uncovered));
            } else if changed > opened && !touched.contains_key(name) {
                began.insert(absolute(name), Snapshot::uncovered(CHANGED_UNSEEN));
            }
        }
        let mut in_git = Vec::new();
        for (entry, now) in earlier.entries.iter().zip(present) {
            let is_due = match (&entry.held, touched.get(entry.path.as_str()), now) {
                (Held::Uncovered(_), Some(touch), _) => touch.changed != entry.stamp.changed,
                (_, Some(_), _) | (_, _, None) => true,
                (Held::Folder(mode), _, Some(now)) => now.folder_mode != Some(*mode),
                (Held::Uncovered(_), _, Some(now)) => now.stamp != entry.stamp,
                (_, _, Some(now)) => {
                    !entry.is_as_before(now)
                        && Snapshot::of(Path::new(&absolute(&entry.path))).0 != entry.snapshot()
                }
            };
            if is_due {
                let why = privacy.forbids(&absolute(&entry.path));
                began.insert(
                    absolute(&entry.path),
                    why.map_or(entry.snapshot(), Snapshot::uncovered),
                );
                if why.is_none() && entry.object().is_some() {
                    in_git.push(entry);
                }
            }
        }
        self.fetch(in_git)?;
        Ok(began)
    }

    /// Copies out of git what only it has, so that the checkpoint outlives a rebase or a collection.
    fn fetch(&self, mut wanted: Vec<&Entry>) -> Result<()> {
        const BATCH_BYTES: u64 = 32 << 20;
        wanted.retain(|entry| blobs::load(self.folders, &entry.snapshot()).is_err());
        let mut total = 0;
        let fits = |entry: &&Entry, _: &_| {
            total += entry.stamp.size;
            (total - entry.stamp.size) / BATCH_BYTES == total / BATCH_BYTES
        };
        for batch in wanted.chunk_by(fits) {
            let objects: Vec<&str> = batch.iter().filter_map(|entry| entry.object()).collect();
            let contents = git::contents(self.root, &objects).unwrap_or_default();
            for (entry, object) in batch.iter().zip(objects) {
                if let Some(bytes) = contents.get(object) {
                    blobs::store(self.folders, &entry.snapshot(), bytes, false)?;
                }
            }
        }
        Ok(())
    }
}
