//! One state file for each session: its current turn, and what outlives a turn.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{drafts, safe_name};
use crate::gate::Turn;
use crate::host::Folders;
use crate::sys::clock::{DAY, HOUR, unique_name};
use crate::sys::{files, lock};

/// `prompt_id` and the turn's `files` are also the whole format of the Python gate.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub prompt_id: String,
    #[serde(flatten)]
    pub turn: Turn,
    /// Our id for the user's request, which can span several `prompt_id`s.
    #[serde(rename = "turn")]
    pub turn_id: String,
    pub previous_turn: String,
    /// The request's first words. `None` if the prompt hook did not see it.
    pub prompt: Option<String>,
    pub project: String,
    pub granted_until: u64,
    /// Whether the model was last told that fable is on.
    pub briefed: Option<bool>,
    /// What has been said on each topic that is spoken of only when it changes.
    pub told: BTreeMap<String, String>,
    /// Whether the session has prompts that a timer sends.
    pub is_scheduled: bool,
    pub handoff: Handoff,
    /// The work trees in which the session has lately had checkpoints.
    pub turn_roots: Vec<String>,
    /// The latest calls that saved files, whose ends are awaited.
    pub in_flight: Vec<String>,
    /// What `fable undo` has done since the last prompt.
    pub undone: Vec<String>,
    /// What the user is to be told at the main agent's next event.
    pub notices: Vec<String>,
    pub asked: Option<Question>,
    /// What another version of fable keeps here.
    #[serde(flatten)]
    unknown: serde_json::Map<String, serde_json::Value>,
}

/// An edit that the user has been asked about, and that has not run.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub call: String,
    /// The code files that a yes frees for the turn.
    pub files: Vec<String>,
    /// What the model is told after a no.
    pub advice: String,
}

/// What the main agent knows this turn that an executor does not.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Handoff {
    pub read: Vec<String>,
    pub changed: Vec<String>,
    pub drafts: Vec<Draft>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    /// The file that the refused call would have changed.
    pub file: String,
    /// Such as `the whole file`.
    pub form: String,
    pub saved_at: PathBuf,
}

impl State {
    /// Notes `value` as the last word on a topic, and returns whether it is new. Empty is no word.
    pub fn is_news(&mut self, topic: &str, value: &str) -> bool {
        let old = if value.is_empty() {
            self.told.remove(topic)
        } else {
            self.told.insert(topic.to_owned(), value.to_owned())
        };
        old.unwrap_or_default() != value
    }

    pub fn begin_turn(&mut self, prompt_id: &str, prompt: Option<String>) {
        prompt_id.clone_into(&mut self.prompt_id);
        self.previous_turn = std::mem::replace(&mut self.turn_id, unique_name());
        self.turn = self.turn.next();
        self.handoff = Handoff::default();
        self.prompt = prompt;
    }

    /// What is left from `fable allow`.
    pub fn grant(&self, now: u64) -> usize {
        if self.granted_until > now { self.turn.granted } else { 0 }
    }

    pub fn add_grant(&mut self, more: usize, now: u64) {
        self.turn.granted = self.grant(now).saturating_add(more);
        self.granted_until = now + HOUR;
    }
}

/// Where the state of sessions is kept.
pub enum Sessions {
    OnDisk(PathBuf),
    InMemory(RefCell<BTreeMap<String, State>>),
}

/// A session's state, locked until this is dropped.
pub struct Session<'s> {
    pub state: State,
    stored: State,
    place: Place<'s>,
}

enum Place<'s> {
    /// With the length that it had.
    File(File, usize),
    Memory(&'s RefCell<BTreeMap<String, State>>, String),
}

impl Sessions {
    pub fn on_disk(folders: &Folders) -> Self {
        Self::OnDisk(folders.own("state"))
    }

    pub fn in_memory() -> Self {
        Self::InMemory(RefCell::default())
    }

    /// Corrupt state counts as none, and is overwritten.
    pub fn open(&self, id: &str) -> Result<Session<'_>> {
        let (state, place) = match self {
            Self::InMemory(all) => (self.peek(id), Place::Memory(all, id.to_owned())),
            Self::OnDisk(folder) => {
                let path = folder.join(safe_name(id) + ".json");
                let open = || -> Result<_> {
                    let mut file = files::open_private(
                        &path,
                        OpenOptions::new().read(true).write(true).create(true),
                    )?;
                    lock::acquire(&file, lock::HOOK_WAIT)?;
                    let bytes = files::read_rest(&mut file, 1024)?;
                    Ok((serde_json::from_slice(&bytes).ok(), Place::File(file, bytes.len())))
                };
                open().with_context(|| format!("cannot open {}", path.display()))?
            }
        };
        let state = state.unwrap_or_default();
        Ok(Session { stored: state.clone(), state, place })
    }

    /// The state without waiting for its lock, for callers that change nothing.
    pub fn peek(&self, id: &str) -> Option<State> {
        match self {
            Self::InMemory(all) => all.borrow().get(id).cloned(),
            Self::OnDisk(folder) => {
                serde_json::from_slice(&files::read(&folder.join(safe_name(id) + ".json")).ok()??)
                    .ok()
            }
        }
    }
}

impl Session<'_> {
    pub fn began_turn(&self) -> bool {
        self.state.turn_id != self.stored.turn_id
    }

    /// Stores the state and unlocks it.
    pub fn save(self) -> Result<State> {
        match self.place {
            _ if self.state == self.stored => {}
            Place::Memory(all, id) => drop(all.borrow_mut().insert(id, self.state.clone())),
            // In place, since the lock is on this very file, and in one write padded over the old
            // text, so that a kill cannot fall between writing and truncating.
            Place::File(file, old_length) => {
                let mut bytes = serde_json::to_vec(&self.state)?;
                let length = bytes.len();
                bytes.resize(length.max(old_length), b' ');
                files::overwrite(&file, &bytes).context("cannot write the session's state")?;
                if bytes.len() > length + 4096 {
                    file.set_len(length as u64)?;
                }
            }
        }
        Ok(self.state)
    }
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
        sessions.iter().rev().find(|(_, name)| {
            Sessions::on_disk(folders).peek(name).is_some_and(|state| fits(&state.project))
        })
    };
    latest(&|one| one == project)
        .or_else(|| latest(&|one| crate::sys::paths::is_within(one, folder)))
        .cloned()
}

/// Removes idle state, at most once an hour. Returns whether it was time to.
pub fn sweep_if_due(folders: &Folders, now: u64) -> bool {
    let marker = folders.own("state/.swept");
    let due = files::modified(&marker).is_none_or(|last| now.abs_diff(last) >= HOUR);
    if !due
        || files::open_private(&marker, OpenOptions::new().write(true).create(true).truncate(true))
            .is_err()
    {
        return false;
    }
    let is_idle = |path: &Path| files::modified(path).is_some_and(|last| last + DAY < now);
    let all: Vec<PathBuf> =
        files::entries(&folders.own("state")).map(|entry| entry.path()).collect();
    let named = |wanted: &'static str| {
        all.iter().filter(move |path| path.extension().is_some_and(|one| one == wanted))
    };
    named("json").filter(|path| is_idle(path)).for_each(|path| _ = fs::remove_file(path));
    named(drafts::EXTENSION).for_each(|folder| drafts::sweep(folder, is_idle));
    true
}
