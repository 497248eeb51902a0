//! Handing a task to another role, which works in a conversation of its own.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::Worker;
use crate::agent::crew::Interrupted;
use crate::agent::events::{AgentId, Event, Subject};
use crate::agent::session::Record;
use crate::agent::tools::{Job, ends_of};
use crate::gate::event::Action;
use crate::host;
use crate::roles::Role;
use crate::sys::lock::Hold;

/// An expensive model rereads the report on every later request.
const LONGEST_REPORT: usize = 16_000;

#[derive(Deserialize)]
struct Arguments {
    #[serde(default)]
    role: String,
    task: String,
    follow_up: Option<AgentId>,
}

impl Worker<'_> {
    pub fn delegate(job: &Job) -> Result<String> {
        let Arguments { role, task, follow_up } = job.arguments()?;
        let (parent, crew) = (job.worker, job.worker.crew);
        // Some models fill in every parameter.
        let follow_up = follow_up.filter(|number| *number > 0);
        ensure!(!task.trim().is_empty(), "the task is empty");
        let role =
            parent.role_for(&follow_up.map_or(Ok(role), |number| parent.role_of(number))?)?;
        job.authorize(vec![Action::Launch(None)], &Subject::new(&task, "delegating".to_owned()))?;
        let cancel = parent.cancel.child_token();
        let id = {
            let mut running = crew.running.hold();
            let id = follow_up.unwrap_or_else(|| parent.next_number());
            ensure!(!running.contains_key(&id), "delegate {id} is still at work");
            let (call, role, task) = (job.call.id.clone(), role.name.clone(), task.clone());
            crew.record(Record::Delegated { agent: parent.id, delegate: id, call, role, task })?;
            running.insert(id, cancel.clone());
            id
        };
        crew.tell(
            id,
            Event::Started {
                role: role.name.clone(),
                model: role.model.clone(),
                task: task.clone(),
            },
        );
        let report = Worker::new(crew, id, role, parent.depth + 1, cancel).and_then(|mut child| {
            child.is_read_only |= parent.is_read_only;
            child.task = host::first_words(&task);
            child.run(task)
        });
        crew.running.hold().remove(&id);
        let failure = report.as_ref().err().map(|error| crew.hide(format!("{error:#}")));
        crew.tell(id, Event::Finished { failure });
        let number = format!("\n[fable-agent: follow_up {id} continues with this delegate]");
        match report {
            Ok(report) => {
                let report = ends_of(&report, LONGEST_REPORT) + &number;
                crew.record(Record::Reported {
                    agent: parent.id,
                    call: job.call.id.clone(),
                    report: report.clone(),
                })?;
                Ok(report)
            }
            Err(error) if error.is::<Interrupted>() => {
                bail!("the user stopped this delegate; its changes so far remain{number}")
            }
            Err(error) => {
                bail!("the delegate failed: {error:#}; its changes so far remain{number}")
            }
        }
    }

    fn role_for(&self, name: &str) -> Result<Role> {
        let crew = self.crew;
        let role = crew.role(name).ok().filter(|role| self.kit.roles.contains(&role.name));
        let mut role = role.with_context(|| {
            format!("you cannot delegate to `{name}`; use one of {}", self.kit.roles.join(", "))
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
