//! Delegation must not land on a model dearer than the executor's.

use super::{Case, Finding, Guards, Rule, Turn};
use crate::config::{Mode, role_key};
use crate::gate::Rewrite;
use crate::gate::clients::Started;
use crate::gate::event::{Action, Delegate};
use crate::gate::model::{self, Tier};
use crate::roles::{EXECUTOR, RUNNER};
use crate::shell::workflow;
use crate::ui::text;

pub const RULE: Rule = Rule {
    name: "delegation",
    guards: Guards::Routing,
    counts: false,
    way_out: Some("fable pause"),
    check,
};

fn check(case: &Case, _: &mut Turn) -> Option<Finding> {
    let deny = |reason: &str, advice: String| Some(Finding::deny(reason, advice));
    let is_child = case.event.caller.role.is_some();
    match case.action {
        Action::Launch(_) | Action::NativeSpawn if is_child => deny(
            "a role cannot start another agent",
            "Do the work yourself, or return a request with your report.".to_owned(),
        ),

        _ if !case.config.gate.reroute => None,
        Action::NativeSpawn => deny(
            "a native agent would run on your own model",
            case.how_to_delegate("The user asks you to delegate it"),
        ),
        Action::Delegate(Delegate { agent_type: Some(name), .. }) if role_key(name) == "fork" => {
            if case.caller_tier() <= Some(case.executor_tier()) {
                return None;
            }
            let advice = format!(
                "Instead {}, and put what it needs from this conversation into the prompt.",
                case.executor_call()
            );
            deny("a fork would run on your own model, and cannot be moved to a cheaper one", advice)
        }
        Action::Delegate(call) => {
            let (dear, cheap) = move_down(case, call)?;
            let agent = text::printable(&text::shorten(
                call.agent_type.as_deref().unwrap_or("general-purpose"),
                60,
            ));
            let reason = format!(
                "{agent} moved from {} to {}",
                model::label(dear.alias()),
                model::label(cheap.alias())
            );
            Some(Finding::reroute(reason, Rewrite { model: Some(cheap.alias()), effort: None }))
        }
        Action::Shell(_) => {
            case.changes().filter_map(Started::by).find_map(|client| dear_client(case, &client))
        }
        Action::Workflow(source) => dear_workflow(case, &case.facts.workflow(source)?),
        _ => None,
    }
}

/// The tier that a delegate would run on and the one to move it to, if it must move.
pub fn move_down(case: &Case, call: &Delegate) -> Option<(Tier, Tier)> {
    let default = case.facts.subagent_model();
    if default.as_ref().is_some_and(|default| default.forced) || !case.config.gate.reroute {
        return None;
    }
    let default = default.map(|default| default.model).filter(|model| model != "inherit");
    let name = call.agent_type.as_deref().unwrap_or("general-purpose");
    let file = case.facts.agent(name);
    let pinned = file.as_ref().and_then(|role| role.pinned_model()).map(Tier::of);
    let inherited = || default.as_deref().map_or_else(|| case.caller_tier(), Tier::of);
    let natural = match (pinned, &file, role_key(name).replace('-', "").as_str()) {
        (Some(pinned), ..) => pinned,
        (_, Some(_), _) | (_, _, "generalpurpose" | "claude") => inherited(),
        (_, _, "plan") => case.caller_tier(),
        (_, _, "explore") => case.caller_tier().min(Some(Tier::Large)),
        // Defined somewhere that we cannot see, so it may well be cheap already.
        _ => None,
    };
    let requested = call.model.as_deref().filter(|model| *model != "inherit");
    let actual = requested.map_or(natural, Tier::of)?;
    let executor = case.executor_tier();
    let on_purpose = pinned.is_some_and(|pinned| pinned >= Some(actual));
    (actual > executor && !on_purpose)
        .then(|| (actual, pinned.flatten().map_or(executor, |pinned| pinned.min(executor))))
}

/// With no model named, the caller's own client is taken to start on the main agent's.
fn dear_client(case: &Case, client: &Started) -> Option<Finding> {
    let is_own = client.program == case.event.client.program && case.event.caller.role.is_none();
    let tier = match client.model() {
        Some(model) => Tier::of(model)?,
        None if is_own => case.caller_tier()?,
        None => return None,
    };
    (client.works() && tier > case.executor_tier()).then(|| {
        let reason = format!(
            "this would start a second {} on a model dearer than the executor's",
            client.program
        );
        Finding::deny(reason, format!("Give it a cheaper --model, or {}.", case.executor_call()))
    })
}

/// Whether the caller is a delegate that fable meant to run on a cheaper model than it does.
pub fn is_dear_delegate(case: &Case) -> bool {
    let Some((role, tier)) = case.event.caller.role.as_ref().zip(case.caller_tier()) else {
        return false;
    };
    let on_purpose = || {
        let pinned = if crate::roles::core(role).is_some() {
            Some(case.facts.role(role).model)
        } else {
            case.facts.agent(role).map(|agent| agent.model)
        };
        pinned.and_then(|model| Tier::of(&model)) >= Some(tier)
    };
    let is_enforced = case.config.gate.enabled
        && case.config.gate.reroute
        && (case.config.gate.mode != Mode::Warn || role != "fork");
    is_enforced && tier > case.executor_tier() && !on_purpose()
}

fn dear_workflow(case: &Case, script: &str) -> Option<Finding> {
    let calls = workflow::agent_calls(script);
    let mut verdicts = std::collections::BTreeMap::new();
    let is_dear = |call: &&workflow::AgentCall| {
        let key = (call.agent_type.clone(), call.model.clone());
        *verdicts.entry(key).or_insert_with(|| move_down(case, call).is_some())
    };
    let dear = calls.iter().filter(is_dear).count();
    (dear > 0).then(|| {
        let name = |role| text::printable(&case.facts.role(role).name);
        let advice = format!(
            "Send it again with an agentType on every call, and no dearer model: agent(prompt, \
             {{agentType: '{}'}}), or '{}' for look-ups.",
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
