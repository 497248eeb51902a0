//! After so many round trips of its own work, the main agent must hand the rest over. Models obey a
//! refusal about nine times in ten, and a note about one time in ten.

use super::{Case, Finding, Guards, Rule, Turn};
use crate::config::Mode;
use crate::gate::event::{Action, Moment};
use crate::gate::turn::Handover;
use crate::shell::{Change, Purpose};
use crate::ui::text::count;

pub const RULE: Rule = Rule {
    name: "handover",
    guards: Guards::Labour,
    counts: true,
    way_out: Some("fable allow"),
    check,
};

fn check(case: &Case, turn: &mut Turn) -> Option<Finding> {
    let limit = limit(case)?;
    match &case.event.moment {
        Moment::RoundTrip(calls) => count_round_trip(case, calls, turn, limit),
        Moment::BeforeTool(_) if case.action.is_work() => judge_work(case, turn, limit),
        _ => None,
    }
}

/// Planning is the main model's job, so none of it counts.
fn limit(case: &Case) -> Option<usize> {
    let applies = case.event.caller.is_main() && !case.event.is_planning;
    if applies { case.config.gate.handover } else { None }
}

/// Whether any further work of the main agent's would be refused.
pub fn is_due(case: &Case, turn: &Turn) -> bool {
    limit(case).is_some_and(|limit| turn.handover.worked >= limit) && !turn.is_let_through()
}

fn count_round_trip(
    case: &Case,
    calls: &[Action],
    turn: &mut Turn,
    limit: usize,
) -> Option<Finding> {
    let Handover { worked, wrap_ups, response, .. } = &mut turn.handover;
    let work = calls.iter().filter(|call| call.is_work()).count();
    let excused = work.min(*wrap_ups);
    *wrap_ups = if case.facts.reports_batches() { 0 } else { *wrap_ups - excused };
    if work == excused || !case.is_new_response(response) {
        return None;
    }
    *worked = worked.saturating_add(1);
    let is_last = *worked == limit;
    let will_refuse = case.config.gate.mode != Mode::Warn && turn.granted == 0;
    if !is_last || !will_refuse || turn.is_let_through() {
        return None;
    }
    Some(Finding::note(format!(
        "that was the last of your {} of work. Your next read, search, edit, shell, web or MCP \
         call will be refused. If work remains, the user asks you to delegate it: {}",
        count(limit, "round trip"),
        case.executor_call()
    )))
}

fn judge_work(case: &Case, turn: &mut Turn, limit: usize) -> Option<Finding> {
    if wraps_up(case) {
        turn.handover.wrap_ups += 1;
        return None;
    }
    if !is_due(case, turn) {
        return None;
    }
    // Codex reports each call's end by itself, so the last allowed reply may have more to come.
    if turn.handover.worked == limit && !case.is_new_response(&mut turn.handover.response.clone()) {
        return None;
    }
    if turn.spend_grant() {
        turn.handover.is_lifted = true;
        return None;
    }
    // This lasts only in warn mode, which then warns once for each run of round trips.
    turn.handover.worked = 0;
    let reason = format!("the main agent has had its {} of work", count(limit, "round trip"));
    let advice = format!(
        "{}\nYou can still answer, ask, and run git status, diff, log, add, commit and push.",
        case.how_to_delegate("The user asks you to delegate the rest")
    );
    let denial = Finding::deny(reason, advice).in_short("your own round trips are used up");
    let typed_into = match case.action {
        Action::Edit(_) => case.changes().flat_map(Change::paths).next(),
        _ => case.code_writes().first().map(|write| &write.path),
    };
    Some(match typed_into {
        Some(path) => denial.about(path),
        None => denial,
    })
}

/// Whether the call only shows, commits or publishes what is done, or waits.
fn wraps_up(case: &Case) -> bool {
    // A message is often typed into a file first.
    let is_for_a_message = |folder: &str| {
        let is_temporary = case.facts.places().is_temporary(folder)
            && !crate::sys::paths::is_within(&case.facts.project(), folder);
        is_temporary || folder.split('/').any(|name| name == ".git")
    };
    let writes_only_messages =
        || case.changes().flat_map(Change::paths).all(|path| is_for_a_message(path.known_folder()));
    match case.action {
        // A commit message that cannot be parsed must not strand the work.
        Action::Shell(command) if case.analysis.incomplete.is_some() => {
            matches!(command.text.split_whitespace().next(), Some("git" | "gh"))
        }
        Action::Shell(_) => {
            case.analysis.purpose == Purpose::WrapUp
                && case.analysis.reads.iter().all(|file| is_for_a_message(file))
                && writes_only_messages()
        }
        Action::Edit(_) => {
            case.changes().next().is_some()
                && writes_only_messages()
                && case.code_writes().is_empty()
        }
        _ => false,
    }
}
