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

/// Each is parsed from, so this bounds the work.
const MOST_OBJECTS: usize = 20;

pub fn holds_a_call(text: &str, kit: &Kit) -> bool {
    let begins_line = |at: &usize| {
        let before = text[..*at].trim_end_matches([' ', '[']);
        before.is_empty() || before.ends_with(['\n', '>']) || before.ends_with("```json")
    };
    let mut starts =
        text.match_indices('{').map(|(at, _)| at).filter(begins_line).take(MOST_OBJECTS);
    // Between backticks it is being talked about.
    let mut prose = text.split('`').step_by(2);
    starts.any(|at| starts_with_call(&text[at..], kit))
        || (text.trim_start().starts_with("*** Begin Patch") && kit.offers("apply_patch"))
        || (prose.any(|part| MARKS.iter().any(|mark| part.contains(mark)))
            && kit.tools().any(|[name, _]| text.contains(name)))
}

fn starts_with_call(text: &str, kit: &Kit) -> bool {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let Some(Ok(json)) = values.next() else { return false };
    // With prose after it, it is being quoted.
    let rest = text[values.byte_offset()..].trim_start_matches([' ', '\n', '`', ',', ']']);
    if !rest.is_empty() && !rest.trim_start_matches("json").trim_start().starts_with(['{', '<']) {
        return false;
    }
    let call = json.get("function").unwrap_or(&json);
    // A tool's definition has a schema there.
    let arguments = call.get("arguments").or(call.get("parameters"));
    arguments.is_some_and(|arguments| arguments.get("properties").is_none())
        && call["name"].as_str().is_some_and(|name| kit.offers(name))
}
