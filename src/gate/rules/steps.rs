//! Each round trip of the main agent rereads its whole context, so a long run of them gets a note.

use super::{Case, Finding, Guards, Rule, Turn};
use crate::gate::event::{Action, Moment};
use crate::ui::text::count;

pub const RULE: Rule = Rule {
    name: "steps",
    guards: Guards::Labour,
    counts: true,
    way_out: Some("fable allow"),
    check,
};

fn check(case: &Case, turn: &mut Turn) -> Option<Finding> {
    let Moment::RoundTrip(calls) = &case.event.moment else { return None };
    let gate = &case.config.gate;
    if case.event.is_planning || calls.iter().any(Action::hands_work_over) {
        return None;
    }
    let mut is_due = false;
    if let Some(every) = gate.steps
        && case.is_new_response(&mut turn.response)
    {
        turn.steps = turn.steps.saturating_add(1);
        is_due = turn.steps.is_multiple_of(every);
    }
    // A job that gets a to-do list tends to be long, and the earlier it moves, the more is saved.
    let plans = gate.plans && calls.iter().any(|call| matches!(call, Action::Plan));
    let situation = if plans && !std::mem::replace(&mut turn.planned, true) {
        "you have a plan, and each round trip of it will reread your whole context".to_owned()
    } else if is_due {
        let since = if turn.has_handed_over { "since you last delegated" } else { "this turn" };
        format!("{} {since}, each rereading your whole context", count(turn.steps, "round trip"))
    } else {
        return None;
    };
    // With a grant, the user has said that the main agent is to carry on itself.
    if turn.granted > 0 || turn.is_let_through() {
        return None;
    }
    Some(Finding::note(format!(
        "{situation}. If about ten or more remain, the user asks you to hand the rest over: {}",
        case.executor_call()
    )))
}
