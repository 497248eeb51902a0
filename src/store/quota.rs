//! The weekly use that the client last reported, which hooks are not told themselves.

use std::fs::OpenOptions;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::host::Folders;
use crate::host::quota::{WEEK, Window};
use crate::sys::files;

const FILE: &str = "state/.quota";

#[derive(Serialize, Deserialize)]
struct Report {
    week: Window,
    /// When the client learnt it.
    time: u64,
}

fn latest(folders: &Folders) -> Option<Report> {
    serde_json::from_slice(&files::read(&folders.own(FILE)).ok()??).ok()
}

/// `None` once that week is over.
pub fn week(folders: &Folders, now: u64) -> Option<Window> {
    let Report { week, time } = latest(folders)?;
    (week.resets_at.unwrap_or(time.saturating_add(WEEK)) > now).then_some(week)
}

/// An idle session keeps reporting what it last heard, so the newer word stands.
pub fn report(folders: &Folders, week: Window, time: u64) -> Result<()> {
    if latest(folders).is_some_and(|old| old.time > time || (old.week == week && old.time == time))
    {
        return Ok(());
    }
    // One write of a fixed length needs no lock.
    let line = format!("{:<160}", serde_json::to_string(&Report { week, time })?);
    files::open_private(&folders.generated(FILE), OpenOptions::new().write(true).create(true))
        .and_then(|file| files::overwrite(&file, line.as_bytes()))
        .context("cannot store the reported quota")
}
