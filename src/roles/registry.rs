//! Which threads are children, and who holds a workspace. It lies under `CODEX_HOME`, which a
//! sandboxed child cannot write.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use super::{Job, Launcher};
use crate::files;
use crate::host::{self, Folders};
use crate::store::{lock, now, safe_name};
use crate::text::fingerprint;

const KEPT_SECONDS: u64 = 7 * 24 * 3600;

fn marker(folders: &Folders, thread: &str) -> PathBuf {
    folders.own("launcher/children").join(safe_name(thread))
}

pub fn is_child(folders: &Folders, thread: &str) -> bool {
    marker(folders, thread).exists()
}

/// Also clears out old markers and requests, so that the registry stays small.
pub fn add_child(folders: &Folders, thread: &str) {
    // The environment marker and the disabled server still hold if this cannot be written.
    _ = files::open_private(&marker(folders, thread), OpenOptions::new().write(true).create(true));
    for entry in ["launcher/children", "launcher/requests"]
        .iter()
        .flat_map(|name| files::entries(&folders.own(name)))
    {
        if files::modified(&entry.path()).is_some_and(|time| time + KEPT_SECONDS < now()) {
            _ = files::remove(&entry.path());
        }
    }
}

/// Held until the result is dropped, or its process dies.
pub fn lock_workspace(launcher: &Launcher, job: &Job, wait: Duration) -> Result<File> {
    let workspace = host::project_of(&job.cwd.to_string_lossy());
    let path = launcher.folders.own("launcher/locks").join(fingerprint(workspace.as_bytes()));
    let mut file = files::open_private(&path, OpenOptions::new().write(true).create(true))?;
    let start = Instant::now();
    while lock::acquire(&file, Duration::from_millis(100)).is_err() {
        ensure!(!launcher.is_stopped(), "the executor was cancelled before it started");
        if start.elapsed() >= wait {
            bail!(
                "another executor holds the lock on {workspace}: {}. Wait for it to finish",
                files::read_text(&path)?.unwrap_or_default()
            );
        }
    }
    let thread = launcher
        .caller
        .thread
        .as_ref()
        .map(|thread| format!(" for thread {thread}"))
        .unwrap_or_default();
    file.set_len(0)?;
    write!(
        file,
        "process {}{thread}, since {}",
        std::process::id(),
        jiff::ZonedDateTime::now().strftime("%H:%M:%S")
    )?;
    Ok(file)
}
