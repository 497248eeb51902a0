//! Time, in seconds since 1970.

use std::time::{SystemTime, UNIX_EPOCH};

/// In nanoseconds.
pub const SECOND: u64 = 1_000_000_000;
pub const HOUR: u64 = 3600;
pub const DAY: u64 = 24 * HOUR;

pub fn now() -> u64 {
    seconds(SystemTime::now())
}

pub fn seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

/// Since 1970, for putting the events of several processes in order.
pub fn nanoseconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos().try_into().unwrap_or(u64::MAX)
}

pub fn instant() -> u64 {
    nanoseconds(SystemTime::now())
}

/// From an RFC 3339 timestamp.
pub fn parse(timestamp: &str) -> Option<u64> {
    timestamp.parse::<jiff::Timestamp>().ok()?.as_second().try_into().ok()
}

pub fn timestamp(seconds: u64) -> jiff::Timestamp {
    jiff::Timestamp::from_second(seconds.cast_signed()).unwrap_or_default()
}

/// A name that no other call, in this process or another, comes up with.
pub fn unique_name() -> String {
    format!("{:x}-{:x}", instant(), std::process::id())
}
