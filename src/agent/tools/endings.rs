//! Line endings. The model sees no carriage returns, so they are put back for it.

use std::collections::{HashMap, VecDeque};

/// The one that most of a text has.
pub fn usual(text: &str) -> &'static str {
    if text.matches("\r\n").count() * 2 > text.matches('\n').count() { "\r\n" } else { "\n" }
}

pub fn with(text: &str, ending: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', ending)
}

pub fn without(line: &str) -> &str {
    line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(line)
}

/// `new`, in which each line that `old` has too ends as it did there, and the rest in `otherwise`.
pub fn as_in(old: &str, new: &str, otherwise: &str) -> String {
    let old_lines: Vec<&str> = old.split_inclusive('\n').collect();
    let new_lines: Vec<&str> = new.split_inclusive('\n').collect();
    // Lines that repeat are paired from the top, except in the untouched end.
    let pairs_from_end = old_lines.iter().rev().zip(new_lines.iter().rev());
    let same_end = pairs_from_end.take_while(|(old, new)| without(old) == without(new)).count();
    let (old_start, old_end) = old_lines.split_at(old_lines.len() - same_end);
    let mut by_text: HashMap<&str, VecDeque<&str>> = HashMap::new();
    for line in old_start {
        by_text.entry(without(line)).or_default().push_back(line);
    }
    let end_from = new_lines.len() - same_end;
    let mut text = String::with_capacity(new.len());
    for (at, line) in new_lines.iter().enumerate() {
        let before = match at.checked_sub(end_from) {
            Some(offset) => Some(old_end[offset]),
            None => by_text.get_mut(without(line)).and_then(VecDeque::pop_front),
        };
        match before {
            _ if !line.ends_with('\n') => text += line,
            Some(before) if before.ends_with('\n') => text += before,
            _ => text.extend([without(line), otherwise]),
        }
    }
    text
}
