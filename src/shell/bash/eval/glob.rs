//! Pathname expansion: against the disk where it matches, and otherwise by the pattern's shape.

use glob::{MatchOptions, Pattern};

use super::Machine;
use super::expand::{CLASS, QUESTION, STAR, mark_globs, unmark};
use crate::shell::Reading;
use crate::shell::partial::{self, MEMBER};

/// Past this many matches the pattern's shape stands for them.
const MOST_MATCHES: usize = 2000;
const WILD: [char; 3] = [STAR, QUESTION, CLASS];

/// Whether `text` matches a shell pattern, in which `*` also matches `/`.
pub fn matches(pattern: &str, text: &str) -> bool {
    Pattern::new(pattern).map_or(pattern == text, |pattern| pattern.matches(text))
}

/// A marked word as a pattern in which only the marked characters are special.
pub fn pattern_of(marked: &str) -> String {
    let mut pattern = String::new();
    for c in marked.chars() {
        match c {
            STAR if pattern.ends_with('*') => {}
            '*' | '?' | '[' => pattern.extend(['[', c, ']']),
            _ => pattern.push(c),
        }
    }
    unmark(&pattern)
}

impl Machine<'_> {
    /// Expands a pattern that a script or a program expands for itself.
    pub fn glob_text(&mut self, pattern: &str) -> Vec<String> {
        self.braces(mark_globs(pattern)).iter().flat_map(|one| self.glob(one)).collect()
    }

    pub(super) fn glob(&mut self, marked: &str) -> Vec<String> {
        let is_wild = marked.contains([STAR, QUESTION])
            || marked.split_once(CLASS).is_some_and(|(_, rest)| rest.contains(']'));
        // An option such as `--include=*.md` matches no file, so the program gets it as it is.
        if !is_wild || marked.starts_with('-') {
            return vec![unmark(marked)];
        }
        if self.notes_looks() {
            self.note_look(&unmark(&marked.replace(WILD, &MEMBER.to_string())), Reading::Name);
        }
        if let Some(folder) =
            marked.strip_suffix(STAR).filter(|folder| folder.is_empty() || folder.ends_with('/'))
        {
            self.whole_folders.push(format!("{}{MEMBER}", unmark(folder)));
        }
        let recursive = marked.contains(&format!("{STAR}{STAR}"));
        let found = (partial::is_known(marked) && !recursive)
            .then(|| self.matches_on_disk(marked))
            .flatten();
        found
            .filter(|found| !found.is_empty())
            .unwrap_or_else(|| partial::members_of_glob(&unmark(marked)))
    }

    fn matches_on_disk(&mut self, marked: &str) -> Option<Vec<String>> {
        let hidden_files_need_a_dot =
            MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
        let mut found = vec![if marked.starts_with('/') { "/".to_owned() } else { String::new() }];
        let mut expanded = false;
        for component in marked.split('/').filter(|component| !component.is_empty()) {
            expanded |= component.contains(WILD);
            if !expanded {
                found[0] = partial::join(&found[0], &unmark(component));
                continue;
            }
            let pattern = Pattern::new(&pattern_of(component)).ok()?;
            let mut next = Vec::new();
            for folder in &found {
                let names = self.names_in(folder);
                let names =
                    names.iter().filter(|name| pattern.matches_with(name, hidden_files_need_a_dot));
                next.extend(names.map(|name| partial::join(folder, name)));
                if next.len() > MOST_MATCHES || !self.spend(256) {
                    return None;
                }
            }
            found = next;
        }
        if marked.ends_with('/') {
            found.retain(|path| self.is_folder(path));
            found.iter_mut().for_each(|path| path.push('/'));
        }
        Some(found)
    }
}
