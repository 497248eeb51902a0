//! The log: one JSON line for each event worth knowing of. It never holds contents or commands.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::host::Folders;
use crate::sys::{clock, files, lock};
use crate::ui::text;

/// At this size the log becomes the older log, and the previous older log goes.
const LARGEST: u64 = 512 << 10;
const LONGEST_FIELD: usize = 300;

pub const FILES: [&str; 2] = ["log.1.jsonl", "log.jsonl"];
pub const DEAR_DELEGATE: &str = "dear-delegate";
pub const FAIL_OPEN: &str = "fail-open";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub time: jiff::Timestamp,
    /// A verdict's name, `fail-open`, `dear-delegate`, `role-start`, `role-end` or `role-refused`.
    pub event: String,
    pub session: String,
    pub rule: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(flatten)]
    pub run: Option<Run>,
}

impl Entry {
    pub fn new(event: &str, session: &str, rule: &str) -> Self {
        Self { event: event.into(), session: session.into(), rule: rule.into(), ..Self::default() }
    }
}

pub fn fail_open(folders: &Folders, session: &str, part: &str, why: &str) {
    append(folders, Entry { detail: Some(why.into()), ..Entry::new(FAIL_OPEN, session, part) });
}

/// A Codex role's run.
#[derive(Serialize, Deserialize)]
pub struct Run {
    pub depth: u8,
    pub model: String,
    /// The same on a run's start and its end. The first release had none of these five.
    #[serde(default, rename = "run_id", skip_serializing_if = "String::is_empty")]
    pub id: String,
    /// The thread that asked for it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub parent: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub cwd: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub task_hash: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub effort: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<serde_json::Value>,
}

/// Never fails: there is nowhere left to report that the log could not be written.
pub fn append(folders: &Folders, mut entry: Entry) {
    entry.time = clock::timestamp(clock::now());
    for field in
        [Some(&mut entry.session), entry.file.as_mut(), entry.role.as_mut(), entry.detail.as_mut()]
            .into_iter()
            .flatten()
    {
        *field = text::printable(&text::shorten(field, LONGEST_FIELD));
    }
    _ = write(folders, &entry);
}

fn write(folders: &Folders, entry: &Entry) -> Result<()> {
    let path = folders.generated(FILES[1]);
    let mut file = files::open_private(&path, OpenOptions::new().append(true).create(true))?;
    // One appending write is never interleaved with another process's.
    file.write_all(&[serde_json::to_vec(entry)?, vec![b'\n']].concat())?;
    let metadata = file.metadata()?;
    if metadata.len() > LARGEST {
        lock::acquire(&file, Duration::ZERO)?;
        // Another hook may have got here first, and the path may now be its new log.
        if files::is_same_file(&fs::metadata(&path)?, &metadata) {
            fs::rename(&path, folders.own(FILES[0]))?;
        }
    }
    Ok(())
}

/// Oldest first. A line cut short by a full disk is skipped.
pub fn read(folders: &Folders) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for name in FILES {
        let text = files::read_text(&folders.own(name))?.unwrap_or_default();
        entries.extend(text.lines().filter_map(|line| {
            serde_json::from_str::<Entry>(&line[line.rfind("{\"time\":").unwrap_or(0)..]).ok()
        }));
    }
    Ok(entries)
}
