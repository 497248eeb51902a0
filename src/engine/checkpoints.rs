//! When undo saves, and when a turn's checkpoint is closed. The `plan_` functions are part of
//! deciding; the rest are `commit`'s.

use anyhow::Result;

use super::{Inquiry, Job};
use crate::gate::event::{Action, Moment};
use crate::gate::{Audience, Decision};
use crate::session::{Session, State, Topic, Undo};
use crate::shell::Analysis;
use crate::undo::capture::{self, Capture, Seen};

const MOST_REMEMBERED: usize = 32;

fn capture<'a>(inquiry: &'a Inquiry<'_>, state: &'a State) -> Capture<'a> {
    Capture {
        folders: &inquiry.context.folders,
        limits: &inquiry.config().undo,
        event: inquiry.event,
        state,
    }
}

fn agent_id<'a>(inquiry: &Inquiry<'a>) -> &'a str {
    inquiry.event.caller.id.as_deref().unwrap_or("main")
}

fn remember(latest: &mut Vec<String>, item: &String) {
    if !latest.contains(item) {
        latest.push(item.clone());
        latest.drain(..latest.len().saturating_sub(MOST_REMEMBERED));
    }
}

/// Before a call that may change files.
pub fn plan_saving(inquiry: &Inquiry, state: &mut State, analysis: &Analysis, jobs: &mut Vec<Job>) {
    let event = inquiry.event;
    let root = capture::root_of(event, state, inquiry);
    let undo = &mut state.undo;
    // The user's hooks are done with this agent's last call, or this one would not have begun.
    if let Some(call) = undo.unsettled.remove(agent_id(inquiry)) {
        remember(&mut undo.followed, &call);
        jobs.push(Job::NoteCall(call, Seen::AfterUserHooks { next: Some(event.call_id.clone()) }));
    }
    let is_edit = matches!(event.moment, Moment::BeforeTool(Action::Edit(_)));
    if !is_edit && inquiry.context.folders.host.reports_batches {
        undo.unsettled.clear();
        remember(&mut undo.commands, &event.call_id);
    }
    remember(&mut undo.turn_roots, &root);
    // The client does not say when a background command ends.
    if capture::names_files(analysis) && !event.in_background {
        remember(&mut undo.in_flight, &event.call_id);
    }
    jobs.push(Job::SaveFiles { root });
}

pub fn plan_after_call(inquiry: &Inquiry, undo: &mut Undo, jobs: &mut Vec<Job>) {
    let call = &inquiry.event.call_id;
    undo.commands.retain(|running| running != call);
    if !undo.in_flight.contains(call) {
        return;
    }
    undo.in_flight.retain(|awaited| awaited != call);
    jobs.push(Job::NoteCall(call.clone(), Seen::BeforeUserHooks));
    if undo.commands.is_empty() && inquiry.context.folders.host.reports_batches {
        undo.unsettled.insert(agent_id(inquiry).to_owned(), call.clone());
    }
}

pub fn plan_after_reply(inquiry: &Inquiry, undo: &mut Undo, jobs: &mut Vec<Job>) {
    let calls = &inquiry.event.batch_ids;
    undo.commands.retain(|running| !calls.contains(running));
    let unsettled = undo.unsettled.remove(agent_id(inquiry));
    if let Some(call) = unsettled.filter(|call| calls.last() == Some(call)) {
        jobs.push(Job::NoteCall(call, Seen::AfterUserHooks { next: None }));
    }
    if let Some(call) = calls.iter().find(|call| undo.followed.contains(call)) {
        jobs.push(Job::NoteReply(call.clone()));
        undo.followed.retain(|call| !calls.contains(call));
    }
}

pub fn before_tool(
    inquiry: &Inquiry,
    state: &State,
    root: &str,
    analysis: &Analysis,
) -> Result<()> {
    capture(inquiry, state).before_tool(root, analysis, inquiry)
}

pub fn end_turn(inquiry: &Inquiry, state: &State, is_final: bool) -> Result<()> {
    capture(inquiry, state).end_turn(is_final)
}

/// For a turn that a new one follows with no word of its end, as after an interrupt.
pub fn next_turn(inquiry: &Inquiry, state: &State) -> Result<()> {
    capture(inquiry, state).next_turn(inquiry.context.is_on && inquiry.config().undo.enabled)
}

/// Without the session's state there is no turn to file a call under.
pub fn lose(inquiry: &Inquiry, jobs: &[Job], error: &anyhow::Error, decision: &mut Decision) {
    for job in jobs {
        if let Job::SaveFiles { root } = job {
            capture::mark_lost(&inquiry.context.folders, root);
            decision.tell(Audience::User, warning(error));
        }
    }
}

fn warning(error: &anyhow::Error) -> String {
    let why = crate::ui::text::printable(&format!("{error:#}"));
    format!("fable: undo could not save, and may not be able to take this turn back: {why}.")
}

/// The user hears of each failure once in a turn.
pub fn warn(inquiry: &Inquiry, error: &anyhow::Error, decision: &mut Decision) {
    let warning = warning(error);
    let record = || -> Result<bool> {
        let mut session = Session::open(&inquiry.context.folders, &inquiry.event.session)?;
        let state = &mut session.state;
        let is_news = state.told.record(Topic::Undo, &format!("{} {warning}", state.turn_id));
        // The client does not show what a subagent's hook says.
        if is_news && !inquiry.event.caller.is_main() && inquiry.context.folders.host.is_hooked {
            state.told.notices.push(warning.clone());
        }
        session.save()?;
        Ok(is_news)
    };
    if record().unwrap_or(true) {
        decision.tell(Audience::User, warning);
    }
}
