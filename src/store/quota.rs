//! What is known of the week's quota, shared by all of a client's sessions.

use std::fs::OpenOptions;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::config::Preset;
use crate::host::claude::usage;
use crate::host::quota::Reading;
use crate::host::{Folders, Host};
use crate::sys::{files, lock};

/// The all-models week, as the status line or Codex's transcript last had it.
const REPORTED: &str = "state/.quota";
/// Written at prompts and at the ends of turns.
pub const RECORD: &str = "state/.week";

/// The part of the record that chooses a preset, so that a tool call need read nothing else.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Steering {
    /// What `auto` stands for.
    pub choice: Option<Preset>,
    pub fable: Option<Reading>,
    pub all_models: Option<Reading>,
}

impl Steering {
    pub fn load(folders: &Folders, now: u64) -> Self {
        load(folders, RECORD).unwrap_or_else(|| match folders.host {
            Host::Claude => {
                let stored = usage::stored(folders, now);
                Self { choice: None, fable: stored.fable, all_models: stored.all_models }
            }
            Host::Codex | Host::Agent => Self::default(),
        })
    }

    /// The percentage used of the fuller week.
    pub fn fullest(&self, folders: &Folders, now: u64) -> Option<f64> {
        let all_models = Reading::latest(&[self.all_models, reported(folders)], now);
        let weeks = [Reading::latest(&[self.fable], now), all_models];
        weeks.into_iter().flatten().map(|one| one.week.used).reduce(f64::max)
    }
}

pub fn load<T: DeserializeOwned>(folders: &Folders, name: &str) -> Option<T> {
    serde_json::from_slice(&files::read(&folders.own(name)).ok()??).ok()
}

/// In one write, padded over the old text, so that readers need no lock.
pub fn save(folders: &Folders, name: &str, value: &impl Serialize) -> Result<()> {
    let write = || -> Result<()> {
        let path = folders.generated(name);
        let file = files::open_private(&path, OpenOptions::new().write(true).create(true))?;
        lock::acquire(&file, lock::HOOK_WAIT)?;
        let mut bytes = serde_json::to_vec(value)?;
        bytes.resize(bytes.len().max(file.metadata()?.len().try_into()?), b' ');
        Ok(files::overwrite(&file, &bytes)?)
    };
    write().context("cannot store the week's figures")
}

pub fn reported(folders: &Folders) -> Option<Reading> {
    load(folders, REPORTED)
}

/// An idle session keeps reporting what it last heard, so the newer word stands.
pub fn report(folders: &Folders, reading: Reading) -> Result<()> {
    if reported(folders).is_some_and(|old| old.time > reading.time || old == reading) {
        return Ok(());
    }
    save(folders, REPORTED, &reading)
}
