//! What the word being typed could become: a command after `/`, or a file after `@`.

use std::cell::OnceCell;

use super::commands::COMMANDS;
use super::menu::{Menu, aligned};
use crate::agent::tools::walk;
use crate::sys::paths;

const MOST_FILES: usize = 50_000;
const MOST_OFFERED: usize = 50;

#[derive(Default)]
pub struct Completion {
    pub menu: Menu,
    /// What each row fills in.
    words: Vec<String>,
    /// Listed at an `@`, and forgotten with it, so that new files appear.
    files: OnceCell<Vec<String>>,
}

impl Completion {
    pub fn update(&mut self, draft: &str, word: &str, cwd: &str) {
        if draft.starts_with('/') && draft == word {
            let name = draft[1..].to_lowercase();
            let mut found: Vec<_> =
                COMMANDS.iter().filter(|command| command.name.starts_with(&name)).collect();
            found.sort_by_key(|command| command.name != name);
            self.words = found.iter().map(|command| format!("/{}", command.name)).collect();
            self.menu = Menu::of(aligned(&[], found.iter().map(|command| command.row())));
        } else if let Some(part) = word.strip_prefix('@').map(str::to_lowercase) {
            let files = self.files.get_or_init(|| {
                let files = walk(cwd, None)
                    .take(MOST_FILES)
                    .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
                files
                    .filter_map(|entry| {
                        Some(paths::below(cwd, &paths::text(entry.path()))?.to_owned())
                    })
                    .collect()
            });
            let mut found: Vec<&String> =
                files.iter().filter(|file| file.to_lowercase().contains(&part)).collect();
            found.sort_by_cached_key(|file| {
                (!paths::file_name(file).to_lowercase().starts_with(&part), file.len())
            });
            found.truncate(MOST_OFFERED);
            self.words =
                found
                    .iter()
                    .map(|file| {
                        if file.contains(' ') { format!("@\"{file}\"") } else { format!("@{file}") }
                    })
                    .collect();
            self.menu = Menu::of(found.into_iter().cloned().collect());
        } else {
            *self = Self::default();
        }
    }

    pub fn chosen(&self) -> Option<&String> {
        self.words.get(self.menu.chosen)
    }
}
