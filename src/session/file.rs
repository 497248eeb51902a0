//! One state file for each session, and the lock on it.

use std::fs::{self, File, OpenOptions};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::State;
use crate::host::{self, Folders};
use crate::store::{drafts, safe_name};
use crate::sys::clock::{DAY, HOUR};
use crate::sys::{files, lock, paths};

/// A session's state, locked until this is dropped.
pub struct Session {
    pub state: State,
    stored: State,
    file: File,
    length: usize,
}

fn name_of(id: &str) -> String {
    format!("state/{}.json", safe_name(id))
}

impl Session {
    /// Corrupt state counts as none, and is overwritten.
    pub fn open(folders: &Folders, id: &str) -> Result<Self> {
        let path = folders.generated(&name_of(id));
        Self::open_file(&path).with_context(|| format!("cannot open {}", path.display()))
    }

    fn open_file(path: &Path) -> Result<Self> {
        let mut file =
            files::open_private(path, OpenOptions::new().read(true).write(true).create(true))?;
        lock::acquire(&file, lock::HOOK_WAIT)?;
        let bytes = files::read_rest(&mut file, 1024)?;
        let state: State = serde_json::from_slice(&bytes).unwrap_or_default();
        Ok(Self { stored: state.clone(), state, file, length: bytes.len() })
    }

    /// Stores the state and unlocks it.
    pub fn save(self) -> Result<State> {
        if self.state == self.stored {
            return Ok(self.state);
        }
        // In place, since the lock is on this very file, and in one write padded over the old text,
        // so that a kill cannot fall between writing and truncating.
        let mut bytes = serde_json::to_vec(&self.state)?;
        let length = bytes.len();
        bytes.resize(length.max(self.length), b' ');
        files::overwrite(&self.file, &bytes).context("cannot write the session's state")?;
        if bytes.len() > length + 4096 {
            self.file.set_len(length as u64)?;
        }
        Ok(self.state)
    }
}

/// The state without waiting for its lock, for callers that change nothing.
pub fn peek(folders: &Folders, id: &str) -> Option<State> {
    read(&folders.own(&name_of(id)))
}

fn read(path: &Path) -> Option<State> {
    serde_json::from_slice(&files::read(path).ok()??).ok()
}

/// The most recently active session in `folder`'s project, or else in one that holds `folder`.
pub fn latest_in(folders: &Folders, folder: &str) -> Option<(SystemTime, String)> {
    let dated = |entry: fs::DirEntry| {
        let time = entry.metadata().ok()?.modified().ok()?;
        Some((time, entry.file_name().to_str()?.strip_suffix(".json")?.to_owned()))
    };
    let mut sessions: Vec<_> = files::entries(&folders.own("state")).filter_map(dated).collect();
    sessions.sort();
    let project = host::project_of(folder);
    let latest = |fits: &dyn Fn(&str) -> bool| {
        let mut newest_first = sessions.iter().rev();
        newest_first.find(|(_, name)| peek(folders, name).is_some_and(|state| fits(&state.project)))
    };
    latest(&|one| one == project).or_else(|| latest(&|one| paths::is_within(one, folder))).cloned()
}

/// Removes idle state, at most once an hour. Returns whether it was time to.
pub fn sweep_if_due(folders: &Folders, now: u64) -> bool {
    let marker = folders.own("state/.swept");
    let is_due = files::modified(&marker).is_none_or(|last| now.abs_diff(last) >= HOUR);
    let mut anew = OpenOptions::new();
    if !is_due
        || files::open_private(&marker, anew.write(true).create(true).truncate(true)).is_err()
    {
        return false;
    }
    let is_idle = |path: &Path| files::modified(path).is_some_and(|last| last + DAY < now);
    let all: Vec<PathBuf> =
        files::entries(&folders.own("state")).map(|entry| entry.path()).collect();
    let named = |wanted: &'static str| {
        all.iter().filter(move |path| path.extension().is_some_and(|one| one == wanted))
    };
    for path in named("json").filter(|path| is_idle(path)) {
        // A pause lasts for as long as the client keeps a session to resume.
        let is_resumable = files::modified(path).is_some_and(|last| last + 30 * DAY > now);
        if !is_resumable || !read(path).is_some_and(|state| state.turn.is_paused) {
            _ = fs::remove_file(path);
        }
    }
    for folder in named(drafts::EXTENSION) {
        drafts::sweep(folder, is_idle);
    }
    true
}
