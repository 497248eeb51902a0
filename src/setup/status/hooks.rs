//! Checks the registered hooks, and runs the gate's to prove that it denies.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Examiner, Layer::Enforcement};
use crate::host::{self, Folders};
use crate::setup::hooks::{handlers, is_ours, words};
use crate::setup::json::{self, parent_of};
use crate::sys::process;

impl Examiner<'_> {
    pub(super) fn hooks(&mut self, name: &str, registration: &Value) {
        let settings = match self.text_of(name).and_then(|text| json::parse(&text)) {
            Ok(settings) => settings,
            Err(error) => {
                return self.fail(
                    Enforcement,
                    format!("{name}: {error:#}"),
                    "correct the file; until then the client skips all of it",
                );
            }
        };
        let all = handlers(&settings);
        if let Some(event) = malformed(&settings) {
            self.fail(
                Enforcement,
                format!("{name}: a hook under {event} is malformed"),
                "correct or remove it; it can make the client drop every hook",
            );
        }
        let ours_for = |event: &str| {
            all.iter().find(|(pointer, handler)| {
                pointer.split('/').nth(2) == Some(event) && is_ours(handler, &self.record.programs)
            })
        };
        let has = |event: &str, tools: &str| {
            let group = ours_for(event)
                .and_then(|(pointer, _)| settings.pointer(parent_of(parent_of(pointer))));
            group.is_some_and(|group| covers(group["matcher"].as_str().unwrap_or_default(), tools))
        };
        let wanted = registration["hooks"].as_object().into_iter().flatten();
        let missing: Vec<&str> = wanted
            .filter(|(event, groups)| {
                !has(event, groups[0]["matcher"].as_str().unwrap_or_default())
            })
            .map(|(event, _)| event.as_str())
            .collect();
        let gate = ours_for("PreToolUse").map(|(_, handler)| handler.clone());
        if missing.is_empty() {
            self.pass(Enforcement, format!("{name} registers the hooks"));
        } else if gate.is_none() {
            self.fail(
                Enforcement,
                format!("{name} does not register the PreToolUse hook"),
                self.reinstall(),
            );
        } else {
            self.fail(
                Enforcement,
                format!(
                    "{name} lacks the hook, or part of its matcher, for {}",
                    missing.join(", ")
                ),
                self.reinstall(),
            );
        }
        let ours =
            || all.iter().map(|(_, one)| one).filter(|one| is_ours(one, &self.record.programs));
        let altered = ours().find_map(|one| {
            ["if", "async"]
                .into_iter()
                .find(|key| !matches!(one[key], Value::Null | Value::Bool(false)))
        });
        let mut others: BTreeSet<String> = ours().map(program_of).collect();
        others.retain(|other| gate.as_ref().is_none_or(|gate| program_of(gate) != *other));
        if let Some(key) = altered {
            self.fail(
                Enforcement,
                format!("{name}: \"{key}\" on fable's hook lets calls past it"),
                self.reinstall(),
            );
        }
        for program in others {
            self.executable(&program);
        }
        if let Some(gate) = gate.filter(|gate| self.executable(&program_of(gate))) {
            self.try_out(&gate);
        }
    }

    fn try_out(&mut self, gate: &Value) {
        if crate::setup::lodging::due(self.folders).is_some() {
            self.fail(
                Enforcement,
                "the hook is not the version that npm has installed",
                self.reinstall(),
            );
        }
        match probe(gate, self.folders) {
            Ok(()) => self.pass(Enforcement, "the hook denies a sample shell write"),
            Err(error) => self.fail(
                Enforcement,
                format!("the hook did not deny a sample shell write: {error:#}"),
                self.reinstall(),
            ),
        }
    }

    /// Reports a program that cannot be started.
    pub(super) fn executable(&mut self, program: &str) -> bool {
        if process::locate(program).is_some() {
            return true;
        } else if Path::new(program).is_file() {
            let fix = format!("run `chmod +x {}`", crate::ui::text::shell_quote(program));
            self.fail(Enforcement, format!("{program} is not executable"), fix);
        } else {
            self.fail(Enforcement, format!("{program} is missing"), self.reinstall());
        }
        false
    }
}

fn program_of(handler: &Value) -> String {
    words(handler).into_iter().next().unwrap_or_default()
}

/// An empty matcher stands for every tool.
fn covers(matcher: &str, wanted: &str) -> bool {
    let tools = |matcher: &'_ str| -> BTreeSet<String> {
        let names = matcher.trim_start_matches("^(").trim_end_matches(")$").split(['|', ',']);
        names.map(|name| name.trim().to_owned()).collect()
    };
    matches!(matcher, "" | "*" | ".*") || tools(wanted).is_subset(&tools(matcher))
}

fn malformed(settings: &Value) -> Option<&String> {
    let sound_handler = |handler: &Value| {
        handler["type"]
            .as_str()
            .is_some_and(|kind| kind != "command" || handler["command"].is_string())
            && (handler["timeout"].is_null() || handler["timeout"].is_number())
    };
    let sound_group = |group: &Value| {
        (group["matcher"].is_null() || group["matcher"].is_string())
            && group["hooks"].as_array().is_some_and(|all| all.iter().all(sound_handler))
    };
    let mut events = settings["hooks"].as_object()?.iter();
    events
        .find(|(_, groups)| !groups.as_array().is_some_and(|groups| groups.iter().all(sound_group)))
        .map(|(event, _)| event)
}

/// Runs the handler as the client would, against a scratch folder whose switch is on.
fn probe(handler: &Value, folders: &Folders) -> Result<()> {
    let scratch = tempfile::tempdir().context("cannot make a scratch folder")?;
    std::fs::write(Folders { root: scratch.path().to_owned(), ..folders.clone() }.switch(), "on")?;
    let line = handler["command"].as_str().unwrap_or_default();
    let mut command = if handler["args"].is_array() {
        let mut command = Command::new(line);
        command.args(&words(handler)[1..]);
        command
    } else if line.ends_with(crate::setup::hooks::KEEPS_EXIT_CODE) {
        process::powershell(line)
    } else {
        process::shell(line)
    };
    command
        .env(folders.host.folder_variable, scratch.path())
        .env_remove("FABLE")
        .env_remove(host::ROLE_VARIABLE);
    let payload = json!({
        "hook_event_name": "PreToolUse",
        "session_id": "status",
        "cwd": "/",
        "tool_name": "Bash",
        "tool_input": { "command": "echo 1 > sample.py" },
    });
    let output = process::output(&mut command, payload.to_string().as_bytes())?;
    ensure!(
        output.status.code() == Some(2)
            && String::from_utf8_lossy(&output.stderr).contains("sample.py"),
        "it ended with {}",
        output.status
    );
    Ok(())
}
