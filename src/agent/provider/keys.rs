//! API keys. Each is filed under the server that it is for, and goes to no other.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::host::Folders;
use crate::sys::{files, lock};

pub const FOR_OPENROUTER: &str = "OPENROUTER_API_KEY";
pub const FOR_OTHERS: &str = "FABLE_API_KEY";
/// No command or MCP server inherits these.
pub const VARIABLES: [&str; 2] = [FOR_OPENROUTER, FOR_OTHERS];

const FILE: &str = "keys.json";

fn file(folders: &Folders) -> PathBuf {
    folders.own(FILE)
}

/// By origin, such as `https://openrouter.ai`.
pub fn stored(folders: &Folders) -> Result<BTreeMap<String, String>> {
    let Some(text) = files::read_text(&file(folders))? else { return Ok(BTreeMap::new()) };
    // The parser's own words could quote a key.
    serde_json::from_str(&text).ok().with_context(|| {
        format!("{} is damaged; remove it, and log in again", file(folders).display())
    })
}

/// Stores or forgets one, and returns whether there was one before.
pub fn set(folders: &Folders, origin: &str, key: Option<&str>) -> Result<bool> {
    std::fs::create_dir_all(folders.own(""))?;
    let _lock = lock::folder(&folders.own(""))?;
    let mut keys = stored(folders)?;
    let before = match key {
        Some(key) => keys.insert(origin.to_owned(), key.to_owned()),
        None => keys.remove(origin),
    };
    if keys.is_empty() {
        files::remove(&file(folders))?;
    } else {
        files::put_file(
            &folders.generated(FILE),
            &serde_json::to_vec(&keys)?,
            Some(files::PRIVATE),
        )?;
    }
    Ok(before.is_some())
}
