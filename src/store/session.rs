//! One state file for each session: its current turn, and what outlives a turn.

use std::fs::{self, File, OpenOptions};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{now, safe_name, unique_name};
use crate::host::Folders;
use crate::sys::{files, lock};

const IDLE_SECONDS: u64 = 24 * 3600;
const SWEEP_EVERY_SECONDS: u64 = 3600;
const GRANT_SECONDS: u64 = 3600;

/// The first two keys are also the whole format of the Python gate.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub prompt_id: String,
    pub files: Vec<String>,
    /// Our id for the user's request, which can span several `prompt_id`s.
    pub turn: String,
    pub previous_turn: String,
    /// The request's first words. `None` if the prompt hook did not see it.
    pub prompt: Option<String>,
    pub denials: usize,
    pub project: String,
    pub granted: usize,
    pub granted_until: u64,
    /// Whether the model was last told that fable is on.
    pub briefed: Option<bool>,
}

impl State {
    pub fn begin_turn(&mut self, prompt_id: &str, prompt: Option<String>) {
        prompt_id.clone_into(&mut self.prompt_id);
        self.previous_turn = std::mem::take(&mut self.turn);
        (self.files, self.denials, self.turn, self.prompt) = (Vec::new(), 0, unique_name(), prompt);
    }

    /// Finds the project anew only if the session has left it, so that `cd sub` changes nothing.
    pub fn locate(&mut self, project: impl FnOnce() -> String, cwd: &str) {
        if !crate::sys::paths::is_within(&self.project, cwd) {
            self.project = project();
        }
    }

    /// The files left from `fable allow`.
    pub fn grant(&self) -> usize {
        if self.granted_until > now() { self.granted } else { 0 }
    }

    pub fn add_grant(&mut self, files: usize) {
        (self.granted, self.granted_until) =
            (self.grant().saturating_add(files), now() + GRANT_SECONDS);
    }
}

/// A session's state, locked until this is dropped.
pub struct Session {
    pub state: State,
    stored: State,
    stored_bytes: usize,
    file: File,
}

fn path_of(folders: &Folders, session: &str) -> PathBuf {
    folders.own("state").join(safe_name(session) + ".json")
}

impl Session {
    /// Corrupt state counts as none, and is overwritten.
    pub fn open(folders: &Folders, session: &str) -> Result<Self> {
        let path = path_of(folders, session);
        let open = || -> Result<Self> {
            let mut file =
                files::open_private(&path, OpenOptions::new().read(true).write(true).create(true))?;
            lock::acquire(&file, lock::HOOK_WAIT)?;
            let bytes = files::read_rest(&mut file, 1024)?;
            let state: State = serde_json::from_slice(&bytes).unwrap_or_default();
            Ok(Self { stored: state.clone(), state, stored_bytes: bytes.len(), file })
        };
        open().with_context(|| format!("cannot open {}", path.display()))
    }

    pub fn began_turn(&self) -> bool {
        self.state.turn != self.stored.turn
    }

    /// Written in place, since the lock is on this very file, and in one write padded over the old
    /// text, so that a kill cannot fall between writing and truncating.
    pub fn save(&mut self) -> Result<()> {
        if self.state == self.stored {
            return Ok(());
        }
        let mut bytes = serde_json::to_vec(&self.state)?;
        let length = bytes.len();
        bytes.resize(length.max(self.stored_bytes), b' ');
        self.file.write_all_at(&bytes, 0).context("cannot write the session's state")?;
        if bytes.len() > length + 4096 {
            self.file.set_len(length as u64)?;
        }
        Ok(())
    }
}

/// The state without waiting for its lock, for callers that change nothing.
pub fn peek(folders: &Folders, session: &str) -> Option<State> {
    serde_json::from_slice(&files::read(&path_of(folders, session)).ok()??).ok()
}

/// The most recently active session in `folder`'s project, or else in one that holds `folder`.
pub fn latest_in(folders: &Folders, folder: &str) -> Option<(SystemTime, String)> {
    let dated = |entry: fs::DirEntry| {
        Some((
            entry.metadata().ok()?.modified().ok()?,
            entry.file_name().to_str()?.strip_suffix(".json")?.to_owned(),
        ))
    };
    let mut sessions: Vec<_> = files::entries(&folders.own("state")).filter_map(dated).collect();
    sessions.sort();
    let project = crate::host::project_of(folder);
    let latest = |fits: &dyn Fn(&str) -> bool| {
        sessions
            .iter()
            .rev()
            .find(|(_, name)| peek(folders, name).is_some_and(|state| fits(&state.project)))
    };
    latest(&|one| one == project)
        .or_else(|| latest(&|one| crate::sys::paths::is_within(one, folder)))
        .cloned()
}

/// Removes idle state, at most once an hour. Returns whether it was time to.
pub fn sweep_if_due(folders: &Folders) -> bool {
    let marker = folders.own("state/.swept");
    let due =
        files::modified(&marker).is_none_or(|last| now().abs_diff(last) >= SWEEP_EVERY_SECONDS);
    if !due
        || files::open_private(&marker, OpenOptions::new().write(true).create(true).truncate(true))
            .is_err()
    {
        return false;
    }
    for path in files::entries(&folders.own("state")).map(|entry| entry.path()) {
        let is_state = path.extension().is_some_and(|extension| extension == "json");
        if is_state && files::modified(&path).is_some_and(|last| last + IDLE_SECONDS < now()) {
            _ = fs::remove_file(path);
        }
    }
    true
}
