//! The client's own running totals, which it writes when a session closes. They alone include the
//! requests that leave no message: web searches, compactions and titles.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::prices::{Bill, Tokens};
use crate::transcript::ledger::Key;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    /// When counting began, in milliseconds. A resumed session and a fork carry on from there.
    pub start_time: u64,
    pub model_usage: BTreeMap<String, Counts>,
    /// The main agent's last request before them.
    #[serde(skip)]
    pub last_request: Option<Key>,
    /// When the session went on after them.
    #[serde(skip)]
    pub resumed_at: Option<u32>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Counts {
    #[serde(rename = "inputTokens")]
    pub input: u64,
    #[serde(rename = "outputTokens")]
    pub output: u64,
    #[serde(rename = "cacheReadInputTokens")]
    pub read: u64,
    #[serde(rename = "cacheCreationInputTokens")]
    pub written: u64,
    /// A part of `written`.
    #[serde(rename = "cacheCreationEphemeral1hInputTokens")]
    pub written_1h: u64,
    #[serde(rename = "webSearchRequests")]
    pub searches: u64,
}

impl Counts {
    pub fn of(Bill { tokens, searches, .. }: &Bill) -> Self {
        Self {
            input: tokens.input.into(),
            output: tokens.output.into(),
            read: tokens.read.into(),
            written: u64::from(tokens.write_5m) + u64::from(tokens.write_1h),
            written_1h: tokens.write_1h.into(),
            searches: (*searches).into(),
        }
    }

    pub fn combine(self, other: Self, each: fn(u64, u64) -> u64) -> Self {
        Self {
            input: each(self.input, other.input),
            output: each(self.output, other.output),
            read: each(self.read, other.read),
            written: each(self.written, other.written),
            written_1h: each(self.written_1h, other.written_1h),
            searches: each(self.searches, other.searches),
        }
    }

    pub fn bill(self) -> Bill {
        let narrow = |count: u64| count.try_into().unwrap_or(u32::MAX);
        let tokens = Tokens {
            input: narrow(self.input),
            output: narrow(self.output),
            read: narrow(self.read),
            write_5m: narrow(self.written.saturating_sub(self.written_1h)),
            write_1h: narrow(self.written_1h.min(self.written)),
        };
        Bill { tokens, searches: self.searches.try_into().unwrap_or(u16::MAX), ..Bill::default() }
    }
}
