//! Each round trip of the main agent rereads its whole context, so a long run of them gets a note.

use super::{Case, Finding, Guards, Rule, Turn};
use crate::gate::event::{Action, Moment};
use crate::ui::text::count;

pub const RULE: Rule = Rule {
    name: "steps",
    guards: Guards::Spending,
    counts: true,
    way_out: Some("fable allow"),
    check,
};

fn check(case: &Case, turn: &mut Turn) -> Option<Finding> {
    if !case.event.caller.is_main() {
        return None;
    }
    let every = case.config.gate.steps?;
    let Moment::RoundTrip(calls) = &case.event.moment else {
        if case.action.hands_work_over() {
            turn.steps = 0;
        }
        return None;
    };
    let response = case.facts.response();
    let is_counted = response.is_some() && turn.response == response;
    turn.response = response;
    if calls.iter().any(Action::hands_work_over) {
        turn.steps = 0;
        return None;
    }
    turn.steps = turn.steps.saturating_add((!is_counted).into());
    // A job that gets a to-do list tends to be long, and the earlier it moves, the more is saved.
    let plans = case.config.gate.plans && calls.iter().any(|call| matches!(call, Action::Plan));
    let situation = if plans && !std::mem::replace(&mut turn.planned, true) {
        "you have a plan, and each round trip of it will reread your whole context".to_owned()
    } else if !is_counted && turn.steps.is_multiple_of(every) {
        let since = if turn.delegates == 0 { "this turn" } else { "since you last delegated" };
        format!("{} {since}, each rereading your whole context", count(turn.steps, "round trip"))
    } else {
        return None;
    };
    // With a grant, the user has said that the main agent is to carry on itself.
    let is_allowed = turn.granted > 0 || !turn.allowed.is_empty();
    (!is_allowed && case.is_gated()).then(|| {
        Finding::note(format!(
            "{situation}. If about ten or more remain, hand the rest over: {}",
            case.executor_call()
        ))
    })
}
