//! Checkpoints: for each turn, a journal of the files that changed, what they held, and who did it.
//! `at` is in nanoseconds, to order the lines of turns that overlap. The first release had none.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Not;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::blobs::Snapshot;
use crate::host::Folders;
use crate::store::safe_name;
use crate::sys::clock::{self, now};
use crate::sys::content::fingerprint;
use crate::sys::{files, lock};

const VERSION: u32 = 1;
/// Around a call only this much of a journal is read, so that a long turn does not slow the hook.
const RECENT_BYTES: u64 = 32 << 10;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    Turn(Header),
    Touch(Touch),
    /// What a tool call left at a path.
    Left {
        path: String,
        after: Snapshot,
        #[serde(default)]
        at: u64,
    },
    /// The same path once the user's own hooks have run too.
    Settled(Sight),
    /// The whole work tree was noted.
    Opened {
        at: u64,
    },
    /// What a path held then, if it has changed since.
    Began {
        path: String,
        before: Snapshot,
        at: u64,
    },
    /// What a path held when the turn was closed, or looked at.
    Ended(Sight),
    Closed {
        at: u64,
    },
    /// A command ran where only the files that it names can be followed.
    Blind {
        at: u64,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Sight {
    pub path: String,
    pub after: Snapshot,
    pub at: u64,
    /// When it was last written, in seconds.
    pub modified: Option<u64>,
}

impl Sight {
    pub fn of(path: &str, after: Snapshot) -> Self {
        Self {
            path: path.to_owned(),
            after,
            at: clock::instant(),
            modified: files::modified(Path::new(path)),
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Header {
    pub version: u32,
    pub number: u64,
    pub time: u64,
    /// `None` for the checkpoint that an undo makes.
    pub session: Option<String>,
    pub prompt: String,
    /// The session that an undo was typed in, and the one whose turn it took back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub typed_in: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undid: Option<String>,
}

impl Header {
    /// `None` for an undo of the first release that was typed in a terminal.
    pub fn owner(&self) -> Option<&String> {
        self.session.as_ref().or(self.undid.as_ref()).or(self.typed_in.as_ref())
    }
}

/// A call is about to change a path.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Touch {
    pub path: String,
    pub by: String,
    /// Which of several agents of that role, and the task that it was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    pub call: String,
    pub time: u64,
    pub at: u64,
    pub modified: Option<u64>,
    /// An edit tool, whose text comes from the model and from no other file.
    #[serde(skip_serializing_if = "Not::not")]
    pub typed: bool,
    /// A background command, whose end the client does not report.
    #[serde(skip_serializing_if = "Not::not")]
    pub background: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub folder: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
    pub before: Snapshot,
}

pub struct Checkpoint {
    pub header: Header,
    pub lines: Vec<Line>,
    pub file: PathBuf,
}

pub enum Stored {
    Readable(Checkpoint),
    /// Written by a later release, so what it needs cannot be told.
    Newer,
    /// Cut short before its header.
    Headless,
}

impl Checkpoint {
    pub fn read(file: &Path) -> Option<Stored> {
        let bytes = fs::read(file).ok()?;
        let (mut lines, mut header, mut is_newer) = (Vec::new(), None, false);
        for text in bytes.split(|byte| *byte == b'\n').filter(|text| !text.is_empty()) {
            match serde_json::from_slice(text) {
                Ok(Line::Turn(found)) => header = header.or(Some(found)),
                Ok(line) => lines.push(line),
                // A line cut short by a full disk is no JSON at all.
                Err(_) => is_newer |= serde_json::from_slice::<serde::de::IgnoredAny>(text).is_ok(),
            }
        }
        Some(match header {
            _ if is_newer => Stored::Newer,
            Some(header) if header.version > VERSION => Stored::Newer,
            Some(header) => Stored::Readable(Self { header, lines, file: file.to_owned() }),
            None => Stored::Headless,
        })
    }

    pub fn touches(&self) -> impl Iterator<Item = &Touch> {
        self.lines
            .iter()
            .filter_map(|line| if let Line::Touch(touch) = line { Some(touch) } else { None })
    }

    /// In seconds.
    pub fn last_touched(&self) -> u64 {
        self.touches()
            .map(|touch| touch.time.max(touch.at / clock::SECOND))
            .fold(self.header.time, u64::max)
    }

    /// The saved contents that it refers to, with their sizes.
    pub fn blobs(&self) -> impl Iterator<Item = (&str, u64)> {
        self.lines.iter().filter_map(|line| match line {
            Line::Touch(Touch { before, .. }) | Line::Began { before, .. } => before.blob(),
            _ => None,
        })
    }

    /// Takes the journal out of the hook's reach, so that an agent still at work begins a new one.
    pub fn retire(&self) -> io::Result<()> {
        files::remove(&baseline_of(&self.file)).map_err(io::Error::other)?;
        fs::rename(
            &self.file,
            self.file.with_file_name(format!("{}.closed.jsonl", self.header.number)),
        )
    }
}

pub fn project_folder(folders: &Folders, project: &str) -> PathBuf {
    folders.own("undo/projects").join(fingerprint(project.as_bytes()))
}

pub fn path_of(folders: &Folders, project: &str, turn: &str) -> PathBuf {
    project_folder(folders, project).join(safe_name(turn) + ".jsonl")
}

/// Beside the journal of a turn that is open: the work tree as it was, or nothing where there is none.
pub fn baseline_of(journal: &Path) -> PathBuf {
    journal.with_extension("base")
}

pub fn journals_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    files::entries(folder)
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|one| one == "jsonl"))
}

/// A project's checkpoints, oldest first.
pub fn read_folder(folder: &Path) -> Vec<Checkpoint> {
    let readable = |file: PathBuf| {
        if let Stored::Readable(one) = Checkpoint::read(&file)? { Some(one) } else { None }
    };
    let mut checkpoints: Vec<Checkpoint> = journals_in(folder).filter_map(readable).collect();
    checkpoints.sort_by_key(|checkpoint| checkpoint.header.number);
    checkpoints
}

/// The number that the project's latest checkpoint was given.
pub fn last_number(folder: &Path) -> Option<u64> {
    files::read_text(&folder.join("last")).ok()??.trim().parse().ok()
}

/// One turn's journal, open for appending.
pub struct Journal {
    file: File,
    path: PathBuf,
    /// The end of the file, or all of it if `is_whole`.
    text: Vec<u8>,
    is_whole: bool,
}

impl Journal {
    pub fn create(path: &Path) -> Result<Self> {
        let file =
            files::open_private(path, OpenOptions::new().read(true).append(true).create(true));
        file.and_then(|file| Self::read(file, path, RECENT_BYTES))
            .context("cannot open the turn's checkpoint")
    }

    /// With a header for this turn.
    pub fn of_turn(path: &Path, session: &str, prompt: &str) -> Result<Self> {
        let journal = Self::create(path)?;
        if journal.has_header() {
            return Ok(journal);
        }
        // Or calls that start together would each take a number.
        lock::acquire(&journal.file, lock::HOOK_WAIT)?;
        let mut journal = Self::read(journal.file, path, RECENT_BYTES)?;
        if !journal.has_header() {
            let header =
                Header { session: Some(session.to_owned()), ..journal.next_header(prompt)? };
            journal.append(&[Line::Turn(header)])?;
        }
        lock::release(&journal.file)?;
        Ok(journal)
    }

    pub fn existing(path: &Path) -> Option<Self> {
        Self::read(OpenOptions::new().read(true).append(true).open(path).ok()?, path, RECENT_BYTES)
            .ok()
    }

    fn read(mut file: File, path: &Path, most: u64) -> io::Result<Self> {
        let length = file.metadata()?.len();
        file.seek(SeekFrom::Start(length.saturating_sub(most)))?;
        Ok(Self {
            text: files::read_rest(&mut file, length.min(most))?,
            is_whole: length <= most,
            file,
            path: path.to_owned(),
        })
    }

    fn has_header(&self) -> bool {
        let is_header = |line: &[u8]| line.starts_with(b"{\"turn\":{") && line.ends_with(b"}}");
        !self.is_whole || self.text.split(|byte| *byte == b'\n').any(is_header)
    }

    /// The paths that a call touched. Searching the text spares parsing every line on every call.
    pub fn touched_by(&mut self, call: &str, must_be_here: bool) -> Vec<String> {
        let mark = format!("\"call\":{}", serde_json::Value::from(call));
        let first = memmem::find(&self.text, mark.as_bytes());
        // Its lines may begin before what was read.
        if !self.is_whole && first.map_or(must_be_here, |at| at < 8 << 10) {
            self.text = fs::read(&self.path).unwrap_or_default();
            self.is_whole = true;
        }
        let path = |at: usize| {
            let start = memchr::memrchr(b'\n', &self.text[..at]).map_or(0, |end| end + 1);
            let end = at + memchr::memchr(b'\n', &self.text[at..])?;
            if let Ok(Line::Touch(touch)) = serde_json::from_slice(&self.text[start..end]) {
                Some(touch.path)
            } else {
                None
            }
        };
        let mut paths: Vec<String> =
            memmem::find_iter(&self.text, mark.as_bytes()).filter_map(path).collect();
        paths.sort();
        paths.dedup();
        paths
    }

    /// A header with the project's next number.
    pub fn next_header(&self, prompt: &str) -> Result<Header> {
        let folder = self.path.parent().context("the journal has no folder")?;
        let counter =
            files::open_private(&folder.join("last"), OpenOptions::new().write(true).create(true))?;
        lock::acquire(&counter, lock::HOOK_WAIT)?;
        let stored = || read_folder(folder).last().map_or(0, |latest| latest.header.number);
        let number = last_number(folder).unwrap_or_else(stored) + 1;
        files::overwrite(&counter, format!("{number:<20}").as_bytes())?;
        Ok(Header {
            version: VERSION,
            number,
            time: now(),
            prompt: prompt.to_owned(),
            ..Header::default()
        })
    }

    /// Returns how many bytes it wrote.
    pub fn append(&mut self, lines: &[Line]) -> Result<u64> {
        // A line cut short by a full disk must not swallow the next one.
        let mut bytes =
            Vec::from_iter(self.text.last().filter(|last| **last != b'\n').map(|_| b'\n'));
        for line in lines {
            serde_json::to_writer(&mut bytes, line)?;
            bytes.push(b'\n');
        }
        self.file.write_all(&bytes).context("cannot write the checkpoint")?;
        self.text.extend(bytes.last());
        Ok(bytes.len() as u64)
    }

    pub fn sync(&self) -> Result<()> {
        Ok(self.file.sync_all()?)
    }
}
