//! A note of every tracked or unignored file in a git work tree.
//!
//! A file is read only if its stamp differs from the last note's, so a note costs about what
//! `git status` does. A large project's files are not copied while git's index has their very bytes;
//! those that then change are fetched from git when the turn is closed.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::blobs::{self, EXCLUDED, HardLink, Snapshot};
use super::git;
use crate::config::{self, Undo};
use crate::host::Folders;
use crate::sys::clock::{self, SECOND};
use crate::sys::files::{self, Stamp};
use crate::sys::paths;

/// In the project's folder of checkpoints.
pub const LATEST: &str = "tree";
const MOST_FILES: usize = 300_000;
/// Up to this size a project is copied whole, and then needs nothing of git.
const SMALL_PROJECT: (usize, u64) = (500, 10 << 20);
const MOST_COPIED: u64 = 200 << 20;
/// The client gives a hook fifteen seconds.
const PATIENCE: Duration = Duration::from_secs(8);

#[derive(Default, Serialize, Deserialize)]
pub struct Tree {
    /// In order of path.
    pub entries: Vec<Entry>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// From the root.
    pub path: String,
    pub stamp: Stamp,
    /// It was read so soon after a change that another might have the same stamp.
    is_racy: bool,
    held: Held,
}

/// A [`Snapshot`], in a form that packs small.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
enum Held {
    /// `object` is set if only git has the bytes.
    File {
        blob: String,
        mode: u32,
        size: u64,
        inode: Option<u64>,
        object: Option<String>,
    },
    Link(std::path::PathBuf),
    Uncovered(String),
}

impl Entry {
    pub fn snapshot(&self) -> Snapshot {
        match self.held.clone() {
            Held::File { blob, mode, size, inode, .. } => {
                Snapshot::File { blob, mode, size, inode: HardLink(inode) }
            }
            Held::Link(target) => Snapshot::Link { target },
            Held::Uncovered(why) => Snapshot::Uncovered { why },
        }
    }

    pub fn object(&self) -> Option<&str> {
        if let Held::File { object, .. } = &self.held { object.as_deref() } else { None }
    }

    pub fn is_as_before(&self, now: Option<Stamp>) -> bool {
        now == Some(self.stamp) && !self.is_racy
    }
}

pub fn stamp_at(path: &str) -> Option<Stamp> {
    fs::symlink_metadata(path).ok().filter(|metadata| !metadata.is_dir()).as_ref().map(Stamp::of)
}

impl Tree {
    pub fn load(file: &Path) -> Option<Self> {
        postcard::from_bytes(&fs::read(file).ok()?).ok()
    }

    /// The contents that are stored for it, with their sizes.
    pub fn copies(self) -> impl Iterator<Item = (String, u64)> {
        self.entries.into_iter().filter_map(|entry| match entry.held {
            Held::File { blob, size, object: None, .. } => Some((blob, size)),
            _ => None,
        })
    }

    pub fn find(&self, path: &str) -> Option<&Entry> {
        self.entries
            .binary_search_by(|entry| entry.path.as_str().cmp(path))
            .ok()
            .map(|at| &self.entries[at])
    }

    pub fn has_files_in(&self, folder: &str) -> bool {
        let start = format!("{folder}/");
        self.entries
            .get(self.entries.partition_point(|entry| entry.path < start))
            .is_some_and(|next| next.path.starts_with(&start))
    }
}

/// What the work tree holds now, beside an earlier note of it.
pub struct Survey {
    pub earlier: Tree,
    /// The present stamp of each earlier entry.
    pub stamps: Vec<Option<Stamp>>,
    /// Each path, with its object in git's index.
    pub listed: Result<Vec<(String, String)>>,
}

impl Survey {
    pub fn take(root: &str, earlier: &Path) -> Self {
        let (listed, earlier, stamps) = std::thread::scope(|scope| {
            let listing = scope.spawn(|| git::files(root));
            let earlier = Tree::load(earlier).unwrap_or_default();
            let stamps = earlier
                .entries
                .iter()
                .map(|entry| stamp_at(&paths::join(root, &entry.path)))
                .collect();
            (
                listing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                earlier,
                stamps,
            )
        });
        Self { earlier, stamps, listed }
    }
}

struct Copier<'a> {
    folders: &'a Folders,
    /// Bytes that may still be copied, and of those, how many although git has them.
    room: u64,
    room_for_doubles: u64,
    stored: u64,
}

impl Copier<'_> {
    fn hold(&mut self, path: &str, object: &str) -> Result<Option<Held>> {
        let (snapshot, bytes) = Snapshot::of(Path::new(path));
        Ok(Some(match snapshot.clone() {
            Snapshot::File { blob, mode, size, inode } => {
                let leans_on_git = size >= self.room_for_doubles && git::holds(object, &bytes);
                if !leans_on_git && size > self.room {
                    return Ok(Some(Held::Uncovered(
                        "too much is uncommitted to save it all".to_owned(),
                    )));
                } else if !leans_on_git {
                    self.room -= size;
                    self.room_for_doubles = self.room_for_doubles.saturating_sub(size);
                    self.stored += blobs::store(self.folders, &snapshot, &bytes, false)?;
                }
                Held::File {
                    blob,
                    mode,
                    size,
                    inode: inode.0,
                    object: leans_on_git.then(|| object.to_owned()),
                }
            }
            Snapshot::Link { target } if target.to_str().is_some() => Held::Link(target),
            Snapshot::Uncovered { why } => Held::Uncovered(why),
            _ => return Ok(None),
        }))
    }
}

/// Brings the note in `file` up to date, and returns how many bytes that adds to the store.
pub fn refresh(folders: &Folders, limits: &Undo, root: &str, file: &Path) -> Result<u64> {
    let (started, now) = (Instant::now(), clock::instant());
    let Survey { earlier, stamps, listed } = Survey::take(root, file);
    let listed = listed?;
    ensure!(listed.len() <= MOST_FILES, "the project has over {MOST_FILES} files");
    let room = MOST_COPIED.min(limits.max_mb << 19);
    let room_for_doubles =
        if listed.len() <= SMALL_PROJECT.0 { SMALL_PROJECT.1.min(room / 4) } else { 0 };
    let mut copier = Copier { folders, room, room_for_doubles, stored: 0 };
    let (count, mut is_changed, mut is_late) = (earlier.entries.len(), !file.exists(), false);
    let mut earlier = earlier.entries.into_iter().zip(stamps).peekable();
    let mut entries = Vec::with_capacity(listed.len());
    for (name, object) in listed {
        while earlier.next_if(|(old, _)| old.path < name).is_some() {}
        let old = earlier.next_if(|(old, _)| old.path == name);
        let is_excluded = !limits.exclude.is_empty()
            && config::covers(&limits.exclude, root, &paths::join(root, &name));
        // An object that has left the index may be collected at any time.
        let still_holds = |(old, stamp): &(Entry, _)| {
            old.is_as_before(*stamp)
                && old.object().is_none_or(|old| old == object)
                && is_excluded == matches!(&old.held, Held::Uncovered(why) if why == EXCLUDED)
        };
        if let Some((old, _)) = old.filter(still_holds) {
            entries.push(old);
            continue;
        }
        is_late |= started.elapsed() > PATIENCE;
        let path = paths::join(root, &name);
        let Some(stamp) = stamp_at(&path).filter(|_| !is_late) else { continue };
        let held = if crate::sys::secrets::is_secret_file(&path) {
            Some(Held::Uncovered("it looks like a secret".to_owned()))
        } else if is_excluded {
            Some(Held::Uncovered(EXCLUDED.to_owned()))
        } else {
            copier.hold(&path, &object)?
        };
        let tick = if stamp.changed % SECOND == 0 { 2 * SECOND } else { SECOND / 50 };
        entries.extend(held.map(|held| Entry {
            path: name,
            stamp,
            is_racy: stamp.changed + tick > now,
            held,
        }));
        is_changed = true;
    }
    if is_changed || entries.len() != count {
        // By a rename, since the baselines of open turns are links to the old one.
        let (bytes, draft) = (postcard::to_stdvec(&Tree { entries })?, file.with_extension("new"));
        copier.stored +=
            (bytes.len() as u64).saturating_sub(fs::metadata(file).map_or(0, |old| old.len()));
        let written = files::open_private(
            &draft,
            fs::OpenOptions::new().write(true).create(true).truncate(true),
        );
        written
            .and_then(|new| files::overwrite(&new, &bytes))
            .and_then(|()| fs::rename(&draft, file))
            .context("cannot note the work tree")?;
    } else {
        fs::File::open(file)?.set_modified(SystemTime::now())?;
    }
    ensure!(
        !is_late,
        "the project is too large to read in one turn; the next turn goes on with it"
    );
    Ok(copier.stored)
}
