//! One call of a program, with its arguments read by the program's own option grammar.

use crate::shell::partial::{DOWNLOAD, OUTPUT};

pub struct Call<'a> {
    pub name: &'a str,
    pub arguments: &'a [String],
    /// Each without its dashes, with its value or else the empty string.
    pub options: Vec<(&'a str, &'a str)>,
    pub operands: Vec<String>,
    pub input: &'a str,
    /// Whether the program's row finds this call read-only. Never set on a subcommand.
    pub reads: bool,
}

impl<'a> Call<'a> {
    /// `grammar` lists the options that are more than a flag, without their dashes:
    ///
    /// - `e=` takes a value, attached or in the next word;
    /// - `i?` takes a value only if it is attached;
    /// - `0#` takes only the digits attached to it;
    /// - `c.` takes a value, and ends the options;
    /// - a leading `+` ends the options at the first operand, and `-` makes `-abc` one option.
    pub fn parse(name: &'a str, grammar: &str, arguments: &'a [String], input: &'a str) -> Self {
        let kind = |option: &str| {
            grammar
                .split(' ')
                .find_map(|rule| rule.strip_prefix(option).filter(|kind| kind.len() == 1))
        };
        let has_rule = |rule: &str| grammar.split(' ').take(2).any(|one| one == rule);
        let mut call = Self {
            name,
            arguments,
            options: Vec::new(),
            operands: Vec::new(),
            input,
            reads: false,
        };
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            let mut last = word == "--";
            let long = match word.strip_prefix("--") {
                None if has_rule("-") => word.strip_prefix('-'),
                long => long,
            };
            if last {
            } else if word.len() < 2 || !word.starts_with('-') {
                call.operands.push(word.clone());
                last = has_rule("+");
            } else if let Some(long) = long {
                let detached = || {
                    (
                        long,
                        if kind(long) == Some("=") {
                            words.next().map_or("", String::as_str)
                        } else {
                            ""
                        },
                    )
                };
                call.options.push(long.split_once('=').unwrap_or_else(detached));
            } else {
                let mut cluster = &word[1..];
                while !cluster.is_empty() {
                    let (letter, rest) = cluster.split_at(cluster.ceil_char_boundary(1));
                    let (value, after) = match kind(letter) {
                        Some("=" | ".") if rest.is_empty() => {
                            (words.next().map_or("", String::as_str), "")
                        }
                        Some("=" | "." | "?") => (rest, ""),
                        Some("#") => {
                            rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count())
                        }
                        _ => ("", rest),
                    };
                    last |= kind(letter) == Some(".");
                    call.options.push((letter, value));
                    cluster = after;
                }
            }
            if last {
                call.operands.extend(words.by_ref().cloned());
            }
        }
        call
    }

    /// The values of any of the options in `names`.
    pub fn values(&self, names: &'static str) -> impl DoubleEndedIterator<Item = &'a str> {
        // GNU programs accept any unambiguous start of a long option.
        let wanted = |given: &str| {
            names.split(' ').any(|name| {
                name == given
                    || (given.len() > 2
                        && name.starts_with(given)
                        && matches!(name, "in-place" | "output" | "target-directory"))
            })
        };
        self.options.iter().filter(move |(given, _)| wanted(given)).map(|(_, value)| *value)
    }

    pub fn value(&self, names: &'static str) -> Option<&'a str> {
        self.values(names).next_back()
    }

    pub fn has(&self, names: &'static str) -> bool {
        self.value(names).is_some()
    }

    pub fn operand(&self, index: usize) -> &str {
        self.operands.get(index).map_or("", String::as_str)
    }

    pub fn operands_from(&self, index: usize) -> &[String] {
        self.operands.get(index..).unwrap_or_default()
    }

    pub fn starts_with_any(&self, subcommands: &str) -> bool {
        subcommands
            .split(' ')
            .any(|words| words.split(':').enumerate().all(|(at, word)| self.operand(at) == word))
    }

    /// The call of a subcommand: this one's operands after the first, read by another grammar.
    pub fn subcommand(&self, grammar: &str) -> Call<'_> {
        Call::parse(self.operand(0), grammar, self.operands_from(1), self.input)
    }

    /// Output that cannot be known. A download stays one through `gunzip`, `base64 -d` and the like.
    pub fn unknown_output(&self) -> String {
        if self.input.starts_with(DOWNLOAD) { DOWNLOAD } else { OUTPUT }.to_string()
    }
}
