//! Keeps the checkpoints within their age and size, and free of what has become private.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, OpenOptions};
use std::path::{Path, PathBuf};

use super::blobs::{self, on_disk};
use super::journal::{self, Checkpoint, Line, Stored};
use super::privacy::Privacy;
use super::tree::{self, Held, Tree};
use super::watch::Watch;
use crate::config::Undo;
use crate::host::Folders;
use crate::store;
use crate::sys::clock::{DAY, HOUR, now};
use crate::sys::{files, paths, secrets};

/// A blob this new may belong to a journal line that is about to be written.
const GRACE_SECONDS: u64 = 60;
/// The bytes in use, and how many of them the last pruning had to leave.
const TALLY: &str = "undo/used";

/// Notes what has been stored, and prunes if that passes the limit. Pruning reads every journal, so
/// it makes enough room to be rare.
pub fn account(folders: &Folders, limits: &Undo, bytes: u64) {
    let Some(mut file) = open(&folders.own(TALLY)) else { return };
    let text = files::read_rest(&mut file, 0).unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    let mut numbers = text.split_whitespace().map(|number| number.parse().unwrap_or(0));
    let used = bytes.saturating_add(numbers.next().unwrap_or(0));
    let left = numbers.next().unwrap_or(0);
    let limit = limits.max_mb << 20;
    if used > limit.max(left + limit / 10) {
        prune(folders, limits);
    } else {
        _ = files::overwrite(&file, format!("{used:<20} {left:<20}").as_bytes());
    }
}

/// Without a lock: a count lost in a race is made good by the hourly pruning.
fn open(file: &Path) -> Option<fs::File> {
    files::open_private(file, OpenOptions::new().read(true).write(true).create(true)).ok()
}

fn put(file: &Path, text: &str) {
    if let Some(file) = open(file) {
        _ = files::overwrite(&file, text.as_bytes());
    }
}

/// Prunes at once if the rules on what is private in a project have changed.
pub fn follow_privacy(watch: &Watch) {
    let file = watch.journal.with_file_name("privacy");
    if file.parent().is_some_and(Path::exists) {
        let version = watch.privacy().version();
        if files::read_text(&file).ok().flatten().as_ref() != Some(&version) {
            prune(watch.folders, watch.limits);
            put(&file, &version);
        }
    }
}

/// A checkpoint, or a project's latest note of its work tree.
#[derive(Default)]
struct Item {
    files: Vec<PathBuf>,
    blobs: BTreeMap<String, u64>,
    began: (u64, u64),
    last_used: u64,
    session: Option<String>,
    /// It never goes to make room.
    is_spared: bool,
}

#[derive(Default)]
struct Inventory {
    checkpoints: Vec<Item>,
    notes: Vec<Item>,
    /// Blobs that nothing may need any more, with the time up to which that is sure.
    released: BTreeMap<String, u64>,
    /// Whether a later release has stored anything.
    has_newer: bool,
}

impl Inventory {
    fn add_project(&mut self, folders: &Folders, limits: &Undo, project: &Path) {
        let mut checkpoints = Vec::new();
        for file in journal::journals_in(project) {
            match Checkpoint::read(&file) {
                Some(Stored::Readable(checkpoint)) => checkpoints.push(checkpoint),
                Some(Stored::Headless) => self.notes.push(Item::of(file)),
                Some(Stored::Newer) | None => self.has_newer = true,
            }
        }
        let latest = project.join(tree::LATEST);
        // The folder is named by the fingerprint of the project's path.
        let noted = Tree::load(&latest).unwrap_or_default().about.root;
        let named = checkpoints.iter().flat_map(|one| &one.lines).filter_map(Line::path);
        let above = named.chain([&*noted]).flat_map(|path| Path::new(path).ancestors());
        let is_root = |one: &&str| journal::project_folder(folders, one) == project;
        let root = above.filter_map(Path::to_str).find(is_root).unwrap_or("/");
        let privacy = Privacy::of(folders, limits, root);
        let of_note = |file: PathBuf, released: &mut BTreeMap<String, u64>| {
            let mut item = Item::of(file);
            for entry in Tree::load(&item.files[0]).unwrap_or_default().entries {
                let Held::File { blob, size, object: None, .. } = entry.held else { continue };
                let path = paths::join(root, &entry.path);
                if privacy.forbids(&path).is_some() || secrets::is_secret_file(&path) {
                    released.insert(blob, u64::MAX);
                } else {
                    item.blobs.insert(blob, size);
                }
            }
            item
        };
        if latest.exists() {
            self.notes.push(of_note(latest, &mut self.released));
        }
        for checkpoint in &checkpoints {
            let mut item = of_note(journal::baseline_of(&checkpoint.file), &mut self.released);
            let needless = checkpoint.needless_copies();
            for (path, (blob, size)) in checkpoint.lines.iter().filter_map(Line::copy) {
                if privacy.forbids(path).is_some() {
                    self.released.insert(blob.to_owned(), u64::MAX);
                } else if needless.contains(path) {
                    let until = self.released.entry(blob.to_owned()).or_default();
                    *until = checkpoint.last_touched().max(*until);
                } else {
                    item.blobs.insert(blob.to_owned(), size);
                }
            }
            _ = checkpoint.erase_edits(|path| privacy.forbids(path).is_some());
            item.files.push(checkpoint.file.clone());
            item.began = (checkpoint.header.time, checkpoint.header.number);
            item.last_used = checkpoint.last_touched();
            item.session.clone_from(&checkpoint.header.session);
            self.checkpoints.push(item);
        }
    }
}

impl Item {
    fn of(file: PathBuf) -> Self {
        let time = files::modified(&file).unwrap_or_default();
        Self { files: vec![file], began: (time, 0), last_used: time, ..Self::default() }
    }

    fn is_pinned(&self, folders: &Folders) -> bool {
        let since =
            || files::read_text(&pin_file(folders, self.session.as_ref()?)).ok()??.parse().ok();
        since().is_some_and(|since: u64| self.last_used >= since)
    }
}

/// While this file exists, a session's checkpoints from the second that it names on are all kept.
pub fn pin_file(folders: &Folders, session: &str) -> PathBuf {
    folders.own("undo/pins").join(store::safe_name(session))
}

/// Drops what is past the age limit, then the least needed until the rest fit in nine tenths of the
/// size limit. A note can be made again, so all but the newest go before any checkpoint.
pub fn prune(folders: &Folders, limits: &Undo) {
    let mut inventory = Inventory::default();
    for project in files::entries(&folders.own("undo/projects")) {
        inventory.add_project(folders, limits, &project.path());
    }
    let Inventory { mut checkpoints, mut notes, mut released, has_newer } = inventory;
    checkpoints.sort_by_key(|item| Reverse(item.began));
    notes.sort_by_key(|item| Reverse(item.began));
    let mut sessions = BTreeSet::new();
    for (rank, item) in checkpoints.iter_mut().enumerate() {
        let may_be_running = sessions.insert(item.session.clone()) && item.last_used + HOUR > now();
        // An undo's checkpoint may hold the only copy of something.
        item.is_spared = rank == 0 || may_be_running || item.session.is_none();
    }
    let mut kept = BTreeSet::new();
    let mut used = 0;
    let mut is_full = false;
    for item in notes.iter().take(1).chain(&checkpoints).chain(notes.iter().skip(1)) {
        let blobs = item.blobs.iter().filter(|(blob, _)| !kept.contains(*blob));
        let files = item.files.iter().filter_map(|file| Some(fs::metadata(file).ok()?.len()));
        let size: u64 = blobs.map(|(_, size)| *size).chain(files).map(on_disk).sum();
        let is_too_old = item.began.0 + limits.max_days * DAY < now();
        is_full |= used + size > (limits.max_mb << 20) / 10 * 9;
        if (is_too_old || (is_full && !item.is_spared))
            && !item.is_pinned(folders)
            && item.files.iter().all(|file| files::remove(file).is_ok())
        {
            item.blobs
                .keys()
                .for_each(|blob| _ = released.entry(blob.clone()).or_insert(item.last_used));
        } else {
            used += size;
            kept.extend(item.blobs.keys());
        }
    }
    for entry in files::entries(&blobs::folder(folders)) {
        let name = entry.file_name().to_string_lossy().into_owned();
        let sure_until = released.get(&name).map_or(0, |time| *time).max(now() - GRACE_SECONDS);
        let is_settled = || files::modified(&entry.path()).is_some_and(|time| time <= sure_until);
        if !has_newer && !kept.contains(&name) && is_settled() {
            _ = fs::remove_file(entry.path());
        }
    }
    if !checkpoints.is_empty() {
        put(&folders.own(TALLY), &format!("{used:<20} {used:<20}"));
    }
}
