//! A command's words. The parser cuts a word such as `$dir\a.py` into pieces, so they are put
//! together from its tokens.

use poshtree::v2::{TokenKind, lex};

use super::Session;
use super::value::{self, Item, Value};

pub enum Word {
    /// `-Name`, as it was typed, with the value after a colon.
    Parameter(String, Option<Value>),
    Value(Value),
    Redirect {
        operator: String,
        target: Value,
    },
}

pub fn starts_with_redirect(text: &str) -> bool {
    text.strip_prefix(|c: char| c.is_ascii_digit() || c == '*').unwrap_or(text).starts_with('>')
}

/// The source of each word, with commas and redirects as words of their own.
fn split(text: &str) -> Vec<&str> {
    let mut spans = Vec::<(usize, usize)>::new();
    let mut depth = 0_usize;
    let mut is_open = false;
    for token in lex(text).tokens.iter().filter(|token| token.kind != TokenKind::Eof) {
        let last =
            spans.last_mut().filter(|(_, end)| depth > 0 || (is_open && *end == token.span.start));
        // In `echo a>b` nothing is redirected, but in `echo "a">b` something is.
        let follows_bare_word = last
            .as_ref()
            .is_some_and(|(start, _)| !text[*start..].starts_with(['$', '"', '\'', '(', '@', '{']));
        let stands_alone = depth == 0
            && (token.kind == TokenKind::Comma
                || (token.kind == TokenKind::Redirect && !follows_bare_word));
        let opens_arguments = depth == 0 && token.kind == TokenKind::LParen && follows_bare_word;
        match last {
            Some((_, end)) if !stands_alone && !opens_arguments => *end = token.span.end,
            _ => spans.push((token.span.start, token.span.end)),
        }
        is_open = !stands_alone;
        depth = deeper(depth, token.kind);
    }
    spans.into_iter().filter_map(|(start, end)| text.get(start..end)).collect()
}

/// Cuts at each token of one kind that is inside no brackets.
pub fn split_at(text: &str, separator: TokenKind) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for token in &lex(text).tokens {
        depth = deeper(depth, token.kind);
        if depth == 0 && token.kind == separator {
            pieces.extend(text.get(start..token.span.start));
            start = token.span.end;
        }
    }
    pieces.extend(text.get(start..));
    pieces.retain(|piece| !piece.trim().is_empty());
    pieces
}

fn deeper(depth: usize, token: TokenKind) -> usize {
    match token {
        TokenKind::LParen
        | TokenKind::LBrace
        | TokenKind::LBracket
        | TokenKind::DollarParen
        | TokenKind::AtParen
        | TokenKind::AtBrace => depth + 1,
        TokenKind::RParen | TokenKind::RBrace | TokenKind::RBracket => depth.saturating_sub(1),
        _ => depth,
    }
}

/// The length of the `$name`, `${name}` or `$(…)` that `text` starts with.
fn expansion_length(text: &str) -> usize {
    if text.starts_with("${") {
        return text.find('}').map_or(text.len(), |end| end + 1);
    } else if !text.starts_with("$(") {
        let is_name = |c: char| c.is_alphanumeric() || c == '_';
        let end_of =
            |from: usize| text[from..].find(|c| !is_name(c)).map_or(text.len(), |end| from + end);
        let end = end_of(1);
        return if text[end..].strip_prefix(':').is_some_and(|rest| rest.starts_with(is_name)) {
            end_of(end + 1)
        } else {
            end
        };
    }
    let mut depth = 0;
    let mut quote = None;
    let end = text.find(|c: char| {
        match (c, quote) {
            ('\'' | '"', None) => quote = Some(c),
            (_, Some(open)) if c == open => quote = None,
            ('(', None) => depth += 1,
            (')', None) => depth -= 1,
            _ => {}
        }
        c == ')' && depth == 0
    });
    end.map_or(text.len(), |end| end + 1)
}

impl Session<'_, '_> {
    pub(super) fn words(&mut self, text: &str) -> Vec<Word> {
        let mut words = Vec::new();
        let mut pieces = split(text).into_iter().peekable();
        while let Some(piece) = pieces.next() {
            let is_parameter =
                piece.strip_prefix('-').is_some_and(|name| name.starts_with(char::is_alphabetic));
            let word = match (piece, piece.split_once(':')) {
                (",", _) => {
                    let more = pieces.next().map(|next| self.word(next)).unwrap_or_default();
                    if let Some(Word::Value(list) | Word::Parameter(_, Some(list))) =
                        words.last_mut()
                    {
                        list.extend(more);
                    }
                    continue;
                }
                _ if starts_with_redirect(piece) => {
                    let target =
                        pieces.next_if(|_| !piece.contains('&')).map(|target| self.word(target));
                    Word::Redirect {
                        operator: piece.to_owned(),
                        target: target.unwrap_or_default(),
                    }
                }
                (_, Some((name, rest))) if is_parameter => {
                    let given =
                        Some(rest).filter(|rest| !rest.is_empty()).or_else(|| pieces.next());
                    Word::Parameter(name.to_owned(), given.map(|given| self.word(given)))
                }
                _ if is_parameter => Word::Parameter(self.expand(piece, true), None),
                _ => match (
                    piece.strip_prefix('@').filter(|name| name.starts_with(char::is_alphabetic)),
                    self.word(piece),
                ) {
                    (Some(_), value) => {
                        words.extend(value.into_iter().flat_map(splatted));
                        continue;
                    }
                    (None, value) => Word::Value(value),
                },
            };
            words.push(word);
        }
        words
    }

    fn word(&mut self, piece: &str) -> Value {
        let after_variable = piece.starts_with('$').then(|| &piece[expansion_length(piece)..]);
        let is_expression = match after_variable {
            Some(rest) => {
                rest.is_empty()
                    || (rest.starts_with(['.', '['])
                        && (rest.contains('(') || !rest.contains(['\\', '/'])))
            }
            None => piece.starts_with(['(', '{', '@']),
        };
        if is_expression { self.run(piece) } else { value::of(self.expand(piece, true)) }
    }

    /// Fills in variables and escapes. In a bare word, quotes count too.
    pub(super) fn expand(&mut self, mut text: &str, is_bare: bool) -> String {
        let mut expanded = String::new();
        let mut quote = None;
        while let Some(next) = text.chars().next() {
            let mut length = next.len_utf8();
            match (next, quote) {
                (_, Some(open)) if next == open && text[1..].starts_with(open) => {
                    expanded.push(open);
                    length = 2;
                }
                (_, Some(open)) if next == open => quote = None,
                ('\'' | '"', None) if is_bare => quote = Some(next),
                ('`', None | Some('"')) => {
                    let escaped = text[1..].chars().next();
                    length += escaped.map_or(0, char::len_utf8);
                    let meanings = [('n', '\n'), ('r', '\r'), ('t', '\t')];
                    expanded.extend(escaped.map(|one| {
                        meanings
                            .iter()
                            .find(|(letter, _)| *letter == one)
                            .map_or(one, |(_, meant)| *meant)
                    }));
                }
                ('$', None | Some('"')) if expansion_length(text) > 1 => {
                    length = expansion_length(text);
                    let value = if text.starts_with("$(") {
                        self.run(&text[..length])
                    } else {
                        self.variable(&text[..length])
                    };
                    let filled = value::text(&value);
                    if !self.machine.spend(filled.len()) {
                        break;
                    }
                    expanded += &filled;
                }
                _ => expanded.push(next),
            }
            text = &text[length..];
        }
        expanded
    }
}

fn splatted(item: Item) -> Vec<Word> {
    match item {
        Item::Table(entries) => entries
            .into_iter()
            .map(|(name, value)| Word::Parameter(format!("-{name}"), Some(value)))
            .collect(),
        other => vec![Word::Value(vec![other])],
    }
}
