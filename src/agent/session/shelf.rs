//! The saved sessions: finding, listing and removing them.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::Record;
use crate::host::Folders;
use crate::sys::clock::{self, DAY};
use crate::sys::files;
use crate::ui::text;
use crate::undo;

pub struct Saved {
    pub id: String,
    pub cwd: String,
    pub title: String,
    /// When it was last written, in nanoseconds.
    used: u64,
}

impl Saved {
    pub const HEADINGS: [&str; 4] = ["id", "last used", "first prompt", "folder"];

    pub fn row(&self) -> Vec<String> {
        let used = text::local_time(clock::timestamp(self.used / clock::SECOND));
        vec![self.id.clone(), used, text::shorten(&self.title, 40), self.cwd.clone()]
    }
}

pub fn file_of(folders: &Folders, id: &str) -> PathBuf {
    folders.own("sessions").join(format!("{id}.jsonl"))
}

/// Where a session's long outputs are kept.
pub fn output_folder(folders: &Folders, id: &str) -> PathBuf {
    folders.own("sessions").join(id)
}

fn ids(folders: &Folders) -> impl Iterator<Item = String> + use<> {
    files::entries(&folders.own("sessions"))
        .filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".jsonl")?.to_owned()))
}

/// The latest first. Only the first line of each is read.
pub fn list(folders: &Folders) -> Vec<Saved> {
    let read = |id: String| {
        let file = File::open(file_of(folders, &id)).ok()?;
        let used = clock::nanoseconds(file.metadata().ok()?.modified().ok()?);
        let line = BufReader::new(file.take(1 << 16)).lines().next()?.ok()?;
        let Ok(Record::Header { cwd, title, .. }) = serde_json::from_str(&line) else {
            return None;
        };
        Some(Saved { id, cwd, title, used })
    };
    let mut all: Vec<Saved> = ids(folders).filter_map(read).collect();
    all.sort_by_key(|saved| std::cmp::Reverse(saved.used));
    all
}

pub fn find(folders: &Folders, prefix: &str) -> Result<String> {
    let wanted = prefix.trim().to_lowercase();
    let mut found: Vec<String> =
        ids(folders).filter(|id| !wanted.is_empty() && id.starts_with(&wanted)).collect();
    if found.len() > 1 {
        bail!("`{prefix}` starts several sessions: {}", found.join(", "));
    }
    found.pop().with_context(|| {
        format!("no session starts with `{prefix}`; `fable-agent sessions` lists them")
    })
}

/// Its bills stay, for `fable report`.
pub fn remove(folders: &Folders, id: &str) -> Result<()> {
    let file = file_of(folders, id);
    drop(super::claim(&file, id)?);
    files::remove(&file)?;
    _ = std::fs::remove_dir_all(output_folder(folders, id));
    files::remove(&undo::pin_file(folders, id))
}

/// Removes what has not been used for `days`, unless it has a named checkpoint. 0 keeps all.
pub fn sweep(folders: &Folders, days: u64) {
    let is_old = |file: &PathBuf| {
        days > 0
            && files::modified(file)
                .is_some_and(|used| used.saturating_add(days.saturating_mul(DAY)) < clock::now())
    };
    for id in ids(folders) {
        if is_old(&file_of(folders, &id)) && !undo::pin_file(folders, &id).exists() {
            // One that is open elsewhere stays.
            _ = remove(folders, &id);
        }
    }
}

/// What was typed in a folder's latest sessions, oldest first.
pub fn prompts(folders: &Folders, cwd: &str, except: &str) -> Vec<String> {
    const MOST_SESSIONS: usize = 10;
    let mut latest = list(folders);
    latest.retain(|saved| saved.cwd == cwd && saved.id != except);
    latest.truncate(MOST_SESSIONS);
    let files =
        latest.iter().rev().filter_map(|saved| File::open(file_of(folders, &saved.id)).ok());
    let lines = files.flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok));
    // Nearly all of a session is messages, which need no parsing.
    let turns = lines.filter(|line| line.starts_with(br#"{"type":"turn""#));
    turns
        .filter_map(|line| match serde_json::from_slice(&line) {
            Ok(Record::Turn { prompt, .. }) => Some(prompt),
            _ => None,
        })
        .collect()
}
