//! Checkpoints: for each turn, a journal of the files that changed, what they held, and who did it.
//! `at` is in nanoseconds, to order the lines of turns that overlap. The first release had none.

use std::collections::BTreeSet;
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

/// `docs/reference/formats.md` says what each line means.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    Turn(Header),
    Noting { at: u64 },
    Opened { at: u64, head: Option<String> },
    Blind { at: u64, why: Option<String> },
    Touch(Box<Touch>),
    Left(Sight),
    Settled(Sight),
    Replied { calls: Vec<String> },
    Began { path: String, before: Snapshot, at: u64 },
    Ended(Sight),
    Closed { at: u64 },
}

impl Line {
    pub fn blind(why: String) -> Self {
        Self::Blind { at: clock::instant(), why: Some(why) }
    }

    /// When the turn opened, if this line tells of that.
    pub fn opening(&self) -> Option<u64> {
        match self {
            Self::Noting { at } | Self::Opened { at, .. } | Self::Blind { at, why: None } => {
                Some(*at)
            }
            _ => None,
        }
    }

    /// A path, and what it was seen to hold.
    pub fn sight(&self) -> Option<(&str, &Snapshot)> {
        match self {
            Self::Touch(touch) => Some((&touch.path, &touch.before)),
            Self::Began { path, before, .. } => Some((path, before)),
            Self::Left(one) | Self::Settled(one) | Self::Ended(one) => {
                Some((&one.path, &one.after))
            }
            _ => None,
        }
    }

    pub fn path(&self) -> Option<&str> {
        Some(self.sight()?.0)
    }

    /// A path, and the saved contents that the line refers to.
    pub fn copy(&self) -> Option<(&str, (&str, u64))> {
        let (Self::Touch(_) | Self::Began { .. }) = self else { return None };
        self.sight().and_then(|(path, before)| Some((path, before.blob()?)))
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Sight {
    pub path: String,
    pub after: Snapshot,
    pub at: u64,
    /// The call that it follows, and the one that it comes just before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub of: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

impl Sight {
    pub fn of(path: &str, after: Snapshot) -> Self {
        Self { path: path.to_owned(), after, at: clock::instant(), ..Self::default() }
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
    /// When the file last changed.
    pub changed: u64,
    /// An edit tool, whose text comes from the model and from no other file.
    #[serde(skip_serializing_if = "Not::not")]
    pub typed: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub folder: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
    /// The texts that it replaces, each with its replacement.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<(String, String)>,
    /// If set, the only outcome that is known to be the call's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leaves: Option<Snapshot>,
    pub before: Snapshot,
}

impl Touch {
    pub fn is_undos(&self) -> bool {
        self.by == "undo" && self.call.is_empty()
    }

    pub fn accounts_for(&self, after: &Snapshot) -> bool {
        after.is_folder() || self.leaves.as_ref().is_none_or(|leaves| leaves.has_contents_of(after))
    }

    /// What its edits make of a text, if they fit it.
    pub fn edited(&self, bytes: Vec<u8>) -> Option<Vec<u8>> {
        let mut text = String::from_utf8(bytes).ok()?;
        let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
        for (old, new) in &self.edits {
            let [old, new] = [old, new].map(|one| one.replace("\r\n", "\n").replace('\n', ending));
            text = text.contains(&old).then(|| text.replace(&old, &new))?;
        }
        Some(text.into_bytes())
    }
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
        let mut lines = Vec::new();
        let mut header = None;
        let mut is_newer = false;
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
            .filter_map(|line| if let Line::Touch(touch) = line { Some(&**touch) } else { None })
    }

    /// In seconds.
    pub fn last_touched(&self) -> u64 {
        self.touches()
            .map(|touch| touch.time.max(touch.at / clock::SECOND))
            .fold(self.header.time, u64::max)
    }

    /// Each line with its time. One that has none takes that of the line before.
    pub fn timed(&self) -> impl Iterator<Item = (u64, &Line)> {
        self.lines.iter().scan(self.header.time * clock::SECOND, |last, line| {
            *last = match line {
                Line::Touch(touch) if touch.at == 0 => touch.time * clock::SECOND,
                Line::Touch(touch) => touch.at,
                Line::Left(Sight { at: 0, .. }) | Line::Turn(_) | Line::Replied { .. } => *last,
                Line::Left(sight) | Line::Settled(sight) | Line::Ended(sight) => sight.at,
                Line::Opened { at, .. }
                | Line::Blind { at, .. }
                | Line::Noting { at }
                | Line::Closed { at }
                | Line::Began { at, .. } => *at,
            };
            Some((*last, line))
        })
    }

    /// Whether it may have changed files that it does not tell of, as when its hook was killed.
    pub fn is_blind(&self) -> bool {
        let mut unfinished_notes = 0;
        for line in &self.lines {
            match line {
                Line::Blind { .. } => return true,
                Line::Noting { .. } => unfinished_notes += 1,
                Line::Opened { .. } => unfinished_notes -= 1,
                _ => {}
            }
        }
        unfinished_notes > 0 || self.lines.iter().all(|line| matches!(line, Line::Closed { .. }))
    }

    pub fn is_stopped_undo(&self) -> bool {
        self.header.session.is_none() && !matches!(self.lines.last(), Some(Line::Closed { .. }))
    }

    /// Writes spaces over the text of some paths' edits. In place, since a hook may be appending.
    pub fn erase_edits(&self, is_private: impl Fn(&str) -> bool) -> Result<()> {
        for touch in self.touches().filter(|one| !one.edits.is_empty() && is_private(&one.path)) {
            let edits = serde_json::to_vec(&touch.edits)?;
            let mut bytes = fs::read(&self.file)?;
            for at in memmem::find_iter(&bytes, &edits).collect::<Vec<_>>() {
                bytes[at + 1..at + edits.len() - 1].fill(b' ');
            }
            files::overwrite(&OpenOptions::new().write(true).open(&self.file)?, &bytes)?;
        }
        Ok(())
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

pub fn take_number(folder: &Path) -> Result<u64> {
    let counter =
        files::open_private(&folder.join("last"), OpenOptions::new().write(true).create(true))?;
    lock::acquire(&counter, lock::HOOK_WAIT)?;
    let stored = || read_folder(folder).last().map_or(0, |latest| latest.header.number);
    let number = last_number(folder).unwrap_or_else(stored) + 1;
    files::overwrite(&counter, format!("{number:<20}").as_bytes())?;
    Ok(number)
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

    pub fn has_lately(&self, call: &str) -> bool {
        memmem::find(&self.text, call.as_bytes()).is_some()
    }

    /// The paths that a call touched. Searching the text spares parsing every line on every call.
    pub fn touched_by(&mut self, call: &str) -> BTreeSet<String> {
        let mark = format!("\"call\":{}", serde_json::Value::from(call));
        let first = memmem::find(&self.text, mark.as_bytes()).unwrap_or(0);
        // Unless another whole line comes first, its lines may begin before what was read.
        if !self.is_whole && memchr::memchr_iter(b'\n', &self.text[..first]).nth(1).is_none() {
            self.text = fs::read(&self.path).unwrap_or_default();
            self.is_whole = true;
        }
        let path = |at: usize| {
            let start = memchr::memrchr(b'\n', &self.text[..at]).map_or(0, |end| end + 1);
            let end = at + memchr::memchr(b'\n', &self.text[at..])?;
            let line: Line = serde_json::from_slice(&self.text[start..end]).ok()?;
            line.path().map(str::to_owned)
        };
        memmem::find_iter(&self.text, mark.as_bytes()).filter_map(path).collect()
    }

    /// A header with the project's next number.
    pub fn next_header(&self, prompt: &str) -> Result<Header> {
        let number = take_number(self.path.parent().context("the journal has no folder")?)?;
        let prompt = prompt.to_owned();
        Ok(Header { version: VERSION, number, time: now(), prompt, ..Header::default() })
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
        self.text.push(b' ');
        self.file.write_all(&bytes).context("cannot write the checkpoint")?;
        self.text.push(b'\n');
        Ok(bytes.len() as u64)
    }

    pub fn sync(&self) -> Result<()> {
        Ok(self.file.sync_all()?)
    }
}
