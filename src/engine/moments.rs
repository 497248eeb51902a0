//! One function for each moment of a session. They change the state in memory and write nothing.

use super::checkpoints;
use super::{Inquiry, Job, Outcome, briefing, handoff, oversight};
use crate::gate::event::{Action, Moment};
use crate::gate::{self, Case, Decision, Facts, Verdict};
use crate::session::{Question, State, Topic};
use crate::sys::clock;
use crate::undo::capture;

/// There is no `case` when fable is off, and no `state` when it is not needed or cannot be had.
pub(super) fn decide(inquiry: &Inquiry, case: Option<&Case>, state: Option<&mut State>) -> Outcome {
    let mut outcome = Outcome::default();
    let out = &mut outcome;
    let Some(state) = state else {
        without_state(inquiry, case, out);
        return outcome;
    };
    state.turn.granted = state.grant(inquiry.context.now);
    match (&inquiry.event.moment, case) {
        (Moment::SessionStart { fresh }, _) => {
            briefing::session_start(inquiry, *fresh, state, &mut out.decision);
        }
        (Moment::Prompt { typed }, _) => prompt(inquiry, case, typed.as_deref(), state, out),
        (Moment::BeforeTool(_), Some(case)) => before_tool(inquiry, case, state, out),
        (Moment::AfterTool, _) => after_tool(inquiry, state, out),
        (Moment::RoundTrip(calls), Some(case)) => round_trip(inquiry, case, calls, state, out),
        (Moment::AgentStart, Some(_)) => agent_start(inquiry, state, out),
        (Moment::TurnEnd { is_scheduled, has_background_work }, _) => {
            state.is_scheduled = *is_scheduled;
            if inquiry.event.is_shown {
                briefing::notices(state, &mut out.decision);
            }
            out.jobs.push(Job::EndTurn { is_final: !has_background_work });
        }
        (Moment::BeforeTool(_) | Moment::RoundTrip(_) | Moment::AgentStart, None) => {}
    }
    if let Some(case) = case
        && !state.turn.is_paused
    {
        oversight::check_delegate(inquiry, case, &mut state.told, out);
    }
    outcome
}

/// The rules that count nothing still hold, and a new session still gets its instructions.
fn without_state(inquiry: &Inquiry, case: Option<&Case>, out: &mut Outcome) {
    let event = inquiry.event;
    match (&event.moment, case) {
        (Moment::BeforeTool(_), Some(case)) => out.decision = judge_call(inquiry, case, None),
        (Moment::SessionStart { fresh }, _) if event.caller.is_main() && inquiry.context.is_on => {
            briefing::session_start(inquiry, *fresh, &mut State::default(), &mut out.decision);
        }
        _ => {}
    }
}

fn prompt(
    inquiry: &Inquiry,
    case: Option<&Case>,
    typed: Option<&str>,
    state: &mut State,
    out: &mut Outcome,
) {
    if let Some(case) = case {
        out.decision = judge_prompt(inquiry, case, state);
    }
    // A prompt that is held stays out of the history, and so would anything sent with it.
    if out.decision.verdict() == Verdict::Hold {
        return;
    }
    let prompt_id = inquiry.event.prompt_id.clone().unwrap_or_default();
    if let Some(words) = typed {
        let is_kept = case.is_some_and(|case| case.config.undo.enabled);
        state.begin_turn(&prompt_id, Some(if is_kept { words } else { "" }.to_owned()));
        out.jobs.push(Job::NextTurn);
    } else {
        // A background task's notice continues the user's request.
        state.prompt_id = prompt_id;
    }
    inquiry.locate(state);
    briefing::prompt(inquiry, state, &mut out.decision);
    out.jobs.push(Job::Tidy);
}

/// The user hears once of each cold cache, and a timer not at all.
fn judge_prompt(inquiry: &Inquiry, case: &Case, state: &mut State) -> Decision {
    let decision = gate::judge(case, Some(&mut state.turn));
    if decision.findings.is_empty() || state.is_scheduled {
        return Decision::default();
    }
    let request = inquiry.latest_request().map(|request| request.time.to_string());
    let is_news = state.told.record(Topic::ColdCache, &request.unwrap_or_default());
    if is_news { decision } else { Decision::default() }
}

fn before_tool(inquiry: &Inquiry, case: &Case, state: &mut State, out: &mut Outcome) {
    let event = inquiry.event;
    join_turn(inquiry, state, out);
    let has_turn = event.prompt_id.is_some();
    out.decision = judge_call(inquiry, case, (has_turn || state.turn.is_paused).then_some(state));
    if let Some(first) = out.decision.findings.first()
        && let Some(files) = first.lets_through.clone()
    {
        let call = event.call_id.clone();
        let is_look = matches!(case.action, Action::Read(_) | Action::Look);
        state.asked = Some(Question { call, files, advice: first.advice.clone(), is_look });
    }
    if event.caller.is_main() && has_turn {
        if case.action.is_work() {
            briefing::main_model(case, state, &mut out.decision);
        }
        handoff::follow_call(inquiry, case, &mut state.handoff, out);
        if case.config.quota.exceeded.is_some() || !case.config.problems.is_empty() {
            briefing::limits(inquiry, state, &mut out.decision);
        }
    }
    let may_run = out.decision.verdict() != Verdict::Deny;
    if may_run && case.config.undo.enabled && capture::may_change(event, &case.analysis) {
        checkpoints::plan_saving(inquiry, state, &case.analysis, &mut out.jobs);
    }
}

fn judge_call(inquiry: &Inquiry, case: &Case, state: Option<&mut State>) -> Decision {
    let mut decision = gate::judge(case, state.map(|state| &mut state.turn));
    if decision.verdict() < Verdict::Ask {
        briefing::launch(inquiry, &mut decision);
        if let Some(why) = case.analysis.incomplete {
            decision.faults.push(("shell-write", why.to_owned()));
        }
    }
    decision
}

fn after_tool(inquiry: &Inquiry, state: &mut State, out: &mut Outcome) {
    let event = inquiry.event;
    // A call that the user was asked about has run, so its files count as granted.
    if event.caller.is_main()
        && let Some(asked) = state.asked.take_if(|asked| asked.call == event.call_id)
    {
        state.turn.free(asked.files);
    }
    checkpoints::plan_after_call(inquiry, &mut state.undo, &mut out.jobs);
}

fn round_trip(
    inquiry: &Inquiry,
    case: &Case,
    calls: &[Action],
    state: &mut State,
    out: &mut Outcome,
) {
    let event = inquiry.event;
    checkpoints::plan_after_reply(inquiry, &mut state.undo, &mut out.jobs);
    if !event.caller.is_main() || event.prompt_id.is_none() {
        return;
    }
    join_turn(inquiry, state, out);
    state.turn.end_round_trip(&event.declined);
    state.turn.has_no_executor |= event.lacks_executor;
    // Nothing else reports the end of a read.
    if state.asked.take_if(|asked| asked.is_look && !event.declined.contains(&asked.call)).is_some()
    {
        state.turn.free(Vec::new());
    }
    if calls.iter().any(Action::hands_work_over) {
        state.turn.hand_over();
    }
    out.decision = gate::judge(case, Some(&mut state.turn));
    handoff::follow_round_trip(inquiry, calls, &mut state.handoff);
    briefing::limits(inquiry, state, &mut out.decision);
}

fn agent_start(inquiry: &Inquiry, state: &mut State, out: &mut Outcome) {
    if inquiry.depth() == 1 {
        state.turn.hand_over();
    }
    handoff::deliver(inquiry, &mut state.handoff, out);
}

/// Brings the state to this call's turn, in case no prompt hook has.
fn join_turn(inquiry: &Inquiry, state: &mut State, out: &mut Outcome) {
    let event = inquiry.event;
    // A subagent can see a notification's new id before the prompt hook has carried the turn over.
    let follows_prompt_hook = !event.caller.is_main() && state.prompt.is_some();
    match &event.prompt_id {
        Some(id) if *id != state.prompt_id && !follows_prompt_hook => state.begin_turn(id, None),
        _ if state.turn_id.is_empty() => state.turn_id = clock::unique_name(),
        _ if state.project.is_empty() => return inquiry.locate(state),
        _ => return,
    }
    inquiry.locate(state);
    out.jobs.extend([Job::NextTurn, Job::Tidy]);
}
