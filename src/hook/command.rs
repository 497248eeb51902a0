//! `/fable …`, typed in a session. The hook answers in the model's place, so nothing is spent.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::host::{Host, Payload};
use crate::sys::{env, process};

const COMMANDS: &str = "week on off status allow pause resume preset undo report replay explain diff \
                        checkpoints log policy roles config";

/// What the command prints, or why it cannot be run.
pub fn answer(words: &str, payload: &Payload) -> String {
    run(words, payload).unwrap_or_else(|error| format!("fable: {error:#}"))
}

fn run(words: &str, payload: &Payload) -> Result<String> {
    let mut words = shlex::split(words).context("a quote is not closed")?;
    if words.is_empty() {
        words.push("status".to_owned());
    }
    ensure!(
        COMMANDS.split(' ').any(|command| command == words[0]),
        "in a session, /fable takes one of: {}",
        COMMANDS.replace(' ', ", ")
    );
    let mut command = Command::new(env::current_program()?);
    command.args(words).env("NO_COLOR", "1");
    command.envs(payload.text("session_id").map(|id| (Host::Claude.session_variable, id)));
    if let Some(folder) = payload.text("cwd") {
        command.current_dir(folder);
    }
    let output = process::output(&mut command, &[])?;
    let parts = [&output.stdout, &output.stderr]
        .map(|bytes| String::from_utf8_lossy(bytes).trim_end().to_owned());
    Ok(parts.join("\n").trim().to_owned())
}
