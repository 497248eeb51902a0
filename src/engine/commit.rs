//! The one place where the engine writes: the session first, then undo, drafts and the log.

use std::path::PathBuf;

use anyhow::Result;

use super::checkpoints;
use super::{Inquiry, Outcome, quota};
use crate::gate::event::Moment;
use crate::gate::{Decision, Verdict};
use crate::session::{self, Session, State};
use crate::store::log::{self, Entry};
use crate::store::{self, drafts};
use crate::undo;
use crate::undo::capture::{self, Seen};

/// What follows from a decision, once the session is stored and unlocked.
pub(super) enum Job {
    NextTurn,
    SaveFiles { root: String },
    NoteCall(String, Seen),
    NoteReply(String),
    EndTurn { is_final: bool },
    KeepDraft { path: PathBuf, text: String },
    Log(Box<Entry>),
    KeepWeek(Box<quota::Review>),
    Tidy,
}

pub(super) fn commit(
    inquiry: &Inquiry,
    session: Option<Result<Session>>,
    outcome: Outcome,
) -> Decision {
    let Outcome { mut decision, jobs } = outcome;
    // A call that only reads writes nothing, and need not look at what is stored.
    let may_write = session.is_some() || !decision.findings.is_empty();
    match session.map(|session| session?.save()) {
        Some(Ok(state)) => {
            for job in jobs {
                run(inquiry, job, &state, &mut decision);
            }
        }
        Some(Err(error)) => {
            // Whatever cannot be noted as said would be said again at every prompt.
            if matches!(inquiry.event.moment, Moment::Prompt { .. }) {
                decision = Decision::default();
            }
            checkpoints::lose(inquiry, &jobs, &error, &mut decision);
            decision.survive::<()>("state", Err(error));
        }
        None => {}
    }
    let context = inquiry.context;
    if context.is_on {
        if let Some(reading) = quota::reported(inquiry) {
            decision.survive("quota", store::quota::report(&context.folders, reading));
        }
        if may_write && let Some(config) = context.config.get() {
            decision.survive("config", store::config::remember(&context.folders, config));
            if matches!(inquiry.event.moment, Moment::Prompt { .. }) {
                store::config::forget_blank(&context.folders, config);
            }
        }
        record(inquiry, &decision);
    }
    decision
}

fn run(inquiry: &Inquiry, job: Job, state: &State, decision: &mut Decision) {
    let folders = &inquiry.context.folders;
    let saved = match job {
        Job::NextTurn => checkpoints::next_turn(inquiry, state),
        Job::SaveFiles { root } => {
            checkpoints::before_tool(inquiry, state, &root, &decision.analysis)
        }
        Job::NoteCall(call, seen) => capture::after_call(folders, state, &call, &seen),
        Job::NoteReply(call) => {
            capture::after_reply(folders, state, &call, &inquiry.event.batch_ids)
        }
        Job::EndTurn { is_final } => checkpoints::end_turn(inquiry, state, is_final),
        Job::KeepDraft { path, text } => {
            if decision.survive("draft", drafts::save(&path, &text)).is_some() {
                decision.findings[0].advice += " This one is saved as a draft, which the next executor is given: do not retype it.";
            }
            return;
        }
        Job::KeepWeek(review) => {
            decision.survive("quota", review.commit(inquiry));
            return;
        }
        Job::Log(entry) => return log::append(folders, *entry),
        Job::Tidy => {
            if session::sweep_if_due(folders, inquiry.context.now) {
                undo::prune(folders, &inquiry.config().undo);
            }
            return;
        }
    };
    if let Err(error) = &saved {
        checkpoints::warn(inquiry, error, decision);
    }
    decision.survive("undo", saved);
}

fn record(inquiry: &Inquiry, decision: &Decision) {
    let event = inquiry.event;
    let folders = &inquiry.context.folders;
    for (part, why) in &decision.faults {
        log::fail_open(folders, &event.session, part, why);
    }
    for finding in decision.findings.iter().filter(|finding| finding.verdict > Verdict::Pass) {
        let entry = Entry {
            file: finding.file.clone(),
            detail: finding.file.is_none().then(|| finding.reason.clone()),
            role: Some(event.caller.name().into()),
            ..Entry::new(finding.verdict.name(), &event.session, finding.rule)
        };
        log::append(folders, entry);
    }
}
