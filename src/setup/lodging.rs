//! npm may clear or move its folders at any time, so the hook runs a copy of a binary from there.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::host::Folders;
use crate::sys::{env, files};

pub fn is_needed(program: &Path) -> bool {
    program.iter().any(|part| part == "node_modules")
}

pub fn file(folders: &Folders) -> PathBuf {
    folders.own("bin").join(env::program_file("fable"))
}

/// The running binary, if the copy should be that and is not.
pub fn due(folders: &Folders) -> Option<Vec<u8>> {
    let running =
        fs::read(env::current_program().ok().filter(|program| is_needed(program))?).ok()?;
    Some(running).filter(|running| fs::read(file(folders)).ok().as_ref() != Some(running))
}

pub fn refresh(folders: &Folders) -> Result<()> {
    due(folders)
        .map_or(Ok(()), |bytes| files::put_file(&file(folders), &bytes, Some(0o755)))
        .context(
            "cannot copy fable out of npm's folder; close the sessions that use it, and try again",
        )
}

pub fn remove(folders: &Folders) {
    // Windows keeps a binary that is running, and a copy that no hook names does no harm.
    _ = files::remove(&file(folders));
    _ = fs::remove_dir(folders.own("bin"));
}
