//! Refused edits, kept for the executor. Each session's lie in a folder beside its state.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::safe_name;
use crate::host::Folders;
use crate::sys::{content, files};

pub const EXTENSION: &str = "drafts";

pub fn path_of(folders: &Folders, session: &str, text: &str) -> PathBuf {
    let name = &content::fingerprint(text.as_bytes())[..12];
    folders.own(&format!("state/{}.{EXTENSION}/{name}.txt", safe_name(session)))
}

pub fn save(path: &Path, text: &str) -> Result<()> {
    files::open_private(path, OpenOptions::new().write(true).create(true).truncate(true))
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .context("cannot save the refused edit as a draft")
}

/// Removes the drafts that `is_idle`, and all those of a session whose state is gone.
pub fn sweep(folder: &Path, is_idle: impl Fn(&Path) -> bool) {
    let is_orphan = !folder.with_extension("json").exists();
    for draft in files::entries(folder).map(|entry| entry.path()) {
        if is_orphan || is_idle(&draft) {
            _ = files::remove(&draft);
        }
    }
    _ = std::fs::remove_dir(folder);
}
