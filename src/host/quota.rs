//! Quota as a client reports it.

use serde::{Deserialize, Serialize};

use crate::sys::clock::DAY;

pub const WEEK: u64 = 7 * DAY;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Window {
    /// A percentage.
    #[serde(alias = "used_percentage", alias = "used_percent")]
    pub used: f64,
    pub resets_at: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub week: Window,
    /// When the client learnt it.
    pub time: u64,
}

impl Reading {
    /// What reaching a limit amounts to.
    pub fn full(time: u64, resets_at: Option<u64>) -> Self {
        Self { week: Window { used: 100.0, resets_at }, time }
    }

    /// The newest of those whose week is not over. Of two as new, the later in the list.
    pub fn latest(readings: &[Option<Self>], now: u64) -> Option<Self> {
        let is_current = |one: &&Self| {
            // With no word of its reset, a week may end at any time.
            one.week.resets_at.unwrap_or(one.time.saturating_add(DAY)) > now
        };
        readings.iter().flatten().filter(is_current).max_by_key(|one| one.time).copied()
    }
}
