//! What fable generates in its own folder, and how that stays out of git. Many people keep a
//! client's folder in a repository, and these files hold prompts, keys and copies of other files.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;

use super::Folders;
use crate::sys::files;

/// Everything else there is the user's: the config, the roles and the instructions.
pub const GENERATED: &str = "undo state log.jsonl log.1.jsonl backups launcher bin keys.json sessions usage memory trusted \
    writing";
const IGNORE_FILE: &str = ".gitignore";
const HEADING: &str = "# What fable generates is private.";

/// The last two are the file itself, and what a killed write leaves.
fn ignore_lines() -> impl Iterator<Item = String> {
    let names = GENERATED.split(' ').chain([IGNORE_FILE, ".fable-*.tmp"]);
    [HEADING.to_owned()].into_iter().chain(names.map(|name| format!("/{name}")))
}

impl Folders {
    /// The place of a generated file that is about to be written. Git ignores it from now on.
    pub fn generated(&self, name: &str) -> PathBuf {
        let file = self.own(IGNORE_FILE);
        // Every hook call comes here, and the size alone tells that the file is as we wrote it.
        let whole: usize = ignore_lines().map(|line| line.len() + 1).sum();
        if file.metadata().is_ok_and(|present| present.len() == whole as u64) {
            return self.own(name);
        }
        let present = files::read_text(&file).ok().flatten().unwrap_or_default();
        let mut missing = String::new();
        for line in ignore_lines().filter(|line| !present.lines().any(|one| one == line)) {
            missing += &format!("{line}\n");
        }
        if !missing.is_empty() {
            if !present.is_empty() && !present.ends_with('\n') {
                missing.insert(0, '\n');
            }
            // Appending keeps the user's own lines. If it fails, the next write tries again.
            _ = files::open_private(&file, OpenOptions::new().append(true).create(true))
                .and_then(|mut file| file.write_all(missing.as_bytes()));
        }
        self.own(name)
    }

    /// Those that exist.
    pub fn all_generated(&self) -> Vec<PathBuf> {
        GENERATED.split(' ').map(|name| self.own(name)).filter(|path| path.exists()).collect()
    }

    /// Removes the ignore file, if it has nothing left to hide and no line of the user's.
    pub fn stop_ignoring(&self) {
        let file = self.own(IGNORE_FILE);
        let text = files::read_text(&file).ok().flatten().unwrap_or_default();
        let is_ours = |line: &str| line.is_empty() || ignore_lines().any(|one| one == line);
        // State that an uninstall leaves is the Python gate's.
        let is_needed = self.all_generated().iter().any(|path| !path.ends_with("state"));
        if text.lines().all(is_ours) && !is_needed {
            _ = files::remove(&file);
        }
    }
}
