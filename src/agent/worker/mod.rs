//! One agent at work: it asks its model, runs the calls, and goes round until there is an answer.

mod appending;
mod arguments;
mod asking;
mod calls;
mod compaction;
mod delegation;
mod gatekeeper;
mod git_reach;
mod own_command;
mod reach;
mod receipt;
mod repeats;
mod replies;
mod seen;
mod situation;
mod snapshot;
mod steering;
mod text_calls;

use std::collections::BTreeSet;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use tokio_util::sync::CancellationToken;

pub use delegation::{DIRECT_CALL, RECEIPT_START};
pub use own_command::OWN_COMMAND;
use receipt::Receipt;
use repeats::Repeats;
pub use replies::CUT_OFF;
use seen::Seen;
pub use situation::name_of as policy_name;
pub use snapshot::Snapshot;
pub use steering::Inboxes;

use crate::agent::crew::{Crew, Interrupted};
use crate::agent::events::{AgentId, Event, MAIN_AGENT};
use crate::agent::message::Message;
use crate::agent::session::{History, Record};
use crate::agent::tools::Kit;
use crate::roles::Role;
use crate::roles::{Access, MAIN};
use crate::sys::lock::Hold;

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
    pub seen: Seen,
    /// The commands that run only with leave to read a secret file.
    pub secret_readers: Mutex<BTreeSet<String>>,
    receipt: Mutex<Receipt>,
    round_trips: u64,
    told_situation: Option<String>,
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
        Ok(Self::equipped(crew, id, role, depth, cancel, kit))
    }

    fn equipped(
        crew: &'c Crew,
        id: AgentId,
        role: Role,
        depth: u8,
        cancel: CancellationToken,
        kit: Kit,
    ) -> Self {
        let mut system = crew.hide(crew.instructions().system_prompt(&role, &kit));
        let session = crew.session.hold();
        let [first_situation, told_situation] = Self::situations_told(session.of(id));
        if let Some(words) = first_situation {
            system += &format!("\n\n{words}");
        }
        Self {
            seen: Seen::of(session.of(id)),
            secret_readers: Mutex::default(),
            receipt: Mutex::default(),
            round_trips: 0,
            told_situation,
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
        }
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

    pub fn run(&mut self, mut content: String) -> Result<String> {
        self.prune(true)?;
        if let Some(change) = self.tell_situation()? {
            content += &format!("\n\n{change}");
        }
        self.add(Message::User { content })?;
        let mut repeats = Repeats::default();
        loop {
            self.count_round_trip()?;
            let reply = self.next_reply()?;
            self.answer_calls(&reply.calls, &mut repeats)?;
            if !reply.calls.is_empty() {
                ensure!(!self.cancel.is_cancelled(), Interrupted);
                repeats.check()?;
                self.prune(false)?;
            }
            let is_steered = !self.cancel.is_cancelled() && self.read_inbox()?;
            if reply.calls.is_empty() && !is_steered {
                return Ok(reply.content);
            }
        }
    }

    fn count_round_trip(&mut self) -> Result<()> {
        let most = self.crew.settings.options.delegate_steps;
        ensure!(
            self.id == MAIN_AGENT || most == 0 || self.round_trips < most,
            "it was stopped after {most} round trips, which is agent.delegate_steps"
        );
        self.round_trips += 1;
        Ok(())
    }
}
