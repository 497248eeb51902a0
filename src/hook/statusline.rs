//! The status-line segment. The client runs it on every redraw, so it shares the hook's fast path.

use std::io::{self, Write};
use std::path::Path;
use std::process::Stdio;

use crate::gate::Turn;
use crate::host::quota::Window;
use crate::host::{Folders, Host, Payload};
use crate::session;
use crate::store;
use crate::sys::content::decode;
use crate::sys::{clock, process};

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
    // The shell that the client would have run it in.
    let mut child =
        process::shell(command).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?;
    // A command that never reads its input is fine.
    _ = child.stdin.take()?.write_all(input);
    Some(child.wait_with_output().ok()?.stdout)
}

fn segment(payload: &Payload) -> String {
    let (folders, now) =
        (Folders::of(Host::Claude).ok().filter(store::switch::is_active), clock::now());
    let (limits, cache) = (payload.object("rate_limits"), payload.object("prompt_cache"));
    let week: Option<Window> = limits.get("seven_day");
    if let Some((folders, week)) = folders.as_ref().zip(week) {
        // The figures date from the last response, which is when the cache's clock started.
        let lifetime = if cache.text("ttl").as_deref() == Some("5m") { 300 } else { clock::HOUR };
        let heard =
            cache.get("expires_at").map_or(now, |end: u64| end.saturating_sub(lifetime).min(now));
        if let Err(error) = store::quota::report(folders, week, heard) {
            store::log::fail_open(folders, "", "quota", &format!("{error:#}"));
        }
    }
    let usage = payload.object("context_window").object("current_usage");
    let parts = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    let context = parts.iter().filter_map(|part| usage.get(part)).fold(0, u64::saturating_add);
    let is_cold = cache.get("warm") == Some(false) && cache.get("caching_observed") != Some(false);
    let parts = [
        Some(
            folders
                .map_or_else(|| "fable off".to_owned(), |folders| budget(&folders, payload, now)),
        ),
        (context >= 1000).then(|| format!("{}k context", (context + 500) / 1000)),
        is_cold.then(|| "cache cold".to_owned()),
        limits.get("five_hour").map(|window: Window| format!("5h {:.0}%", window.used)),
        week.map(|week| week.as_week(now)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn budget(folders: &Folders, payload: &Payload, now: u64) -> String {
    let cwd = payload.text("cwd").or_else(|| payload.object("workspace").text("current_dir"));
    let gate = store::config::load(folders, Path::new(&cwd.unwrap_or_default())).gate;
    let state = payload.text("session_id").and_then(|id| session::peek(folders, &id));
    let state = state.unwrap_or_default();
    if state.turn.is_paused {
        return "fable paused".to_owned();
    }
    let is_this_turn = payload.text("prompt_id").is_some_and(|id| id == state.prompt_id);
    let turn = if is_this_turn { &state.turn } else { &Turn::default() };
    let files = turn.files.len();
    let mut text = format!("fable {files}/{}", gate.limit.max(files) + state.grant(now));
    if let Some(most) = gate.lines
        && turn.lines > 0
    {
        text += &format!(", {}/{most} lines", turn.lines);
    }
    if let Some(most) = gate.handover
        && turn.handover.worked > 0
    {
        text += &format!(", {}/{most} round trips", turn.handover.worked);
    }
    text
}
