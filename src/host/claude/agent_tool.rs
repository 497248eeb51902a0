//! Signs that a session cannot start the executor. No payload says which tools it has.

use super::settings::Settings;
use crate::host::Payload;
use crate::roles::{EXECUTOR, same_name};

const REFUSALS: [&str; 5] = [
    "Claude requested permissions",
    "Agent type '",
    "No such tool available",
    "Permission to use Agent has been denied because Claude Code is running in don't ask mode",
    "Agent terminated early due to an API error",
];

/// Whether a rule of `permissions.deny` or `--disallowedTools` takes Agent or the executor away.
fn is_against_it(rule: &str) -> bool {
    let (tool, agent) = rule.trim().trim_end_matches(')').split_once('(').unwrap_or((rule, "*"));
    matches!(tool.trim(), "Agent" | "Task")
        && (agent == "*" || same_name(agent.trim_start_matches("fable:"), EXECUTOR))
}

pub fn is_denied_by(settings: &Settings) -> bool {
    settings.items("/permissions/deny").any(|(rule, _)| is_against_it(rule))
}

/// Whether a finished call asked for the executor, and the client's set-up would not have it. A
/// hook's refusal or the user's no is not that: the model can act on those.
pub fn is_refused_in(call: &Payload) -> bool {
    let is_for_executor = || {
        let agent = call.object("tool_input").text("subagent_type").unwrap_or_default();
        same_name(agent.trim_start_matches("fable:"), EXECUTOR)
    };
    let answers = |answer: String| {
        let answer = answer.trim_start_matches("<tool_use_error>").trim_start_matches("Error: ");
        REFUSALS.iter().any(|start| answer.starts_with(start))
    };
    call.text("tool_name").as_deref() == Some("Agent")
        && is_for_executor()
        && call.text("tool_response").is_some_and(answers)
}

/// By the client's own command line.
pub fn is_left_out_by(arguments: &[&str]) -> bool {
    let offered = values(arguments, &["--tools"]);
    let is_offered = |tool: &&str| matches!(*tool, "Agent" | "Task" | "default");
    let disallowed = values(arguments, &["--disallowedTools", "--disallowed-tools"]);
    offered.is_some_and(|tools| !tools.iter().any(is_offered))
        || disallowed.is_some_and(|rules| rules.into_iter().any(is_against_it))
}

/// The items of an option that takes every word up to the next option. `None` if it is not given.
fn values<'a>(arguments: &[&'a str], names: &[&str]) -> Option<Vec<&'a str>> {
    let mut found: Option<Vec<&str>> = None;
    let mut is_open = false;
    for word in arguments.iter().take_while(|word| **word != "--") {
        let mut value = *word;
        if word.starts_with('-') {
            let (name, attached) = word.split_once('=').unwrap_or((word, ""));
            is_open = names.contains(&name);
            value = attached;
        }
        if is_open {
            found.get_or_insert_default().extend(value.split([',', ' ']));
        }
    }
    found
}
