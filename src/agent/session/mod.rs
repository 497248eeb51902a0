//! A session is a file of records that is only ever appended to. All else is derived from them.

mod history;
pub mod shelf;

use std::fs::{File, OpenOptions};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

pub use history::{CHECK_FAILED, History, NOT_A_CALL, Prompt, SMALLEST_PRUNED};

use crate::agent::events::AgentId;
use crate::agent::message::Message;
use crate::agent::secrets::Secrets;
use crate::agent::settings::Settings;
use crate::host::Folders;
use crate::sys::{clock, content, files};
use crate::transcript::agent::Charge;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Record {
    Header {
        version: u32,
        cwd: String,
        title: String,
    },
    /// A turn begins. `at` is in nanoseconds, here and below.
    Turn {
        at: u64,
        prompt: String,
        model: String,
        solo: bool,
        /// Where the user has chosen one over the config's.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        effort: Option<String>,
    },
    Checkpoint {
        at: u64,
        label: String,
    },
    /// The conversation goes on from just before the record on this line, counted from 0.
    Rewound {
        to: usize,
    },
    Message {
        agent: AgentId,
        message: Arc<Message>,
    },
    /// An agent starts a delegate, or follows one up.
    Delegated {
        agent: AgentId,
        delegate: AgentId,
        call: String,
        role: String,
        task: String,
    },
    /// A delegate has finished, perhaps long before the others of its batch.
    Reported {
        agent: AgentId,
        call: String,
        report: String,
        #[serde(default)]
        failed: bool,
    },
    /// What a file held when an agent last read or wrote it.
    Seen {
        agent: AgentId,
        path: String,
        fingerprint: String,
        /// Whether the agent has been shown only some of it.
        #[serde(default)]
        is_partial: bool,
    },
    /// What the user typed for an agent that was at work.
    Steered {
        agent: AgentId,
        text: String,
    },
    /// What an agent was told besides its task.
    Situation {
        agent: AgentId,
        words: String,
    },
    /// What an edit changed. The model is not sent this; the screen shows it after a resume.
    Edited {
        agent: AgentId,
        call: String,
        diff: String,
    },
    Counted {
        agent: AgentId,
        tokens: u64,
        #[serde(default)]
        prompt: Option<Prompt>,
    },
    /// Long results among the first so many messages are dropped.
    Pruned {
        agent: AgentId,
        before: usize,
    },
    Compacted {
        agent: AgentId,
        brief: String,
    },
    Charge(Charge),
    /// A line that a kill tore, or that a later release wrote.
    #[serde(other)]
    Unreadable,
}

impl Record {
    pub fn agent(&self) -> Option<AgentId> {
        match self {
            Self::Message { agent, .. }
            | Self::Delegated { agent, .. }
            | Self::Reported { agent, .. }
            | Self::Seen { agent, .. }
            | Self::Steered { agent, .. }
            | Self::Situation { agent, .. }
            | Self::Counted { agent, .. }
            | Self::Pruned { agent, .. }
            | Self::Compacted { agent, .. } => Some(*agent),
            _ => None,
        }
    }
}

pub struct Session {
    pub id: String,
    /// One for each line of the file.
    pub records: Vec<Record>,
    folders: Folders,
    is_saved: bool,
    /// Locked while it is open. A new session has no file until it has something to say.
    file: Option<File>,
}

fn claim(path: &Path, id: &str) -> Result<File> {
    let file = files::open_private(path, OpenOptions::new().read(true).append(true).create(true))
        .with_context(|| format!("cannot open {}", path.display()))?;
    // The lock of a killed process can outlive it for a moment.
    crate::sys::lock::acquire(&file, std::time::Duration::from_millis(500))
        .with_context(|| format!("session {id} is open elsewhere"))?;
    Ok(file)
}

impl Session {
    pub fn new(settings: &Settings) -> Self {
        Self {
            id: content::fingerprint(clock::unique_name().as_bytes())[..12].to_owned(),
            records: Vec::new(),
            folders: settings.folders.clone(),
            is_saved: settings.options.save_sessions,
            file: None,
        }
    }

    pub fn open(settings: &Settings, id: &str) -> Result<Self> {
        let mut file = claim(&shelf::file_of(&settings.folders, id), id)?;
        let mut records = Vec::new();
        let mut line = Vec::new();
        let mut is_torn = false;
        let mut reader = BufReader::new(&file);
        while reader.read_until(b'\n', &mut line)? > 0 {
            records.push(serde_json::from_slice(&line).unwrap_or(Record::Unreadable));
            is_torn = !line.ends_with(b"\n");
            line.clear();
        }
        let Some(Record::Header { version, .. }) = records.first() else {
            bail!("session {id} has lost its first line, and cannot be resumed");
        };
        ensure!(*version <= VERSION, "session {id} was saved by a newer fable-agent");
        if is_torn {
            file.write_all(b"\n")?;
        }
        Ok(Self { id: id.to_owned(), records, file: Some(file), ..Self::new(settings) })
    }

    pub fn is_on_disk(&self) -> bool {
        self.file.is_some()
    }

    pub fn begin(&mut self, cwd: &str, title: String, secrets: &Secrets) -> Result<()> {
        if !self.records.is_empty() {
            return Ok(());
        }
        self.append(Record::Header { version: VERSION, cwd: cwd.to_owned(), title }, secrets)
    }

    pub fn append(&mut self, record: Record, secrets: &Secrets) -> Result<()> {
        if self.is_saved {
            let path = shelf::file_of(&self.folders, &self.id);
            let file = match &mut self.file {
                Some(file) => file,
                none => {
                    self.folders.generated("sessions");
                    none.insert(claim(&path, &self.id)?)
                }
            };
            let line = secrets.hide(serde_json::to_string(&record)?) + "\n";
            let length = file.metadata()?.len();
            if let Err(error) = file.write_all(line.as_bytes()) {
                // Half a line would swallow the next one.
                _ = file.set_len(length);
                return Err(error).with_context(|| format!("cannot save to {}", path.display()));
            }
        }
        self.records.push(record);
        Ok(())
    }

    /// The records that no rewind has taken back, in order, each with its line.
    pub fn live(&self) -> Vec<(usize, &Record)> {
        let mut live = Vec::new();
        let mut next = self.records.len();
        while let Some(line) = next.checked_sub(1) {
            next = line;
            match &self.records[line] {
                Record::Rewound { to } => next = line.min(*to),
                record => live.push((line, record)),
            }
        }
        live.reverse();
        live
    }

    pub fn of(&self, agent: AgentId) -> impl Iterator<Item = &Record> {
        self.live()
            .into_iter()
            .map(|(_, record)| record)
            .filter(move |record| record.agent() == Some(agent))
    }

    pub fn history(&self, agent: AgentId) -> History {
        let mut history = History::default();
        self.of(agent).for_each(|record| history.apply(record));
        history
    }

    pub fn latest_turn(&self) -> Option<&Record> {
        self.records.iter().rfind(|record| matches!(record, Record::Turn { .. }))
    }

    pub fn cwd(&self) -> Option<&str> {
        let Some(Record::Header { cwd, .. }) = self.records.first() else { return None };
        Some(cwd)
    }
}
