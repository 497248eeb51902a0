//! The rules. Each reports a finding or none, and the strictest verdict wins.
//!
//! Nothing here touches the disk, the environment or the clock. Facts are asked for lazily, because
//! most calls need none.

mod case;
mod class;
mod clients;
mod code;
mod decision;
pub mod event;
mod facts;
mod limits;
pub mod model;
mod rules;
mod turn;
mod writes;

pub use case::Case;
pub use class::Class;
pub use code::{is_code, is_named_like_code};
pub use decision::{Audience, Decision, Finding, Rewrite, Verdict};
pub use facts::{ColdCache, Facts, Places, SubagentModel};
pub use limits::limits;
pub use rules::delegation::is_dear_delegate;
pub use turn::Turn;

use event::Moment;
use rules::{Guards, RULES, Rule};
use turn::Denial;

use crate::config::Mode;

/// From this denied reply in a turn on, the message is short.
const INSISTENT: usize = 3;

/// Judges a case, and spends from the turn. With no turn, the rules that count are left out.
pub fn judge(case: &Case, turn: Option<&mut Turn>) -> Decision {
    let has_turn = turn.is_some();
    let mut no_turn = Turn::default();
    let turn = turn.unwrap_or(&mut no_turn);
    let unspent = turn.clone();
    let has_limits = case.config.gate.enabled && !turn.is_paused;
    let mut findings: Vec<Finding> = Vec::new();
    for rule in RULES {
        if (!has_limits && rule.guards != Guards::User) || (rule.counts && !has_turn) {
            continue;
        }
        let Some(mut finding) = apply(rule, case, turn) else { continue };
        if finding.verdict != Verdict::Deny {
            findings.push(finding);
            continue;
        }
        // A call spends nothing if it is denied, or before the user has said yes.
        turn.clone_from(&unspent);
        if rule.guards == Guards::Labour && case.config.gate.mode == Mode::Ask && case.can_ask() {
            findings.retain(|earlier| earlier.verdict == Verdict::Ask);
            findings.insert(0, as_question(case, finding));
        } else {
            refuse(rule, case, turn, &mut finding);
            findings = vec![finding];
        }
        break;
    }
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.verdict));
    let decision = Decision { analysis: case.analysis.clone(), ..Decision::of(findings) };
    // Only the main agent's round trips are followed to their end.
    let is_followed = case.event.caller.is_main() && !case.event.call_id.is_empty();
    if is_followed && has_turn && decision.verdict() != Verdict::Deny {
        turn.note_spending(&case.event.call_id, &unspent, case.known_code_files());
    }
    decision
}

/// What a rule finds, after grants and warn mode.
fn apply(rule: &Rule, case: &Case, turn: &mut Turn) -> Option<Finding> {
    let mut finding = (rule.check)(case, turn)?;
    if rule.guards == Guards::Labour && (turn.has_no_executor || !case.can_hand_over()) {
        return None;
    }
    finding.rule = rule.name;
    let is_call = matches!(case.event.moment, Moment::BeforeTool(_));
    let stops_call = is_call && finding.verdict > Verdict::Note;
    if rule.guards == Guards::Spending && stops_call && turn.spend_grant() {
        return None;
    }
    if case.config.gate.mode == Mode::Warn && rule.softens(finding.verdict) {
        if finding.verdict == Verdict::Hold {
            // It was meant for the user.
            finding.advice.clear();
        }
        finding.verdict = Verdict::Warn;
        finding.rewrite = Rewrite::default();
        finding.for_user = Some(format!("fable (warn mode): {}.", finding.reason));
    } else if finding.verdict == Verdict::Reroute {
        let start = case.facts.command_start();
        let line = format!("fable: {}. To stop such moves: {start}fable pause", finding.reason);
        finding.for_user = Some(line);
    }
    Some(finding)
}

fn as_question(case: &Case, denial: Finding) -> Finding {
    Finding { verdict: Verdict::Ask, lets_through: Some(case.known_code_files()), ..denial }
}

fn refuse(rule: &Rule, case: &Case, turn: &mut Turn, denial: &mut Finding) {
    // The client shows a denial as a hook's error, so the person gets a plain line beside it.
    let mut line = format!("fable stopped this on purpose: {}.", denial.reason);
    let this = case.reply().map(|reply| Denial {
        reply,
        call: case.event.call_id.clone(),
        rule: rule.name.to_owned(),
    });
    let last = std::mem::replace(&mut turn.last_denial, this.clone());
    let sibling = last.filter(|last| this.as_ref().is_some_and(|this| this.is_beside(last)));
    let is_same_reply = sibling.is_some();
    let is_repeat =
        rule.guards == Guards::Labour && sibling.is_some_and(|one| one.rule == rule.name);
    if rule.guards == Guards::Labour {
        denial.is_labour = true;
        turn.denials = turn.denials.saturating_add((!is_same_reply).into());
        if turn.denials >= INSISTENT {
            // A model that keeps trying variants gets fewer and firmer words.
            denial.reason = std::mem::take(&mut denial.in_short);
            denial.advice = format!("Stop trying variants and delegate: {}.", case.executor_call());
        } else if is_repeat {
            denial.advice = format!("Delegate it with the rest: {}.", case.executor_call());
        }
    }
    if let Some(command) = rule.way_out {
        let typed = format!("{}{command}", case.facts.command_start());
        line += &format!(" To let it through: {typed}");
        if !case.event.client.explains_denials {
            denial.advice += &format!(" To let it through, the user types: {typed}");
        }
    }
    if !is_repeat {
        denial.for_user = Some(line);
    }
}
