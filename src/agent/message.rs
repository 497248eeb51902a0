//! One message of a conversation, as it is stored and as it goes back to the model.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// About what an image costs, as bytes of text.
const IMAGE_SIZE: usize = 5000;

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    User {
        content: String,
    },
    /// From fable-agent itself, and so no part of the user's request.
    Note {
        content: String,
    },
    Image(Image),
    Assistant(Reply),
    Tool {
        call: String,
        content: String,
        failed: bool,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Image {
    pub name: String,
    /// A `data:` address, which holds all of it.
    pub url: String,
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
    /// Whatever else the server put on the message, to be sent back.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub extra: Map<String, Value>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// A JSON object, as text.
    pub arguments: String,
    /// Whatever else the server put on the call, to be sent back.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub extra: Map<String, Value>,
    /// Why it must not run.
    #[serde(skip)]
    pub flaw: Option<&'static str>,
}

impl Reply {
    /// Shown, or sealed in a signature that only the server can read.
    pub fn has_reasoning(&self) -> bool {
        !self.reasoning.is_empty()
            || !self.reasoning_details.is_empty()
            || !self.extra.is_empty()
            || self.calls.iter().any(|call| !call.extra.is_empty())
    }
}

impl Message {
    /// Roughly what it adds to a request, in bytes.
    pub fn size(&self) -> usize {
        match self {
            Self::User { content } | Self::Note { content } | Self::Tool { content, .. } => {
                content.len()
            }
            Self::Image(_) => IMAGE_SIZE,
            Self::Assistant(reply) => {
                let calls = reply.calls.iter().map(|call| call.name.len() + call.arguments.len());
                reply.content.len() + calls.sum::<usize>()
            }
        }
    }
}
