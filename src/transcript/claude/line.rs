//! One line of a transcript, as far as it is read.

use std::borrow::Cow;
use std::fmt;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::prices::{Bill, Tokens};
use crate::sys::content::decode;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Line<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Option<Text<'a>>,
    pub subtype: Option<Text<'a>>,
    pub message: Option<Body<'a>>,
    pub timestamp: Option<Text<'a>>,
    pub is_sidechain: Option<bool>,
    pub is_meta: Option<bool>,
    pub is_compact_summary: Option<bool>,
    pub attribution_agent: Option<Text<'a>>,
    pub team_name: Option<Text<'a>>,
    pub agent_name: Option<Text<'a>>,
    pub agent_setting: Option<Text<'a>>,
    pub session_id: Option<Text<'a>>,
    pub request_id: Option<Text<'a>>,
    pub cwd: Option<Text<'a>>,
    pub custom_title: Option<Text<'a>>,
    #[serde(alias = "summary")]
    pub ai_title: Option<Text<'a>>,
    pub attachment: Option<&'a RawValue>,
    /// In a progress line, where older clients kept a subagent's messages.
    pub data: Option<&'a RawValue>,
    #[serde(rename = "parentToolUseID")]
    pub parent_call: Option<Text<'a>>,
}

/// Serde borrows a `Cow` only when it is a field of its own.
#[derive(Deserialize)]
pub struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

pub fn text<'t>(field: Option<&'t Text>) -> Option<&'t str> {
    field.map(|text| &*text.0).filter(|text| !text.is_empty())
}

#[derive(Deserialize)]
pub struct Body<'a> {
    #[serde(borrow)]
    pub id: Option<Text<'a>>,
    pub model: Option<Text<'a>>,
    pub usage: Option<Usage<'a>>,
    pub content: Option<Content<'a>>,
}

impl<'a> Line<'a> {
    pub fn blocks(&self) -> &[Block<'a>] {
        match self.message.as_ref().and_then(|body| body.content.as_ref()) {
            Some(Content::Blocks(blocks)) => blocks,
            _ => &[],
        }
    }
}

pub enum Content<'a> {
    Blocks(Vec<Block<'a>>),
    Plain(String),
}

/// An untagged enum would first copy everything that it may skip.
impl<'de: 'a, 'a> Deserialize<'de> for Content<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(Either)
    }
}

struct Either;

impl<'de> Visitor<'de> for Either {
    type Value = Content<'de>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a string or a list of blocks")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Ok(Content::Plain(decode(bytes).into_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, blocks: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(blocks)).map(Content::Blocks)
    }
}

impl Content<'_> {
    /// Of a user's message. Any blocks before the last are the client's own.
    pub fn words(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Plain(text) => Some(text.into()),
            Self::Blocks(blocks) => {
                serde_json::from_str(blocks.iter().rev().find_map(|block| block.text)?.get()).ok()
            }
        }
    }
}

#[derive(Default, Deserialize)]
pub struct Block<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Option<Text<'a>>,
    #[serde(alias = "tool_use_id")]
    pub id: Option<Text<'a>>,
    pub name: Option<Text<'a>>,
    pub input: Option<&'a RawValue>,
    /// Or a tool's result.
    #[serde(alias = "content")]
    pub text: Option<&'a RawValue>,
    pub is_error: Option<bool>,
}

#[derive(Deserialize)]
pub struct Usage<'a> {
    input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    cache_creation: Option<CacheSplit>,
    server_tool_use: Option<ServerTools>,
    #[serde(borrow)]
    speed: Option<Text<'a>>,
    inference_geo: Option<Text<'a>>,
    iterations: Option<Vec<Self>>,
    /// These two are an iteration's.
    #[serde(rename = "type")]
    kind: Option<Text<'a>>,
    pub model: Option<Text<'a>>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct CacheSplit {
    ephemeral_5m_input_tokens: Option<u32>,
    ephemeral_1h_input_tokens: Option<u32>,
}

#[derive(Clone, Copy, Deserialize)]
struct ServerTools {
    web_search_requests: Option<u16>,
}

impl Usage<'_> {
    pub fn bill(&self) -> Bill {
        // Older transcripts have no split, and only the five-minute cache.
        let split = self.cache_creation.unwrap_or_default();
        let for_an_hour = split.ephemeral_1h_input_tokens.unwrap_or(0);
        let rest = self.cache_creation_input_tokens.unwrap_or(0).saturating_sub(for_an_hour);
        Bill {
            tokens: Tokens {
                input: self.input_tokens.unwrap_or(0),
                output: self.output_tokens.unwrap_or(0),
                read: self.cache_read_input_tokens.unwrap_or(0),
                write_5m: rest.max(split.ephemeral_5m_input_tokens.unwrap_or(0)),
                write_1h: for_an_hour,
            },
            searches: self.server_tool_use.and_then(|tools| tools.web_search_requests).unwrap_or(0),
            fast: text(self.speed.as_ref()) == Some("fast"),
            us_only: text(self.inference_geo.as_ref()) == Some("us"),
        }
    }

    /// What the advisor used, which the totals leave out.
    pub fn advice(&self) -> impl Iterator<Item = &Self> {
        self.iterations
            .iter()
            .flatten()
            .filter(|one| text(one.kind.as_ref()) == Some("advisor_message"))
    }
}
