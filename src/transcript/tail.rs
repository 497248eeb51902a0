//! What the end of a transcript says about a session's latest request. The hook asks this, so no
//! more of the file is read than it takes.

use std::path::Path;

use memchr::memmem;
use serde_json::Value;

use crate::gate::model::Tier;
use crate::host::codex;
use crate::host::quota::Reading;
use crate::prices::{Rates, Tokens};
use crate::sys::clock::{self, HOUR};
use crate::sys::{content, files};

/// Each is tried in turn, since one line may hold a whole file.
pub const FAR: &[u64] = &[32 << 10, 512 << 10, 8 << 20];
/// For what every call asks, and that may not be there at all.
pub const NEAR: &[u64] = &[32 << 10, 256 << 10];
const MINUTES_IN_A_WEEK: u64 = 7 * 24 * 60;

/// The first answer of `read` to the lines that hold one of `marks`, newest first.
fn find<T>(
    transcript: &str,
    lengths: &[u64],
    marks: &[&str],
    mut read: impl FnMut(&Value) -> Option<T>,
) -> Option<T> {
    for &length in lengths {
        let bytes = files::read_end(Path::new(transcript), length).ok()?;
        let found = find_in(&bytes, marks, &mut read);
        if found.is_some() || (bytes.len() as u64) < length {
            return found;
        }
    }
    None
}

fn find_in<T>(
    bytes: &[u8],
    marks: &[&str],
    mut read: impl FnMut(&Value) -> Option<T>,
) -> Option<T> {
    let mut places: Vec<usize> =
        marks.iter().flat_map(|mark| memmem::find_iter(bytes, mark.as_bytes())).collect();
    places.sort_unstable();
    let mut start = bytes.len();
    for place in places.into_iter().rev() {
        if place >= start {
            continue;
        }
        start = memchr::memrchr(b'\n', &bytes[..place]).map_or(0, |at| at + 1);
        let end = memchr::memchr(b'\n', &bytes[place..]).map_or(bytes.len(), |at| place + at);
        let line = serde_json::from_str(&content::decode(&bytes[start..end]));
        if let Some(found) = line.ok().and_then(|line| read(&line)) {
            return Some(found);
        }
    }
    None
}

/// Whether a transcript of Claude Code's shows that its session has no Agent tool.
pub fn lacks_agent_tool(transcript: &str) -> bool {
    const MISSING: &str = "No such tool available: Agent";
    const MARKS: [&str; 4] =
        ["\"prompt_snapshot\"", "\"agent_listing_delta\"", MISSING, "\"agentType\""];
    let says = |line: &Value| {
        let answer = &line["message"]["content"][0];
        match line["attachment"]["type"].as_str() {
            Some("prompt_snapshot") => {
                let tools = line["attachment"]["tools"].as_array()?;
                Some(tools.iter().all(|tool| tool["name"] != "Agent"))
            }
            Some("agent_listing_delta") => Some(false),
            _ if line["toolUseResult"]["agentType"].is_string() => Some(false),
            _ if answer["is_error"] != true => None,
            _ => {
                let text = answer["content"].as_str()?.trim_start_matches("<tool_use_error>");
                text.trim_start_matches("Error: ").starts_with(MISSING).then_some(true)
            }
        }
    };
    find(transcript, &FAR[1..2], &MARKS, says).unwrap_or_else(|| {
        let head = files::read_start(Path::new(transcript), FAR[1]).unwrap_or_default();
        let has = |text: &str| memmem::find(&head, text.as_bytes()).is_some();
        // The agents are listed in an attachment before the first reply.
        find_in(&head, &MARKS, says)
            .unwrap_or_else(|| has(r#""type":"attachment""#) && has(r#""type":"assistant""#))
    })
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
        find(transcript, FAR, &["\"usage\"", "\"compact_boundary\""], |line| {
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
    let cached_for = find(transcript, FAR, &["\"usage\""], |line| {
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

fn is_fable(model: &Value) -> bool {
    model.as_str().and_then(Tier::of) == Some(Tier::Top)
}

/// When Claude Code last recorded that the Fable limit was reached.
pub fn fable_hit(transcript: &str, lengths: &[u64]) -> Option<Reading> {
    let marks = ["\"usage_limit_reached\"", "\"model_consent_fallback\""];
    find(transcript, lengths, &marks, |line| {
        let was_refused = line["apiError"] == "usage_limit_reached"
            && is_fable(&line["apiErrorParams"]["limit_model"]);
        let has_moved_on =
            line["subtype"] == "model_consent_fallback" && is_fable(&line["originalModel"]);
        let time = clock::parse(line["timestamp"].as_str()?)?;
        let resets_at = line["quotaLimits"]["resetsAt"].as_u64();
        (was_refused || has_moved_on).then(|| Reading::full(time, resets_at))
    })
}

/// Whether Fable's requests have gone from the hour's cache to the five minutes', as they do on credits.
pub fn has_cache_shortened(transcript: &str) -> bool {
    let mut is_short = false;
    let fall = find(transcript, &NEAR[1..], &["\"promptCacheRequested\""], |line| {
        if line["isSidechain"] == true || !is_fable(&line["message"]["model"]) {
            return None;
        }
        if line["promptCacheRequested"] == "5m" {
            is_short = true;
            return None;
        }
        Some(is_short && line["promptCacheRequested"] == "1h")
    });
    fall == Some(true)
}

/// Whether a thread of Codex's is one of its own subagents, as `/review` is, or is in a turn that
/// plans or has seen the executor fail. No hook hears of a call that failed.
pub fn codex_cannot_delegate(rollout: &str) -> bool {
    let head = files::read_start(Path::new(rollout), NEAR[0]).unwrap_or_default();
    let first_line = head.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let says = |line: &Value| {
        if let Some(mode) = line["payload"]["collaboration_mode_kind"].as_str() {
            return Some(mode == "plan");
        }
        let call = &line["payload"]["item"];
        let answer = call["result"]["content"][0]["text"].as_str()?;
        let is_final = codex::FAILURES.iter().any(|start| answer.starts_with(start));
        (call["status"] == "failed" && is_final).then_some(true)
    };
    memmem::find(first_line, br#""thread_source":"subagent""#).is_some()
        || find(rollout, FAR, &["\"collaboration_mode_kind\"", "\"fable: the "], says) == Some(true)
}

/// The id of Codex's latest response.
pub fn codex_response(rollout: &str) -> Option<String> {
    find(rollout, NEAR, &["\"token_usage_record\""], |line| {
        Some(line["payload"]["response_id"].as_str()?.to_owned())
    })
}

/// The weekly use that Codex last recorded, and when.
pub fn codex_week(rollout: &str) -> Option<Reading> {
    find(rollout, NEAR, &["\"rate_limits\""], |line| {
        let limits = line["payload"].get("rate_limits")?;
        let mut windows = [&limits["primary"], &limits["secondary"]].into_iter();
        let week = windows.find(|window| window["window_minutes"] == MINUTES_IN_A_WEEK);
        let week = week.and_then(|week| serde_json::from_value(week.clone()).ok());
        let time = line["timestamp"].as_str().and_then(clock::parse);
        Some(week.zip(time).map(|(week, time)| Reading { week, time }))
    })?
}
