//! When undo saves, and when a turn's checkpoint is closed.

use anyhow::Result;

use super::Inquiry;
use crate::gate::Decision;
use crate::store::session::State;
use crate::undo::capture::{self, Capture};

const MOST_REMEMBERED: usize = 32;

pub fn is_kept(inquiry: &Inquiry) -> bool {
    inquiry.context.keeps_records && inquiry.config().undo.enabled
}

fn capture<'a>(inquiry: &'a Inquiry<'_>, state: &'a State) -> Capture<'a> {
    Capture {
        folders: &inquiry.context.folders,
        limits: &inquiry.config().undo,
        event: inquiry.event,
        state,
    }
}

/// Notes in the state, while it is locked, where a call is about to be saved.
pub fn expect(inquiry: &Inquiry, state: &mut State, decision: &Decision) -> String {
    let root = capture::root_of(inquiry.event, state, inquiry);
    remember(&mut state.turn_roots, &root);
    if decision.analysis.effects.iter().any(|effect| effect.change.paths().next().is_some()) {
        remember(&mut state.in_flight, &inquiry.event.call_id);
    }
    root
}

fn remember(latest: &mut Vec<String>, item: &String) {
    if !latest.contains(item) {
        latest.push(item.clone());
        latest.drain(..latest.len().saturating_sub(MOST_REMEMBERED));
    }
}

pub fn before_tool(
    inquiry: &Inquiry,
    state: &State,
    root: &str,
    decision: &Decision,
) -> Result<()> {
    capture(inquiry, state).before_tool(root, &decision.analysis, inquiry)
}

pub fn after_calls(inquiry: &Inquiry, calls: &[String], settled: bool) -> Result<()> {
    let (context, event) = (inquiry.context, inquiry.event);
    // A background command has only just started.
    let is_due = context.keeps_records && !calls.is_empty() && !event.in_background;
    let state = is_due.then(|| inquiry.state_found()).flatten();
    state.map_or(Ok(()), |state| capture::after_calls(&context.folders, state, calls, settled))
}

pub fn end_turn(inquiry: &Inquiry, state: &State, is_final: bool) -> Result<()> {
    if inquiry.context.keeps_records { capture(inquiry, state).end_turn(is_final) } else { Ok(()) }
}

/// For a turn that a new one follows with no word of its end, as after an interrupt.
pub fn next_turn(inquiry: &Inquiry, state: &State) -> Result<()> {
    if inquiry.context.keeps_records {
        capture(inquiry, state).next_turn(inquiry.context.is_on && is_kept(inquiry))
    } else {
        Ok(())
    }
}
