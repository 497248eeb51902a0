//! Notices a tool call that came as text, as when a server lacks the parser for its model's format.

use serde_json::Value;

use crate::agent::tools::Kit;

/// How the common models begin one.
const MARKS: [&str; 11] = [
    "<tool_call>",
    ":tool_call>",
    "<function=",
    "<function_calls>",
    "<invoke name=",
    "[TOOL_CALLS]",
    "<|tool_call",
    "<|python_tag|>",
    "<｜tool▁call",
    "｜DSML｜",
    "to=functions.",
];

pub fn holds_a_call(text: &str, kit: &Kit) -> bool {
    let unfenced = text.trim().trim_matches('`').trim_start_matches("json");
    if let Ok(json) = serde_json::from_str::<Value>(unfenced) {
        let call = json.get(0).unwrap_or(&json);
        let has_arguments = call.get("arguments").or(call.get("parameters")).is_some();
        return has_arguments && call["name"].as_str().is_some_and(|name| kit.offers(name));
    }
    // Between backticks it is being talked about.
    let mut prose = text.split('`').step_by(2);
    prose.any(|part| MARKS.iter().any(|mark| part.contains(mark)))
        && kit.tools().any(|[name, _]| text.contains(name))
}
