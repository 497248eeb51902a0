//! The original Python gate: its hook makes way for ours, and comes back on uninstall.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::hooks::{handlers, removable, words};
use super::json::{Document, parent_of};
use super::plan::Plan;
use crate::host::Folders;
use crate::sys::files;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Displaced {
    /// Where the text stood: a whole group, or one handler in a shared group.
    pointer: String,
    text: String,
    matcher: Value,
    handler: Value,
}

const SCRIPT: &str = "orchestration-gate.py";

fn names_script(command: &str) -> bool {
    command.split(|c: char| c.is_whitespace() || "/\"';&|()".contains(c)).any(|word| word == SCRIPT)
}

pub fn is_python_gate(handler: &Value) -> bool {
    names_script(&words(handler).join(" "))
}

/// Removing a hook that also runs something else would silence that too.
fn runs_nothing_else(handler: &Value) -> bool {
    let is_glue = |part: &str| {
        let first = part.split_whitespace().next().unwrap_or(":");
        matches!(first, ":" | "true" | "exit" | "cd" | "export" | "test" | "[" | "[[" | "if" | "fi")
    };
    let command = words(handler).join(" ").replace("&&", ";");
    command.split([';', '|', '\n']).all(|part| names_script(part) || is_glue(part))
}

fn script_exists(handler: &Value) -> bool {
    let words = words(handler);
    let bare = |word: &String| word.trim_end_matches(';').to_owned();
    let folder = words.iter().skip_while(|word| *word != "cd").nth(1).map(bare).unwrap_or_default();
    let word = words.iter().find(|word| names_script(word)).map(bare).unwrap_or_default();
    let path = Path::new(&folder).join(&word);
    // The word may be a whole command, as after `bash -c`.
    let is_command = word.contains(' ') && words.len() > 1;
    (path.is_absolute() && path.is_file())
        || (is_command && script_exists(&json!({ "command": word })))
}

pub fn displace(document: &mut Document, plan: &mut Plan) -> Result<()> {
    for (pointer, handler) in
        handlers(&document.get("")).into_iter().rev().filter(|(_, handler)| is_python_gate(handler))
    {
        if !runs_nothing_else(&handler) {
            plan.notes.push(format!(
                "Kept a hook that runs more than the Python gate; take {SCRIPT} out of it yourself"
            ));
            continue;
        }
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
    let present = handlers(&document.get(""));
    if present.iter().any(|(_, handler)| is_python_gate(handler) && runs_nothing_else(handler)) {
        return Ok(());
    }
    for displaced in plan.record.legacy_hooks.iter().rev() {
        if !script_exists(&displaced.handler) {
            plan.notes.push(format!(
                "Did not restore the Python gate's hook, `{}`: its script is gone or cannot be located, and a missing \
                 script blocks every tool call",
                words(&displaced.handler).join(" ")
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

pub fn will_come_back(plan: &Plan) -> bool {
    plan.record.legacy_hooks.iter().any(|displaced| script_exists(&displaced.handler))
}

/// Codex reads its `AGENTS.md` beside our instructions, and the root would follow either.
pub fn hand_made_launcher(folders: &Folders) -> Option<String> {
    let read = |name| {
        let file = folders.root.join(name);
        Some((files::read_text(&file).ok()??, file))
    };
    let (text, file) = read("AGENTS.override.md").or_else(|| read("AGENTS.md"))?;
    let signs = ["codex-role", "orchestration/bin", "codex exec", "spawn_agent"];
    let (line, sign) = text.lines().zip(1..).find_map(|(line, number)| {
        Some((number, signs.into_iter().find(|sign| line.contains(sign))?))
    })?;
    Some(format!(
        "{}:{line} mentions `{sign}`. If it tells Codex to delegate that way, it contradicts \
         fable's delegate tool; take that part out",
        file.display()
    ))
}
