//! The rules. Each reports a finding or none, and the strictest verdict wins.
//!
//! Nothing here touches the disk, the environment or the clock. Facts are asked for lazily, because
//! most calls need none, and changes to the turn are returned for the caller to commit.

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

pub use class::Class;
pub use code::{is_code, is_named_like_code};
pub use decision::{Audience, Decision, Finding, Rewrite, Verdict};
pub use facts::{ColdCache, Facts, Pinned, Places, Role, SubagentModel};
pub use limits::limits;
pub use turn::Turn;

use case::Case;
use event::{Event, Moment};
use rules::{Guards, RULES};
use turn::Tab;

use crate::config::{Config, Mode};

/// From this denial in a turn on, the message is short.
const INSISTENT: usize = 3;

/// The decision, and the turn as it should now be stored if any rule looked at it.
pub fn judge(event: &Event, config: &Config, facts: &dyn Facts) -> (Decision, Option<Turn>) {
    let (case, mut tab) = (Case::new(event, config, facts), Tab::new(facts));
    let mut findings = Vec::new();
    for rule in RULES {
        let Some(mut finding) = (rule.check)(&case, &mut tab) else { continue };
        finding.rule = rule.name;
        if rule.guards == Guards::Spending
            && finding.verdict > Verdict::Note
            && spend_grant(&case, &mut tab)
        {
            continue;
        }
        if config.gate.mode == Mode::Warn && rule.softens(finding.verdict) {
            if finding.verdict == Verdict::Hold {
                // It was meant for the user.
                finding.advice.clear();
            }
            finding.verdict = Verdict::Warn;
            finding.rewrite = Rewrite::default();
            finding.for_user = Some(format!("fable (warn mode): {}.", finding.reason));
        }
        if finding.verdict == Verdict::Deny {
            // A call that is denied spends nothing.
            tab = Tab::new(facts);
            if rule.guards == Guards::Typing {
                finding.wastes_typing = true;
                count_denial(&case, &mut tab, &mut finding);
            }
            findings = vec![finding];
            break;
        }
        findings.push(finding);
    }
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.verdict));
    (Decision { analysis: case.analysis, ..Decision::of(findings) }, tab.changed)
}

pub fn is_dear_delegate(event: &Event, config: &Config, facts: &dyn Facts) -> bool {
    rules::delegation::is_dear_delegate(&Case::new(event, config, facts))
}

/// One grant from `fable allow` lets one call past a limit.
fn spend_grant(case: &Case, tab: &mut Tab) -> bool {
    let is_call = matches!(case.event.moment, Moment::BeforeTool(_));
    let turn = is_call.then(|| tab.turn()).flatten().filter(|turn| turn.granted > 0);
    turn.map(|turn| turn.granted -= 1).is_some()
}

/// A model that keeps trying variants gets fewer and firmer words, and the user hears of it once.
fn count_denial(case: &Case, tab: &mut Tab, denial: &mut Finding) {
    let Some(turn) = tab.turn() else { return };
    turn.denials = turn.denials.saturating_add(1);
    let is_over_budget = denial.rule != rules::shell_write::RULE.name;
    if turn.denials >= INSISTENT {
        let file = case.shown(denial.file.as_deref().unwrap_or_default());
        denial.reason = if is_over_budget {
            format!("{file} is over the limit too")
        } else {
            "no shell command may write code".to_owned()
        };
        denial.advice = format!("Stop trying variants and delegate: {}.", case.executor_call());
    }
    if turn.denials == INSISTENT {
        let way_out = if is_over_budget {
            "To let the main model go on, type: ! fable allow 3"
        } else {
            "The main model must delegate or use its edit tools; `! fable allow 3` grants it more files."
        };
        denial.for_user = Some(format!("fable has refused {INSISTENT} edits this turn. {way_out}"));
    }
}
