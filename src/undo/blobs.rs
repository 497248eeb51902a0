//! Saved file contents, each stored once under its fingerprint.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::host::Folders;
use crate::sys::content::fingerprint;
use crate::sys::files;

pub const LARGEST_FILE: u64 = 10 << 20;

/// What was at a path.
#[derive(Clone, Default, PartialEq, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Snapshot {
    #[default]
    Absent,
    File {
        blob: String,
        mode: u32,
        size: u64,
        #[serde(default, skip_serializing_if = "HardLink::is_none")]
        inode: HardLink,
    },
    Link {
        target: PathBuf,
    },
    Folder {
        mode: u32,
    },
    /// Something that was not saved, and the reason.
    Uncovered {
        why: String,
    },
}

/// The inode of a file that has other names. It says how to restore the file, not what it holds, so
/// it makes no difference between snapshots.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct HardLink(pub Option<u64>);

impl HardLink {
    fn is_none(&self) -> bool {
        self.0.is_none()
    }
}

impl PartialEq for HardLink {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

pub const IGNORED: &str = "ignored by git";
pub const SECRET: &str = "it looks like a secret, so it was not copied";

/// What a file of this size takes, on a disk with the usual blocks.
pub fn on_disk(size: u64) -> u64 {
    size.next_multiple_of(4096)
}

impl Snapshot {
    pub fn blob(&self) -> Option<(&str, u64)> {
        if let Self::File { blob, size, .. } = self { Some((blob, *size)) } else { None }
    }

    /// Whatever their modes.
    pub fn has_contents_of(&self, other: &Self) -> bool {
        self == other || (self.blob().is_some() && self.blob() == other.blob())
    }

    /// The same file with other contents.
    pub fn holding(&self, bytes: &[u8]) -> Self {
        let &Self::File { mode, inode, .. } = self else { return self.clone() };
        Self::File { blob: fingerprint(bytes), mode, size: bytes.len() as u64, inode }
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub fn is_uncovered(&self) -> bool {
        matches!(self, Self::Uncovered { .. })
    }

    pub fn uncovered(why: &str) -> Self {
        Self::Uncovered { why: why.to_owned() }
    }

    /// Looks again at a path that was real once. What now shows there through a link is another file.
    pub fn in_place(path: &str) -> (Self, Vec<u8>) {
        let path = Path::new(path);
        if files::blocking_ancestor(path).is_some() {
            (Self::Absent, Vec::new())
        } else {
            Self::of(path)
        }
    }

    /// Looks at a path, and returns a file's bytes too.
    pub fn of(path: &Path) -> (Self, Vec<u8>) {
        let look = || -> std::io::Result<(Self, Vec<u8>)> {
            let metadata = fs::symlink_metadata(path)?;
            let snapshot = if metadata.is_symlink() {
                Self::Link { target: fs::read_link(path)? }
            } else if metadata.is_dir() {
                Self::Folder { mode: files::mode_of(&metadata) }
            } else if !metadata.is_file() {
                Self::uncovered("not a regular file")
            } else if metadata.len() > LARGEST_FILE {
                Self::uncovered(&format!("larger than {} MB", LARGEST_FILE >> 20))
            } else {
                let bytes = files::read_rest(&mut File::open(path)?, metadata.len())?;
                let mode = files::mode_of(&metadata);
                let inode = HardLink(files::shared_inode(&metadata));
                let size = bytes.len() as u64;
                return Ok((Self::File { blob: fingerprint(&bytes), mode, size, inode }, bytes));
            };
            Ok((snapshot, Vec::new()))
        };
        match look() {
            Ok(found) => found,
            Err(error) if files::is_missing(&error) => (Self::Absent, Vec::new()),
            Err(_) => (Self::uncovered("unreadable"), Vec::new()),
        }
    }
}

pub fn folder(folders: &Folders) -> PathBuf {
    folders.own("undo/blobs")
}

/// Stores a snapshot's contents, and returns how many bytes that adds. Only `durable` waits for the disk; the hook cannot.
pub fn store(folders: &Folders, snapshot: &Snapshot, bytes: &[u8], durable: bool) -> Result<u64> {
    let Snapshot::File { blob, size, .. } = snapshot else { return Ok(0) };
    // No draft is needed: whoever else writes this name writes the same bytes, and `load` checks.
    let store = || -> std::io::Result<u64> {
        let mut file = files::open_private(
            &folder(folders).join(blob),
            OpenOptions::new().write(true).create(true),
        )?;
        let is_new = file.metadata()?.len() != *size;
        if durable || is_new {
            file.write_all(bytes)?;
        } else {
            // Pruning spares recent blobs, whose journal line may not be written yet.
            file.set_modified(SystemTime::now())?;
        }
        if durable {
            file.sync_all()?;
        }
        Ok(if is_new { on_disk(*size) } else { 0 })
    };
    store().with_context(|| format!("cannot save a copy in {}", folder(folders).display()))
}

pub fn load(folders: &Folders, snapshot: &Snapshot) -> Result<Vec<u8>> {
    let (blob, _) = snapshot.blob().context("it is not a file")?;
    let bytes = fs::read(folder(folders).join(crate::store::safe_name(blob)))
        .context("its saved copy is missing")?;
    ensure!(fingerprint(&bytes) == blob, "its saved copy is damaged");
    Ok(bytes)
}
