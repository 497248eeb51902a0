//! A conversation as the server is sent it, in an order that the strictest one accepts: the user
//! never speaks twice in a row, nor straight after a tool.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::agent::message::{Call, Message, Reply};
use crate::sys::content;

/// Stands between a tool's result and the user's next words.
const BRIDGE: &str = "I have those results.";

pub struct Wire<'a> {
    pub model: &'a str,
    pub has_short_ids: bool,
    pub takes_images: bool,
}

impl Wire<'_> {
    /// Gives `send` one message at a time, and returns the last.
    pub fn walk(
        &self,
        system: Value,
        messages: &[Arc<Message>],
        mut send: impl FnMut(Value),
    ) -> Value {
        let mut last = system;
        for message in messages {
            let mut next = self.one(message);
            let is_note = matches!(**message, Message::Note { .. });
            let joins = match (last["role"].as_str(), next["role"].as_str()) {
                (Some("user"), Some("user")) => true,
                (Some("tool"), _) => is_note,
                _ => false,
            };
            if joins {
                last["content"] = joined(last["content"].take(), next["content"].take());
                continue;
            }
            let needs_bridge = last["role"] == "tool" && next["role"] == "user";
            send(std::mem::replace(&mut last, next));
            if needs_bridge {
                send(json!({ "role": "assistant", "content": BRIDGE }));
            }
        }
        last
    }

    fn one(&self, message: &Message) -> Value {
        match message {
            Message::User { content } | Message::Note { content } => {
                json!({ "role": "user", "content": content })
            }
            Message::Image(image) if self.takes_images => {
                let picture = json!({ "type": "image_url", "image_url": { "url": image.url } });
                json!({ "role": "user", "content": [text_part(&image.name), picture] })
            }
            Message::Image(image) => {
                let content = format!("[{} is left out: this model takes no images]", image.name);
                json!({ "role": "user", "content": content })
            }
            Message::Tool { call, content, .. } => {
                json!({ "role": "tool", "tool_call_id": self.id(call), "content": content })
            }
            Message::Assistant(reply) => self.reply(reply),
        }
    }

    fn reply(&self, reply: &Reply) -> Value {
        // Signatures and reasoning are refused by any model but the one that wrote them.
        let is_own = reply.model == self.model;
        let mut wire = json!({ "role": "assistant", "content": null });
        if !reply.content.is_empty() {
            wire["content"] = reply.content.as_str().into();
        }
        if is_own {
            reply.extra.iter().for_each(|(key, value)| wire[key] = value.clone());
            if !reply.reasoning_details.is_empty() {
                wire["reasoning_details"] = reply.reasoning_details.clone().into();
            }
        }
        if !reply.calls.is_empty() {
            wire["tool_calls"] = reply.calls.iter().map(|call| self.call(call, is_own)).collect();
        }
        wire
    }

    fn call(&self, call: &Call, is_own: bool) -> Value {
        let function = json!({ "name": valid_name(&call.name), "arguments": call.arguments });
        let mut wire = json!({ "id": self.id(&call.id), "type": "function", "function": function });
        if is_own {
            call.extra.iter().for_each(|(key, value)| wire[key] = value.clone());
        }
        wire
    }

    /// Another server may have made it, before a change of model.
    fn id(&self, id: &str) -> String {
        let is_short = id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric());
        if self.has_short_ids && !is_short {
            return content::fingerprint(id.as_bytes())[..9].to_owned();
        }
        id.to_owned()
    }
}

/// Servers check the names in the history too, so one bad call would fail every later request.
fn valid_name(name: &str) -> String {
    if name.is_empty() {
        return "unnamed".to_owned();
    }
    let valid = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    name.chars().take(64).map(valid).collect()
}

fn text_part(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

pub fn parts(content: Value) -> Vec<Value> {
    match content {
        Value::Array(parts) => parts,
        text => vec![text_part(text.as_str().unwrap_or_default())],
    }
}

fn joined(first: Value, second: Value) -> Value {
    match (first, second) {
        (Value::String(first), Value::String(second)) => (first + "\n\n" + &second).into(),
        (first, second) => parts(first).into_iter().chain(parts(second)).collect(),
    }
}
