//! A call may not raise a role's model or effort above what its file says.

use super::{Case, Finding, Guards, Rule, Turn, delegation};
use crate::gate::Rewrite;
use crate::gate::event::{Action, Delegate};
use crate::gate::model::{self, Tier};
use crate::shell::workflow;
use crate::ui::text;

pub const RULE: Rule = Rule {
    name: "ceiling",
    guards: Guards::Spending,
    counts: false,
    way_out: Some("fable allow"),
    check,
};

const EFFORTS: [&str; 5] = ["low", "medium", "high", "xhigh", "max"];
const ADVICE: &str = "Leave `model` and `effort` unset. Hard reasoning is the deep-reasoner's job.";

fn check(case: &Case, _: &mut Turn) -> Option<Finding> {
    match case.action {
        _ if !case.config.gate.ceiling => None,
        Action::Delegate(call) => {
            let mut rewrite = lowered(case, call);
            // What is dearer than the executor has been moved already.
            if rewrite.model.is_some() && delegation::move_down(case, call).is_some() {
                rewrite.model = None;
            }
            let reason = describe(call, &rewrite)?;
            Some(Finding::reroute(reason, rewrite).advising(ADVICE))
        }
        Action::Workflow(source) => {
            let calls = workflow::agent_calls(&case.facts.workflow(source)?);
            let reason = calls.iter().find_map(|call| describe(call, &lowered(case, call)))?;
            Some(Finding::deny(format!("in this workflow, {reason}"), ADVICE))
        }
        _ => None,
    }
}

/// The file's values for whatever the call raises.
fn lowered(case: &Case, call: &Delegate) -> Rewrite {
    if call.model.is_none() && call.effort.is_none() {
        return Rewrite::default();
    }
    let Some(pinned) = call.agent_type.as_deref().and_then(|name| case.facts.agent(name)) else {
        return Rewrite::default();
    };
    let rank = |effort: &str| EFFORTS.iter().position(|one| effort.eq_ignore_ascii_case(one));
    let asked_tier = call.model.as_deref().and_then(Tier::of);
    Rewrite {
        model: Tier::of(&pinned.model).filter(|own| asked_tier > Some(*own)).map(Tier::alias),
        effort: rank(&pinned.effort)
            .filter(|own| call.effort.as_deref().and_then(rank) > Some(*own))
            .map(|own| EFFORTS[own].to_owned()),
    }
}

fn describe(call: &Delegate, rewrite: &Rewrite) -> Option<String> {
    let effort = rewrite.effort.as_ref().map(|effort| format!("effort {effort}"));
    let own = rewrite
        .model
        .map(model::label)
        .into_iter()
        .chain(effort)
        .reduce(|a, b| a + " and " + &b)?;
    let agent = text::printable(&text::shorten(call.agent_type.as_deref()?, 60));
    Some(format!("{agent} is held to its file's {own}"))
}
