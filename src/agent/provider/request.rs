//! The body of a request. For the cache's sake, the same conversation always gives the same bytes.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::dialect::{Dialect, Effort};
use super::failure::{Failure, Kind};
use super::json::merge;
use super::wire::{Wire, parts};
use crate::agent::message::Message;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub model: &'a str,
    pub effort: &'a str,
    /// Whether that is the user's choice, and not a default.
    pub is_effort_chosen: bool,
    pub system: &'a str,
    pub tools: &'a [Value],
    pub messages: &'a [Arc<Message>],
    pub session: &'a str,
    /// A conductor waits for its delegates, often for longer than the usual cache lasts.
    pub waits_long: bool,
    pub max_tokens: Option<u32>,
    /// What the user adds to every request.
    pub own_fields: &'a Map<String, Value>,
}

impl Request<'_> {
    pub fn body(&self, dialect: Dialect) -> Vec<u8> {
        let mark = |message: &mut Value| {
            if dialect.is_openrouter && self.caches_by_part() {
                let mut parts = parts(message["content"].take());
                if let Some(last) = parts.last_mut() {
                    last["cache_control"] = json!({ "type": "ephemeral" });
                }
                message["content"] = parts.into();
            }
        };
        let mut system = json!({ "role": "system", "content": self.system });
        mark(&mut system);
        // Written a message at a time, so that a long history is not held twice more as a tree.
        let mut body = self.fields(dialect).to_string();
        body.pop();
        body += ",\"messages\":[";
        let wire = Wire { model: self.model, dialect };
        let mut last = wire.walk(system, self.messages, |message| body += &format!("{message},"));
        mark(&mut last);
        (body + &format!("{last}]}}")).into_bytes()
    }

    /// Another way to put this request, which the server's refusal suggests.
    pub fn remedy(
        &self,
        dialect: Dialect,
        failure: &Failure,
    ) -> Option<(Dialect, Option<&'static str>)> {
        if matches!(failure.kind, Kind::Overflow | Kind::Limited) {
            return None;
        }
        let refused = self.body(dialect);
        dialect.remedies(failure).into_iter().find(|(other, _)| self.body(*other) != refused)
    }

    /// Alibaba's models cache only up to a marked part.
    fn caches_by_part(&self) -> bool {
        self.model.trim_start_matches('~').starts_with("qwen/")
    }

    /// All but the messages.
    fn fields(&self, dialect: Dialect) -> Value {
        let mut fields = json!({ "model": self.model, "stream": true });
        if dialect.asks_for_usage {
            fields["stream_options"] = json!({ "include_usage": true });
        }
        if let Some(most) = self.max_tokens {
            fields[dialect.limit_field] = most.into();
        }
        if dialect.is_openrouter {
            if !self.caches_by_part() {
                fields["cache_control"] = json!({ "type": "ephemeral" });
                if self.waits_long {
                    fields["cache_control"]["ttl"] = "1h".into();
                }
            }
            fields["session_id"] = self.session.into();
            fields["reasoning"] = json!({ "effort": self.effort });
            fields["plugins"] = json!([{ "id": "context-compression", "enabled": false }]);
        } else if dialect.effort == Effort::AlwaysNone {
            fields["reasoning_effort"] = "none".into();
        } else if dialect.effort == Effort::IfChosen && self.is_effort_chosen {
            fields["reasoning_effort"] = self.effort.into();
        }
        if !self.tools.is_empty() {
            let mut tools = self.tools.to_vec();
            if dialect.says_not_strict {
                for function in tools.iter_mut().filter_map(|tool| tool.get_mut("function")) {
                    function["strict"] = false.into();
                }
            }
            fields["tools"] = tools.into();
        }
        for (key, value) in self.own_fields {
            merge(&mut fields[key], value);
        }
        fields
    }
}
