//! Word expansion. A word first becomes one string in which noncharacters mark what is special,
//! because it was unquoted; braces, splitting and globs are then resolved on that string.

use super::Machine;
use crate::shell::bash::parse::{PartKind, Word};
use crate::shell::partial::{self, DOWNLOAD, MEMBER, OUTPUT, UNKNOWN};
use crate::sys::paths;

/// Ends a field.
pub const BREAK: char = '\u{FDE0}';
/// Keeps a field that would otherwise be empty, as `""` is.
const KEEP: char = '\u{FDE1}';
pub const STAR: char = '\u{FDE2}';
pub const QUESTION: char = '\u{FDE3}';
pub const CLASS: char = '\u{FDE4}';
const OPEN: char = '\u{FDE5}';
const COMMA: char = '\u{FDE6}';
const CLOSE: char = '\u{FDE7}';

const MARKS: [(char, char); 6] =
    [('*', STAR), ('?', QUESTION), ('[', CLASS), ('{', OPEN), (',', COMMA), ('}', CLOSE)];
/// A longer `{1..n}` stands as one unknown number.
const LONGEST_RANGE: i64 = 64;

fn mark(c: char, braces: bool) -> char {
    let marks = if braces { &MARKS[..] } else { &MARKS[..3] };
    marks.iter().find(|(plain, _)| *plain == c).map_or(c, |(_, marked)| *marked)
}

pub fn mark_globs(text: &str) -> String {
    text.chars().map(|c| mark(c, true)).collect()
}

pub fn unmark(marked: &str) -> String {
    if marked.is_ascii() {
        return marked.to_owned();
    }
    let plain = |c: char| match c {
        KEEP => None,
        BREAK => Some(' '),
        _ => Some(MARKS.iter().find(|(_, marked)| *marked == c).map_or(c, |(plain, _)| *plain)),
    };
    marked.chars().filter_map(plain).collect()
}

/// Splits a text into items. Unknown output, once split, is a list of unknown length.
pub fn items_of(text: &str, separators: &[char]) -> Vec<String> {
    let items = text.split(separators).filter(|item| !item.is_empty());
    items.map(|item| item.replace([OUTPUT, DOWNLOAD], &MEMBER.to_string())).collect()
}

impl Machine<'_> {
    /// The arguments that the words become.
    pub(super) fn fields(&mut self, words: &[Word]) -> Vec<String> {
        let mut fields = Vec::with_capacity(words.len());
        for word in words {
            let marked = self.marked(word, true);
            if marked.is_ascii() {
                fields.extend(Some(marked).filter(|field| !field.is_empty()));
            } else {
                for alternative in self.braces(marked) {
                    for field in alternative.split(BREAK).filter(|field| !field.is_empty()) {
                        fields.extend(self.glob(&field.replace(KEEP, "")));
                    }
                }
            }
        }
        fields
    }

    /// The files that a redirect names. Bash wants exactly one, but zsh writes to them all.
    pub(super) fn targets(&mut self, word: &Word) -> Vec<String> {
        let marked = self.marked(word, false).replace(KEEP, "");
        self.braces(marked)
            .iter()
            .flat_map(|path| self.glob(path))
            .filter(|path| !path.is_empty())
            .collect()
    }

    /// The word as one string, as in an assignment.
    pub(super) fn text(&mut self, word: &Word) -> String {
        unmark(&self.marked(word, false))
    }

    /// The word as a pattern for [`super::glob_matches`].
    pub(super) fn pattern(&mut self, word: &Word) -> String {
        super::glob::pattern_of(&self.marked(word, false).replace(KEEP, ""))
    }

    pub(super) fn marked(&mut self, word: &Word, splits: bool) -> String {
        let mut marked = String::new();
        let mut keep = false;
        for (position, part) in word.0.iter().enumerate() {
            let value = match &part.kind {
                PartKind::Text(text) if part.quoted => text.clone(),
                PartKind::Text(text) => {
                    let text = match paths::after_tilde(text) {
                        Some(rest) if position == 0 => {
                            marked += &self.variable("HOME");
                            rest
                        }
                        _ => text,
                    };
                    marked.extend(text.chars().map(|c| mark(c, true)));
                    continue;
                }
                PartKind::Parameter(parameter) => {
                    let values = self.parameter(parameter);
                    if values.is_empty() && word.variable().is_some() {
                        return String::new();
                    }
                    values.join(&BREAK.to_string())
                }
                PartKind::Substitution(command) => {
                    self.nested(|this| this.run(command)).trim_end_matches('\n').to_owned()
                }
                PartKind::Process { command, readable } => {
                    let input = if *readable { String::new() } else { OUTPUT.to_string() };
                    let output =
                        self.with_input(&input, |this| this.nested(|this| this.run(command)));
                    self.pipe_holding(output)
                }
                PartKind::Opaque(inside) => {
                    self.marked(inside, false);
                    partial::unknown()
                }
            };
            if !self.spend(value.len()) {
                return String::new();
            }
            keep |= part.quoted;
            if part.quoted || !splits {
                marked += &value;
            } else {
                marked.extend(value.chars().map(|c| match c {
                    ' ' | '\t' | '\n' => BREAK,
                    OUTPUT => MEMBER,
                    _ => mark(c, false),
                }));
            }
        }
        if keep && marked.is_empty() {
            marked.push(KEEP);
        }
        marked
    }

    /// A substitution must leave the command around it as it found it.
    fn nested(&mut self, body: impl FnOnce(&mut Self) -> String) -> String {
        let part = self.part.clone();
        let whole_folders = std::mem::take(&mut self.whole_folders);
        let output = self.subshell(body);
        (self.part, self.whole_folders) = (part, whole_folders);
        output
    }

    pub(super) fn braces(&mut self, marked: String) -> Vec<String> {
        let mut done = Vec::new();
        let mut pending = vec![marked];
        while let Some(text) = pending.pop().filter(|text| self.spend(text.len() + 16)) {
            // Innermost first gives the same set of words as outermost first, without recursion.
            let pair =
                text.split_once(CLOSE).map(|(head, after)| (head.rsplit_once(OPEN), head, after));
            match pair {
                None => done.push(text),
                Some((None, head, after)) => pending.push(format!("{head}}}{after}")),
                Some((Some((before, inside)), _, after)) => {
                    for choice in choices(inside).iter().rev() {
                        if self.spend(text.len()) {
                            pending.push(format!("{before}{choice}{after}"));
                        }
                    }
                }
            }
        }
        done
    }
}

fn choices(inside: &str) -> Vec<String> {
    if inside.contains(COMMA) {
        return inside.split(COMMA).map(str::to_owned).collect();
    }
    let Some((first, last)) = inside.split_once("..") else {
        return vec![format!("{{{inside}}}")];
    };
    match (first.parse::<i32>().map(i64::from), last.parse::<i32>().map(i64::from)) {
        (Ok(from), Ok(to)) if (0..LONGEST_RANGE).contains(&(to - from)) => {
            let width = if first.starts_with('0') { first.len() } else { 0 };
            (from..=to).map(|number| format!("{number:0width$}", width = width.min(32))).collect()
        }
        _ => vec![UNKNOWN.to_string()],
    }
}
