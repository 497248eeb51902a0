//! Brings a work tree's note up to date, and chooses what is worth a copy.
//!
//! A file is read only if its stamp has changed, so a note costs about what `git status` does. A
//! large project's committed files are left to git; those that change are fetched when the turn closes.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use super::blobs::{self, IGNORED, LARGEST_FILE, SECRET, Snapshot, on_disk};
use super::tree::{About, Entry, Found, Held, Survey};
use super::watch::Watch;
use crate::sys::clock::{self, SECOND};
use crate::sys::git::{self, Listing};
use crate::sys::{files, paths, secrets};

const MOST_FILES: usize = 300_000;
/// Up to this many tracked files, and bytes, a project is copied whole and needs nothing of git.
const SMALL_PROJECT: (usize, u64) = (500, 10 << 20);
/// The client gives a hook fifteen seconds.
const PATIENCE: u64 = 8 * SECOND;

pub struct Noted {
    pub head: String,
    /// The nested repositories that git would not read.
    pub refused: Vec<String>,
    /// The bytes that it added to the store.
    pub stored: u64,
}

pub fn refresh(watch: &Watch, file: &Path) -> Result<Noted> {
    let root = watch.root;
    let started = clock::instant();
    let (Survey { earlier, found, listing }, head) = std::thread::scope(|scope| {
        let head = scope.spawn(|| git::head(root));
        (Survey::take(root, file, false), head.join().unwrap_or_default())
    });
    let listing = listing?;
    ensure!(found.len() <= MOST_FILES, "the project has over {MOST_FILES} files");
    let privacy = watch.privacy();
    let about = About { root: root.to_owned(), head, privacy: privacy.version() };
    let staged = LazyCell::new(|| git::staged(root));
    let is_committed = |path: &str| staged.as_ref().is_ok_and(|staged| !staged.contains(path));
    let mut entries = Vec::with_capacity(found.len());
    let mut wanted = Vec::new();
    for one in &found {
        // With a new HEAD, what git keeps may have changed.
        let still_holds = |old: &&Entry| {
            let is_kept = || old.object() == listing.object(&one.path) && is_committed(&one.path);
            old.is_as_before(one) && (about.head == earlier.about.head || is_kept())
        };
        match earlier.find(&one.path).filter(still_holds) {
            Some(old) if old.object().is_some() && about.privacy == earlier.about.privacy => {
                entries.push(Cow::Borrowed(old));
            }
            old => wanted.push((one, old)),
        }
    }
    put_in_order(&mut wanted, &listing, started);
    let limit = watch.limits.max_mb << 20;
    let mut tracked_room = (limit / 3).min(200 << 20);
    let mut untracked_room = (limit / 10).min(50 << 20);
    let tracked = found.iter().filter(|one| listing.object(&one.path).is_some());
    let is_small = found.len() < 10 * SMALL_PROJECT.0
        && tracked.clone().count() <= SMALL_PROJECT.0
        && tracked.map(|one| on_disk(one.stamp.size)).sum::<u64>()
            <= SMALL_PROJECT.1.min(limit / 8);
    // Pruning may have taken a copy since the last note.
    let is_saved = |old: &Entry| match &old.held {
        Held::File { blob, object, .. } => {
            object.is_some() || blobs::folder(watch.folders).join(blob).exists()
        }
        _ => false,
    };
    let mut stored = 0;
    let mut hold = |one: &Found, old: Option<&Entry>| -> Result<Held> {
        let uncovered = |why: &str| Ok(Held::Uncovered(why.to_owned()));
        let object = match (one.folder_mode, listing.files.get(&one.path)) {
            (Some(mode), _) if one.is_read => return Ok(Held::Folder(mode)),
            (None, Some(object)) => object.as_deref(),
            _ if one.path.contains('\u{FFFD}') => return uncovered("its name is not UTF-8"),
            _ => return uncovered(IGNORED),
        };
        let room = if object.is_some() { &mut tracked_room } else { &mut untracked_room };
        let fits = on_disk(one.stamp.size) <= *room || one.stamp.size > LARGEST_FILE;
        let path = paths::join(root, &one.path);
        if !fits && object.is_none() {
            return uncovered("too much is untracked to save it all");
        } else if let Some(why) = privacy.forbids(&path) {
            return uncovered(why);
        } else if secrets::is_secret_file(&path) {
            return uncovered(SECRET);
        } else if let Some(old) = old.filter(|old| fits && is_saved(old)) {
            *room -= if old.object().is_some() { 0 } else { on_disk(one.stamp.size) };
            return Ok(old.held.clone());
        } else if clock::instant() > started + PATIENCE {
            return uncovered("there was no time to read it");
        }
        let (snapshot, bytes) = Snapshot::of(Path::new(&path));
        let is_in_git = |object: &&str| git::holds(object, &bytes) && is_committed(&one.path);
        let object = object.filter(|object| !is_small && is_in_git(object)).map(str::to_owned);
        match snapshot.clone() {
            Snapshot::File { blob, mode, size, inode } if fits || object.is_some() => {
                if object.is_none() {
                    *room = room.saturating_sub(on_disk(size));
                    stored += blobs::store(watch.folders, &snapshot, &bytes, false)?;
                }
                Ok(Held::File { blob, mode, size, inode: inode.0, object })
            }
            Snapshot::File { .. } => uncovered("too much is uncommitted to save it all"),
            Snapshot::Link { target } if target.to_str().is_some() => Ok(Held::Link(target)),
            Snapshot::Uncovered { why } => uncovered(&why),
            _ => uncovered("unreadable"),
        }
    };
    for (one, old) in wanted {
        let tick = if one.stamp.changed % SECOND == 0 { 2 * SECOND } else { SECOND / 50 };
        let is_racy = one.stamp.changed + tick > started;
        let new =
            Entry { path: one.path.clone(), stamp: one.stamp, is_racy, held: hold(one, old)? };
        entries.push(old.filter(|old| **old == new).map_or(Cow::Owned(new), Cow::Borrowed));
    }
    let is_same = about == earlier.about
        && entries.len() == earlier.entries.len()
        && entries.iter().all(|entry| matches!(entry, Cow::Borrowed(_)));
    if is_same {
        fs::OpenOptions::new().write(true).open(file)?.set_modified(SystemTime::now())?;
    } else {
        stored += write(file, entries, &about).context("cannot note the work tree")?;
    }
    Ok(Noted { head: about.head, refused: listing.refused, stored })
}

/// Somebody's work is small, recent and among few others. Data is not.
fn put_in_order(wanted: &mut [(&Found, Option<&Entry>)], listing: &Listing, now: u64) {
    let mut crowds: BTreeMap<&str, u64> = BTreeMap::new();
    for (one, _) in wanted.iter().filter(|(one, _)| listing.files.contains_key(&one.path)) {
        *crowds.entry(paths::parent(&one.path)).or_default() += 1;
    }
    wanted.sort_by_cached_key(|(one, _)| {
        let hours = now.saturating_sub(one.stamp.changed) / SECOND / clock::HOUR + 1;
        let crowd = crowds.get(paths::parent(&one.path)).unwrap_or(&1);
        on_disk(one.stamp.size).saturating_mul(hours * crowd)
    });
}

/// By a rename, since the baselines of open turns are links to the old one. Returns how much it grew.
fn write(file: &Path, mut entries: Vec<Cow<Entry>>, about: &About) -> Result<u64> {
    entries.sort_by(|one, other| one.path.cmp(&other.path));
    let bytes = postcard::to_stdvec(&(entries, about))?;
    let growth = (bytes.len() as u64).saturating_sub(fs::metadata(file).map_or(0, |old| old.len()));
    let draft = file.with_extension("new");
    let mut anew = fs::OpenOptions::new();
    let new = files::open_private(&draft, anew.write(true).create(true).truncate(true))?;
    files::overwrite(&new, &bytes)?;
    drop(new);
    fs::rename(&draft, file)?;
    Ok(growth)
}
