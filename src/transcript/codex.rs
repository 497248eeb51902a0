//! Codex's rollout files.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::PathBuf;

use memchr::memmem::Finder;
use serde_json::Value;

use super::ledger::{Key, Ledger, MAIN, Message, Origin, key_of, seconds};
use super::period::Period;
use super::scan::{Transcript, scan};
use crate::prices::{Bill, Tokens};

const MARKS: [&str; 4] =
    ["\"token_usage_record\"", "\"token_count\"", "\"turn_context\"", "\"session_meta\""];

#[derive(Default)]
struct Thread {
    id: String,
    /// The thread that it was forked from or spawned by.
    parent: Option<String>,
    /// Before 0.153 a request has no id, only the running total that it led to. A thread begins with
    /// a copy of its parent's, dated anew.
    counted: Vec<(Key, Message)>,
    /// Those totals, with the ones that a newer Codex writes beside its records.
    totals: HashSet<Key>,
}

/// Every request in the rollouts that may fall in the period, each once.
pub fn read_all(roots: &[PathBuf], period: &Period) -> Ledger {
    let (ledger, threads) = scan(roots, period, read);
    let older = older_parents(roots, period, &threads);
    let by_id: HashMap<&str, &Thread> =
        threads.iter().chain(&older).map(|thread| (thread.id.as_str(), thread)).collect();
    for thread in &threads {
        let parent = thread.parent.as_deref().and_then(|id| by_id.get(id));
        for (total, message) in &thread.counted {
            if !parent.is_some_and(|parent| parent.totals.contains(total)) {
                ledger.add((&thread.id, total), *message);
            }
        }
    }
    ledger
}

/// The parents that were last written before the period. A file's name has its thread's id.
fn older_parents(roots: &[PathBuf], period: &Period, threads: &[Thread]) -> Vec<Thread> {
    let children = threads.iter().filter(|thread| !thread.counted.is_empty());
    let mut missing: HashSet<&str> = children.filter_map(|one| one.parent.as_deref()).collect();
    for thread in threads {
        missing.remove(thread.id.as_str());
    }
    if missing.is_empty() || period.start.is_none() {
        return Vec::new();
    }
    let always = Period { start: None, end: None, zone: period.zone.clone() };
    let (_, found) = scan(roots, &always, |transcript, ledger| {
        let name = transcript.parts.last().map_or("", String::as_str);
        missing.iter().any(|id| name.contains(id)).then(|| read(transcript, ledger)).transpose()
    });
    found.into_iter().flatten().collect()
}

fn read(transcript: &Transcript, ledger: &Ledger) -> io::Result<Thread> {
    let marks = MARKS.map(Finder::new);
    let mut thread = Thread::default();
    let mut origin = origin_of(&Value::Null);
    let mut has_records = false;
    transcript.lines(ledger, |bytes, offset| {
        if marks.iter().all(|mark| mark.find(bytes).is_none()) {
            return Some(());
        }
        let line: Value = serde_json::from_slice(bytes).ok()?;
        let payload = &line["payload"];
        if let Some(model) = payload["model"].as_str() {
            model.clone_into(&mut origin.model);
        }
        let message = |usage: &Value| {
            let time = seconds(line["timestamp"].as_str()?)?;
            Some(Message {
                bill: bill(usage),
                time,
                origin: ledger.name(&origin),
                rank: transcript.age_rank,
            })
        };
        let info = &payload["info"];
        match line["type"].as_str() {
            Some("session_meta") if offset == 0 => {
                origin = origin_of(payload);
                let spawner = &payload["source"]["subagent"]["thread_spawn"]["parent_thread_id"];
                thread.parent =
                    payload["forked_from_id"].as_str().or(spawner.as_str()).map(String::from);
                thread.id.clone_from(&origin.session);
            }
            Some("token_usage_record") if payload["usage"].is_object() => {
                has_records = true;
                let id =
                    payload["response_id"].as_str().map_or_else(|| line.to_string(), String::from);
                ledger.add(id, message(&payload["usage"])?);
            }
            Some("event_msg") if info["last_token_usage"].is_object() => {
                // A newer Codex adds fields to the totals that it copies.
                let sums = &info["total_token_usage"];
                let total = key_of([sums["input_tokens"].as_u64(), sums["output_tokens"].as_u64()]);
                if thread.totals.insert(total) && !has_records {
                    thread.counted.push((total, message(&info["last_token_usage"])?));
                }
            }
            _ => {}
        }
        Some(())
    })?;
    Ok(thread)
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
