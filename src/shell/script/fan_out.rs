//! How many agents a Workflow script can start. Every branch counts, so this is an upper bound.

use std::collections::BTreeMap;

use super::Language;
use super::lexer::Bracket::{Curly, Round, Square};
use super::lexer::Token::{self, Break, Group, Keyword, Name, Number, Operator, Text};
use super::lexer::{Piece, tokenize};

/// `None` where only running the script would tell.
type Count = Option<usize>;
type Tokens<'t> = &'t [Token<'t>];

const FOR_EACH: [&str; 8] =
    ["map", "flatMap", "forEach", "filter", "reduce", "some", "every", "find"];

pub fn agents_started(script: &str) -> Count {
    let tokens = tokenize(Language::JavaScript, script);
    Counter { functions: [("agent", Some(1))].into(), sizes: BTreeMap::new() }.count(&tokens)
}

struct Counter<'t> {
    /// The agents that one call of each function starts.
    functions: BTreeMap<&'t str, Count>,
    /// The value of each number, and the length of each list.
    sizes: BTreeMap<&'t str, Count>,
}

fn plus(one: Count, other: Count) -> Count {
    Some(one?.saturating_add(other?))
}

/// However often it repeats, what starts no agent starts none.
fn times(rounds: Count, each: Count) -> Count {
    if each == Some(0) { each } else { Some(rounds?.saturating_mul(each?)) }
}

fn items(tokens: Tokens<'_>) -> impl Iterator<Item = Tokens<'_>> {
    tokens.split(|token| token.is(",")).filter(|item| !item.iter().all(|one| matches!(one, Break)))
}

/// The statement or block that `tokens` start with, and the rest.
fn first_statement(tokens: Tokens<'_>) -> (Tokens<'_>, Tokens<'_>) {
    let tokens = &tokens[tokens.iter().take_while(|token| matches!(token, Break)).count()..];
    let end = tokens.iter().position(|token| matches!(token, Break)).unwrap_or(tokens.len());
    tokens.split_at(if let [Group(Curly, _), ..] = tokens { 1 } else { end })
}

impl<'t> Counter<'t> {
    fn count(&mut self, mut rest: Tokens<'t>) -> Count {
        // The expression so far, which a `.map` would be called on.
        let mut total = Some(0);
        let mut chain = rest;
        self.declare_functions(rest);
        while let Some((first, after)) = rest.split_first() {
            let receiver = &chain[..chain.len() - rest.len()];
            let (found, after) =
                self.step(receiver, rest).unwrap_or_else(|| (self.inside(first), after));
            total = plus(total, found);
            if matches!(first, Break | Keyword(_) | Operator(_))
                && !first.is(".")
                && !first.is("?.")
            {
                chain = after;
            }
            rest = after;
        }
        total
    }

    /// A function may be called above its declaration, and one that calls itself has no known end.
    fn declare_functions(&mut self, tokens: Tokens<'t>) {
        for window in tokens.windows(4) {
            if let [Keyword("function"), Name(name), _, Group(Curly, body)] = window {
                self.functions.insert(name, None);
                let each = self.count(body);
                self.functions.insert(name, each);
            }
        }
    }

    /// Reads a construct that repeats or defers what it holds, if `tokens` start with one.
    fn step(&mut self, receiver: Tokens<'t>, tokens: Tokens<'t>) -> Option<(Count, Tokens<'t>)> {
        Some(match tokens {
            // Declared already, and the key of an object.
            [Keyword("function"), Name(_), _, _, rest @ ..]
            | [Name(_), Operator(":"), rest @ ..] => (Some(0), rest),
            [Keyword("for"), Keyword("await"), Group(Round, head), rest @ ..]
            | [Keyword("for" | "while"), Group(Round, head), rest @ ..] => {
                let (body, rest) = first_statement(rest);
                let once = self.count(head);
                let rounds = self.rounds(head);
                let is_while = tokens[0].is("while");
                (
                    plus(
                        if is_while { times(None, once) } else { once },
                        times(if is_while { None } else { rounds }, self.count(body)),
                    ),
                    rest,
                )
            }
            [Keyword("do"), Group(Curly, body), rest @ ..] => (times(None, self.count(body)), rest),
            [Name(name), Operator("="), rest @ ..] if receiver.is_empty() => {
                let (value, rest) = first_statement(rest);
                let each = self.count(value);
                let size = self.size(value);
                self.sizes.insert(name, size);
                let is_function =
                    value.iter().take(3).any(|one| one.is("=>") || one.is("function"));
                if is_function {
                    self.functions.insert(name, each);
                }
                (if is_function { Some(0) } else { each }, rest)
            }
            [Name("pipeline"), Group(Round, arguments), rest @ ..]
            | [Operator("."), Name("from"), Group(Round, arguments), rest @ ..] => {
                (self.over_first(arguments), rest)
            }
            [Operator("." | "?."), Name(method), Group(Round, arguments), rest @ ..]
                if FOR_EACH.contains(method) =>
            {
                (times(self.size(receiver), self.count(arguments)), rest)
            }
            [Operator("." | "?."), Name(member), rest @ ..] => {
                if let ([Name(list)], "push" | "unshift") = (receiver, *member) {
                    self.sizes.insert(list, None);
                }
                (Some(0), rest)
            }
            _ => return None,
        })
    }

    fn inside(&mut self, token: &'t Token<'t>) -> Count {
        match token {
            Name(name) => self.functions.get(name).copied().unwrap_or(Some(0)),
            Group(_, inner) => self.count(inner),
            Text(pieces) => pieces.iter().try_fold(0, |total, piece| match piece {
                Piece::Code(code) => plus(Some(total), self.count(code)),
                Piece::Literal(_) => Some(total),
            }),
            _ => Some(0),
        }
    }

    /// A call whose other arguments run once for each item of its first.
    fn over_first(&mut self, arguments: Tokens<'t>) -> Count {
        let comma = arguments.iter().position(|token| token.is(",")).unwrap_or(arguments.len());
        let (list, stages) = arguments.split_at(comma);
        plus(self.count(list), times(self.size(list), self.count(stages)))
    }

    /// Of `for (x of list)` and `for (let i = 0; i < n; i++)`.
    fn rounds(&self, head: Tokens<'t>) -> Count {
        if let Some(of) = head.iter().position(|token| token.is("of") || token.is("in")) {
            return self.size(&head[of + 1..]);
        }
        let mut parts = head.split(|token| matches!(token, Break));
        let start = self.size(parts.next()?.rsplit(|token| token.is("=")).next()?)?;
        let condition = parts.next()?.split(|token| token.is("&&")).next()?;
        let end = match condition {
            [_, Operator("<"), bound @ ..] => self.size(bound)?,
            [_, Operator("<="), bound @ ..] => self.size(bound)?.saturating_add(1),
            [_, Operator(">"), Number("0")] => return Some(start),
            _ => return None,
        };
        Some(end.saturating_sub(start))
    }

    /// The most that an expression can be as a number, or hold as a list.
    fn size(&self, tokens: Tokens<'t>) -> Count {
        let skipped =
            |one: &&Token| matches!(one, Break | Keyword("await" | "new") | Operator("..."));
        let first = |arguments| self.size(items(arguments).next()?);
        let (mut size, mut rest) = match &tokens[tokens.iter().take_while(skipped).count()..] {
            [Number(number), rest @ ..] => (number.parse().ok(), rest),
            [Group(Square, inner), rest @ ..] => {
                let length = |item: Tokens<'t>| {
                    if item.iter().any(|one| one.is("...")) { self.size(item) } else { Some(1) }
                };
                (items(inner).map(length).fold(Some(0), plus), rest)
            }
            [Group(Curly, fields), rest @ ..] => match fields.as_slice() {
                [Name("length"), Operator(":"), length @ ..] => (self.size(length), rest),
                _ => (Some(items(fields).count()), rest),
            },
            [
                Name("Array" | "Promise" | "Object"),
                Operator("."),
                Name(_),
                Group(Round, arguments),
                rest @ ..,
            ]
            | [Name("Array" | "parallel" | "pipeline"), Group(Round, arguments), rest @ ..]
            | [Group(Round, arguments), rest @ ..] => (first(arguments), rest),
            [Name(name), rest @ ..] => (self.sizes.get(name).copied().flatten(), rest),
            _ => return None,
        };
        loop {
            rest = match rest {
                [] | [Break] => return size,
                [Operator("."), Name("length"), rest @ ..] => rest,
                [Operator("."), Name(method), Group(Round, arguments), rest @ ..] => {
                    size = match (*method, arguments.as_slice()) {
                        ("slice", [_, Operator(","), end @ ..]) => {
                            size.into_iter().chain(self.size(end)).min()
                        }
                        (
                            "map" | "filter" | "fill" | "keys" | "entries" | "sort" | "reverse"
                            | "slice",
                            _,
                        ) => size,
                        _ => None,
                    };
                    rest
                }
                // A member that we cannot see into.
                [Operator("." | "?."), Name(_), rest @ ..] => {
                    size = None;
                    rest
                }
                _ => return None,
            };
        }
    }
}
