//! A conversation as the server is sent it, in an order that the strictest one accepts: the user
//! never speaks twice in a row, nor straight after a tool.

use std::sync::Arc;

use serde_json::{Value, json};

use super::dialect::Dialect;
use crate::agent::message::{Call, Message, Reply};
use crate::sys::content;

/// Stands between a tool's result and the user's next words.
const BRIDGE: &str = "I have those results.";

pub struct Wire<'a> {
    pub model: &'a str,
    pub dialect: Dialect,
}

/// Which model wrote the latest reply.
#[derive(Clone, Copy, PartialEq)]
enum Author {
    Own,
    /// With the reply's place in the conversation.
    Other {
        at: usize,
    },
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
        let mut author = Author::Own;
        for (at, message) in messages.iter().enumerate() {
            if let Message::Assistant(reply) = &**message {
                author = if reply.model == self.model { Author::Own } else { Author::Other { at } };
            }
            let mut next = self.one(message, author);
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

    fn one(&self, message: &Message, author: Author) -> Value {
        match message {
            Message::User { content } | Message::Note { content } => {
                json!({ "role": "user", "content": content })
            }
            Message::Image(image) if self.dialect.takes_images => {
                let picture = json!({ "type": "image_url", "image_url": { "url": image.url } });
                json!({ "role": "user", "content": [text_part(&image.name), picture] })
            }
            Message::Image(image) => {
                let content = format!("[{} is left out: this model takes no images]", image.name);
                json!({ "role": "user", "content": content })
            }
            Message::Tool { call, content, .. } => {
                json!({ "role": "tool", "tool_call_id": self.id(call, author), "content": content })
            }
            Message::Assistant(reply) => self.reply(reply, author),
        }
    }

    /// Signatures and reasoning are refused by any model but the one that wrote them.
    fn returns_extras(&self, author: Author) -> bool {
        author == Author::Own && self.dialect.returns_extras
    }

    fn reply(&self, reply: &Reply, author: Author) -> Value {
        let mut wire = json!({ "role": "assistant", "content": null });
        if !reply.content.is_empty() {
            wire["content"] = reply.content.as_str().into();
        }
        if self.dialect.needs_reasoning && !reply.calls.is_empty() {
            wire["reasoning_content"] = " ".into();
        }
        if self.returns_extras(author) {
            reply.extra.iter().for_each(|(key, value)| wire[key] = value.clone());
            if !reply.reasoning_details.is_empty() {
                wire["reasoning_details"] = reply.reasoning_details.clone().into();
            }
        }
        if !reply.calls.is_empty() {
            wire["tool_calls"] = reply.calls.iter().map(|call| self.call(call, author)).collect();
        }
        wire
    }

    fn call(&self, call: &Call, author: Author) -> Value {
        let id = self.id(&call.id, author);
        let function = json!({ "name": valid_name(&call.name), "arguments": call.arguments });
        let mut wire = json!({ "id": id, "type": "function", "function": function });
        if self.returns_extras(author) {
            call.extra.iter().for_each(|(key, value)| wire[key] = value.clone());
        }
        wire
    }

    /// Another model's ids may repeat, or hold characters that this one's server refuses.
    fn id(&self, id: &str, author: Author) -> String {
        let is_short = id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric());
        match author {
            Author::Other { at } => short_id(&format!("{at} {id}")),
            Author::Own if self.dialect.has_short_ids && !is_short => short_id(id),
            Author::Own => id.to_owned(),
        }
    }
}

/// In the one form that every server takes.
pub fn short_id(seed: &str) -> String {
    content::fingerprint(seed.as_bytes())[..9].to_owned()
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
