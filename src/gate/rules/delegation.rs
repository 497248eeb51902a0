//! Delegation must not land on a model dearer than the executor's.

use super::{Case, Finding, Guards, Rule, Tab};
use crate::config::role_key;
use crate::gate::Rewrite;
use crate::gate::event::Action;
use crate::gate::model::{self, Tier};
use crate::roles::{EXECUTOR, RUNNER};
use crate::shell::workflow;
use crate::ui::text;

pub const RULE: Rule = Rule { name: "delegation", guards: Guards::Spending, check };

fn check(case: &Case, _: &mut Tab) -> Option<Finding> {
    let deny = |reason: &str, advice: String| Some(Finding::deny(reason, advice));
    let is_child = case.event.caller.role.is_some();
    match case.action {
        Action::Launch | Action::NativeSpawn if is_child => deny(
            "a role cannot start another agent",
            "Do the work yourself, or return a request with your report.".to_owned(),
        ),

        _ if !case.config.gate.reroute => None,
        Action::NativeSpawn => {
            deny("a native agent would run on your own model", case.how_to_delegate("Delegate it"))
        }
        Action::Delegate { agent_type: Some(name), .. } if role_key(name) == "fork" => {
            let advice = format!(
                "Instead {}, and put what it needs from this conversation into the prompt.",
                case.executor_call()
            );
            deny("a fork would run on your own model, and cannot be moved to a cheaper one", advice)
                .filter(|_| case.caller_tier() > Some(case.executor_tier()))
        }
        Action::Delegate { agent_type, model } => {
            let (dear, cheap) = move_down(case, agent_type.as_deref(), model.as_deref())?;
            let agent = text::printable(&text::shorten(
                agent_type.as_deref().unwrap_or("general-purpose"),
                60,
            ));
            let reason = format!(
                "{agent} moved from {} to {}",
                model::label(dear.alias()),
                model::label(cheap.alias())
            );
            Some(Finding::reroute(reason, Rewrite { model: Some(cheap.alias()) }))
        }
        Action::Workflow(script) => fan_out(case, script),
        Action::WorkflowFile(path) => fan_out(case, &case.facts.text_of(path)?),
        _ => None,
    }
}

/// The tier that a delegate would run on and the one to move it to, if it must move.
fn move_down(
    case: &Case,
    agent_type: Option<&str>,
    requested: Option<&str>,
) -> Option<(Tier, Tier)> {
    let default = case.facts.subagent_model();
    if default.as_ref().is_some_and(|default| default.forced) {
        return None;
    }
    let default = default.map(|default| default.model).filter(|model| model != "inherit");
    let name = agent_type.unwrap_or("general-purpose");
    let file = case.facts.agent_model(name);
    let pinned = file.clone().flatten().map(|model| Tier::of(&model));
    let inherited = || default.as_deref().map_or_else(|| case.caller_tier(), Tier::of);
    let natural = match (pinned, &file, role_key(name).replace('-', "").as_str()) {
        (Some(pinned), ..) => pinned,
        (_, Some(_), _) | (_, _, "generalpurpose" | "claude") => inherited(),
        (_, _, "plan") => case.caller_tier(),
        (_, _, "explore") => case.caller_tier().min(Some(Tier::Large)),
        // Defined somewhere that we cannot see, so it may well be cheap already.
        _ => None,
    };
    let requested = requested.filter(|model| *model != "inherit");
    let actual = requested.map_or(natural, Tier::of)?;
    let executor = case.executor_tier();
    let on_purpose = pinned.is_some_and(|pinned| pinned >= Some(actual));
    (actual > executor && !on_purpose)
        .then(|| (actual, pinned.flatten().map_or(executor, |pinned| pinned.min(executor))))
}

fn fan_out(case: &Case, script: &str) -> Option<Finding> {
    let calls = workflow::agent_calls(script);
    let mut verdicts = std::collections::BTreeMap::new();
    let is_dear = |call: &&workflow::AgentCall| {
        let key = (call.agent_type.clone(), call.model.clone());
        *verdicts.entry(key).or_insert_with(|| {
            move_down(case, call.agent_type.as_deref(), call.model.as_deref()).is_some()
        })
    };
    let dear = calls.iter().filter(is_dear).count();
    (dear > 0).then(|| {
        let name = |role| text::printable(&case.facts.role(role).name);
        let advice = format!(
            "Send it again with an agentType on every call, and no dearer model: agent(prompt, \
             {{agentType: '{}'}}), or '{}' for commands and look-ups.",
            name(EXECUTOR),
            name(RUNNER)
        );
        Finding::deny(
            format!(
                "{} in this workflow would run on a model dearer than the executor's",
                text::count(dear, "agent() call")
            ),
            advice,
        )
    })
}
