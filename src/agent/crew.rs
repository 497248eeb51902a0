//! What the main agent and its delegates share, and what a front end can ask of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result};
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use super::approved::Approval;
use super::billing::Billing;
use super::catalog::Catalog;
use super::events::{AgentId, Event, MAIN_AGENT, Refusal, Sink};
use super::instructions::Instructions;
use super::mcp::Servers;
use super::prompt;
use super::provider::Provider;
use super::session::{Record, Session, shelf};
use super::settings::Settings;
use super::spend::Spend;
use super::tools;
use super::worker::{self, Inboxes, Snapshot, Worker};
use crate::config::{Policies, Policy};
use crate::host;
use crate::roles::MAIN;
use crate::roles::Role;
use crate::sys::clock;
use crate::sys::lock::Hold;

pub struct Crew {
    pub settings: Settings,
    pub provider: Provider,
    pub mode: Mutex<Mode>,
    pub session: Mutex<Session>,
    /// Of the whole session, and of this process, which the cost limit is for.
    pub spend: Mutex<Spend>,
    pub recent_spend: Mutex<Spend>,
    /// The delegates at work, and how to stop each.
    pub running: Mutex<BTreeMap<AgentId, CancellationToken>>,
    /// For the session.
    pub approved: Mutex<BTreeSet<Approval>>,
    pub refused: Mutex<Vec<Refusal>>,
    pub inboxes: Mutex<Inboxes>,
    /// The turn's prompt, and what the user has added since.
    pub users_words: Mutex<Vec<String>>,
    pub latest_snapshot: Mutex<Arc<Snapshot>>,
    pub asking: tokio::sync::Mutex<()>,
    /// When an edit tool last wrote each file. It is held from checking a file to writing it.
    pub written: Mutex<BTreeMap<String, u64>>,
    /// Whether a person is there to answer.
    pub is_attended: bool,
    /// The id of the turn under way, for the gate.
    pub turn_id: Mutex<String>,
    /// What the user has run with `!`, which the main agent hears of with the next message.
    pub own_commands: Mutex<Vec<String>>,
    pub servers: Servers,
    pub catalog: Catalog,
    pub billing: Billing,
    instructions: Mutex<Option<Arc<Instructions>>>,
    said_once: Mutex<BTreeSet<String>>,
    sink: Sink,
    runtime: OnceLock<Runtime>,
}

/// What the command line or the user has chosen over the config.
#[derive(Clone, Default)]
pub struct Mode {
    /// By role.
    pub models: BTreeMap<String, String>,
    pub efforts: BTreeMap<String, String>,
    pub solo: bool,
    pub approval: Option<Policy>,
    pub max_cost: Option<f64>,
}

impl Mode {
    /// A policy that the user has given a role of its own still holds for that role.
    pub fn override_policy(&self, policies: &mut Policies) {
        if let Some(policy) = self.approval {
            policies.user.extend(["default", MAIN].map(|role| (role.to_owned(), policy)));
        }
    }
}

#[derive(Debug)]
pub struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

pub fn new_runtime() -> std::io::Result<Runtime> {
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()
}

impl Crew {
    pub fn new(
        settings: Settings,
        provider: Provider,
        mode: Mode,
        is_attended: bool,
        sink: Sink,
    ) -> Self {
        provider.hide_those_of(settings.servers.values().chain(settings.project_servers.values()));
        Self {
            session: Mutex::new(Session::new(&settings)),
            settings,
            provider,
            mode: Mutex::new(mode),
            spend: Mutex::default(),
            recent_spend: Mutex::default(),
            running: Mutex::default(),
            approved: Mutex::default(),
            asking: tokio::sync::Mutex::default(),
            refused: Mutex::default(),
            inboxes: Mutex::default(),
            users_words: Mutex::default(),
            latest_snapshot: Mutex::default(),
            written: Mutex::default(),
            is_attended,
            turn_id: Mutex::default(),
            own_commands: Mutex::default(),
            servers: Servers::default(),
            catalog: Catalog::default(),
            billing: Billing::default(),
            instructions: Mutex::default(),
            said_once: Mutex::default(),
            sink,
            runtime: OnceLock::new(),
        }
    }

    pub fn tell(&self, agent: AgentId, event: Event) {
        (self.sink)(agent, event);
    }

    pub fn notice(&self, text: impl Into<String>) {
        self.tell(MAIN_AGENT, Event::Notice(self.hide(text.into())));
    }

    pub fn notice_once(&self, topic: &str, text: impl Into<String>) {
        if self.said_once.hold().insert(topic.to_owned()) {
            self.notice(text);
        }
    }

    pub fn hide(&self, text: String) -> String {
        self.provider.secrets().hide(text)
    }

    /// Blocks this thread until the work is done or cancelled.
    pub fn wait<T>(&self, cancel: &CancellationToken, work: impl Future<Output = T>) -> Result<T> {
        let runtime = if let Some(runtime) = self.runtime.get() {
            runtime
        } else {
            let runtime = new_runtime()?;
            self.runtime.get_or_init(|| runtime)
        };
        Ok(runtime.block_on(cancel.run_until_cancelled(work)).ok_or(Interrupted)?)
    }

    /// They are read once in a session.
    pub fn instructions(&self) -> Arc<Instructions> {
        let gather = || Instructions::gather(&self.settings, &|warning| self.notice(warning));
        self.instructions.hold().get_or_insert_with(|| gather().into()).clone()
    }

    pub fn role(&self, name: &str) -> Result<Role> {
        let mut role = self.settings.config.known_role(name)?;
        if let Some(model) = self.mode.hold().models.get(&role.name) {
            role.model.clone_from(model);
        }
        if let Some(effort) = self.mode.hold().efforts.get(&role.name) {
            role.effort.clone_from(effort);
        }
        Ok(role)
    }

    pub fn main_model(&self) -> String {
        self.role(MAIN).map(|role| role.model).unwrap_or_default()
    }

    /// The main agent's, which a project may have tightened.
    pub fn policy_name(&self) -> &'static str {
        let mut policies = self.settings.config.policy.clone();
        self.mode.hold().override_policy(&mut policies);
        worker::policy_name(policies.of(MAIN))
    }

    pub fn session_id(&self) -> String {
        self.session.hold().id.clone()
    }

    pub fn record(&self, record: Record) -> Result<()> {
        self.session.hold().append(record, &self.provider.secrets())
    }

    pub fn begin_session(&self, first_prompt: &str) -> Result<()> {
        let title = host::first_words(first_prompt).unwrap_or_default();
        self.session.hold().begin(&self.settings.cwd, title, &self.provider.secrets())
    }

    /// Leaves the present session for another.
    pub fn switch_to(&self, session: Session) {
        self.leave_session();
        let mut spend = Spend::default();
        for record in &session.records {
            if let Record::Charge(charge) = record {
                spend.add(charge);
            }
        }
        *self.spend.hold() = spend;
        self.approved.hold().clear();
        *self.instructions.hold() = None;
        self.own_commands.hold().clear();
        *self.session.hold() = session;
    }

    fn leave_session(&self) {
        if let Err(error) = self.close_bills() {
            self.notice(format!("{error:#}"));
        }
        let session = self.session.hold();
        if !session.is_on_disk() {
            _ = std::fs::remove_dir_all(shelf::output_folder(&self.settings.folders, &session.id));
        }
    }

    /// Takes up a session's own model and mode, since a change of either would lose its cache.
    pub fn resume(&self, session: Session) {
        if let Some(Record::Turn { model, solo, effort, .. }) = session.latest_turn() {
            let mut mode = self.mode.hold();
            mode.models.insert(MAIN.to_owned(), model.clone());
            mode.efforts.remove(MAIN);
            mode.efforts.extend(effort.clone().map(|effort| (MAIN.to_owned(), effort)));
            mode.solo = *solo;
        }
        self.switch_to(session);
    }

    /// Runs one turn to its answer.
    pub fn turn(&self, typed: &str, piped: &str, cancel: &CancellationToken) -> Result<String> {
        let prompt = self.hide(format!("{typed}\n\n{piped}").trim().to_owned());
        let request = prompt::with_skill(self, &prompt)?;
        let direct_call = self.direct_call(&prompt);
        let reader = match &direct_call {
            Some((role, _)) => role.model.clone(),
            None => self.main_model(),
        };
        // Piped text may be anyone's, so it attaches nothing.
        let images: Result<Vec<_>> =
            prompt::images(self, &reader, typed, cancel).into_iter().collect();
        let images = images.context("nothing was sent")?;
        let at = clock::instant();
        let model = self.main_model();
        let solo = self.mode.hold().solo;
        let effort = self.mode.hold().efforts.get(MAIN).cloned();
        self.begin_session(&prompt)?;
        self.record(Record::Turn { at, prompt: prompt.clone(), model, solo, effort })?;
        self.tell(MAIN_AGENT, Event::Prompt(prompt.clone()));
        *self.turn_id.hold() = at.to_string();
        *self.users_words.hold() = vec![prompt.clone()];
        if self.said_once.hold().insert("sweep".to_owned()) {
            shelf::sweep(&self.settings.folders, self.settings.options.keep_days);
            tools::clear_killed_writes(&self.settings.folders);
        }
        self.servers.refresh(self, cancel)?;
        let mut worker = Worker::main(self, cancel)?;
        let news = worker.open_turn(&prompt);
        images.into_iter().for_each(|image| worker.show_image(image));
        let answer = if let Some((_, call)) = direct_call {
            worker.pass_on(&call, news)
        } else {
            self.own_commands.hold().drain(..).for_each(|note| worker.pass_note(note));
            worker.run(news.map_or(request.clone(), |news| format!("{request}\n\n{news}")))
        };
        worker.close_turn();
        // An interrupt must not feel slow for the sake of its bill.
        if !cancel.is_cancelled() {
            self.close_bills()?;
        }
        answer
    }

    pub fn compact(&self, cancel: &CancellationToken) -> Result<()> {
        Worker::main(self, cancel)?.compact_on_request()
    }

    /// Stops what this process has started.
    pub fn finish(&self) {
        self.servers.stop(self);
        self.leave_session();
    }
}
