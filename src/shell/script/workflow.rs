//! Finds the `agent()` calls in a Workflow script, and what each says about its model.

use std::collections::BTreeMap;

use super::Language;
pub use super::fan_out::agents_started;
use super::lexer::{Bracket, Piece, Token, tokenize};
use super::statement::is_break;

/// A call whose model can be told. One with computed options is reported only if the whole script
/// chooses no model.
#[derive(Default, Clone)]
pub struct AgentCall {
    pub agent_type: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
}

pub fn agent_calls(script: &str) -> Vec<AgentCall> {
    let tokens = tokenize(Language::JavaScript, script);
    let mut finder = Finder::default();
    finder.search(&tokens);
    if !finder.chooses {
        finder.calls.resize(finder.calls.len() + finder.unread, AgentCall::default());
    }
    finder.calls
}

#[derive(Default)]
struct Finder<'t> {
    /// Option objects that were given a name, with `None` for those that we cannot read.
    objects: BTreeMap<&'t str, Option<AgentCall>>,
    strings: BTreeMap<&'t str, Option<&'t str>>,
    calls: Vec<AgentCall>,
    /// Uses of `agent` whose options cannot be read.
    unread: usize,
    /// Whether `model` or `agentType` is named anywhere.
    chooses: bool,
}

impl<'t> Finder<'t> {
    fn search(&mut self, tokens: &'t [Token<'t>]) {
        for (at, token) in tokens.iter().enumerate() {
            let not_ours = at > 0 && (tokens[at - 1].is(".") || tokens[at - 1].is("function"));
            self.chooses |= ["model", "agentType"]
                .iter()
                .any(|key| token.is(key) || token.literal() == Some(key));
            match (token, &tokens[at + 1..]) {
                (Token::Name("agent"), [Token::Group(Bracket::Round, arguments), ..])
                    if !not_ours =>
                {
                    let spread = arguments.iter().any(|token| token.is("..."));
                    let options = arguments.split(|token| token.is(",")).nth(1).unwrap_or_default();
                    match self.options(options) {
                        Some(call) if !spread => self.calls.push(call),
                        _ => self.unread += 1,
                    }
                }
                // Handed on, as in `tasks.map(agent)`.
                (Token::Name("agent"), [] | [Token::Operator(","), ..]) if !not_ours => {
                    self.unread += 1;
                }
                (Token::Name(name), [Token::Operator("."), key, Token::Operator("="), ..])
                    if key.is("model") || key.is("agentType") =>
                {
                    self.objects.insert(name, None);
                }
                (Token::Name(name), [Token::Operator("="), value, rest @ ..]) => {
                    let is_whole = rest.first().is_none_or(is_break);
                    let is_first = !self.strings.contains_key(name);
                    self.strings
                        .insert(name, if is_whole && is_first { value.literal() } else { None });
                    self.objects.insert(name, self.options(std::slice::from_ref(value)));
                }
                (Token::Group(_, inner), _) => self.search(inner),
                (Token::Text(pieces), _) => {
                    for piece in pieces {
                        if let Piece::Code(code) = piece {
                            self.search(code);
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn options(&self, tokens: &[Token]) -> Option<AgentCall> {
        let fields = match tokens {
            [] => return Some(AgentCall::default()),
            [Token::Name(name)] => return self.objects.get(name)?.clone(),
            [Token::Group(Bracket::Curly, fields)] => fields,
            _ => return None,
        };
        let mut call = AgentCall::default();
        for field in fields.split(|token| token.is(",") || matches!(token, Token::Break)) {
            let Some((key, value)) = field.split_first() else { continue };
            let named = |name: &str| key.is(name) || key.literal() == Some(name);
            let literal = || match value {
                [_, Token::Name(name)] => self.strings.get(name)?.map(str::to_owned),
                [_, text] => text.literal().map(str::to_owned),
                _ => None,
            };
            if matches!(value, [_, nothing] if nothing.is("undefined") || nothing.is("null")) {
                continue;
            }
            if key.is("...") {
                let more = self.options(value)?;
                call = AgentCall {
                    agent_type: more.agent_type.or(call.agent_type),
                    model: more.model.or(call.model),
                    effort: more.effort.or(call.effort),
                };
            } else if named("model") {
                call.model = Some(literal()?);
            } else if named("effort") {
                call.effort = literal();
            } else if named("agentType") {
                call.agent_type = Some(literal()?);
            }
        }
        Some(call)
    }
}
