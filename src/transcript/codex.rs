//! Codex's rollout files.

use std::fs::File;
use std::io::{BufRead, BufReader};

use serde_json::Value;

use super::ledger::{Ledger, MAIN, Message, Origin, seconds};
use super::scan::{Format, Transcript};
use crate::config::Bill;

pub struct Rollouts;

impl Format for Rollouts {
    const MARK: &'static str = "\"token_usage_record\"";
    type Context = (Origin, u32);

    fn open(&self, transcript: &Transcript) -> Self::Context {
        let first_line = File::open(&transcript.path)
            .ok()
            .and_then(|file| BufReader::new(file).lines().next()?.ok());
        let first: Value = first_line
            .and_then(|line| {
                serde_json::from_str(line.trim_start_matches(crate::sys::content::BOM)).ok()
            })
            .unwrap_or_default();
        let text = |key: &str| first["payload"][key].as_str().unwrap_or_default().to_owned();
        let role = match text("thread_source").as_str() {
            "" | "user" if first["payload"]["source"].get("subagent").is_none() => MAIN.to_owned(),
            "" | "user" => "subagent".to_owned(),
            source => source.trim_start_matches("fable-").to_owned(),
        };
        (
            Origin { model: String::new(), role, session: text("id"), project: text("cwd") },
            transcript.age_rank,
        )
    }

    fn read(
        &self,
        (origin, rank): &mut Self::Context,
        bytes: &[u8],
        ledger: &Ledger,
    ) -> Option<()> {
        let line: Value = serde_json::from_slice(bytes).ok()?;
        if line["type"] != "token_usage_record" {
            return Some(());
        }
        let record = &line["payload"];
        let count = |key: &str| {
            record["usage"][key].as_u64().and_then(|count| u32::try_from(count).ok()).unwrap_or(0)
        };
        record["model"].as_str().unwrap_or("unknown").clone_into(&mut origin.model);
        // Codex counts cached input as input; here the two are apart, as they are for Claude Code.
        let cached = count("cached_input_tokens");
        let tokens = [
            count("input_tokens").saturating_sub(cached),
            count("output_tokens"),
            cached,
            count("cache_write_input_tokens"),
            0,
        ];
        let time = seconds(line["timestamp"].as_str()?)?;
        let message = Message {
            bill: Bill { tokens, ..Bill::default() },
            time,
            origin: ledger.name(origin),
            rank: *rank,
        };
        ledger.add(record["response_id"].as_str().map_or(bytes, str::as_bytes), message);
        Some(())
    }
}
