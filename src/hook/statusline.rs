//! The status-line segment. The client runs it on every redraw, so it shares the hook's fast path.

use std::io::{self, Write};
use std::path::Path;
use std::process::Stdio;

use crate::config::Gate;
use crate::gate::Turn;
use crate::host::quota::{Reading, Window};
use crate::host::{Folders, Host, Payload};
use crate::session;
use crate::store;
use crate::sys::content::decode;
use crate::sys::{clock, process};
use crate::week::Week;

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
    let now = clock::now();
    let folders = Folders::of(Host::Claude).ok();
    let active = folders.as_ref().filter(|folders| store::switch::is_active(folders));
    let limits = payload.object("rate_limits");
    let cache = payload.object("prompt_cache");
    // The figures date from the last response, which is when the cache's clock started.
    let lifetime = if cache.text("ttl").as_deref() == Some("5m") { 300 } else { clock::HOUR };
    let time =
        cache.get("expires_at").map_or(now, |end: u64| end.saturating_sub(lifetime).min(now));
    let all_models = limits.get("seven_day").map(|week| Reading { week, time });
    if let Some((folders, reading)) = active.zip(all_models)
        && let Err(error) = store::quota::report(folders, reading)
    {
        store::log::fail_open(folders, "", "quota", &format!("{error:#}"));
    }
    let cwd = payload.text("cwd").or_else(|| payload.object("workspace").text("current_dir"));
    let config =
        active.map(|folders| store::config::load(folders, Path::new(&cwd.unwrap_or_default())));
    let mut parts = vec![match active.zip(config.as_ref()) {
        Some((folders, config)) => budget(folders, &config.gate, payload, now),
        None => "fable off".to_owned(),
    }];
    let usage = payload.object("context_window").object("current_usage");
    let kinds = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    let context = kinds.iter().filter_map(|kind| usage.get(kind)).fold(0, u64::saturating_add);
    if context >= 1000 {
        parts.push(format!("{}k context", context.saturating_add(500) / 1000));
    }
    if cache.get("warm") == Some(false) && cache.get("caching_observed") != Some(false) {
        parts.push("cache cold".to_owned());
    }
    if let Some(window) = limits.get::<Window>("five_hour") {
        parts.push(format!("5h {:.0}%", window.used));
    }
    if let Some(folders) = &folders {
        let mut week = Week::read(folders, now);
        week.learn_of_all_models(all_models);
        week.bring_up_to(&config.unwrap_or_default(), active.is_some());
        parts.extend(week.in_short());
    }
    parts.join(" · ")
}

fn budget(folders: &Folders, gate: &Gate, payload: &Payload, now: u64) -> String {
    let state = payload.text("session_id").and_then(|id| session::peek(folders, &id));
    let state = state.unwrap_or_default();
    if state.turn.is_paused {
        return "fable paused".to_owned();
    } else if state.told.has_heard_of(session::Topic::Aside) {
        return "fable stands aside".to_owned();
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
