//! One agent at work: it asks its model, runs the calls, and goes round until there is an answer.

mod appending;
mod arguments;
mod asking;
mod compaction;
mod delegation;
mod gatekeeper;
mod repeats;
mod replies;
mod text_calls;

use std::collections::BTreeMap;
use std::sync::Mutex;

use anyhow::{Result, anyhow, ensure};
use tokio_util::sync::CancellationToken;

use repeats::Repeats;

use crate::agent::crew::{Crew, Interrupted};
use crate::agent::events::{AgentId, Event, MAIN_AGENT};
use crate::agent::message::{Call, Message};
use crate::agent::session::{History, Record};
use crate::agent::tools::{self, Kit};
use crate::roles::Role;
use crate::roles::{Access, MAIN};
use crate::sys::lock::Hold;

const MOST_AT_ONCE: usize = 8;

pub struct Worker<'c> {
    pub crew: &'c Crew,
    pub id: AgentId,
    pub role: Role,
    pub cancel: CancellationToken,
    pub kit: Kit,
    /// Also true of any role that a read-only one has started.
    pub is_read_only: bool,
    /// 0 for the main agent.
    depth: u8,
    task: Option<String>,
    system: String,
    history: History,
    waiting: Mutex<appending::Waiting>,
    /// The fingerprint of each file as this agent last saw it.
    seen: Mutex<BTreeMap<String, String>>,
}

impl<'c> Worker<'c> {
    pub fn main(crew: &'c Crew, cancel: &CancellationToken) -> Result<Self> {
        Self::new(crew, MAIN_AGENT, crew.role(MAIN)?, 0, cancel.clone())
    }

    fn new(
        crew: &'c Crew,
        id: AgentId,
        role: Role,
        depth: u8,
        cancel: CancellationToken,
    ) -> Result<Self> {
        let kit = Kit::of(crew, &role, depth, &cancel)?;
        let system = crew.instructions().system_prompt(&role, &kit);
        let session = crew.session.hold();
        let seen = session.of(id).filter_map(|record| match record {
            Record::Seen { path, fingerprint, .. } => Some((path.clone(), fingerprint.clone())),
            _ => None,
        });
        Ok(Self {
            seen: Mutex::new(seen.collect()),
            history: session.history(id),
            waiting: Mutex::default(),
            is_read_only: role.access == Access::Reads,
            task: None,
            crew,
            id,
            role,
            cancel,
            kit,
            depth,
            system,
        })
    }

    pub fn tell(&self, event: Event) {
        self.crew.tell(self.id, event);
    }

    fn note(&mut self, record: Record) -> Result<()> {
        self.history.apply(&record);
        self.crew.record(record)
    }

    fn add(&mut self, message: Message) -> Result<()> {
        self.note(Record::Message { agent: self.id, message: message.into() })
    }

    pub fn last_saw(&self, path: &str) -> Option<String> {
        self.seen.hold().get(path).cloned()
    }

    pub fn saw(&self, path: &str, fingerprint: String) -> Result<()> {
        if self.seen.hold().insert(path.to_owned(), fingerprint.clone()).as_ref()
            == Some(&fingerprint)
        {
            return Ok(());
        }
        self.crew.record(Record::Seen { agent: self.id, path: path.to_owned(), fingerprint })
    }

    pub fn run(&mut self, content: String) -> Result<String> {
        self.prune(true)?;
        self.add(Message::User { content })?;
        let mut repeats = Repeats::default();
        loop {
            let reply = self.next_reply()?;
            if reply.calls.is_empty() {
                return Ok(reply.content);
            }
            self.answer_calls(&reply.calls, &mut repeats)?;
            ensure!(!self.cancel.is_cancelled(), Interrupted);
            repeats.check()?;
            self.prune(false)?;
        }
    }

    /// In order, but delegates that stand together run together.
    fn answer_calls(&mut self, calls: &[Call], repeats: &mut Repeats) -> Result<()> {
        let is_delegate = |call: &Call| call.name == tools::DELEGATE;
        let groups = calls.chunk_by(|one, next| is_delegate(one) && is_delegate(next));
        let mut left = calls.len();
        for group in groups.flat_map(|group| group.chunks(MOST_AT_ONCE)) {
            let worker = &*self;
            let results: Vec<Result<String, String>> = match group {
                [call] => vec![worker.perform(call)],
                _ => std::thread::scope(|scope| {
                    let thread =
                        || std::thread::Builder::new().stack_size(crate::sys::process::STACK);
                    let threads: Vec<_> = group
                        .iter()
                        .map(|call| thread().spawn_scoped(scope, || worker.perform(call)))
                        .collect();
                    let ends = threads.into_iter().map(|thread| thread.ok()?.join().ok());
                    ends.map(|end| end.unwrap_or_else(|| Err("the delegate crashed".to_owned())))
                        .collect()
                }),
            };
            for (call, result) in group.iter().zip(results) {
                let failed = result.is_err();
                let mut content = result.unwrap_or_else(|error| format!("Error: {error}"));
                repeats.add(call, &content);
                left -= 1;
                if left == 0 {
                    for note in
                        [self.close_round_trip(calls), repeats.close_round()].into_iter().flatten()
                    {
                        content += &format!("\n\n{note}");
                    }
                }
                self.add(Message::Tool { call: call.id.clone(), content, failed })?;
            }
        }
        Ok(())
    }

    fn perform(&self, call: &Call) -> Result<String, String> {
        let id = call.id.clone();
        self.tell(Event::Call {
            id: id.clone(),
            name: call.name.clone(),
            summary: tools::summary(call),
        });
        let result = match call.flaw {
            _ if self.cancel.is_cancelled() => Err(anyhow!("not run, as the user interrupted")),
            Some(flaw) => Err(anyhow!(flaw)),
            None => tools::run(self, call),
        };
        let result = result
            .map(|text| self.crew.hide(text))
            .map_err(|error| self.crew.hide(format!("{error:#}")));
        let (Ok(text) | Err(text)) = &result;
        self.tell(Event::Done { id, result: text.clone(), failed: result.is_err() });
        result
    }
}
