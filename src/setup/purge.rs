//! Removes what an uninstall keeps: the copies of the user's files, and all else that fable generated.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::host::Folders;

/// Returns what it removed, or would remove.
pub fn purge(folders: &Folders, dry_run: bool) -> Result<Vec<PathBuf>> {
    let generated = folders.all_generated();
    if dry_run {
        return Ok(generated);
    }
    for path in &generated {
        let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        removed.with_context(|| format!("cannot remove {}", path.display()))?;
    }
    folders.stop_ignoring();
    _ = fs::remove_dir(folders.own(""));
    Ok(generated)
}
