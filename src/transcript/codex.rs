//! Codex's rollout files.

use std::io;

use memchr::memmem::Finder;
use serde_json::Value;

use super::ledger::{Ledger, MAIN, Message, Origin, seconds};
use super::scan::Transcript;
use crate::prices::{Bill, Tokens};

const MARKS: [&str; 4] =
    ["\"token_usage_record\"", "\"token_count\"", "\"turn_context\"", "\"session_meta\""];

pub fn read(transcript: &Transcript, ledger: &Ledger) -> io::Result<()> {
    let marks = MARKS.map(Finder::new);
    let mut origin =
        Origin { model: "unknown".to_owned(), role: MAIN.to_owned(), ..Origin::default() };
    let mut has_records = false;
    transcript.lines(ledger, |bytes, offset| {
        if marks.iter().all(|mark| mark.find(bytes).is_none()) {
            return Some(());
        }
        let line: Value = serde_json::from_slice(bytes).ok()?;
        let payload = &line["payload"];
        let (usage, id) = match line["type"].as_str() {
            Some("session_meta") if offset == 0 => {
                origin = origin_of(payload);
                return Some(());
            }
            Some("token_usage_record") => {
                has_records = true;
                (
                    &payload["usage"],
                    payload["response_id"].as_str().map_or_else(|| line.to_string(), str::to_owned),
                )
            }
            // Before 0.153 these are all there is. One may be repeated, with the same running total.
            Some("event_msg") if !has_records => (
                &payload["info"]["last_token_usage"],
                format!("{}{}", origin.session, payload["info"]["total_token_usage"]),
            ),
            _ => (&Value::Null, String::new()),
        };
        if let Some(model) = payload["model"].as_str() {
            model.clone_into(&mut origin.model);
        }
        if usage.is_object() {
            let time = seconds(line["timestamp"].as_str()?)?;
            ledger.add(
                id,
                Message {
                    bill: bill(usage),
                    time,
                    origin: ledger.name(&origin),
                    rank: transcript.age_rank,
                },
            );
        }
        Some(())
    })
}

fn origin_of(meta: &Value) -> Origin {
    let text = |key: &str| meta[key].as_str().unwrap_or_default().to_owned();
    let role = match text("thread_source").as_str() {
        "" | "user" if meta["source"].get("subagent").is_none() => MAIN.to_owned(),
        "" | "user" => "subagent".to_owned(),
        source => source.trim_start_matches("fable-").to_owned(),
    };
    Origin { model: "unknown".to_owned(), role, session: text("id"), project: text("cwd") }
}

/// Codex counts what is read from the cache or written to it as input; here the three are apart.
fn bill(usage: &Value) -> Bill {
    let count =
        |key: &str| usage[key].as_u64().and_then(|count| u32::try_from(count).ok()).unwrap_or(0);
    let read = count("cached_input_tokens");
    let write_5m = count("cache_write_input_tokens");
    let input = count("input_tokens").saturating_sub(read).saturating_sub(write_5m);
    let tokens = Tokens { input, output: count("output_tokens"), read, write_5m, write_1h: 0 };
    Bill { tokens, ..Bill::default() }
}
