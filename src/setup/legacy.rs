//! The original Python gate: its hook makes way for ours, and comes back on uninstall.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::hooks::{handlers, removable, words};
use super::json::{Document, parent_of};
use super::plan::Plan;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Displaced {
    /// Where the text stood: a whole group, or one handler in a shared group.
    pointer: String,
    text: String,
    matcher: Value,
    handler: Value,
}

pub fn script_of(handler: &Value) -> Option<String> {
    words(handler).into_iter().find(|word| word.ends_with("orchestration-gate.py"))
}

pub fn displace(document: &mut Document, plan: &mut Plan) -> Result<()> {
    for (pointer, handler) in handlers(&document.get(""))
        .into_iter()
        .rev()
        .filter(|(_, handler)| script_of(handler).is_some())
    {
        let matcher = document.get(parent_of(parent_of(&pointer)))["matcher"].clone();
        let pointer = removable(document, &pointer);
        let displaced = Displaced {
            text: document.raw(&pointer).unwrap_or_default().to_owned(),
            pointer,
            matcher,
            handler,
        };
        document.remove(&displaced.pointer)?;
        if !plan.record.legacy_hooks.contains(&displaced) {
            plan.record.legacy_hooks.push(displaced);
        }
        plan.notes.push(
            "Replaced the Python gate's hook; your files, switch and state are kept".to_owned(),
        );
    }
    Ok(())
}

pub fn bring_back(document: &mut Document, plan: &mut Plan) -> Result<()> {
    if handlers(&document.get("")).iter().any(|(_, handler)| script_of(handler).is_some()) {
        return Ok(());
    }
    for displaced in plan.record.legacy_hooks.iter().rev() {
        let script = script_of(&displaced.handler).unwrap_or_default();
        if !Path::new(&script).is_file() {
            plan.notes.push(format!(
                "Did not restore the Python gate's hook: {script} is gone, and a missing script \
                 blocks every tool call"
            ));
            continue;
        }
        let list = parent_of(&displaced.pointer);
        let event = displaced.pointer.split('/').take(3).collect::<Vec<_>>().join("/");
        let has_its_place =
            list == event || document.get(parent_of(list))["matcher"] == displaced.matcher;
        if has_its_place && document.get(list).is_array() {
            document.insert_raw(
                list,
                displaced.pointer[list.len() + 1..].parse()?,
                &displaced.text,
            )?;
        } else if document.get(&event).is_array() {
            document.append(&event, None, &json!({ "matcher": displaced.matcher.as_str().unwrap_or_default(), "hooks": [displaced.handler] }))?;
        } else {
            continue;
        }
        plan.notes.push("Restored the Python gate's hook".to_owned());
    }
    Ok(())
}
