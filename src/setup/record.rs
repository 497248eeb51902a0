//! The install record: the proof of what fable wrote, and of what was there before.
//! Its paths are relative to the client's folder, so that a synced or moved folder keeps its record.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Options;
use super::legacy::Displaced;
use crate::host::Folders;
use crate::sys::files;

const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub version: u32,
    pub options: Options,
    /// The switch and state were there before the first install, so they outlive an uninstall.
    pub inherited_switch: bool,
    /// The binaries that hooks were registered with.
    pub programs: BTreeSet<String>,
    /// The fingerprint of every version of each file that fable wrote.
    pub files: BTreeMap<String, BTreeSet<String>>,
    pub links: BTreeSet<String>,
    pub folders: BTreeSet<String>,
    /// The user's files that fable edited.
    pub edited: BTreeMap<String, Edited>,
    pub legacy_hooks: Vec<Displaced>,
    /// The values in Codex's config that were overridden; `None` where there was none.
    pub overridden: BTreeMap<String, Option<bool>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Edited {
    /// Whether the file was there before; if so, `fable/backups` holds it as it was.
    pub existed: bool,
    /// The fingerprints of the file as it was, and of each version that only our edits led to.
    pub untouched: BTreeSet<String>,
}

impl Record {
    pub fn path(folders: &Folders) -> PathBuf {
        folders.own("install.json")
    }

    pub fn first(folders: &Folders) -> Self {
        Self {
            version: VERSION,
            inherited_switch: folders.switch().exists() || folders.own("active.md").is_symlink(),
            ..Self::default()
        }
    }

    pub fn load(folders: &Folders) -> Result<Option<Self>> {
        let path = Self::path(folders);
        let Some(text) = files::read_text(&path)? else {
            return Ok(None);
        };
        let damaged = || {
            format!(
                "{} is damaged; delete it and rerun, and fable will treat the files that it wrote \
                 as yours",
                path.display()
            )
        };
        let record: Self = serde_json::from_str(&text).with_context(damaged)?;
        ensure!(
            record.version <= VERSION,
            "{} was written by a newer fable; upgrade this one",
            path.display()
        );
        Ok(Some(record))
    }
}
