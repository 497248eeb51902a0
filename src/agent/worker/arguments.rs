//! Models often quote a number, a boolean or a list. The tool's schema says what was meant.

use serde_json::Value;

use crate::agent::message::Call;

pub fn fit(call: &mut Call, definitions: &[Value]) {
    let tool = definitions.iter().find(|tool| tool["function"]["name"] == call.name);
    let Some(tool) = tool else { return };
    let Ok(given) = serde_json::from_str::<Value>(&call.arguments) else { return };
    let mut fitted = given.clone();
    fit_value(&mut fitted, &tool["function"]["parameters"]);
    if fitted != given {
        call.arguments = fitted.to_string();
    }
}

fn allows(schema: &Value, kind: &str) -> bool {
    let branches = ["anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array());
    schema["type"] == kind
        || schema["type"].as_array().is_some_and(|kinds| kinds.iter().any(|one| one == kind))
        || branches.flatten().any(|branch| allows(branch, kind))
}

fn is_allowed(value: &Value, schema: &Value) -> bool {
    match value {
        Value::Null => allows(schema, "null"),
        Value::Bool(_) => allows(schema, "boolean"),
        Value::Number(number) => {
            allows(schema, "number") || (!number.is_f64() && allows(schema, "integer"))
        }
        Value::String(_) => allows(schema, "string"),
        Value::Array(_) => allows(schema, "array"),
        Value::Object(_) => allows(schema, "object"),
    }
}

/// The value as another type, where that loses nothing.
fn reread(value: &Value) -> Option<Value> {
    let text = match value {
        Value::String(text) => text.trim().to_owned(),
        Value::Number(number) => number.to_string(),
        _ => return None,
    };
    let text = text.strip_suffix(".0").unwrap_or(&text);
    // The second is for Python's `True`.
    serde_json::from_str(text)
        .ok()
        .or_else(|| text.to_lowercase().parse::<bool>().ok().map(Value::from))
}

fn fit_value(value: &mut Value, schema: &Value) {
    if !is_allowed(value, schema)
        && let Some(meant) = reread(value).filter(|meant| is_allowed(meant, schema))
    {
        *value = meant;
    }
    match value {
        Value::Object(fields) => {
            for (name, field) in fields {
                fit_value(field, &schema["properties"][name]);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fit_value(item, &schema["items"])),
        _ => {}
    }
}
