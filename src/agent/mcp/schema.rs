//! MCP allows any JSON Schema, and one tool's can make a model's server refuse every request.

use serde_json::{Map, Value, json};

const CHOICES: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const LONGEST_RULE: usize = 600;

/// A plain object at the top. The MCP server still checks the arguments by its own schema.
pub fn acceptable(original: &Map<String, Value>) -> Value {
    let whole = Value::from(original.clone());
    let mut schema = original.clone();
    let mut rules = Vec::new();
    if let Some(Value::Object(target)) = referred_to(&whole, &whole) {
        schema.extend(target.clone());
    }
    let mut properties =
        schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    for key in CHOICES {
        let Some(Value::Array(branches)) = schema.shift_remove(key) else { continue };
        let branches: Vec<&Value> =
            branches.iter().map(|one| referred_to(one, &whole).unwrap_or(one)).collect();
        for branch in &branches {
            add_properties(&mut properties, branch);
        }
        let sets: Vec<String> = branches.iter().filter_map(|one| required_by(one)).collect();
        if !sets.is_empty() {
            rules.push(format!("Give {}.", sets.join(if key == "allOf" { ", " } else { "; or " })));
        }
    }
    for key in ["$ref", "not", "enum", "const"] {
        schema.shift_remove(key);
    }
    if !rules.is_empty() {
        let about = schema.get("description").and_then(Value::as_str).unwrap_or_default();
        let rules = crate::ui::text::shorten(&rules.join(" "), LONGEST_RULE);
        schema.insert("description".to_owned(), format!("{about} {rules}").trim().into());
    }
    schema.insert("type".to_owned(), "object".into());
    schema.insert("properties".to_owned(), properties.into());
    let mut schema = Value::from(schema);
    give_lists_items(&mut schema);
    schema
}

fn referred_to<'s>(schema: &Value, whole: &'s Value) -> Option<&'s Value> {
    whole.pointer(schema["$ref"].as_str()?.strip_prefix('#')?)
}

fn required_by(branch: &Value) -> Option<String> {
    let names: Vec<&str> =
        branch["required"].as_array()?.iter().filter_map(Value::as_str).collect();
    Some(names.join(", "))
}

/// Where branches disagree about a property, it may be as in either.
fn add_properties(properties: &mut Map<String, Value>, branch: &Value) {
    for (name, schema) in branch["properties"].as_object().into_iter().flatten() {
        let known = properties.entry(name).or_insert_with(|| schema.clone());
        if known != schema {
            *known = json!({ "anyOf": [known, schema] });
        }
    }
}

/// OpenAI and Gemini refuse a list that does not say what is in it.
fn give_lists_items(schema: &mut Value) {
    match schema {
        Value::Object(fields) => {
            if fields.get("type").is_some_and(|kind| kind == "array") {
                fields.entry("items").or_insert(json!({}));
            }
            fields.values_mut().for_each(give_lists_items);
        }
        Value::Array(schemas) => schemas.iter_mut().for_each(give_lists_items),
        _ => {}
    }
}
