//! Notices a model that makes the same calls, with the same results, again and again.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex::Regex;

use crate::agent::message::Call;

const WARN_AT: usize = 3;
const STOP_AT: usize = 6;

/// Durations and times of day, which differ between two runs that went the same way.
static TIMES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)[\d.]+ ?(ms|s|secs?|seconds)\b|\d\d:\d\d[\d:.,]*").expect("it is valid")
});

#[derive(Default)]
pub struct Repeats {
    /// A hash of each round trip's calls and results.
    seen: HashSet<u64>,
    /// The round trips since the last that brought anything new.
    stale: Vec<u64>,
    present: DefaultHasher,
}

impl Repeats {
    pub fn add(&mut self, call: &Call, result: &str) {
        // A delegate's report and a long output both name something new each time, at their end.
        let result = result.split("\n[fable-agent:").next().unwrap_or_default();
        let result = TIMES.replace_all(result, "");
        (&call.name, &call.arguments, result).hash(&mut self.present);
    }

    /// Returns a warning for the model, if one is due.
    pub fn close_round(&mut self) -> Option<String> {
        let round = std::mem::take(&mut self.present).finish();
        if self.seen.insert(round) {
            self.stale.clear();
        } else {
            self.stale.push(round);
        }
        let times = self.times();
        (times >= WARN_AT).then(|| {
            format!("[You are in a loop: the same calls have been repeated {times} times with the same results. Try another way, or stop and say what blocks you.]")
        })
    }

    pub fn check(&self) -> Result<()> {
        ensure!(
            self.times() < STOP_AT,
            "stopped in a loop: the model repeated the same calls {STOP_AT} times with the same results"
        );
        Ok(())
    }

    /// How often it has gone round, in a cycle of any length and in any order.
    fn times(&self) -> usize {
        let different: HashSet<&u64> = self.stale.iter().collect();
        1 + self.stale.len() / different.len().max(1)
    }
}
