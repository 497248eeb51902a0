//! fable-agent, through its real binary and against a scripted server on loopback.
//! These need a Unix shell; `tests/portable` is what runs on Windows.

#![cfg(unix)]

#[path = "../support/mod.rs"]
mod support;

mod approvals;
mod commands;
mod conducting;
mod config;
mod context;
mod delegating;
mod editing;
mod images;
mod limits;
mod mcp;
mod provider;
mod screen;
mod secrets;
mod servers;
mod sessions;
mod steering;
mod tools;

use serde_json::Value;

use support::Home;
use support::provider::{Provider, calls};

/// Makes these calls in one reply, and returns what each gave.
#[track_caller]
fn results(home: &mut Home, flags: &str, made: &[(&str, Value)]) -> Vec<String> {
    let provider = Provider::scripted([calls(made)]);
    home.serve(&provider);
    home.set("OPENROUTER_API_KEY", support::provider::KEY);
    let outcome = home.agent(&[flags.split_whitespace().collect(), vec!["do it"]].concat());
    let has_refused_edits = outcome.stderr.contains("refused, with nobody to ask");
    assert_eq!(outcome.code, i32::from(has_refused_edits), "{outcome:#?}");
    let mut results = provider.results();
    results.split_off(results.len() - made.len())
}

#[track_caller]
fn has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in {text:?}");
}
