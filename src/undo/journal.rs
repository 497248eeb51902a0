//! Checkpoints: for each turn, a journal of the files touched, what they held, and what was left.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::blobs::{self, Snapshot};
use crate::config::Undo;
use crate::host::Folders;
use crate::store::safe_name;
use crate::sys::clock::now;
use crate::sys::content::fingerprint;
use crate::sys::{files, lock};

const VERSION: u32 = 1;
/// A blob this new may belong to a journal line that is about to be written.
const GRACE_SECONDS: u64 = 60;
const RUNNING_SECONDS: u64 = 3600;
/// Before an edit only this much of a journal is read, so that a long turn does not slow the hook.
/// Missing an earlier touch merely saves a file twice.
const RECENT_BYTES: u64 = 16 << 10;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    Turn(Header),
    Touch(Touch),
    /// What a tool call left at a path.
    Left {
        path: String,
        after: Snapshot,
    },
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Header {
    pub version: u32,
    pub number: u64,
    pub time: u64,
    /// `None` for the checkpoint that an undo makes.
    pub session: Option<String>,
    pub prompt: String,
    /// The session that an undo was typed in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub typed_in: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Touch {
    pub path: String,
    pub by: String,
    pub call: String,
    pub time: u64,
    /// A background command, whose end the client does not report.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub background: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub folder: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
    /// Its contents are stored only for the turn's first touch of the path.
    pub before: Snapshot,
}

pub struct Checkpoint {
    pub header: Header,
    pub lines: Vec<Line>,
    file: PathBuf,
}

impl Checkpoint {
    pub fn touches(&self) -> impl Iterator<Item = &Touch> {
        self.lines
            .iter()
            .filter_map(|line| if let Line::Touch(touch) = line { Some(touch) } else { None })
    }

    pub fn last_touched(&self) -> u64 {
        self.touches().map(|touch| touch.time).max().unwrap_or_default()
    }

    /// Takes the journal out of the hook's reach, so that an agent still at work begins a new one.
    pub fn close(&self) -> io::Result<()> {
        fs::rename(
            &self.file,
            self.file.with_file_name(format!("{}.closed.jsonl", self.header.number)),
        )
    }
}

pub fn project_folder(folders: &Folders, project: &str) -> PathBuf {
    folders.own("undo/projects").join(fingerprint(project.as_bytes()))
}

/// One turn's journal, open for appending.
pub struct Journal {
    file: File,
    text: Vec<u8>,
    /// Whether `text` is only the end of the file.
    is_cut: bool,
    folder: PathBuf,
}

impl Journal {
    pub fn create(folders: &Folders, project: &str, turn: &str) -> Result<Self> {
        let open = |path: &Path| {
            files::open_private(path, OpenOptions::new().read(true).append(true).create(true))
        };
        Self::read(folders, project, turn, open, RECENT_BYTES)
            .context("cannot open the turn's checkpoint")
    }

    pub fn existing(folders: &Folders, project: &str, turn: &str) -> Option<Self> {
        let open = |path: &Path| OpenOptions::new().read(true).append(true).open(path);
        Self::read(folders, project, turn, open, u64::MAX).ok()
    }

    fn read(
        folders: &Folders,
        project: &str,
        turn: &str,
        open: fn(&Path) -> io::Result<File>,
        most: u64,
    ) -> io::Result<Self> {
        let folder = project_folder(folders, project);
        let mut file = open(&folder.join(safe_name(turn) + ".jsonl"))?;
        let length = file.metadata()?.len();
        let is_cut = length > most;
        if is_cut {
            file.seek(SeekFrom::Start(length - most))?;
        }
        Ok(Self { text: files::read_rest(&mut file, length.min(most))?, is_cut, file, folder })
    }

    /// The lines that hold `"key":"value"`. Searching the text spares parsing every line on every call.
    fn lines_with(&self, key: &str, value: &str) -> impl Iterator<Item = &[u8]> {
        let finder = memmem::Finder::new(&format!("\"{key}\":{}", serde_json::Value::from(value)))
            .into_owned();
        let mut from = 0;
        std::iter::from_fn(move || {
            let at = from + finder.find(&self.text[from..])?;
            from = memchr::memchr(b'\n', &self.text[at..]).map_or(self.text.len(), |end| at + end);
            Some(
                &self.text[memchr::memrchr(b'\n', &self.text[..at]).map_or(0, |end| end + 1)..from],
            )
        })
    }

    /// A line cut short by a full disk does not count.
    pub fn has_touched(&self, path: &str) -> bool {
        self.lines_with("path", path).any(|line| line.ends_with(b"}}}"))
    }

    /// Whether the journal already ends, for this path, with this very touch, as after a retry.
    pub fn repeats(&self, touch: &Touch) -> bool {
        let last = self
            .lines_with("path", &touch.path)
            .last()
            .and_then(|line| serde_json::from_slice(line).ok());
        matches!(last, Some(Line::Touch(last)) if (&last.call, &last.by, &last.before) == (&touch.call, &touch.by, &touch.before))
    }

    pub fn touched_by(&self, call: &str) -> BTreeSet<String> {
        let path = |line| {
            if let Ok(Line::Touch(touch)) = serde_json::from_slice(line) {
                Some(touch.path)
            } else {
                None
            }
        };
        self.lines_with("call", call).filter_map(path).collect()
    }

    pub fn has_header(&self) -> bool {
        self.is_cut || memmem::find(&self.text, b"{\"turn\":{").is_some()
    }

    /// A header with the project's next number.
    pub fn next_header(&self, session: Option<&str>, prompt: &str) -> Result<Header> {
        let mut counter = files::open_private(
            &self.folder.join("last"),
            OpenOptions::new().read(true).write(true).create(true),
        )?;
        lock::acquire(&counter, lock::HOOK_WAIT)?;
        let stored =
            String::from_utf8_lossy(&files::read_rest(&mut counter, 32)?).trim().parse().ok();
        let last: u64 = stored.unwrap_or_else(|| {
            read_folder(&self.folder).last().map_or(0, |latest| latest.header.number)
        });
        files::overwrite(&counter, format!("{:<20}", last + 1).as_bytes())?;
        Ok(Header {
            version: VERSION,
            number: last + 1,
            time: now(),
            session: session.map(str::to_owned),
            prompt: prompt.to_owned(),
            typed_in: None,
        })
    }

    pub fn append(&mut self, lines: &[Line]) -> Result<()> {
        // A line cut short by a full disk must not swallow the next one.
        let mut bytes = if self.text.last().is_some_and(|last| *last != b'\n') {
            vec![b'\n']
        } else {
            Vec::new()
        };
        for line in lines {
            serde_json::to_writer(&mut bytes, line)?;
            bytes.push(b'\n');
        }
        self.file.write_all(&bytes).context("cannot write the checkpoint")
    }

    pub fn sync(&self) -> Result<()> {
        Ok(self.file.sync_all()?)
    }
}

/// A project's checkpoints, oldest first.
pub fn read_folder(folder: &Path) -> Vec<Checkpoint> {
    let read = |file: PathBuf| {
        let bytes = fs::read(&file).ok()?;
        let lines: Vec<Line> = bytes
            .split(|byte| *byte == b'\n')
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect();
        let header = lines.iter().find_map(|line| {
            if let Line::Turn(header) = line { Some(header.clone()) } else { None }
        })?;
        (header.version <= VERSION).then_some(Checkpoint { header, lines, file })
    };
    let mut checkpoints: Vec<Checkpoint> =
        files::entries(folder).filter_map(|entry| read(entry.path())).collect();
    checkpoints.sort_by_key(|checkpoint| checkpoint.header.number);
    checkpoints
}

/// Drops checkpoints past the age limit, then the oldest until the rest fit the size limit.
/// The latest turn, one that may still be running, and an undo's checkpoint are never dropped to make room.
pub fn prune(folders: &Folders, limits: &Undo) {
    let mut all: Vec<Checkpoint> = files::entries(&folders.own("undo/projects"))
        .flat_map(|project| read_folder(&project.path()))
        .collect();
    all.sort_by_key(|checkpoint| {
        std::cmp::Reverse((checkpoint.header.time, checkpoint.header.number))
    });
    let (mut kept, mut dropped) = (BTreeSet::new(), BTreeSet::new());
    let (mut used, mut sessions) = (0, BTreeSet::new());
    for (rank, checkpoint) in all.iter().enumerate() {
        let mut seen = BTreeSet::new();
        let saved =
            checkpoint.touches().filter(|touch| seen.insert(&touch.path)).filter_map(|touch| {
                match &touch.before {
                    Snapshot::File { blob, size, .. } if !kept.contains(blob) => {
                        Some((blob.clone(), *size))
                    }
                    _ => None,
                }
            });
        let saved: BTreeSet<(String, u64)> = saved.collect();
        used += saved.iter().map(|(_, size)| size).sum::<u64>();
        let too_old = checkpoint.header.time + limits.max_days * 24 * 3600 < now();
        let since = checkpoint.last_touched();
        let may_be_running =
            sessions.insert(&checkpoint.header.session) && since + RUNNING_SECONDS > now();
        let is_spared = rank == 0 || may_be_running || checkpoint.header.session.is_none();
        let no_room = used > limits.max_mb << 20 && !is_spared;
        let gone = (too_old || no_room) && fs::remove_file(&checkpoint.file).is_ok();

        for (blob, _) in saved {
            if gone {
                dropped.insert((blob, since))
            } else {
                kept.insert(blob)
            };
        }
    }
    for entry in files::entries(&blobs::folder(folders)) {
        let name = entry.file_name().to_string_lossy().into_owned();
        let written = files::modified(&entry.path()).unwrap_or_default();
        let last_wanted = dropped.range((name.clone(), 0)..=(name.clone(), u64::MAX)).next_back();
        if !kept.contains(&name)
            && (written + GRACE_SECONDS < now()
                || last_wanted.is_some_and(|(_, time)| written <= *time))
        {
            _ = fs::remove_file(entry.path());
        }
    }
}
