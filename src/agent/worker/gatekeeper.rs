//! Puts each call to the engine, as the hook would, and to the user where a policy says so.

use std::path::Path;

use anyhow::{Result, bail};
use tokio::sync::oneshot;

use super::Worker;
use crate::agent::events::{self, Answer, MAIN_AGENT, Question, Subject};
use crate::agent::message::Call;
use crate::agent::tools;
use crate::config::{Config, Policy};
use crate::engine::{self, Context};
use crate::gate::event::{Action, Caller, Event, Moment, Resource};
use crate::gate::{Audience, Decision, Verdict};
use crate::host::{self, Host};
use crate::store;
use crate::sys::lock::Hold;
use crate::sys::sandbox;

impl Worker<'_> {
    /// Read afresh, as the hook does, so that `fable policy` takes effect in a running session.
    fn gate_config(&self, moment: &Moment) -> Config {
        let (settings, mode) = (&self.crew.settings, self.crew.mode.hold());
        let mut config = store::config::load(&settings.folders, Path::new(&settings.cwd));
        config.gate.enabled &= !mode.solo;
        mode.override_policy(&mut config.policy);
        if self.is_read_only
            && matches!(moment, Moment::BeforeTool(Action::Shell(_)))
            && !sandbox::is_available()
        {
            config.policy.user.insert(self.role.name.clone(), Policy::Never);
        }
        config
    }

    fn consult(&self, moment: Moment, calls: &[&Call]) -> Decision {
        let (crew, is_main) = (self.crew, self.id == MAIN_AGENT);
        let context = Context {
            config: self.gate_config(&moment).into(),
            ..Context::live(crew.settings.folders.clone())
        };
        let mut event = Event::new(&Host::Agent.traits().client, &crew.settings.cwd, moment);
        event.session = crew.session_id();
        event.prompt_id = Some(crew.turn_id.hold().clone());
        // Servers number calls anew for each conversation.
        event.batch_ids = calls.iter().map(|call| format!("{}-{}", self.id, call.id)).collect();
        event.call_id = event.batch_ids.first().cloned().unwrap_or_default();
        event.is_attended = crew.is_attended;
        // With no model named, the conductor is held to its part whatever it runs on.
        if !is_main {
            let (role, model) = (Some(self.role.name.clone()), Some(self.role.model.clone()));
            event.caller =
                Caller { role, model, id: Some(self.id.to_string()), task: self.task.clone() };
        }
        let decision = engine::handle(&event, &context);
        for (part, why) in decision.faults.iter().filter(|(part, _)| *part != "shell-write") {
            crew.notice_once(part, format!("fable's {part} is not working: {why}"));
        }
        decision
    }

    /// Returns what the model must hear first, such as which files an undo has changed.
    pub fn open_turn(&self, prompt: &str) -> Option<String> {
        let typed = Some(host::first_words(prompt).unwrap_or_default());
        self.consult(Moment::Prompt { typed }, &[]).told(Audience::Model)
    }

    pub fn close_turn(&self) {
        self.consult(Moment::TurnEnd { is_scheduled: false, has_background_work: false }, &[]);
    }

    pub(super) fn close_round_trip(&self, calls: &[Call]) -> Option<String> {
        let kind = |call: &Call| match call.name.as_str() {
            tools::DELEGATE => Action::Launch(None),
            _ => Action::Other,
        };
        let moment = Moment::RoundTrip(calls.iter().map(kind).collect());
        self.consult(moment, &calls.iter().collect::<Vec<_>>()).told(Audience::Model)
    }

    pub fn after_change(&self, call: &Call) {
        self.consult(Moment::AfterTool, &[call]);
    }

    /// Succeeds if the call may do all of this. The user is asked at most once.
    pub fn authorize(
        &self,
        call: &Call,
        mut actions: Vec<Action>,
        subject: &Subject,
    ) -> Result<()> {
        let (mut reasons, mut subject) = (Vec::new(), subject.clone());
        actions.reverse();
        while let Some(action) = actions.pop() {
            if let Action::Shell(command) = &action {
                let outside = tools::reached_by(self, command).into_iter();
                actions.extend(outside.map(|path| Action::Uses(Resource::Path(path))));
            }
            let decision = self.consult(Moment::BeforeTool(action), &[call]);
            match (decision.verdict(), decision.findings.first()) {
                (Verdict::Deny, Some(finding)) => bail!("{}", finding.message()),
                (Verdict::Ask, Some(finding)) if !reasons.contains(&finding.reason) => {
                    reasons.push(finding.reason.clone());
                    if let Some(file) =
                        finding.file.as_ref().filter(|file| tools::is_foreign(self, file))
                    {
                        subject.kind = format!("{}, and {file}", subject.kind);
                    }
                }
                _ => {}
            }
        }
        if reasons.is_empty() { Ok(()) } else { self.put_to_user(reasons.join("; "), subject) }
    }

    fn put_to_user(&self, why: String, subject: Subject) -> Result<()> {
        let crew = self.crew;
        if !crew.is_attended {
            bail!(
                "refused: {why}, and there is nobody to ask. The user can rerun with a looser --approval (auto_edit, auto or yolo). Do not try another route"
            );
        }
        // One question at a time, so that a yes for the session also answers those that wait.
        let _turn_to_ask = crew.wait(&self.cancel, crew.asking.lock())?;
        let kind = subject.kind.clone();
        if crew.approved.hold().contains(&kind) {
            return Ok(());
        }
        let (answer, answered) = oneshot::channel();
        let number = if self.id == MAIN_AGENT { String::new() } else { format!(" {}", self.id) };
        let who = format!("{}{number} ({})", self.role.name, self.role.model);
        let subject = Subject { text: crew.hide(subject.text), ..subject };
        self.tell(events::Event::Ask(Question { who, why, subject, answer }));
        match crew.wait(&self.cancel, answered)?.unwrap_or(Answer::No(String::new())) {
            Answer::Once => {}
            Answer::ForSession => _ = crew.approved.hold().insert(kind),
            Answer::No(reason) if reason.is_empty() => {
                bail!("the user said no. Do not try another route")
            }
            Answer::No(reason) => bail!("the user said no: {reason}"),
        }
        Ok(())
    }
}
