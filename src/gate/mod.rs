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

use crate::config::Mode;

/// From this denial in a turn on, the message is short.
const INSISTENT: usize = 3;

/// Judges a case, and spends from the turn. With no turn, the rules that count are left out.
pub fn judge(case: &Case, turn: Option<&mut Turn>) -> Decision {
    let has_turn = turn.is_some();
    let mut no_turn = Turn::default();
    let turn = turn.unwrap_or(&mut no_turn);
    let unspent = turn.clone();
    let mut findings: Vec<Finding> = Vec::new();
    for rule in RULES {
        let is_lifted = !case.config.gate.enabled && rule.guards != Guards::User;
        if is_lifted || (rule.counts && !has_turn) {
            continue;
        }
        let Some(mut finding) = apply(rule, case, turn) else { continue };
        if finding.verdict != Verdict::Deny {
            findings.push(finding);
            continue;
        }
        // A call spends nothing if it is denied, or before the user has said yes.
        *turn = unspent;
        if rule.guards == Guards::Typing && case.config.gate.mode == Mode::Ask && case.can_ask() {
            findings.retain(|earlier| earlier.verdict == Verdict::Ask);
            findings.insert(0, as_question(case, finding));
        } else {
            refuse(rule, case, turn, &mut finding);
            findings = vec![finding];
        }
        break;
    }
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.verdict));
    Decision { analysis: case.analysis.clone(), ..Decision::of(findings) }
}

/// What a rule finds, after grants and warn mode.
fn apply(rule: &Rule, case: &Case, turn: &mut Turn) -> Option<Finding> {
    let mut finding = (rule.check)(case, turn)?;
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
        let line = format!("fable: {}. To stop such moves: {start}fable off", finding.reason);
        finding.for_user = Some(line);
    }
    Some(finding)
}

fn as_question(case: &Case, denial: Finding) -> Finding {
    let known = case.code_writes().iter().filter_map(|write| write.path.known());
    let files = known.map(|path| case.facts.real_path(path)).collect();
    Finding { verdict: Verdict::Ask, lets_through: Some(files), ..denial }
}

fn refuse(rule: &Rule, case: &Case, turn: &mut Turn, denial: &mut Finding) {
    // The client shows a denial as a hook's error, so the person gets a plain line beside it.
    let mut line = format!("fable stopped this on purpose: {}.", denial.reason);
    if rule.guards == Guards::Typing {
        denial.wastes_typing = true;
        turn.denials = turn.denials.saturating_add(1);
        // A model that keeps trying variants gets fewer and firmer words.
        if turn.denials >= INSISTENT {
            denial.reason = std::mem::take(&mut denial.in_short);
            denial.advice = format!("Stop trying variants and delegate: {}.", case.executor_call());
        }
    }
    if let Some(command) = rule.way_out {
        let typed = format!("{}{command}", case.facts.command_start());
        line += &format!(" To let it through: {typed}");
        if !case.event.client.explains_denials {
            denial.advice += &format!(" To let it through, the user types: {typed}");
        }
    }
    denial.for_user = Some(line);
}
