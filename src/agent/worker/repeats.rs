//! Notices a model that makes the same calls, with the same results, again and again.

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Result, ensure};

use crate::agent::message::Call;

const WARN_AT: usize = 3;
const STOP_AT: usize = 6;
const LONGEST_CYCLE: usize = 4;

#[derive(Default)]
pub struct Repeats {
    /// A hash of each round trip's calls and results.
    rounds: Vec<u64>,
    present: DefaultHasher,
}

impl Repeats {
    pub fn add(&mut self, call: &Call, result: &str) {
        // A delegate's report and a long output both name something new each time, at their end.
        let result = result.split("\n[fable-agent:").next();
        (&call.name, &call.arguments, result).hash(&mut self.present);
    }

    /// Returns a warning for the model, if one is due.
    pub fn close_round(&mut self) -> Option<String> {
        self.rounds.push(std::mem::take(&mut self.present).finish());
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

    fn times(&self) -> usize {
        let times = |length: usize| {
            let cycles = || self.rounds.rchunks_exact(length);
            cycles().take_while(|cycle| Some(*cycle) == cycles().next()).count()
        };
        (1..=LONGEST_CYCLE).map(times).max().unwrap_or(0)
    }
}
