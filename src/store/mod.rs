//! What fable keeps on disk, with the locks and atomic writes that keep it whole.

pub mod config;
pub mod log;
pub mod session;
pub mod switch;

use std::time::{SystemTime, UNIX_EPOCH};

/// Seconds since 1970.
pub fn now() -> u64 {
    crate::sys::files::seconds(SystemTime::now())
}

/// A name that no other call, in this process or another, comes up with.
pub fn unique_name() -> String {
    let nanoseconds = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
    format!("{nanoseconds:x}-{:x}", std::process::id())
}

/// An id from outside as a file name that cannot lead out of its folder.
pub fn safe_name(id: &str) -> String {
    let plain = (1..=100).contains(&id.len())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if plain { id.to_owned() } else { crate::ui::text::fingerprint(id.as_bytes()) }
}
