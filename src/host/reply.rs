//! A decision in the form that both clients read. There is no `allow`: it would skip the user's
//! permission prompt.

use serde::Serialize;
use serde_json::value::to_raw_value;

use super::Payload;
use crate::gate::{Audience, Decision, Rewrite, Verdict};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Reply<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system_message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hook_specific_output: Option<Specific<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Specific<'a> {
    hook_event_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    permission_decision: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    permission_decision_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    additional_context: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    updated_input: Option<Payload<'a>>,
}

/// What goes to standard output, if anything. A denial itself goes to standard error.
pub fn json(decision: &Decision, payload: &Payload) -> serde_json::Result<Option<String>> {
    let question = decision.reason_for(Verdict::Ask);
    let context = decision.told(Audience::Model);
    let system_message = decision.told(Audience::User);
    let Rewrite { model, effort } = &decision.rewrite;
    let mut changes = Vec::new();
    for (key, value) in [("model", *model), ("effort", effort.as_deref())] {
        changes.extend(value.map(to_raw_value).transpose()?.map(|value| (key, value)));
    }
    // The client replaces the whole input, so every other field is echoed.
    let updated_input = (!changes.is_empty()).then(|| {
        let mut input = payload.object("tool_input");
        changes.iter().for_each(|(key, value)| input.set(key, value));
        input
    });
    let reason = decision.reason_for(Verdict::Hold);
    let is_specific = question.is_some() || context.is_some() || updated_input.is_some();
    let hook_specific_output = is_specific.then(|| Specific {
        hook_event_name: payload.text("hook_event_name").unwrap_or_else(|| "PreToolUse".into()),
        permission_decision: question.is_some().then_some("ask"),
        permission_decision_reason: question,
        additional_context: context,
        updated_input,
    });
    if system_message.is_none() && reason.is_none() && !is_specific {
        return Ok(None);
    }
    serde_json::to_string(&Reply {
        decision: reason.is_some().then_some("block"),
        reason,
        system_message,
        hook_specific_output,
    })
    .map(Some)
}

/// Shown to the user, and kept from the model and its history.
pub fn instead_of_command(output: &str) -> serde_json::Value {
    serde_json::json!({
        "decision": "block",
        "reason": output,
        "hookSpecificOutput": { "hookEventName": "UserPromptExpansion", "suppressOriginalPrompt": true },
    })
}
