//! Puts each plan to the engine, as the hook would, and to the user where a policy says so.

use std::fmt;
use std::path::Path;

use anyhow::Result;
use tokio::sync::oneshot;

use super::Worker;
use crate::agent::approved::Prefix;
use crate::agent::events::{self, Answer, MAIN_AGENT, Question, Refusal, Subject};
use crate::agent::message::Call;
use crate::agent::tools::{self, Content, Draft, Intent, Job};
use crate::config::{Config, Policy};
use crate::engine::{self, Context};
use crate::gate::event::{Action, Caller, Edit, Event, Moment, Resource};
use crate::gate::{Audience, Decision, Verdict};
use crate::host::{self, Host, Payload};
use crate::shell::{Change, Means, Typed};
use crate::store;
use crate::sys::lock::Hold;
use crate::sys::sandbox;
use crate::undo::capture;

/// The gate or the user has said no.
#[derive(Debug)]
pub struct Refused(String);

impl fmt::Display for Refused {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Refused {}

/// What the gate has learnt of a plan that may run.
#[derive(Default)]
pub struct Leave {
    pub may_change: bool,
    /// Those that it is known to change.
    pub named_files: Vec<String>,
    /// For the model.
    pub notes: Vec<String>,
}

/// Why a plan needs the user's yes.
#[derive(Default)]
struct Doubts {
    reasons: Vec<String>,
    /// The strictest policy that would not ask, if any would not.
    allowed_by: Option<Policy>,
    is_unsaved: bool,
    /// What a yes for the session must name, besides the kind of call.
    particulars: Vec<String>,
}

impl Worker<'_> {
    /// Read afresh, as the hook does, so that `fable policy` takes effect in a running session.
    pub(super) fn gate_config(&self) -> Config {
        let settings = &self.crew.settings;
        let mode = self.crew.mode.hold();
        let mut config = store::config::load(&settings.folders, Path::new(&settings.cwd));
        config.gate.enabled &= !mode.solo;
        mode.override_policy(&mut config.policy);
        config
    }

    fn event(&self, moment: Moment, calls: &[&Call]) -> Event {
        let crew = self.crew;
        let mut event = Event::new(&Host::Agent.traits().client, &crew.settings.cwd, moment);
        event.session = crew.session_id();
        event.prompt_id = Some(crew.turn_id.hold().clone());
        // Servers number calls anew for each conversation.
        event.batch_ids = calls.iter().map(|call| format!("{}-{}", self.id, call.id)).collect();
        event.call_id = event.batch_ids.first().cloned().unwrap_or_default();
        event.is_attended = crew.is_attended;
        // With no model named, the conductor is held to its part whatever it runs on.
        if self.id != MAIN_AGENT {
            event.caller = Caller {
                role: Some(self.role.name.clone()),
                model: Some(self.role.model.clone()),
                id: Some(self.id.to_string()),
                task: self.task.clone(),
            };
        }
        event
    }

    fn consult(&self, event: &Event) -> Decision {
        let crew = self.crew;
        let mut config = self.gate_config();
        let is_command = matches!(event.moment, Moment::BeforeTool(Action::Shell(_)));
        if self.is_read_only && is_command && !sandbox::is_available() {
            config.policy.user.insert(self.role.name.clone(), Policy::Never);
        }
        let context =
            Context { config: config.into(), ..Context::live(crew.settings.folders.clone()) };
        let decision = engine::handle(event, &context);
        // A denial is shown whole, as its call's result.
        if decision.verdict() != Verdict::Deny
            && let Some(note) = decision.told(Audience::User)
        {
            crew.notice(note);
        } else {
            for (part, why) in decision.faults.iter().filter(|(part, _)| *part != "shell-write") {
                crew.notice_once(part, format!("fable's {part} is not working: {why}"));
            }
        }
        decision
    }

    /// Returns what the model must hear first, such as which files an undo has changed.
    pub fn open_turn(&self, prompt: &str) -> Option<String> {
        let typed = Some(host::first_words(prompt).unwrap_or_default());
        self.consult(&self.event(Moment::Prompt { typed }, &[])).told(Audience::Model)
    }

    pub fn close_turn(&self) {
        let moment = Moment::TurnEnd { is_scheduled: false, has_background_work: false };
        self.consult(&self.event(moment, &[]));
    }

    pub(super) fn close_round_trip(&self, calls: &[Call]) -> Option<String> {
        let kind = |call: &Call| match call.name.as_str() {
            tools::DELEGATE => Action::Launch(None),
            _ => Action::Other,
        };
        let moment = Moment::RoundTrip(calls.iter().map(kind).collect());
        self.consult(&self.event(moment, &calls.iter().collect::<Vec<_>>())).told(Audience::Model)
    }

    pub(super) fn after_change(&self, call: &Call) {
        self.consult(&self.event(Moment::AfterTool, &[call]));
    }

    /// Succeeds if the call may do all that it intends. The user is asked at most once.
    pub(super) fn authorize(&self, job: Job, intent: &Intent) -> Result<Leave> {
        let mut leave = Leave::default();
        let mut doubts = Doubts::default();
        let mut is_edit = tools::is_edit(job.call);
        for action in self.actions_of(job.call, intent)? {
            let event = self.event(Moment::BeforeTool(action), &[job.call]);
            let decision = self.consult(&event);
            if decision.verdict() == Verdict::Deny {
                return Err(Refused(decision.reason().unwrap_or_default()).into());
            }
            let changed = decision.analysis.effects.iter().flat_map(|effect| effect.change.paths());
            let named: Vec<String> =
                changed.filter_map(|path| path.known()).map(str::to_owned).collect();
            self.note_doubts(&event, &decision, !named.is_empty(), &mut doubts);
            leave.may_change |= capture::may_change(&event, &decision.analysis);
            leave.named_files.extend(named);
            is_edit |= decision.analysis.effects.iter().any(|effect| self.edits(&effect.change));
            leave.notes.extend(decision.told(Audience::Model));
        }
        if !doubts.reasons.is_empty() {
            self.put_to_user(job, intent, &doubts, is_edit)?;
        }
        Ok(leave)
    }

    /// Whether it changes the project's files, named or not.
    fn edits(&self, change: &Change) -> bool {
        if let Change::Run { program, arguments, .. } = change {
            let applies = arguments.iter().any(|word| word == "apply" || word == "am");
            return program == "patch" || (program == "git" && applies);
        }
        let is_a_log = matches!(change, Change::Write { means: Means::Generated, .. });
        change.paths().any(|path| {
            if path.start().is_empty() { !is_a_log } else { !self.is_foreign(path.known_folder()) }
        })
    }

    /// The call itself comes last, since undo saves its files as soon as the gate has seen it.
    fn actions_of(&self, call: &Call, intent: &Intent) -> Result<Vec<Action>> {
        let uses = |needs: Vec<Resource>| needs.into_iter().map(Action::Uses);
        Ok(match intent {
            Intent::Look(paths) => {
                paths.iter().flat_map(|path| uses(self.needs_to_look_at(path))).collect()
            }
            Intent::Edit(drafts) => {
                let mut needs = Vec::new();
                for draft in drafts.iter() {
                    // Moving a file, or missing a text in it, tells what it holds.
                    if matches!(draft.old, Content::File(_)) && self.is_secret(&draft.path) {
                        needs.push(Resource::Secret(draft.path.clone()));
                    }
                    if draft.path.split('/').any(|part| part.eq_ignore_ascii_case(".git")) {
                        needs.push(Resource::Git);
                    }
                }
                uses(needs).chain([Action::Edit(edit_of(drafts))]).collect()
            }
            Intent::Command(command) => {
                let needs: Vec<Resource> = self.needs_to_run(command).into_iter().collect();
                if needs.iter().any(|need| matches!(need, Resource::Secret(_))) {
                    self.secret_readers.hold().insert(command.text.clone());
                } else {
                    self.secret_readers.hold().remove(&command.text);
                }
                uses(needs).chain([Action::Shell(command.clone())]).collect()
            }
            Intent::Use(resource, _) => vec![Action::Uses(resource.clone())],
            Intent::Mcp(tool) => {
                let action = host::mcp::action(tool, &Payload::parse(&call.arguments)?);
                let mut needs = vec![Resource::McpTool];
                if let Action::Shell(command) = &action {
                    needs.extend(self.needs_to_run(command));
                }
                let arguments: serde_json::Map<_, _> = serde_json::from_str(&call.arguments)?;
                let values = arguments.values().flat_map(|value| {
                    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
                });
                for word in values.filter_map(serde_json::Value::as_str) {
                    let path = crate::sys::paths::join(&self.crew.settings.cwd, word);
                    if Path::new(&path).is_file() && self.leads_to_secret(&path) {
                        needs.push(Resource::Secret(path));
                    }
                }
                uses(needs).chain([action]).collect()
            }
            Intent::Delegate if self.id == MAIN_AGENT => vec![Action::Launch(None)],
            // A delegate is offered only the roles on its routes.
            Intent::Delegate | Intent::Nothing => Vec::new(),
        })
    }

    fn note_doubts(
        &self,
        event: &Event,
        decision: &Decision,
        names_files: bool,
        doubts: &mut Doubts,
    ) {
        for finding in decision.findings.iter().filter(|finding| finding.verdict == Verdict::Ask) {
            if doubts.reasons.contains(&finding.reason) {
                continue;
            }
            doubts.reasons.push(finding.reason.clone());
            doubts.allowed_by = doubts.allowed_by.into_iter().chain(finding.allowed_by).min();
            match &event.moment {
                Moment::BeforeTool(Action::Uses(Resource::Path(path) | Resource::Secret(path))) => {
                    doubts.particulars.push(format!("reading {}", self.shown(path)));
                }
                Moment::BeforeTool(Action::Uses(Resource::Git)) => {
                    doubts.particulars.push("edits inside .git".to_owned());
                }
                // The finding names only the first.
                _ => {
                    let changed =
                        decision.analysis.effects.iter().flat_map(|effect| effect.change.paths());
                    let outside = changed.filter(|path| self.is_foreign(path.known_folder()));
                    doubts.particulars.extend(outside.map(|path| format!("changing {path}")));
                }
            }
        }
        let unsaved = decision.faults.iter().find(|(part, _)| matches!(*part, "undo" | "state"));
        if let Some((_, why)) = unsaved
            && names_files
        {
            doubts.is_unsaved = true;
            doubts.reasons.push(format!("undo could not save what this changes ({why})"));
            doubts.particulars.push("going on without undo".to_owned());
        }
    }

    fn subject_of(&self, call: &Call, intent: &Intent, particulars: &[String]) -> Subject {
        let mut subject = match intent {
            Intent::Edit(drafts) => Subject {
                is_diff: true,
                ..Subject::new(&self.diff_of(drafts), "edits in the project".to_owned())
            },
            Intent::Command(command) => {
                Subject::new(&command.text, format!("the command `{}`", command.text))
            }
            Intent::Use(_, subject) => subject.clone(),
            Intent::Mcp(_) => Subject::new(
                &format!("{} {}", call.name, call.arguments),
                format!("calls of {}", call.name),
            ),
            Intent::Look(_) => {
                let text = format!("{} {}", call.name, tools::summary(call));
                return Subject::new(&text, particulars.join(", and "));
            }
            Intent::Delegate | Intent::Nothing => {
                Subject::new(&tools::summary(call), "delegating".to_owned())
            }
        };
        for particular in particulars {
            subject.kind += &format!(", and {particular}");
        }
        subject
    }

    fn put_to_user(&self, job: Job, intent: &Intent, doubts: &Doubts, is_edit: bool) -> Result<()> {
        let crew = self.crew;
        let why = crew.hide(doubts.reasons.join("; "));
        let mut subject = self.subject_of(job.call, intent, &doubts.particulars);
        let plain_command = match intent {
            Intent::Command(command) if doubts.particulars.is_empty() => {
                Some(command.text.as_str())
            }
            _ => None,
        };
        // One question at a time, so that a yes for the session also answers those that wait.
        let _turn_to_ask = crew.wait(job.cancel, crew.asking.lock())?;
        if crew.is_approved(&subject.kind, plain_command)? {
            return Ok(());
        }
        if !crew.is_attended {
            let advice = match doubts.allowed_by {
                Some(policy) if !doubts.is_unsaved => self.how_to_loosen(policy),
                _ => "The user must see to that first".to_owned(),
            };
            let message = format!(
                "refused: {why}, and there is nobody to ask. {advice}. Do not try another route"
            );
            crew.refused.hold().push(Refusal {
                role: self.role.name.clone(),
                tool: job.call.name.clone(),
                subject: crew.hide(tools::summary(job.call)),
                reason: why,
                advice,
                is_edit,
            });
            return Err(Refused(message).into());
        }
        subject.text = crew.hide(subject.text);
        let (answer, answered) = oneshot::channel();
        let number = if self.id == MAIN_AGENT { String::new() } else { format!(" {}", self.id) };
        let who = format!("{}{number} ({})", self.role.name, self.role.model);
        let prefix = plain_command.and_then(Prefix::of);
        self.tell(events::Event::Ask(Question { who, why, subject, prefix, answer }.into()));
        match crew.wait(job.cancel, answered)?.unwrap_or(Answer::No(String::new())) {
            Answer::Once => Ok(()),
            Answer::Always(approval) => crew.approve(approval),
            Answer::No(reason) if reason.is_empty() => {
                Err(Refused("the user said no. Do not try another route".to_owned()).into())
            }
            Answer::No(reason) => Err(Refused(format!("the user said no: {reason}")).into()),
        }
    }
}

/// With the text, by which the gate tells an edit that would switch the hooks off.
fn edit_of(drafts: &[Draft]) -> Edit {
    let text = |content: &Content| {
        content.bytes().map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    };
    let mut edit = Edit { changes: Vec::new(), typed: Vec::new(), patch: None, is_foreign: false };
    for draft in drafts {
        let path = draft.path.clone();
        if let Some(new) = text(&draft.new) {
            edit.typed.push(Typed { path: path.clone(), old: text(&draft.old), new });
            edit.changes.push(Change::Write { path, means: Means::EditTool });
        } else {
            edit.changes.push(Change::Remove { path, recursive: false });
        }
    }
    edit
}
