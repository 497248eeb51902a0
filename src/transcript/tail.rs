//! What the end of a transcript says about a session's latest request. The hook asks this, so no
//! more of the file is read than it takes.

use std::path::Path;

use memchr::memmem;
use serde_json::Value;

use crate::host::quota::Window;
use crate::prices::{Rates, Tokens};
use crate::sys::clock::{self, HOUR};
use crate::sys::files;

/// Each is tried in turn, since one line may hold a whole file.
const LENGTHS: [u64; 3] = [32 << 10, 512 << 10, 8 << 20];
const MINUTES_IN_A_WEEK: u64 = 7 * 24 * 60;

/// The first answer of `read` to the lines that hold one of `marks`, newest first.
fn find<T>(
    transcript: &str,
    marks: &[&str],
    mut read: impl FnMut(&Value) -> Option<T>,
) -> Option<T> {
    for length in LENGTHS {
        let bytes = files::read_end(Path::new(transcript), length).ok()?;
        let is_marked =
            |line: &&[u8]| marks.iter().any(|mark| memmem::find(line, mark.as_bytes()).is_some());
        let mut lines = bytes.rsplit(|byte| *byte == b'\n').filter(is_marked);
        let found = lines
            .find_map(|line| read(&serde_json::from_str(&crate::sys::content::decode(line)).ok()?));
        if found.is_some() || (bytes.len() as u64) < length {
            return found;
        }
    }
    None
}

/// Claude Code's latest main request.
#[derive(Clone)]
pub struct Request {
    pub model: String,
    /// What the next request will send again.
    pub tokens: u64,
    pub time: u64,
    pub cached_for: u64,
}

impl Request {
    /// What it costs to send the context again after the cache has expired, and before.
    pub fn cold_and_warm(&self, rates: Rates) -> (f64, f64) {
        let context = self.tokens as f64;
        let cold = if self.cached_for < HOUR {
            Tokens { write_5m: context, ..Tokens::default() }
        } else {
            Tokens { write_1h: context, ..Tokens::default() }
        };
        (rates.cost(cold), rates.cost(Tokens { read: context, ..Tokens::default() }))
    }
}

/// `None` too if the conversation has been compacted since.
pub fn claude_request(transcript: &str) -> Option<Request> {
    let is_main = |line: &Value| line["isSidechain"] != true;
    let count = |line: &Value, key: &str| {
        line["message"]["usage"].pointer(key).and_then(Value::as_u64).unwrap_or(0)
    };
    let (model, tokens, time) =
        find(transcript, &["\"usage\"", "\"compact_boundary\""], |line| {
            if line["subtype"] == "compact_boundary" && is_main(line) {
                return Some(None);
            }
            let keys = [
                "/input_tokens",
                "/output_tokens",
                "/cache_read_input_tokens",
                "/cache_creation_input_tokens",
            ];
            let tokens = keys.iter().map(|key| count(line, key)).fold(0, u64::saturating_add);
            let model = line["message"]["model"].as_str().unwrap_or_default().to_owned();
            let time = clock::parse(line["timestamp"].as_str()?)?;
            (line["type"] == "assistant" && is_main(line) && tokens > 0)
                .then_some(Some((model, tokens, time)))
        })??;
    let cached_for = find(transcript, &["\"usage\""], |line| {
        let wrote =
            |kind: &str| count(line, &format!("/cache_creation/ephemeral_{kind}_input_tokens")) > 0;
        let asked =
            |kind: &str| is_main(line) && (wrote(kind) || line["promptCacheRequested"] == kind);
        [("1h", HOUR), ("5m", 300)].into_iter().find(|(kind, _)| asked(kind))
    });
    // When unsure, the cache counts as warm for longer.
    Some(Request {
        model,
        tokens,
        time,
        cached_for: cached_for.map_or(HOUR, |(_, seconds)| seconds),
    })
}

/// The id of Codex's latest response.
pub fn codex_response(rollout: &str) -> Option<String> {
    find(rollout, &["\"token_usage_record\""], |line| {
        Some(line["payload"]["response_id"].as_str()?.to_owned())
    })
}

/// The weekly use that Codex last recorded, and when.
pub fn codex_week(rollout: &str) -> Option<(Window, u64)> {
    find(rollout, &["\"rate_limits\""], |line| {
        let limits = line["payload"].get("rate_limits")?;
        let mut windows = [&limits["primary"], &limits["secondary"]].into_iter();
        let week = windows.find(|window| window["window_minutes"] == MINUTES_IN_A_WEEK);
        let week = week.and_then(|week| serde_json::from_value(week.clone()).ok());
        Some(week.zip(line["timestamp"].as_str().and_then(clock::parse)))
    })?
}
