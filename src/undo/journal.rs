//! Checkpoints: for each turn, a journal of the files that changed, what they held, and who did it.
//! `at` is in nanoseconds, to order the lines of turns that overlap. The first release had none.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions};
use std::io::{Read, Seek, SeekFrom, Write};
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
use crate::sys::{files, lock, secrets};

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
    /// With the next number of the journal's project.
    pub fn next(journal: &Path, prompt: &str) -> Result<Self> {
        let number = take_number(journal.parent().context("the journal has no folder")?)?;
        let prompt = prompt.to_owned();
        Ok(Self { version: VERSION, number, time: now(), prompt, ..Self::default() })
    }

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

    /// What its edits make of a text, if they fit it. Clients differ on whether deleting a line's text
    /// takes its ending too.
    pub fn edited(&self, bytes: Vec<u8>, takes_ending: bool) -> Option<Vec<u8>> {
        let mut text = String::from_utf8(bytes).ok()?;
        let is_mostly_crlf = 2 * text.matches("\r\n").count() > text.matches('\n').count();
        let ending = if is_mostly_crlf { "\r\n" } else { "\n" };
        for (old, new) in &self.edits {
            let [old, new] = [old, new].map(|one| one.replace("\r\n", "\n").replace('\n', ending));
            let line = format!("{old}{ending}");
            let is_whole_line = takes_ending && new.is_empty() && !old.ends_with('\n');
            let old = if is_whole_line && text.contains(&line) { line } else { old };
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

    /// The secrets that were copied for calls which then ended, or never ran, without changing them.
    pub fn needless_copies(&self) -> BTreeSet<&str> {
        let is_needless = |touch: &&Touch| {
            let mut running = 0;
            for line in self.lines.iter().filter(|line| line.path() == Some(&touch.path)) {
                match line {
                    Line::Began { .. } => {}
                    _ if line.sight().is_some_and(|(_, seen)| *seen != touch.before) => {
                        return false;
                    }
                    Line::Touch(_) => running += 1,
                    Line::Left(_) => running -= 1,
                    Line::Ended(_) if !baseline_of(&self.file).exists() => running = 0,
                    _ => {}
                }
            }
            running == 0
        };
        let copied = self
            .touches()
            .filter(|touch| touch.before.blob().is_some() && secrets::is_secret_file(&touch.path));
        copied.filter(is_needless).map(|touch| touch.path.as_str()).collect()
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
    pub fn retire(&self) -> Result<()> {
        files::remove(&baseline_of(&self.file))?;
        let closed = self.file.with_file_name(format!("{}.closed.jsonl", self.header.number));
        Ok(fs::rename(&self.file, closed)?)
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

/// The paths that a call touched. Searching the text spares parsing every line on every call.
pub fn touched_by(journal: &Path, call: &str) -> BTreeSet<String> {
    let mark = format!("\"call\":{}", serde_json::Value::from(call));
    let mut text = files::read_end(journal, RECENT_BYTES).unwrap_or_default();
    let first = memmem::find(&text, mark.as_bytes()).unwrap_or(0);
    // Unless another whole line comes first, its lines may begin before what was read.
    if text.len() as u64 == RECENT_BYTES && memchr::memchr_iter(b'\n', &text[..first]).count() < 2 {
        text = fs::read(journal).unwrap_or_default();
    }
    let path = |at: usize| {
        let start = memchr::memrchr(b'\n', &text[..at]).map_or(0, |end| end + 1);
        let end = at + memchr::memchr(b'\n', &text[at..])?;
        serde_json::from_slice::<Line>(&text[start..end]).ok()?.path().map(str::to_owned)
    };
    memmem::find_iter(&text, mark.as_bytes()).filter_map(path).collect()
}

/// One turn's journal, open for appending.
pub struct Journal(pub File);

impl Journal {
    pub fn open(path: &Path) -> Result<Self> {
        let file =
            files::open_private(path, OpenOptions::new().read(true).append(true).create(true));
        file.map(Self).context("cannot open the turn's checkpoint")
    }

    /// With a header for this turn.
    pub fn of_turn(path: &Path, session: &str, prompt: &str) -> Result<Self> {
        let mut journal = Self::open(path)?;
        if journal.0.metadata()?.len() == 0 {
            // Or calls that start together would each take a number.
            lock::acquire(&journal.0, lock::HOOK_WAIT)?;
            if journal.0.metadata()?.len() == 0 {
                let session = Some(session.to_owned());
                journal.append(&[Line::Turn(Header { session, ..Header::next(path, prompt)? })])?;
            }
            lock::release(&journal.0)?;
        }
        Ok(journal)
    }

    /// Returns how many bytes it wrote.
    pub fn append(&mut self, lines: &[Line]) -> Result<u64> {
        // A line cut short by a full disk must not swallow the next one.
        let mut last = [b'\n'];
        _ = self.0.seek(SeekFrom::End(-1)).and_then(|_| self.0.read_exact(&mut last));
        let mut bytes = if last == [b'\n'] { Vec::new() } else { vec![b'\n'] };
        for line in lines {
            serde_json::to_writer(&mut bytes, line)?;
            bytes.push(b'\n');
        }
        self.0.write_all(&bytes).context("cannot write the checkpoint")?;
        Ok(bytes.len() as u64)
    }
}
