//! Watches a running role: reads its events, and stops it at the deadline or on cancellation.

use std::io::{BufRead, BufReader};
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{Launcher, registry};
use crate::sys::{process, tree};
use crate::ui::text;

const POLL: Duration = Duration::from_millis(25);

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
    pub usage: Option<Value>,
    error: Option<String>,
}

impl Run {
    fn observe(&mut self, launcher: &Launcher, line: &[u8]) {
        let event: Value = serde_json::from_slice(line).unwrap_or_default();
        let text =
            |pointer: &str| event.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
        match event["type"].as_str() {
            Some("thread.started") => {
                registry::add_child(&launcher.folders, &text("/thread_id").unwrap_or_default());
            }
            Some("item.completed") if event["item"]["type"] == "agent_message" => {
                self.last_message = text("/item/text");
            }
            Some("turn.completed") => {
                (self.usage, self.error) = (Some(event["usage"].clone()), None);
            }
            Some("turn.failed") => self.error = text("/error/message"),
            Some("error") => self.error = text("/message"),
            _ => {}
        }
    }
}

pub fn supervise(launcher: &Launcher, mut command: Command, task: &str, deadline: Duration) -> Run {
    let mut run = Run { ending: Ending::Finished, last_message: None, usage: None, error: None };
    let mut child = match process::spawn_piped(tree::isolate(&mut command)) {
        Ok(child) => child,
        Err(error) => {
            return Run {
                ending: Ending::Failed(format!("cannot start the `codex` client: {error}")),
                ..run
            };
        }
    };
    process::feed(&mut child, task.as_bytes().to_vec());
    let (stdout, stderr) = (child.stdout.take(), process::drain(child.stderr.take()));
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        stdout
            .into_iter()
            .flat_map(|pipe| BufReader::new(pipe).split(b'\n'))
            .map_while(Result::ok)
            .try_for_each(|line| sender.send(line))
    });
    let start = Instant::now();
    let status = loop {
        match lines.recv_timeout(POLL) {
            Ok(line) => run.observe(launcher, &line),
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
    while let Ok(line) = lines.recv_timeout(20 * POLL) {
        run.observe(launcher, &line);
    }
    if !status.success()
        || run.error.is_some()
        || (run.usage.is_none() && run.last_message.is_none())
    {
        let last_words = || {
            Some(String::from_utf8_lossy(&stderr.recv_timeout(20 * POLL).ok()?).trim().to_owned())
                .filter(|text| !text.is_empty())
        };
        let why = text::shorten(
            &run.error
                .take()
                .or_else(last_words)
                .unwrap_or_else(|| format!("the client ended with {status}")),
            1000,
        );
        let is_limit = ["usage limit", "usage_limit", "quota", "too many requests"]
            .iter()
            .any(|sign| why.to_lowercase().contains(sign));
        run.ending = if is_limit { Ending::UsageLimit(why) } else { Ending::Failed(why) };
    }
    run
}
