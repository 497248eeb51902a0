//! Keeps the checkpoints within their age and size.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, OpenOptions};
use std::path::{Path, PathBuf};

use super::blobs;
use super::journal::{self, Checkpoint, Stored};
use super::tree::{self, Tree};
use crate::config::Undo;
use crate::host::Folders;
use crate::sys::clock::{DAY, HOUR, now};
use crate::sys::files;

/// A blob this new may belong to a journal line that is about to be written.
const GRACE_SECONDS: u64 = 60;
/// The bytes in use, and how many of them the last pruning had to leave.
const TALLY: &str = "undo/used";

/// Notes what has been stored, and prunes if that passes the limit. Pruning reads every journal, so
/// it makes enough room to be rare.
pub fn account(folders: &Folders, limits: &Undo, bytes: u64) {
    let text = files::read_text(&folders.own(TALLY)).ok().flatten().unwrap_or_default();
    let mut numbers = text.split_whitespace().map(|number| number.parse().unwrap_or(0));
    let (used, left): (u64, u64) =
        (bytes.saturating_add(numbers.next().unwrap_or(0)), numbers.next().unwrap_or(0));
    let limit = limits.max_mb << 20;
    if used > limit.max(left + limit / 10) {
        prune(folders, limits);
    } else {
        tally(folders, used, left);
    }
}

/// Without a lock: a count lost in a race is made good by the hourly pruning.
fn tally(folders: &Folders, used: u64, left: u64) {
    let file =
        files::open_private(&folders.own(TALLY), OpenOptions::new().write(true).create(true));
    _ = file.and_then(|file| files::overwrite(&file, format!("{used:<20} {left:<20}").as_bytes()));
}

/// A checkpoint, or a project's latest note of its work tree.
struct Item {
    files: Vec<PathBuf>,
    blobs: BTreeMap<String, u64>,
    began: (u64, u64),
    last_used: u64,
    /// `None` for an undo's checkpoint, which may hold the only copy of something.
    series: Option<String>,
}

impl Item {
    fn of_tree(file: PathBuf) -> Self {
        let time = files::modified(&file).unwrap_or_default();
        let blobs = Tree::load(&file).map(|tree| tree.copies().collect()).unwrap_or_default();
        Self {
            series: Some(file.display().to_string()),
            files: vec![file],
            blobs,
            began: (time, 0),
            last_used: time,
        }
    }

    fn of_checkpoint(checkpoint: &Checkpoint) -> Self {
        let mut item = Self::of_tree(journal::baseline_of(&checkpoint.file));
        item.files.push(checkpoint.file.clone());
        item.blobs.extend(checkpoint.blobs().map(|(blob, size)| (blob.to_owned(), size)));
        let header = &checkpoint.header;
        Self {
            began: (header.time, header.number),
            last_used: checkpoint.last_touched(),
            series: header.session.clone(),
            ..item
        }
    }
}

/// Every item, and whether a later release has stored any.
fn items(folders: &Folders) -> (Vec<Item>, bool) {
    let (mut items, mut has_newer) = (Vec::new(), false);
    for project in files::entries(&folders.own("undo/projects")).map(|entry| entry.path()) {
        for file in journal::journals_in(&project) {
            match Checkpoint::read(&file) {
                Some(Stored::Readable(checkpoint)) => items.push(Item::of_checkpoint(&checkpoint)),
                Some(Stored::Headless) => items.push(Item::of_tree(file)),
                Some(Stored::Newer) | None => has_newer = true,
            }
        }
        items.extend(
            Some(project.join(tree::LATEST)).filter(|file| file.exists()).map(Item::of_tree),
        );
    }
    items.sort_by_key(|item| Reverse(item.began));
    (items, has_newer)
}

/// While this file exists, a session's checkpoints from the second that it names on are all kept.
pub fn pin_file(folders: &Folders, session: &str) -> PathBuf {
    folders.own("undo/pins").join(crate::store::safe_name(session))
}

fn is_pinned(folders: &Folders, item: &Item) -> bool {
    let since = || files::read_text(&pin_file(folders, item.series.as_ref()?)).ok()??.parse().ok();
    since().is_some_and(|since: u64| item.last_used >= since)
}

fn size_of(file: &Path) -> u64 {
    fs::metadata(file).map_or(0, |metadata| metadata.len())
}

/// Drops what is past the age limit, then the oldest until the rest fit in nine tenths of the size
/// limit. The latest turn, one that may still be running, and an undo's checkpoint never go to make room.
pub fn prune(folders: &Folders, limits: &Undo) {
    let (items, has_newer) = items(folders);
    let (mut kept, mut dropped, mut series) = (BTreeSet::new(), BTreeMap::new(), BTreeSet::new());
    let (mut used, mut is_full) = (0, false);
    for (rank, item) in items.iter().enumerate() {
        let own = item.blobs.iter().filter(|(blob, _)| !kept.contains(*blob)).map(|(_, size)| size);
        let size = own.sum::<u64>() + item.files.iter().map(|file| size_of(file)).sum::<u64>();
        let too_old = item.began.0 + limits.max_days * DAY < now();
        let may_be_running = series.insert(&item.series) && item.last_used + HOUR > now();
        is_full |= used + size > (limits.max_mb << 20) / 10 * 9;
        let is_spared = rank == 0 || may_be_running || item.series.is_none();
        if (too_old || (is_full && !is_spared))
            && !is_pinned(folders, item)
            && item.files.iter().all(|file| files::remove(file).is_ok())
        {
            item.blobs.keys().for_each(|blob| _ = dropped.entry(blob).or_insert(item.last_used));
        } else {
            used += size;
            kept.extend(item.blobs.keys());
        }
    }
    for entry in files::entries(&blobs::folder(folders)).filter(|_| !has_newer) {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_settled = |written: u64| {
            written + GRACE_SECONDS < now()
                || dropped.get(&name).is_some_and(|last| written <= *last)
        };
        if !kept.contains(&name) && files::modified(&entry.path()).is_some_and(is_settled) {
            _ = fs::remove_file(entry.path());
        }
    }
    if !items.is_empty() {
        tally(folders, used, used);
    }
}
