//! One command: a function, a cmdlet or a native program, and its redirects.

use poshtree::v2::TokenKind;

use super::arguments::{Word, split_at, starts_with_redirect};
use super::value::{self, Item, Value};
use super::{Session, cmdlets};
use crate::shell::partial;

impl Session<'_, '_> {
    pub(super) fn command(&mut self, text: &str, input: &[Item]) -> Value {
        // What comes before an `&` runs in the background.
        if text.contains(" & ")
            && let [first, rest @ ..] = &split_at(text, TokenKind::Amp)[..]
            && !rest.is_empty()
        {
            return [first]
                .into_iter()
                .chain(rest)
                .flat_map(|one| self.command(one.trim(), input))
                .collect();
        }
        let call = text.strip_prefix('&').or_else(|| text.strip_prefix(". ")).unwrap_or(text);
        let (redirects, mut words): (Vec<Word>, Vec<Word>) =
            self.words(call).into_iter().partition(|word| matches!(word, Word::Redirect { .. }));
        self.machine.is_at(text);
        let mut output =
            match (!words.is_empty() && !starts_with_redirect(text)).then(|| words.remove(0)) {
                Some(Word::Value(name)) => self.call(&name, words, input),
                Some(_) => self.unknown_code("pwsh"),
                None => input.to_vec(),
            };
        self.machine.is_at(text);
        for redirect in redirects {
            let Word::Redirect { operator, target } = redirect else { continue };
            let is_output = operator.starts_with(['>', '1', '*']) && !operator.contains('&');
            let content = if is_output {
                std::mem::take(&mut output)
            } else {
                vec![Item::Printed(partial::unknown())]
            };
            for path in self.paths(&target, false) {
                self.put(&path, &content, operator.contains(">>"));
            }
        }
        output
    }

    fn call(&mut self, callee: &[Item], words: Vec<Word>, input: &[Item]) -> Value {
        let name = value::text(callee);
        let key = name.to_lowercase();
        let body =
            if let [Item::Block(body)] = callee { Some(body) } else { self.functions.get(&key) };
        if let Some(body) = body.cloned() {
            return self.run_function(&body, words, input);
        } else if let Some(cmdlet) = cmdlets::find(&key) {
            return cmdlet.follow(self, &key, words, input);
        }
        let mut line = vec![if key.ends_with(".exe") { key } else { name }.replace('\\', "/")];
        for word in words {
            match word {
                Word::Parameter(name, Some(value)) => {
                    line.push(format!("{name}:{}", value::text(&value)));
                }
                Word::Parameter(name, None) => line.push(name),
                Word::Value(value) => {
                    line.extend(value.iter().map(|item| with_slashes(item.text())));
                }
                Word::Redirect { .. } => {}
            }
        }
        let (printed, is_generated) = self.machine.run_native(&line, &value::lines(input));
        let is_generated =
            is_generated && input.iter().all(|item| matches!(item, Item::Printed(_)));
        printed
            .lines()
            .map(|line| {
                if is_generated {
                    Item::Printed(line.to_owned())
                } else {
                    Item::Text(line.to_owned())
                }
            })
            .collect()
    }

    /// Its parameters take their values from `-name` and `args`.
    fn run_function(&mut self, body: &str, words: Vec<Word>, input: &[Item]) -> Value {
        let Some(outer) = self.saved_variables() else { return Vec::new() };
        let mut arguments = Vec::new();
        let mut words = words.into_iter().peekable();
        while let Some(word) = words.next() {
            match word {
                Word::Parameter(name, given) => {
                    let given = given.or_else(|| {
                        words.next_if(|next| matches!(next, Word::Value(_)))?.into_value()
                    });
                    self.variables.insert(
                        name.to_lowercase(),
                        given.unwrap_or_else(|| vec![Item::Truth(true)]),
                    );
                }
                // A list must stay one argument, or the later ones would shift.
                Word::Value(mut value) => arguments.push(if value.len() == 1 {
                    value.remove(0)
                } else {
                    Item::Text(partial::unknown())
                }),
                Word::Redirect { .. } => {}
            }
        }
        self.variables.insert("args".to_owned(), arguments);
        // After this attribute, the parser would take `param` for a command.
        let has_attribute = body.trim_start().to_lowercase().starts_with("[cmdletbinding");
        let mut output = match body.split_once(']') {
            Some((_, rest)) if has_attribute => self.run(rest),
            _ => self.run(body),
        };
        // `begin`, `process` and `end` come out as blocks.
        let once = value::unknown();
        output.extend(self.run_blocks(&output, if input.is_empty() { &once } else { input }));
        output.retain(|item| !matches!(item, Item::Block(_)));
        (self.variables, self.has_left) = (outer, false);
        output
    }
}

/// A program's argument, respelt if it can only be a path: `src\a.py`, but not the pattern `a\.py`.
fn with_slashes(word: String) -> String {
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "._-:\\/".contains(c));
    if is_plain && !word.starts_with('\\') && !word.contains("\\.") && word.contains('.') {
        word.replace('\\', "/")
    } else {
        word
    }
}

impl Word {
    pub fn into_value(self) -> Option<Value> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }
}
