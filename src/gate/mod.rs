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
use rules::{Guards, RULES, Rule};
use turn::Tab;

use crate::config::{Config, Mode};

/// From this denial in a turn on, the message is short.
const INSISTENT: usize = 3;

/// The decision, and the turn as it should now be stored if any rule looked at it.
pub fn judge(event: &Event, config: &Config, facts: &dyn Facts) -> (Decision, Option<Turn>) {
    let (case, mut tab) = (Case::new(event, config, facts), Tab::new(facts));
    let mut findings = Vec::new();
    for rule in RULES.iter().filter(|rule| config.gate.enabled || rule.guards == Guards::User) {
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
        let can_ask = config.gate.mode == Mode::Ask && event.client.can_ask && event.is_attended;
        if can_ask && rule.guards == Guards::Typing && finding.verdict == Verdict::Deny {
            // Nothing is spent before the user has said yes.
            tab = Tab::new(facts);
            finding.verdict = Verdict::Ask;
            finding.lets_through = Some(
                case.code_writes()
                    .iter()
                    .filter_map(|write| Some(facts.real_path(write.path.known()?)))
                    .collect(),
            );
            findings.retain(|earlier: &Finding| earlier.verdict == Verdict::Ask);
            findings.insert(0, finding);
            break;
        }
        if finding.verdict == Verdict::Reroute {
            finding.for_user = Some(format!(
                "fable: {}. To stop such moves: {}fable off",
                finding.reason,
                facts.command_start()
            ));
        }
        if finding.verdict == Verdict::Deny {
            add_way_out(&case, rule, &mut finding);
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

/// A model that keeps trying variants gets fewer and firmer words.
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
}

/// The client shows a denial as a hook's error, so the person gets a plain line beside it.
fn add_way_out(case: &Case, rule: &Rule, denial: &mut Finding) {
    let command = match rule.guards {
        Guards::User if rule.name == rules::policy::RULE.name => Some("fable policy"),
        Guards::User => None,
        Guards::Typing if rule.name != rules::shell_write::RULE.name => Some("fable allow"),
        Guards::Spending => Some("fable allow"),
        Guards::Typing | Guards::Routing => Some("fable off"),
    };
    let typed = command.map(|command| format!("{}{command}", case.facts.command_start()));
    let way_out =
        typed.as_ref().map(|typed| format!(" To let it through: {typed}")).unwrap_or_default();
    denial.for_user = Some(format!("fable stopped this on purpose: {}.{way_out}", denial.reason));
    if let Some(typed) = typed.filter(|_| !case.event.client.explains_denials) {
        denial.advice += &format!(" To let it through, the user types: {typed}");
    }
}

/// Whether delegating has no cheaper model to go to, as after the main model's quota has run out.
pub fn is_pointless(event: &Event, config: &Config, facts: &dyn Facts) -> bool {
    let case = Case::new(event, config, facts);
    case.caller_tier().is_some_and(|tier| tier <= case.executor_tier())
}
