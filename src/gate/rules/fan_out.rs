//! One command can start enough agents to spend a week's quota, so past a number the user is asked.

use super::{Case, Finding, Guards, Rule, Turn};
use crate::gate::event::Action;
use crate::shell::workflow;
use crate::ui::text::count;

pub const RULE: Rule = Rule {
    name: "fan-out",
    guards: Guards::Spending,
    counts: true,
    way_out: Some("fable allow"),
    check,
};

fn check(case: &Case, turn: &mut Turn) -> Option<Finding> {
    let more = match case.action {
        Action::Delegate(_) | Action::Launch(_) | Action::NativeSpawn => Some(1),
        Action::Workflow(source) => {
            case.facts.workflow(source).and_then(|script| workflow::agents_started(&script))
        }
        _ => return None,
    };
    let started = turn.delegates;
    turn.delegates = started.saturating_add(more.unwrap_or(1));
    let limit = case.config.gate.delegates?;
    let what = match (more, case.action) {
        (Some(more), _) if more == 0 || turn.delegates <= limit => return None,
        (None, _) => "only running this workflow would tell how many agents it starts".to_owned(),
        (Some(more), Action::Workflow(_)) => {
            let before =
                if started == 0 { String::new() } else { format!(", after {started} this turn") };
            format!("this workflow starts up to {}{before}", count(more, "agent"))
        }
        _ => format!("this would be agent {} of the turn", turn.delegates),
    };
    let reason = format!("{what}, and more than {limit} need the user's approval");
    let advice = "Use fewer agents, each with more to do, and a fixed number of them. Or stop and say that \
                  `fable allow 1` lets one such call through.";
    Some(if case.can_ask() {
        Finding::ask(reason).advising(advice)
    } else {
        Finding::deny(reason, advice)
    })
}
