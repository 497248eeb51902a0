//! When undo saves, and when a turn's checkpoint is closed. Only `expect` is part of deciding; the
//! rest are `commit`'s jobs.

use anyhow::Result;

use super::Inquiry;
use crate::session::State;
use crate::shell::Analysis;
use crate::undo::capture::{self, Capture};

const MOST_REMEMBERED: usize = 32;

/// When a call's files are looked at. The user's own hooks may format them.
#[derive(Clone, Copy, PartialEq)]
pub enum Seen {
    BeforeUserHooks,
    AfterUserHooks,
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
pub fn expect(inquiry: &Inquiry, state: &mut State, analysis: &Analysis) -> String {
    let root = capture::root_of(inquiry.event, state, inquiry);
    remember(&mut state.undo.turn_roots, &root);
    if analysis.effects.iter().any(|effect| effect.change.paths().next().is_some()) {
        remember(&mut state.undo.in_flight, &inquiry.event.call_id);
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
    analysis: &Analysis,
) -> Result<()> {
    capture(inquiry, state).before_tool(root, analysis, inquiry)
}

pub fn after_calls(inquiry: &Inquiry, state: &State, calls: &[String], seen: Seen) -> Result<()> {
    // A background command has only just started.
    if calls.is_empty() || inquiry.event.in_background {
        return Ok(());
    }
    capture::after_calls(&inquiry.context.folders, state, calls, seen == Seen::AfterUserHooks)
}

pub fn end_turn(inquiry: &Inquiry, state: &State, is_final: bool) -> Result<()> {
    capture(inquiry, state).end_turn(is_final)
}

/// For a turn that a new one follows with no word of its end, as after an interrupt.
pub fn next_turn(inquiry: &Inquiry, state: &State) -> Result<()> {
    capture(inquiry, state).next_turn(inquiry.context.is_on && inquiry.config().undo.enabled)
}
