//! The body of a request. For the cache's sake, the same conversation always gives the same bytes.

use std::sync::Arc;

use serde_json::{Value, json};

use super::wire::Wire;
use crate::agent::message::Message;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub model: &'a str,
    pub effort: &'a str,
    pub system: &'a str,
    pub tools: &'a [Value],
    pub messages: &'a [Arc<Message>],
    pub session: &'a str,
    /// A conductor waits for its delegates, often for longer than the usual cache lasts.
    pub waits_long: bool,
    pub max_tokens: Option<u32>,
}

impl Request<'_> {
    pub fn body(&self, for_openrouter: bool) -> Vec<u8> {
        let mut fields = json!({ "model": self.model, "stream": true, "stream_options": { "include_usage": true } });
        let mut system = json!({ "role": "system", "content": self.system });
        if let Some(most) = self.max_tokens {
            fields["max_tokens"] = most.into();
        }
        let mut part_mark = None;
        if for_openrouter {
            let mut mark = json!({ "type": "ephemeral" });
            // Alibaba's models cache only up to a marked part.
            if self.model.trim_start_matches('~').starts_with("qwen/") {
                part_mark = Some(mark);
            } else {
                if self.waits_long {
                    mark["ttl"] = "1h".into();
                }
                fields["cache_control"] = mark;
            }
            fields["session_id"] = self.session.into();
            fields["reasoning"] = json!({ "effort": self.effort });
            fields["plugins"] = json!([{ "id": "context-compression", "enabled": false }]);
        }
        let mark = |message: &mut Value| {
            if let Some(mark) = &part_mark {
                message["content"] =
                    json!([{ "type": "text", "text": message["content"], "cache_control": mark }]);
            }
        };
        mark(&mut system);
        if !self.tools.is_empty() {
            fields["tools"] = self.tools.into();
        }
        // Written a message at a time, so that a long history is not held twice more as a tree.
        let mut body = fields.to_string();
        body.pop();
        body += ",\"messages\":[";
        let wire = Wire { model: self.model, has_short_ids: false, takes_images: true };
        let mut last = wire.walk(system, self.messages, |message| body += &format!("{message},"));
        mark(&mut last);
        (body + &format!("{last}]}}")).into_bytes()
    }
}
