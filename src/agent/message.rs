//! One message of a conversation, as it is stored and as it goes back to the model.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    User { content: String },
    Assistant(Reply),
    Tool { call: String, content: String, failed: bool },
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    /// The model that was asked. Only that one accepts the reasoning back.
    pub model: String,
    pub content: String,
    /// For display.
    pub reasoning: String,
    /// As the server sent them, unknown keys too.
    pub reasoning_details: Vec<Value>,
    pub calls: Vec<Call>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// A JSON object, as text.
    pub arguments: String,
    /// Why it must not run.
    #[serde(skip)]
    pub flaw: Option<&'static str>,
}

impl Message {
    /// Roughly what it adds to a request, in bytes.
    pub fn size(&self) -> usize {
        match self {
            Self::User { content } | Self::Tool { content, .. } => content.len(),
            Self::Assistant(reply) => {
                let calls = reply.calls.iter().map(|call| call.name.len() + call.arguments.len());
                reply.content.len() + calls.sum::<usize>()
            }
        }
    }
}
