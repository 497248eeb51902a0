//! What the word being typed could become: a command or a skill after `/`, or a file or role after `@`.

use std::cell::OnceCell;

use super::commands::COMMANDS;
use super::menu::{Menu, aligned};
use crate::agent::crew::Crew;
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
    pub fn update(&mut self, draft: &str, word: &str, crew: &Crew) {
        if draft.starts_with('/') && draft == word {
            self.offer_commands(&draft.to_lowercase(), crew);
        } else if let Some(part) = word.strip_prefix('@') {
            self.offer_files(&part.to_lowercase(), &crew.settings.cwd);
            if draft == word {
                self.offer_roles(&part.to_lowercase(), crew);
            }
        } else {
            *self = Self::default();
        }
    }

    fn offer_commands(&mut self, typed: &str, crew: &Crew) {
        let mut found: Vec<(String, Vec<String>)> =
            COMMANDS.iter().map(|command| (format!("/{}", command.name), command.row())).collect();
        for (name, skill) in &crew.instructions().skills {
            let word = format!("/{name}");
            found.push((word.clone(), vec![word, format!("skill: {}", skill.description)]));
        }
        found.retain(|(word, _)| word.to_lowercase().starts_with(typed));
        found.sort_by_key(|(word, _)| !word.eq_ignore_ascii_case(typed));
        self.words = found.iter().map(|(word, _)| word.clone()).collect();
        self.menu = Menu::of(aligned(&[], found.into_iter().map(|(_, row)| row)));
    }

    fn offer_files(&mut self, part: &str, cwd: &str) {
        let files = self.files.get_or_init(|| {
            let files = walk(cwd, None)
                .take(MOST_FILES)
                .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
            files
                .filter_map(|entry| Some(paths::below(cwd, &paths::text(entry.path()))?.to_owned()))
                .collect()
        });
        let mut found: Vec<&String> =
            files.iter().filter(|file| file.to_lowercase().contains(part)).collect();
        found.sort_by_cached_key(|file| {
            (!paths::file_name(file).to_lowercase().starts_with(part), file.len())
        });
        found.truncate(MOST_OFFERED);
        let mention = |file: &&String| {
            if file.contains(' ') { format!("@\"{file}\"") } else { format!("@{file}") }
        };
        self.words = found.iter().map(mention).collect();
        self.menu = Menu::of(found.into_iter().cloned().collect());
    }

    /// After the files, unless one is named in full.
    fn offer_roles(&mut self, part: &str, crew: &Crew) {
        for role in crew.settings.config.all_roles() {
            if role.name.starts_with(part) {
                let at = if role.name == part { 0 } else { self.words.len() };
                self.words.insert(at, format!("@{}", role.name));
                self.menu
                    .rows
                    .insert(at, format!("{}  (give the task straight to this role)", role.name));
            }
        }
    }

    pub fn chosen(&self) -> Option<&String> {
        self.words.get(self.menu.chosen)
    }
}
