//! Watches a running role: reads its events, and stops it at the deadline or on cancellation.

use std::io::{BufRead, BufReader, Read};
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{Job, Launcher, registry};
use crate::store::running::Running;
use crate::sys::{process, tree};
use crate::ui::text;

const POLL: Duration = Duration::from_millis(25);
const LONGEST_ERROR: usize = 1000;
/// In bytes. The rest of a longer event is dropped as if it were other lines.
const LONGEST_EVENT: u64 = 16 << 20;

pub enum Ending {
    Finished,
    Failed(String),
    UsageLimit(String),
    Deadline,
    Cancelled,
}

impl Ending {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Finished => "ok",
            Self::Failed(_) => "failed",
            Self::UsageLimit(_) => "usage-limit",
            Self::Deadline => "deadline",
            Self::Cancelled => "cancelled",
        }
    }
}

pub struct Run {
    pub ending: Ending,
    pub last_message: Option<String>,
    pub thread: Option<String>,
    usage: Option<Value>,
    error: Option<String>,
    running: Running,
}

impl Run {
    /// After a follow-up, the client reports the whole thread's tokens.
    pub fn own_usage(&self, job: &Job) -> Option<Value> {
        let earlier = |key: &str| job.resumes.as_ref()?.usage.as_ref()?[key].as_u64();
        let own = |(key, total): (&String, &Value)| {
            Some((key.clone(), total.as_u64()?.saturating_sub(earlier(key).unwrap_or(0))))
        };
        Some(self.usage.as_ref()?.as_object()?.iter().filter_map(own).collect())
    }

    fn observe(&mut self, launcher: &Launcher, job: &Job, line: &[u8]) {
        let event: Value = serde_json::from_slice(line).unwrap_or_default();
        let text =
            |pointer: &str| event.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
        match event["type"].as_str() {
            Some("thread.started") => {
                self.thread = text("/thread_id");
                registry::add_child(
                    launcher,
                    job,
                    self.thread.as_deref().unwrap_or_default(),
                    None,
                );
            }
            Some("item.started") => {
                let doing = text("/item/command").or_else(|| text("/item/changes/0/path"));
                if let Some(doing) = doing {
                    report(launcher, job, &self.running, &doing);
                }
            }
            Some("item.completed") if event["item"]["type"] == "agent_message" => {
                self.last_message = text("/item/text");
            }
            Some("turn.completed") => {
                self.usage = Some(event["usage"].clone());
                self.error = None;
                registry::add_child(
                    launcher,
                    job,
                    self.thread.as_deref().unwrap_or_default(),
                    self.usage.as_ref(),
                );
            }
            Some("turn.failed") => self.error = text("/error/message"),
            Some("error") => self.error = text("/message"),
            _ => {}
        }
    }
}

fn report(launcher: &Launcher, job: &Job, running: &Running, doing: &str) {
    let line = format!("{} on {}: {}", job.role.name, job.role.model, text::shorten(doing, 80));
    running.say(&line);
    (launcher.progress)(&text::printable(&line));
}

pub fn supervise(launcher: &Launcher, mut command: Command, job: &Job, deadline: Duration) -> Run {
    let mut run = Run {
        ending: Ending::Finished,
        last_message: None,
        thread: None,
        usage: None,
        error: None,
        running: Running::start(&launcher.folders),
    };
    let mut child = match tree::spawn(process::piped(&mut command)) {
        Ok(child) => child,
        Err(error) => {
            return Run {
                ending: Ending::Failed(format!("cannot start the `codex` client: {error}")),
                ..run
            };
        }
    };
    report(launcher, job, &run.running, "started");
    process::feed(&mut child, job.task.as_bytes().to_vec());
    let stdout = child.stdout.take();
    let stderr = process::drain_end(child.stderr.take(), 64 * LONGEST_ERROR);
    let (sender, lines) = mpsc::sync_channel(16);
    std::thread::spawn(move || {
        let mut pipe = BufReader::new(stdout?);
        loop {
            let mut line = Vec::new();
            pipe.by_ref()
                .take(LONGEST_EVENT)
                .read_until(b'\n', &mut line)
                .ok()
                .filter(|read| *read > 0)?;
            if sender.send(line).is_err() {
                return Some(());
            }
        }
    });
    let start = Instant::now();
    let status = loop {
        match lines.recv_timeout(POLL) {
            Ok(line) => run.observe(launcher, job, &line),
            Err(RecvTimeoutError::Disconnected) => std::thread::sleep(POLL / 5),
            Err(RecvTimeoutError::Timeout) => {}
        }
        if let Ok(Some(status)) = child.try_wait() {
            break status;
        }
        if launcher.is_stopped() || start.elapsed() > deadline {
            tree::stop(&mut child);
            return Run {
                ending: if launcher.is_stopped() { Ending::Cancelled } else { Ending::Deadline },
                ..run
            };
        }
    };
    // A process that it left behind may keep the pipe open, and go on writing.
    let ended = Instant::now();
    while ended.elapsed() < 80 * POLL
        && let Ok(line) = lines.recv_timeout(20 * POLL)
    {
        run.observe(launcher, job, &line);
    }
    if !status.success()
        || run.error.is_some()
        || (run.usage.is_none() && run.last_message.is_none())
    {
        let last_words = || {
            let said =
                String::from_utf8_lossy(&stderr.recv_timeout(20 * POLL).ok()?).trim().to_owned();
            // The cause comes last, after any warnings.
            let end = &said[said.ceil_char_boundary(said.len().saturating_sub(LONGEST_ERROR))..];
            (!end.is_empty()).then(|| end.to_owned())
        };
        let why = text::shorten(
            &run.error
                .take()
                .or_else(last_words)
                .unwrap_or_else(|| format!("the client ended with {status}")),
            LONGEST_ERROR,
        );
        let is_limit = ["usage limit", "usage_limit", "quota", "too many requests"]
            .iter()
            .any(|sign| why.to_lowercase().contains(sign));
        run.ending = if is_limit { Ending::UsageLimit(why) } else { Ending::Failed(why) };
    }
    run
}
