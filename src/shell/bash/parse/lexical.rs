//! Finds the bytes of shell text that are structure: outside quotes, comments and heredoc bodies.
//!
//! It serves where the parser cannot: measuring depth before parsing, finding the end of a
//! substitution that the parser left as raw text, and splitting text that does not parse.

use std::collections::VecDeque;

#[derive(Clone, Copy)]
pub struct Mark {
    pub at: usize,
    pub byte: u8,
    /// Open brackets and double quotes around this byte. A bracket itself counts as outside.
    pub depth: usize,
    pub substitutions: usize,
    /// For a newline, where the next line of commands starts, after any heredoc bodies.
    pub next: usize,
}

pub fn structure(text: &str) -> impl Iterator<Item = Mark> {
    Scanner { text, at: 0, open: Vec::new(), substitutions: 0, heredocs: VecDeque::new() }
}

/// The offset of the bracket that closes the one that `text` starts with.
pub fn closing(text: &str) -> Option<usize> {
    let closer = if text.starts_with('{') { b'}' } else { b')' };
    let mut braces = 0;
    let found = structure(text).find(|mark| {
        braces += i32::from(mark.byte == b'{') - i32::from(mark.byte == b'}');
        mark.depth == 0 && mark.byte == closer && (closer == b')' || braces == 0)
    });
    found.map(|mark| mark.at)
}

#[derive(PartialEq)]
enum Open {
    Quote,
    Bracket,
    Substitution,
}

struct Scanner<'t> {
    text: &'t str,
    at: usize,
    open: Vec<Open>,
    substitutions: usize,
    heredocs: VecDeque<String>,
}

impl Iterator for Scanner<'_> {
    type Item = Mark;

    fn next(&mut self) -> Option<Mark> {
        let bytes = self.text.as_bytes();
        loop {
            let at = self.at;
            let byte = *bytes.get(self.at)?;
            let before = if at == 0 { b'\n' } else { bytes[at - 1] };
            let quoted = self.open.last() == Some(&Open::Quote);
            let mut depth = self.open.len();
            self.at += 1;
            match byte {
                b'\\' => self.at += 1,
                b'"' if quoted => drop(self.open.pop()),
                b'"' => self.open.push(Open::Quote),
                b'(' if before == b'$' || (!quoted && matches!(before, b'<' | b'>')) => {
                    self.open.push(Open::Substitution);
                    self.substitutions += 1;
                }
                _ if quoted => {}
                b'\'' | b'`' => self.skip_past(byte, byte == b'`' || before == b'$'),
                b'#' if before.is_ascii_whitespace() => {
                    self.at =
                        memchr::memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |end| at + end);
                }
                _ => {
                    match byte {
                        b'(' => self.open.push(Open::Bracket),
                        b')' => {
                            self.substitutions -=
                                usize::from(self.open.pop() == Some(Open::Substitution));
                            depth = self.open.len();
                        }
                        b'<' if before == b'<' => self.note_heredoc(at),
                        b'\n' => self.skip_heredocs(),
                        _ => {}
                    }
                    return Some(Mark {
                        at,
                        byte,
                        depth,
                        substitutions: self.substitutions,
                        next: self.at,
                    });
                }
            }
        }
    }
}

impl Scanner<'_> {
    fn skip_past(&mut self, quote: u8, escapes: bool) {
        while let Some(&byte) = self.text.as_bytes().get(self.at) {
            self.at += if escapes && byte == b'\\' { 2 } else { 1 };
            if byte == quote {
                return;
            }
        }
    }

    fn note_heredoc(&mut self, second_angle: usize) {
        let after = self.text[second_angle + 1..].trim_start_matches(['-', ' ']);
        let word = after
            .split(|c: char| c.is_whitespace() || ";|&<>()".contains(c))
            .next()
            .unwrap_or_default();
        let here_string = self.text[..second_angle].ends_with("<<");
        if !here_string && !word.is_empty() && !word.starts_with(|c: char| c.is_ascii_digit()) {
            self.heredocs.push_back(word.replace(['\'', '"', '\\'], ""));
        }
    }

    fn skip_heredocs(&mut self) {
        while let Some(delimiter) = self.heredocs.pop_front() {
            for line in self.text[self.at..].split_inclusive('\n') {
                self.at += line.len();
                if line.trim() == delimiter {
                    break;
                }
            }
        }
    }
}
