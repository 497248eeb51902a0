//! Which threads are children, and who holds a workspace. It lies under `CODEX_HOME`, which a
//! sandboxed child cannot write.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Caller, Job, Launcher};
use crate::host::{self, Folders};
use crate::store::safe_name;
use crate::sys::clock::now;
use crate::sys::content::fingerprint;
use crate::sys::files;

const KEPT_SECONDS: u64 = 7 * 24 * 3600;

fn marker(folders: &Folders, thread: &str) -> PathBuf {
    folders.own("launcher/children").join(safe_name(thread))
}

pub fn is_child(folders: &Folders, thread: &str) -> bool {
    marker(folders, thread).exists()
}

/// What a follow-up needs to know of a child.
#[derive(Serialize, Deserialize)]
pub struct Child {
    pub thread: String,
    pub role: String,
    pub depth: u8,
    pub cwd: PathBuf,
    pub read_only: bool,
    root_thread: Option<String>,
    /// The thread's running total.
    pub usage: Option<Value>,
}

pub fn child(folders: &Folders, thread: &str, caller: &Caller) -> Result<Child> {
    let bytes = files::read(&marker(folders, thread))?.unwrap_or_default();
    let child: Child = serde_json::from_slice(&bytes)
        .ok()
        .context("there is no child with that id to follow up")?;
    caller.ensure_owns(child.root_thread.as_deref())?;
    Ok(child)
}

/// Also clears out old markers and requests, so that the registry stays small.
pub fn add_child(launcher: &Launcher, job: &Job, thread: &str, usage: Option<&Value>) {
    let folders = &launcher.folders;
    let child = Child {
        thread: thread.to_owned(),
        role: job.role.name.clone(),
        depth: job.depth,
        cwd: job.cwd.clone(),
        read_only: job.read_only,
        root_thread: launcher.caller.thread.clone(),
        usage: usage.or(job.resumes.as_ref().and_then(|earlier| earlier.usage.as_ref())).cloned(),
    };
    // The environment marker and the disabled server still hold if this cannot be written.
    _ = files::open_private(
        &marker(folders, thread),
        OpenOptions::new().write(true).create(true).truncate(true),
    )
    .and_then(|mut file| file.write_all(&serde_json::to_vec(&child)?));
    for entry in ["launcher/children", "launcher/requests", "launcher/running"]
        .iter()
        .flat_map(|name| files::entries(&folders.own(name)))
    {
        if files::modified(&entry.path()).is_some_and(|time| time + KEPT_SECONDS < now()) {
            _ = files::remove(&entry.path());
        }
    }
}

/// Held until the result is dropped, or its process dies. The folders above are locked too, but
/// shared, so that no executor works inside or around another's workspace.
pub fn lock_workspace(launcher: &Launcher, job: &Job, wait: Duration) -> Result<Vec<File>> {
    let workspace = host::project_of(&job.cwd.to_string_lossy());
    let lock_file = |folder: &Path| {
        launcher
            .folders
            .generated("launcher/locks")
            .join(fingerprint(folder.as_os_str().as_encoded_bytes()))
    };
    let paths: Vec<PathBuf> = Path::new(&workspace).ancestors().map(lock_file).collect();
    let start = Instant::now();
    let locks = loop {
        let open =
            |path: &PathBuf| files::open_private(path, OpenOptions::new().write(true).create(true));
        let locks = paths.iter().map(open).collect::<Result<Vec<File>, _>>()?;
        let is_taken = |(at, file): (usize, &File)| !crate::sys::lock::try_acquire(file, at > 0);
        let Some(taken) = locks.iter().enumerate().position(is_taken) else { break locks };
        drop(locks);
        ensure!(!launcher.is_stopped(), "the executor was cancelled before it started");
        ensure!(
            start.elapsed() < wait,
            "another executor holds the lock on {}. Wait for it to finish",
            files::read_text(&paths[taken])?.unwrap_or_default()
        );
        std::thread::sleep(Duration::from_millis(50));
    };
    let thread = launcher
        .caller
        .thread
        .as_ref()
        .map(|thread| format!(" for thread {thread}"))
        .unwrap_or_default();
    let since = jiff::ZonedDateTime::now().strftime("%H:%M:%S");
    let holder = format!("{workspace}: process {}{thread}, since {since}", std::process::id());
    for mut file in &locks {
        file.set_len(0)?;
        file.write_all(holder.as_bytes())?;
    }
    Ok(locks)
}
