//! The status-line segment. The client runs it on every redraw, so it shares the hook's fast path.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::host::{Folders, Host, Payload};
use crate::store;
use crate::store::session::Sessions;
use crate::sys::clock;
use crate::sys::content::decode;

/// Prints the segment, after the output of the user's own `wrapped` command.
pub fn run(wrapped: Option<&str>) -> u8 {
    let input = super::read_input().unwrap_or_default();
    let mut line = wrapped.and_then(|command| output_of(command, &input)).unwrap_or_default();
    line.truncate(line.trim_ascii_end().len());
    if !line.is_empty() {
        line.extend(" · ".bytes());
    }
    line.extend(
        segment(&Payload::parse(&decode(&input)).unwrap_or_default()).bytes().chain([b'\n']),
    );
    _ = io::stdout().write_all(&line);
    0
}

fn output_of(command: &str, input: &[u8]) -> Option<Vec<u8>> {
    // The client runs status lines with bash where there is one, and people rely on that.
    let start = |shell| {
        Command::new(shell)
            .args(["-c", command])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
    };
    let mut child = start("bash").or_else(|_| start("/bin/sh")).ok()?;
    // A command that never reads its input is fine.
    _ = child.stdin.take()?.write_all(input);
    Some(child.wait_with_output().ok()?.stdout)
}

fn segment(payload: &Payload) -> String {
    let Some(folders) = Folders::of(Host::Claude).ok().filter(store::switch::is_active) else {
        return "fable off".to_owned();
    };
    let cwd = payload
        .text("cwd")
        .or_else(|| payload.object("workspace").text("current_dir"))
        .unwrap_or_default();
    let limit = store::config::load(&folders, Path::new(&cwd)).gate.limit;
    let state = payload
        .text("session_id")
        .and_then(|id| Sessions::on_disk(&folders).peek(&id))
        .unwrap_or_default();
    let used = if payload.text("prompt_id").is_some_and(|id| id == state.prompt_id) {
        state.turn.files.len()
    } else {
        0
    };
    format!("fable {used}/{}", limit.max(used) + state.grant(clock::now()))
}
