//! Handing a task to another role, which works in a conversation of its own.

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::json;

use super::Worker;
use super::calls::Failure;
use super::receipt::quoted;
use crate::agent::crew::{Crew, Interrupted};
use crate::agent::events::{AgentId, Event};
use crate::agent::message::{Call, Message};
use crate::agent::session::{CHECK_FAILED, Record};
use crate::agent::tools::{self, Intent, Job, Plan, ends_of};
use crate::host;
use crate::roles::MAIN;
use crate::roles::Role;
use crate::sys::clock;
use crate::sys::lock::Hold;

/// An expensive model rereads the report on every later request.
const LONGEST_REPORT: usize = 16_000;
const LONGEST_CHECK_OUTPUT: usize = 1500;
/// How often a failed check goes back to the delegate's own model.
const RETRIES: usize = 2;
pub const RECEIPT_START: &str = "\n[fable-agent: receipt";
/// How the id starts of a call that the user made.
pub const DIRECT_CALL: &str = "direct-";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    #[serde(default)]
    role: String,
    task: String,
    #[serde(default)]
    check: String,
    /// Some models fill in every parameter, so 0 stands for none.
    #[serde(default)]
    follow_up: AgentId,
}

struct Assignment {
    role: Role,
    task: String,
    check: String,
    follow_up: AgentId,
}

impl Crew {
    /// For `@executor fix it`, and `@executor:2 and this` to follow up. `None` for any other prompt.
    pub fn direct_call(&self, prompt: &str) -> Option<(Role, Call)> {
        let prompt = prompt.trim().strip_prefix('@')?;
        let (address, task) = prompt.split_once(char::is_whitespace).unwrap_or((prompt, ""));
        let address = address.trim_end_matches([':', ',']);
        let (role, number) = address.split_once(':').unwrap_or((address, "0"));
        let role = self.role(role).ok().filter(|role| role.name != MAIN)?;
        let follow_up: AgentId = number.parse().ok()?;
        let call = Call {
            id: format!("{DIRECT_CALL}{}", clock::instant()),
            name: tools::DELEGATE.to_owned(),
            arguments: json!({ "role": role.name, "task": task.trim(), "follow_up": follow_up })
                .to_string(),
            ..Call::default()
        };
        Some((role, call))
    }
}

impl Worker<'_> {
    pub fn delegate(job: Job<'_>) -> Result<Plan<'_>> {
        let assignment = job.worker.assignment(job.arguments()?, &job.worker.kit.roles)?;
        Ok(Plan::new(Intent::Delegate, move || Self::see_through(job, assignment)))
    }

    /// No request goes to this agent's own model, which reads of it in its next turn.
    pub fn pass_on(&mut self, call: &Call, news: Option<String>) -> Result<String> {
        fn prepare(job: Job<'_>) -> Result<Plan<'_>> {
            let roles = job.worker.crew.settings.config.all_roles();
            let names: Vec<String> = roles.into_iter().map(|role| role.name).collect();
            let assignment = job.worker.assignment(job.arguments()?, &names)?;
            Ok(Plan::new(Intent::Nothing, move || Worker::see_through(job, assignment)))
        }
        // They are the task.
        self.crew.users_words.hold().clear();
        let result = Self::perform(Job { worker: self, call, cancel: &self.cancel }, prepare);
        let (Ok(report) | Err(Failure { text: report, .. })) = &result;
        let news = news.map(|news| news + "\n\n").unwrap_or_default();
        let summary = tools::summary(call);
        let content =
            format!("{news}[The user gave a task straight to a delegate: {summary}]\n{report}");
        self.add(Message::Note { content })?;
        ensure!(!self.cancel.is_cancelled(), Interrupted);
        // The screen has shown it all, as the call's result.
        ensure!(result.is_ok() || !self.crew.is_attended, "the task was not done");
        result.map_err(|failure| anyhow!(failure.text))
    }

    fn assignment(&self, arguments: Arguments, allowed: &[String]) -> Result<Assignment> {
        let Arguments { mut role, task, check, follow_up } = arguments;
        ensure!(!task.trim().is_empty(), "the task is empty");
        if follow_up > 0 {
            let earlier = self.role_of(follow_up)?;
            ensure!(
                role.is_empty() || self.crew.role(&role).is_ok_and(|role| role.name == earlier),
                "delegate {follow_up} is the {earlier}; leave out follow_up to start a new {role}"
            );
            role = earlier;
        }
        let role = self.role_for(&role, allowed)?;
        Ok(Assignment { role, task, check: check.trim().to_owned(), follow_up })
    }

    /// Returns the report with its receipt, or else the failure with its receipt.
    fn see_through(job: Job, assignment: Assignment) -> Result<String> {
        let parent = job.worker;
        let crew = parent.crew;
        let Assignment { role, task, check, follow_up } = assignment;
        let cancel = job.cancel.child_token();
        let id = {
            let mut running = crew.running.hold();
            let id = if follow_up > 0 { follow_up } else { parent.next_number() };
            ensure!(!running.contains_key(&id), "delegate {id} is still at work");
            crew.record(Record::Delegated {
                agent: parent.id,
                delegate: id,
                call: job.call.id.clone(),
                role: role.name.clone(),
                task: task.clone(),
            })?;
            running.insert(id, cancel.clone());
            id
        };
        if job.call.id.starts_with(DIRECT_CALL) {
            crew.inboxes.hold().stand_in = Some(id);
        }
        let name = format!("{} {id}", role.name);
        crew.tell(
            id,
            Event::Started {
                role: role.name.clone(),
                model: role.model.clone(),
                task: task.clone(),
            },
        );
        let mut receipt = super::Receipt::default();
        let report = Worker::new(crew, id, role, parent.depth + 1, cancel).and_then(|mut child| {
            child.is_read_only |= parent.is_read_only;
            child.task = host::first_words(&task);
            if job.call.id.starts_with(DIRECT_CALL) {
                parent.hand_images_to(&child);
            }
            let report = child.work_until_checked(job, &task, &check);
            receipt = std::mem::take(&mut child.receipt.hold());
            report
        });
        crew.running.hold().remove(&id);
        crew.close_inbox(id);
        let failure = report.as_ref().err().map(|error| crew.hide(format!("{error:#}")));
        crew.tell(id, Event::Finished { failure });

        let words = match &report {
            Ok(report) => report.clone(),
            Err(error) if error.is::<Interrupted>() => {
                "the user stopped this delegate; its changes so far remain".to_owned()
            }
            Err(error) => format!("the delegate failed, and its changes so far remain: {error:#}"),
        };
        // No delegate can write a receipt of its own.
        let words = ends_of(&words, LONGEST_REPORT).replace("[fable-agent", "(fable-agent");
        let lines = receipt.lines(parent).join("\n");
        let text =
            format!("{words}{RECEIPT_START} of {name}; follow_up {id} continues with it\n{lines}]");
        let diff = receipt.diff(parent);
        parent.receipt.hold().absorb(receipt);
        if !diff.is_empty() {
            parent.show_diff(job.call, diff)?;
        }
        let text = crew.hide(text);
        crew.record(Record::Reported {
            agent: parent.id,
            call: job.call.id.clone(),
            report: text.clone(),
            failed: report.is_err(),
        })?;
        if report.is_err() {
            bail!(text);
        }
        Ok(text)
    }

    fn work_until_checked(&mut self, job: Job, task: &str, check: &str) -> Result<String> {
        let mut message = task.to_owned();
        if !check.is_empty() {
            message += &format!("\n\nWhen you have finished, this is run and must pass: {check}");
            self.receipt.hold().check = Some(format!("{} was not run", quoted(check)));
        }
        let mut stronger = self.role.escalate_to.clone();
        stronger.take_if(|model| *model == self.role.model);
        let mut by_whom = String::new();
        let mut tries = 0;
        loop {
            let report = self.run(message)?;
            if check.is_empty() {
                return Ok(report);
            }
            tries += 1;
            self.tell(Event::Notice("its check is running".to_owned()));
            let result = self.run_check(job, check, tries);
            ensure!(!self.cancel.is_cancelled(), Interrupted);
            let ending = match &result {
                Ok(_) => format!("passed at try {tries}{by_whom}"),
                Err(Failure { text, is_refusal: true }) => {
                    format!("was not run: {}", text.replace('\n', " "))
                }
                Err(Failure { text, .. }) => {
                    format!(
                        "failed at try {tries}{by_whom}: {}",
                        text.lines().next().unwrap_or_default()
                    )
                }
            };
            self.receipt.hold().check = Some(format!("{} {ending}", quoted(check)));
            let Err(Failure { text: output, is_refusal: false }) = result else {
                return Ok(report);
            };
            message = format!(
                "{CHECK_FAILED} `{check}`. Fix the cause, without weakening the check.\n{output}"
            );
            if tries > RETRIES {
                let Some(model) = stronger.take() else {
                    bail!(
                        "its check still fails, with {}\n\nIts last report: {report}",
                        ends_of(output.trim_end(), LONGEST_CHECK_OUTPUT)
                    );
                };
                by_whom = format!(", after escalating to {model}");
                self.role.model = model;
                self.round_trips = 0;
            }
            self.tell(Event::Started {
                role: self.role.name.clone(),
                model: self.role.model.clone(),
                task: message.clone(),
            });
        }
    }

    /// As a command of the agent that wrote it, which could otherwise get past its own limits so.
    fn run_check(&self, job: Job, check: &str, tries: usize) -> Result<String, Failure> {
        let call = Call {
            id: format!("{}-check-{tries}", job.call.id),
            name: tools::CHECK.to_owned(),
            arguments: json!({ "command": check }).to_string(),
            ..Call::default()
        };
        Self::perform(
            Job { worker: job.worker, call: &call, cancel: &self.cancel },
            tools::prepare_command,
        )
    }

    fn role_for(&self, name: &str, allowed: &[String]) -> Result<Role> {
        let crew = self.crew;
        let role = crew.role(name).ok().filter(|role| allowed.contains(&role.name));
        let mut role = role.with_context(|| {
            format!("you cannot delegate to `{name}`; use one of {}", allowed.join(", "))
        })?;
        let is_shipped =
            !crew.settings.config.sources.contains_key(&format!("roles.{}.model", role.name))
                && !crew.mode.hold().models.contains_key(&role.name);
        if is_shipped && !crew.provider.speaks_openrouter(&crew.main_model()) {
            let listed = crew.try_models(&self.cancel);
            if !listed.is_empty() && listed.iter().all(|model| model.id != role.model) {
                role.model = crew.main_model();
                crew.notice_once("roles", "this server lacks the roles' usual models, so they run on the main one; `fable roles set ROLE --model M --host agent` chooses");
            }
        }
        Ok(role)
    }

    fn role_of(&self, number: AgentId) -> Result<String> {
        let session = self.crew.session.hold();
        let found = session.of(self.id).find_map(|record| match record {
            Record::Delegated { delegate, role, .. } if *delegate == number => Some(role.clone()),
            _ => None,
        });
        found.with_context(|| {
            format!("you have no delegate {number}; leave out follow_up to start one")
        })
    }

    /// Past every number so far, also those that a rewind took back.
    fn next_number(&self) -> AgentId {
        let session = self.crew.session.hold();
        let numbers = session.records.iter().filter_map(|record| match record {
            Record::Delegated { delegate, .. } => Some(*delegate),
            _ => None,
        });
        numbers.max().unwrap_or(0) + 1
    }
}
