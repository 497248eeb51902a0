//! What fable keeps on disk, with the locks and atomic writes that keep it whole.

pub mod config;
pub mod drafts;
pub mod log;
pub mod quota;
pub mod running;
pub mod switch;

/// An id from outside as a file name that cannot lead out of its folder.
pub fn safe_name(id: &str) -> String {
    let plain = (1..=100).contains(&id.len())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if plain { id.to_owned() } else { crate::sys::content::fingerprint(id.as_bytes()) }
}
