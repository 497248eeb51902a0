//! A note of a git work tree, and what the tree holds now beside it.
//!
//! The note has every name in each folder that git lists a file in, ignored names too. So of any path
//! it knows what was there, or that nothing was, or that it does not know.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::blobs::{HardLink, Snapshot};
use crate::sys::files::{self, Stamp};
use crate::sys::git::Listing;
use crate::sys::paths;

/// In the project's folder of checkpoints.
pub const LATEST: &str = "tree";

#[derive(Default)]
pub struct Tree {
    /// In order of path.
    pub entries: Vec<Entry>,
    pub about: About,
}

/// Empty in a note that has only the files that git lists.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct About {
    pub root: String,
    pub head: String,
    /// The version of the rules on what is private.
    pub privacy: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// From the root.
    pub path: String,
    /// A folder's is empty.
    pub stamp: Stamp,
    /// It was read so soon after a change that another might have the same stamp.
    pub is_racy: bool,
    pub held: Held,
}

/// A [`Snapshot`], in a form that packs small. A file has an `object` if only git has its bytes.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Held {
    File { blob: String, mode: u32, size: u64, inode: Option<u64>, object: Option<String> },
    Link(PathBuf),
    Uncovered(String),
    Folder(u32),
}

impl Entry {
    pub fn snapshot(&self) -> Snapshot {
        match self.held.clone() {
            Held::File { blob, mode, size, inode, .. } => {
                Snapshot::File { blob, mode, size, inode: HardLink(inode) }
            }
            Held::Link(target) => Snapshot::Link { target },
            Held::Uncovered(why) => Snapshot::Uncovered { why },
            Held::Folder(mode) => Snapshot::Folder { mode },
        }
    }

    pub fn object(&self) -> Option<&str> {
        if let Held::File { object, .. } = &self.held { object.as_deref() } else { None }
    }

    pub fn is_as_before(&self, now: &Found) -> bool {
        now.stamp == self.stamp && !self.is_racy
    }

    fn is_unread_folder(&self) -> bool {
        matches!(self.held, Held::Uncovered(_)) && self.stamp == Stamp::default()
    }
}

impl Tree {
    pub fn load(file: &Path) -> Option<Self> {
        let bytes = fs::read(file).ok()?;
        let (entries, rest) = postcard::take_from_bytes(&bytes).ok()?;
        Some(Self { entries, about: postcard::from_bytes(rest).unwrap_or_default() })
    }

    pub fn position(&self, path: &str) -> Option<usize> {
        self.entries.binary_search_by(|entry| entry.path.as_str().cmp(path)).ok()
    }

    pub fn find(&self, path: &str) -> Option<&Entry> {
        Some(&self.entries[self.position(path)?])
    }

    /// Whether it is known that nothing was at a path.
    pub fn lacks(&self, path: &str) -> bool {
        let nearest = Path::new(path).ancestors().find_map(|one| self.find(one.to_str()?));
        !self.about.root.is_empty()
            && nearest.is_none_or(|nearest| nearest.path != path && !nearest.is_unread_folder())
    }

    fn has_read(&self, folder: &str) -> bool {
        let start = format!("{folder}/");
        let next = self.entries.get(self.entries.partition_point(|entry| entry.path < start));
        next.is_some_and(|next| next.path.starts_with(&start))
            || self.find(folder).is_some_and(|entry| matches!(entry.held, Held::Folder(_)))
    }
}

/// A name on the disk.
pub struct Found {
    pub path: String,
    pub stamp: Stamp,
    pub folder_mode: Option<u32>,
    /// Of a folder: whether the names in it were read.
    pub is_read: bool,
}

pub struct Survey {
    pub earlier: Tree,
    pub found: Vec<Found>,
    pub listing: Result<Listing>,
}

impl Survey {
    /// With `follows_all`, a folder of the earlier note is read even if git now ignores it.
    pub fn take(root: &str, note: &Path, follows_all: bool) -> Self {
        let mut survey = std::thread::scope(|scope| {
            let listing = scope.spawn(|| Listing::of(root));
            // While git works, the folders are taken to be those of last time.
            let earlier = Tree::load(note).unwrap_or_default();
            let found = walk(root, "", &|folder| earlier.has_read(folder));
            let listing = listing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            Self { earlier, found, listing }
        });
        let is_wanted = |folder: &str| {
            survey.listing.as_ref().is_ok_and(|listing| listing.has_files_in(folder))
                || (follows_all && survey.earlier.has_read(folder))
                || (!survey.earlier.find(folder).is_some_and(Entry::is_unread_folder)
                    && has_no_files(&paths::join(root, folder)))
        };
        let mut folders = survey.found.iter().filter(|one| one.folder_mode.is_some());
        if folders.any(|folder| folder.is_read != is_wanted(&folder.path)) {
            survey.found = walk(root, "", &is_wanted);
        }
        survey
    }
}

fn has_no_files(folder: &str) -> bool {
    WalkDir::new(folder).into_iter().all(|entry| entry.is_ok_and(|one| one.file_type().is_dir()))
}

fn walk(root: &str, top: &str, is_wanted: &dyn Fn(&str) -> bool) -> Vec<Found> {
    let mut found = Vec::new();
    for entry in files::entries(&Path::new(root).join(top)) {
        let name = entry.file_name().to_string_lossy().into_owned();
        let path = if top.is_empty() { name } else { format!("{top}/{name}") };
        let metadata = entry.metadata().ok();
        let folder_mode = metadata.as_ref().filter(|one| one.is_dir()).map(files::mode_of);
        let stamp =
            metadata.as_ref().filter(|one| !one.is_dir()).map(Stamp::of).unwrap_or_default();
        let mut is_read = false;
        if folder_mode.is_some() && is_wanted(&path) {
            let inside = walk(root, &path, is_wanted);
            is_read = !inside.is_empty() || fs::read_dir(Path::new(root).join(&path)).is_ok();
            found.extend(inside);
        }
        found.push(Found { path, stamp, folder_mode, is_read });
    }
    found
}
