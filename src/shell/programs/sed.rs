//! sed: in-place editing in its GNU and BSD spellings, and the script's own `w` and `e` commands.

use super::{Call, Machine};
use crate::shell::Means;

pub const GRAMMAR: &str = "e= f= l= i? I? expression= file= line-length=";

/// The script's pieces and the files.
fn split<'c>(call: &'c Call) -> (Vec<&'c str>, &'c [String]) {
    // BSD's `-i` takes its suffix as the next word: `-i ''` or `-i .bak`.
    let is_suffix = |word: &str| {
        word.is_empty() || (word.starts_with('.') && word.len() < 9 && !word.contains('/'))
    };
    let detached = call
        .arguments
        .windows(2)
        .any(|pair| pair[0].starts_with('-') && pair[0].ends_with('i') && is_suffix(&pair[1]));
    let first = usize::from(detached && is_suffix(call.operand(0)) && call.operands.len() > 1);
    if call.has("e expression f file") {
        (call.values("e expression").collect(), call.operands_from(first))
    } else {
        (vec![call.operand(first)], call.operands_from(first + 1))
    }
}

pub fn reads(call: &Call) -> bool {
    !call.has("f file i I in-place")
        && split(call).0.iter().all(|script| {
            !examine(script).executes && !script.starts_with(crate::shell::partial::is_gap)
        })
}

pub fn follow(machine: &mut Machine, call: &Call) -> String {
    let (scripts, files) = split(call);
    if call.has("i I in-place") {
        files.iter().for_each(|path| machine.write(path, Means::InPlace));
    } else {
        files.iter().for_each(|path| machine.note_read(path));
    }
    for script in &scripts {
        examine(script).written.iter().for_each(|path| machine.write(path, Means::Direct));
    }
    super::printing::tidied_list(call, &scripts.concat())
}

#[derive(Default)]
struct Script<'s> {
    written: Vec<&'s str>,
    executes: bool,
}

fn examine(mut rest: &str) -> Script<'_> {
    let mut script = Script::default();
    while let Some(command) = rest.chars().next() {
        rest = &rest[command.len_utf8()..];
        match command {
            '/' => rest = past_regex(rest, '/'),
            '\\' | 's' | 'y' => {
                let Some(delimiter) = rest.chars().next() else { break };
                rest = past_regex(&rest[delimiter.len_utf8()..], delimiter);
                if command != '\\' {
                    // The flags `w` and `e` are left, to be read as the commands of the same letter.
                    rest = past(rest, delimiter)
                        .trim_start_matches(|c: char| c.is_ascii_digit() || "gpiImM".contains(c));
                }
            }
            'w' | 'W' | 'e' | 'a' | 'i' | 'c' | 'r' | 'R' | '#' => {
                let line = rest;
                rest = past(rest, '\n');
                script.executes |= command == 'e';
                if matches!(command, 'w' | 'W') {
                    script.written.push(line[..line.len() - rest.len()].trim());
                }
            }
            ':' | 'b' | 't' | 'T' => rest = rest.trim_start_matches(|c| c != ';' && c != '\n'),
            _ => {}
        }
    }
    script
}

/// Like [`past`], but inside `[…]` the delimiter is an ordinary character.
fn past_regex(mut text: &str, delimiter: char) -> &str {
    while let Some(at) = text.find([delimiter, '[', '\\']) {
        let mut after = text[at..].chars();
        text = match after.next() {
            Some('\\') => after.next().map_or("", |_| after.as_str()),
            Some('[') if delimiter != '[' => {
                after.as_str().split_once(']').map_or("", |(_, rest)| rest)
            }
            _ => return after.as_str(),
        };
    }
    ""
}

/// What follows the next unescaped `delimiter`.
fn past(text: &str, delimiter: char) -> &str {
    let mut characters = text.chars();
    while let Some(c) = characters.next().filter(|c| *c != delimiter) {
        if c == '\\' {
            characters.next();
        }
    }
    characters.as_str()
}
