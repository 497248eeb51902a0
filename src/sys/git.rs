//! Asking git a question. It takes no lock, fetches nothing and starts no file monitor.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::process;

pub fn command(folder: &Path) -> Command {
    let mut git = Command::new("git");
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
        git.env_remove(name);
    }
    git.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_NO_LAZY_FETCH", "1")]);
    git.current_dir(folder).args(["-c", "core.fsmonitor=false"]);
    git
}

/// What it prints, if it succeeds.
pub fn answer(git: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let output = process::output(git, input).context("cannot run git")?;
    ensure!(
        output.status.success(),
        "git failed: {}",
        String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default()
    );
    Ok(output.stdout)
}

/// The items of an answer that was asked for with `-z`, less those that are not UTF-8.
pub fn records(answer: &[u8]) -> impl Iterator<Item = &str> {
    answer
        .split(|byte| *byte == 0)
        .filter_map(|record| str::from_utf8(record).ok())
        .filter(|record| !record.is_empty())
}
