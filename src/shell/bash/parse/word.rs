//! Lowers words. The parser's literal parts keep their quotes, one quote can span several parts, and
//! some substitutions stay raw text, so quoting is resolved here, with state carried across parts.

use rable::{Node, NodeKind};

use super::lexical::closing;
use super::{Command, Parameter, Parser, Part, PartKind, Word};

#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    Word,
    DoubleQuotes,
    /// Like double quotes, except that a `"` is an ordinary character.
    Heredoc,
}

struct Builder {
    word: Word,
    context: Context,
}

impl Builder {
    fn push(&mut self, kind: PartKind) {
        self.word.0.push(Part { quoted: self.context != Context::Word, kind });
    }

    fn text(&mut self, text: &str, quoted: bool) {
        match self.word.0.last_mut() {
            Some(Part { quoted: same, kind: PartKind::Text(last) }) if *same == quoted => {
                *last += text;
            }
            _ => self.word.0.push(Part { quoted, kind: PartKind::Text(text.to_owned()) }),
        }
    }
}

impl Word {
    pub(super) fn literal(text: &str) -> Self {
        Self(vec![Part { quoted: true, kind: PartKind::Text(text.to_owned()) }])
    }
}

impl Parser {
    pub(super) fn word(&mut self, node: &Node) -> Word {
        self.word_after(node, 0)
    }

    /// The word without its first `skip` bytes, which must be plain text.
    pub(super) fn word_after(&mut self, node: &Node, mut skip: usize) -> Word {
        // Arithmetic comes back without its text, and `$((cmd) )` is taken for arithmetic.
        let arithmetic = |part: &Node| matches!(part.kind, NodeKind::ArithmeticExpansion { .. });
        let parts = match &node.kind {
            NodeKind::Word { parts, .. } if !parts.iter().any(arithmetic) => parts,
            _ => return self.raw_word(&super::command::raw(node)[skip..], Context::Word),
        };
        let mut builder = Builder { word: Word::default(), context: Context::Word };
        for part in parts {
            match &part.kind {
                NodeKind::WordLiteral { value: text }
                | NodeKind::BraceExpansion { content: text }
                | NodeKind::LocaleString { content: text, .. } => {
                    self.scan(
                        text.get(std::mem::take(&mut skip)..).unwrap_or_default(),
                        &mut builder,
                    );
                }
                NodeKind::AnsiCQuote { decoded, .. } => builder.text(decoded, true),
                NodeKind::ParamExpansion { param, op, arg } => {
                    let whole = [
                        param,
                        op.as_deref().unwrap_or_default(),
                        arg.as_deref().unwrap_or_default(),
                    ]
                    .concat();
                    builder.push(self.parameter(&whole));
                }
                NodeKind::ParamIndirect { param, .. } => {
                    builder.push(self.parameter(&format!("!{param}")));
                }
                NodeKind::CommandSubstitution { command, .. } => {
                    builder.push(PartKind::Substitution(self.command(command)));
                }
                NodeKind::ProcessSubstitution { direction, command } => {
                    builder.push(PartKind::Process {
                        command: self.command(command),
                        readable: direction == "<",
                    });
                }
                _ => builder.push(PartKind::Opaque(Word::default())),
            }
        }
        builder.word
    }

    pub(super) fn raw_word(&mut self, text: &str, context: Context) -> Word {
        self.deeper(Word::default(), |this| {
            let mut builder = Builder { word: Word::default(), context };
            this.scan(text, &mut builder);
            builder.word
        })
    }

    fn scan(&mut self, mut rest: &str, builder: &mut Builder) {
        while !rest.is_empty() {
            let quoted = builder.context != Context::Word;
            let plain =
                rest.bytes().position(|byte| b"\\'\"$`<>".contains(&byte)).unwrap_or(rest.len());
            if plain > 0 {
                builder.text(&rest[..plain], quoted);
                rest = &rest[plain..];
                continue;
            }
            let (first, after) = rest.split_at(1);
            rest = match (first, builder.context) {
                ("\\", _) => {
                    let (next, after) = after.split_at(after.ceil_char_boundary(1));
                    let escapable = !quoted
                        || "\\$`".contains(next)
                        || (next == "\"" && builder.context == Context::DoubleQuotes);
                    if next != "\n" {
                        builder.text(if escapable { next } else { &rest[..=next.len()] }, true);
                    }
                    after
                }
                ("'", Context::Word) => {
                    let (inside, after) = after.split_once('\'').unwrap_or((after, ""));
                    builder.text(inside, true);
                    after
                }
                ("\"", Context::Word | Context::DoubleQuotes) => {
                    builder.context = if quoted { Context::Word } else { Context::DoubleQuotes };
                    builder.text("", true);
                    after
                }
                ("`", _) => self.backticks(after, builder),
                ("$", _) => self.dollar(after, builder),
                ("<" | ">", Context::Word) if after.starts_with('(') => {
                    let (inside, after) = bracketed(after);
                    builder.push(PartKind::Process {
                        command: self.nested(inside),
                        readable: first == "<",
                    });
                    after
                }
                _ => {
                    builder.text(first, quoted);
                    after
                }
            };
        }
    }

    fn nested(&mut self, text: &str) -> Command {
        self.deeper(Command::NOTHING, |this| this.script(text))
    }

    fn backticks<'t>(&mut self, text: &'t str, builder: &mut Builder) -> &'t str {
        let closes = |(at, _): &(usize, &str)| !text[..*at].ends_with('\\');
        let Some((end, _)) = text.match_indices('`').find(closes) else {
            return "";
        };
        let inside = text[..end].replace("\\`", "`").replace("\\$", "$");
        builder.push(PartKind::Substitution(self.nested(&inside)));
        &text[end + 1..]
    }

    fn dollar<'t>(&mut self, text: &'t str, builder: &mut Builder) -> &'t str {
        let name = match text.bytes().next() {
            Some(b'(') => {
                let (inside, after) = bracketed(text);
                let arithmetic =
                    inside.starts_with('(') && closing(inside) == Some(inside.len() - 1);
                builder.push(if arithmetic {
                    PartKind::Opaque(self.raw_word(inside, Context::DoubleQuotes))
                } else {
                    PartKind::Substitution(self.nested(inside))
                });
                return after;
            }
            Some(b'{') => {
                let (inside, after) = bracketed(text);
                builder.push(self.parameter(inside));
                return after;
            }
            Some(b'\'' | b'"') if builder.context == Context::Word => return text,
            _ => &text[..name_length(text, false)],
        };
        if name.is_empty() {
            builder.text("$", true);
        } else {
            builder.push(self.parameter(name));
        }
        &text[name.len()..]
    }

    /// `text` is what stands between `${` and `}`.
    fn parameter(&mut self, text: &str) -> PartKind {
        const OPERATORS: [&str; 16] = [
            ":-", ":=", ":+", ":?", "##", "%%", "//", "/#", "/%", "-", "=", "+", "?", "#", "%", "/",
        ];
        let keys = text.len() > 1 && text.starts_with('!');
        let text = &text[usize::from(keys)..];
        let mut end = name_length(text, true);
        if text[end..].starts_with('[') {
            end = text.find(']').map_or(end, |close| close + 1);
        }
        let (target, rest) = text.split_at(end);
        let operator = OPERATORS.into_iter().find(|operator| rest.starts_with(operator));
        let (name, index) = self.subscripted(target);
        if name.is_empty()
            || name == "#"
            || (keys && index.is_none())
            || (operator.is_none() && !rest.is_empty() && name != "@")
        {
            return PartKind::Opaque(self.raw_word(rest, Context::Word));
        }
        // For `${@:2}` the operator is the colon and the operand is the offset.
        let operator = operator.unwrap_or(if rest.starts_with(':') { ":" } else { "" });
        let operands = &rest[operator.len()..];
        let slash = operands
            .match_indices('/')
            .find(|(at, _)| operator.starts_with('/') && !operands[..*at].ends_with('\\'));
        let (operand, replacement) =
            slash.map_or((operands, ""), |(at, _)| (&operands[..at], &operands[at + 1..]));
        PartKind::Parameter(Box::new(Parameter {
            name: name.to_owned(),
            index,
            keys,
            operator: operator.to_owned(),
            operand: self.raw_word(operand, Context::Word),
            replacement: self.raw_word(replacement, Context::Word),
        }))
    }

    /// Splits `name[index]`.
    pub(super) fn subscripted<'t>(&mut self, text: &'t str) -> (&'t str, Option<Word>) {
        match text.strip_suffix(']').and_then(|text| text.split_once('[')) {
            Some((name, index)) => (name, Some(self.raw_word(index, Context::Word))),
            None => (text, None),
        }
    }
}

/// Splits text that starts with a bracket into its inside and what follows its partner.
fn bracketed(text: &str) -> (&str, &str) {
    closing(text).map_or((&text[1..], ""), |close| (&text[1..close], &text[close + 1..]))
}

fn name_length(text: &str, braced: bool) -> usize {
    match text.bytes().next() {
        Some(b'@' | b'*' | b'#' | b'?' | b'$' | b'!' | b'-') => 1,
        Some(digit) if digit.is_ascii_digit() && !braced => 1,
        _ => text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count(),
    }
}
