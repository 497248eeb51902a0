//! Expressions, as far as they can lead to a file's name or decide a test on one.

use poshtree::v2::{Node, NodeKind, StringKind, TokenKind};

use super::arguments::split_at;
use super::value::{self, Item, Value};
use super::{Session, inside_braces, methods, text_of};
use crate::shell::bash::eval::glob_matches;
use crate::shell::partial;

impl Session<'_, '_> {
    pub(super) fn expression(&mut self, node: &Node, source: &str) -> Value {
        let text = text_of(node, source);
        match &node.kind {
            NodeKind::Variable(name) => self.variable(name),
            NodeKind::Number(_) | NodeKind::BareWord(_) => value::of(text),
            NodeKind::TypeExpression(name) => vec![Item::of_type(name)],
            NodeKind::ScriptBlockExpression(_) => {
                vec![Item::Block(inside_braces(text.trim_start_matches(|c| c != '{')).to_owned())]
            }
            NodeKind::StringLiteral { kind, .. } => value::of(self.string(*kind, text)),
            NodeKind::Hashtable(entries) => {
                let entry = |(name, value): &(Node, Node)| {
                    (
                        text_of(name, source).trim_matches(['\'', '"']).to_owned(),
                        self.value(value, source, &[]),
                    )
                };
                vec![Item::Table(entries.iter().map(entry).collect())]
            }
            NodeKind::Cast { type_name, operand } => {
                let value = self.value(operand, source, &[]);
                match Item::of_type(type_name) {
                    Item::Type(name) if name == "void" => Vec::new(),
                    Item::Type(name) if name.starts_with("io.") => {
                        self.construct(&Item::Type(name), &value)
                    }
                    _ => value,
                }
            }
            NodeKind::MemberAccess { target, member, .. } => {
                methods::property(&self.value(target, source, &[]), member)
            }
            NodeKind::InvokeMember { target, member, args, .. } => {
                let target = self.value(target, source, &[]);
                // The parser takes the arguments for one list, in which an operator spans the commas.
                let list = args
                    .first()
                    .zip(args.last())
                    .and_then(|(first, last)| source.get(first.span.start..last.span.end));
                let arguments: Vec<Value> = split_at(list.unwrap_or_default(), TokenKind::Comma)
                    .into_iter()
                    .map(|one| self.run(one))
                    .collect();
                self.machine.is_at(text);
                self.invoke(&target, member, &arguments)
            }
            NodeKind::Index { target, index } => {
                let list = self.value(target, source, &[]);
                let index = value::text(&self.value(index, source, &[]));
                let is_list = list.len() > 1 || matches!(list[..], [Item::File(_)]);
                let found = match index.parse::<usize>() {
                    Ok(at) if is_list => list.get(at),
                    _ => None,
                };
                found.map_or_else(|| methods::property(&list, &index), |item| vec![item.clone()])
            }
            NodeKind::Binary { op, left, right } => {
                let left = self.value(left, source, &[]);
                let right = self.value(right, source, &[]);
                let [one, other] =
                    [&left, &right].map(|side| side.iter().map(Item::size).sum::<usize>());
                // These can put the right side in at every place of the left.
                let multiplies = ["-f", "-join"].contains(&&*op.to_lowercase())
                    || op.to_lowercase().ends_with("replace");
                let is_small = !multiplies || one.saturating_mul(other) < 1 << 24;
                if is_small { operate(&op.to_lowercase(), left, right) } else { value::unknown() }
            }
            NodeKind::Unary { op, operand } => {
                let truth = value::truth(&self.value(operand, source, &[]));
                let negates = op == "!" || op.eq_ignore_ascii_case("-not");
                match truth {
                    Some(truth) if negates => vec![Item::Truth(!truth)],
                    _ => value::unknown(),
                }
            }
            NodeKind::PostfixUnary { operand, .. } => {
                self.assign(operand, "++", Vec::new(), source);
                Vec::new()
            }
            // Parentheses and lists yield their parts, and a loop or a `try` runs each of its own once.
            _ => node
                .children()
                .into_iter()
                .flat_map(|child| self.value(child, source, &[]))
                .collect(),
        }
    }

    fn string(&mut self, kind: StringKind, text: &str) -> String {
        let lines = || {
            text.split_once('\n').and_then(|(_, rest)| rest.rsplit_once('\n')).unwrap_or_default().0
        };
        match kind {
            StringKind::Single | StringKind::Double => self.expand(text, true),
            StringKind::HereSingle => lines().to_owned(),
            StringKind::HereDouble => self.expand(lines(), false),
        }
    }
}

fn operate(operator: &str, left: Value, right: Value) -> Value {
    let [one, other] = [&left, &right].map(|side| value::text(side).to_lowercase());
    let is_known =
        left.len() == 1 && right.len() == 1 && partial::is_known(&one) && partial::is_known(&other);
    // A number may be a loop's counter, which is followed for one round only.
    let is_comparable = is_known && one.parse::<f64>().is_err();
    let truth = match (operator, value::truth(&left), value::truth(&right)) {
        ("+", ..) => return value::sum(left, right),
        ("-join", ..) => return value::of(value::joined(&left, &value::text(&right))),
        ("-f", ..) => {
            let fill = |piece: &str| {
                let filled = piece.split_once('}').and_then(|(at, rest)| {
                    Some(right.get(at.parse::<usize>().ok()?)?.text() + rest)
                });
                filled.unwrap_or_else(|| {
                    partial::unknown() + piece.split_once('}').unwrap_or_default().1
                })
            };
            let template = value::text(&left);
            let mut pieces = template.split('{');
            return value::of(
                pieces.next().unwrap_or_default().to_owned()
                    + &pieces.map(fill).collect::<String>(),
            );
        }
        ("-replace" | "-creplace" | "-ireplace", ..) => {
            return left.iter().map(|item| Item::Text(replaced(&item.text(), &right))).collect();
        }
        ("-eq" | "-ne", ..) if is_comparable => (one == other) == (operator == "-eq"),
        ("-like" | "-notlike", ..) if is_comparable => {
            glob_matches(&other.replace('\\', "/"), &one.replace('\\', "/"))
                == (operator == "-like")
        }
        ("-match" | "-notmatch", ..)
            if is_comparable && other.starts_with("\\.") && other.ends_with('$') =>
        {
            let Some(endings) = partial::endings_of_regex(&other) else { return value::unknown() };
            endings.iter().any(|ending| one.ends_with(ending)) == (operator == "-match")
        }
        ("-and", Some(false), _) | ("-and", _, Some(false)) | ("-or", Some(false), Some(false)) => {
            false
        }
        ("-or", Some(true), _) | ("-or", _, Some(true)) | ("-and", Some(true), Some(true)) => true,
        _ => return value::unknown(),
    };
    vec![Item::Truth(truth)]
}

/// Follows a pattern that is plain text, perhaps tied to the end.
fn replaced(text: &str, pattern_and_new: &[Item]) -> String {
    let [pattern, new] =
        [0, 1].map(|at| pattern_and_new.get(at).map(Item::text).unwrap_or_default());
    let plain = pattern.trim_end_matches('$').replace("\\.", ".");
    if plain.is_empty()
        || new.contains('$')
        || !partial::is_known(&plain)
        || plain.contains(|c| "\\^$*+?()[]{}|".contains(c))
    {
        partial::unknown()
    } else if pattern.ends_with('$') {
        text.strip_suffix(&plain).map_or_else(|| text.to_owned(), |stem| format!("{stem}{new}"))
    } else {
        text.replace(&plain, &new)
    }
}
