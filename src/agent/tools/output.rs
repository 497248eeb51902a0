//! Long output keeps its head and its tail, and all of it goes to a file.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Job;
use crate::agent::session::shelf;
use crate::sys::{clock, files};

const SHOWN: usize = 16_000;
const LARGEST_FILE: usize = 100 << 20;

/// About `most` bytes: the start and the end.
pub fn ends_of(text: &str, most: usize) -> String {
    if text.len() <= most {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(most / 2);
    let tail = text.ceil_char_boundary(text.len() - most / 2);
    joined(&text[..head], tail - head, &text[tail..])
}

fn joined(head: &str, dropped: usize, tail: &str) -> String {
    format!("{head}\n[... {dropped} bytes left out ...]\n{tail}")
}

pub fn keep_ends(job: Job, text: &str) -> Result<String> {
    let mut output = Output::new(job);
    output.push(&job.worker.crew.hide(text.to_owned()))?;
    Ok(output.finish())
}

pub struct Output {
    head: String,
    tail: String,
    length: usize,
    path: PathBuf,
    file: Option<File>,
}

impl Output {
    pub fn new(job: Job) -> Self {
        let crew = job.worker.crew;
        let folder = shelf::output_folder(&crew.settings.folders, &crew.session_id());
        let path = folder.join(format!("{:x}-{}.txt", clock::instant(), job.worker.id));
        Self { head: String::new(), tail: String::new(), length: 0, path, file: None }
    }

    pub fn push(&mut self, text: &str) -> Result<()> {
        self.length += text.len();
        self.tail += text;
        if self.length <= SHOWN {
            return Ok(());
        }
        let saved = match &mut self.file {
            Some(_) if self.length > LARGEST_FILE => Ok(()),
            Some(file) => file.write_all(text.as_bytes()),
            none => {
                self.head = self.tail[..self.tail.floor_char_boundary(SHOWN / 2)].to_owned();
                files::open_private(&self.path, OpenOptions::new().append(true).create(true))
                    .and_then(|file| none.insert(file).write_all(self.tail.as_bytes()))
            }
        };
        self.tail.drain(..self.tail.ceil_char_boundary(self.tail.len().saturating_sub(SHOWN / 2)));
        saved.with_context(|| format!("cannot save the output to {}", self.path.display()))
    }

    pub fn finish(self) -> String {
        if self.file.is_none() {
            return self.tail;
        }
        let part = if self.length > LARGEST_FILE { "the first 100 MB are" } else { "all of it is" };
        let ends = joined(&self.head, self.length - self.head.len() - self.tail.len(), &self.tail);
        format!("{ends}\n[fable-agent: {part} in {}]", self.path.display())
    }
}
