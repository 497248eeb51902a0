//! One line of a transcript, as far as it is read.

use serde::Deserialize;

use crate::prices::{Bill, Tokens};
use crate::transcript::skim::{Cursor, Raw};

#[derive(Default)]
pub struct Line<'a> {
    pub whole: Raw<'a>,
    pub kind: &'a [u8],
    pub subtype: &'a [u8],
    pub message: Body<'a>,
    pub timestamp: Raw<'a>,
    pub is_sidechain: bool,
    /// The client wrote it in the user's name.
    pub is_made_up: bool,
    pub attribution_agent: Raw<'a>,
    pub team_name: Raw<'a>,
    pub agent_name: Raw<'a>,
    pub agent_setting: Raw<'a>,
    pub session_id: Raw<'a>,
    pub request_id: Raw<'a>,
    pub cwd: Raw<'a>,
    pub permission_mode: &'a [u8],
    pub custom_title: Raw<'a>,
    pub ai_title: Raw<'a>,
    pub attachment: Raw<'a>,
    /// In a progress line, where older clients kept a subagent's messages.
    pub data: Raw<'a>,
    pub parent_call: Raw<'a>,
}

#[derive(Default)]
pub struct Body<'a> {
    pub id: Raw<'a>,
    pub model: Raw<'a>,
    pub usage: Raw<'a>,
    pub blocks: Vec<Block<'a>>,
}

#[derive(Default)]
pub struct Block<'a> {
    pub kind: &'a [u8],
    pub id: &'a [u8],
    pub name: Raw<'a>,
    pub input: Raw<'a>,
    /// Or a tool's result.
    pub text: Raw<'a>,
    pub is_error: bool,
}

impl<'a> Line<'a> {
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let mut line = Self { whole: Raw(bytes), ..Self::default() };
        Cursor::new(bytes).members(|key, cursor| {
            if key == b"message" {
                return line.message.read(cursor);
            }
            let value = cursor.value()?;
            match key {
                b"type" => line.kind = value.spelling(),
                b"subtype" => line.subtype = value.spelling(),
                b"timestamp" => line.timestamp = value,
                b"isSidechain" => line.is_sidechain = value.is_true(),
                b"isMeta" | b"isCompactSummary" => line.is_made_up |= value.is_true(),
                b"attributionAgent" => line.attribution_agent = value,
                b"teamName" => line.team_name = value,
                b"agentName" => line.agent_name = value,
                b"agentSetting" => line.agent_setting = value,
                b"sessionId" => line.session_id = value,
                b"requestId" => line.request_id = value,
                b"permissionMode" => line.permission_mode = value.spelling(),
                b"cwd" => line.cwd = value,
                b"customTitle" => line.custom_title = value,
                b"aiTitle" | b"summary" => line.ai_title = value,
                b"attachment" => line.attachment = value,
                b"data" => line.data = value,
                b"parentToolUseID" => line.parent_call = value,
                _ => {}
            }
            Some(())
        })?;
        Some(line)
    }

    /// What the user said in it, at once or while the model worked. Of several blocks, those before
    /// the last are the client's own.
    pub fn words(&self) -> Option<Raw<'a>> {
        let last = |blocks: &[Block<'a>]| {
            blocks.iter().rev().map(|block| block.text).find(|text| text.size() > 0)
        };
        if self.attachment.get("type").spelling() == b"queued_command" {
            return last(&blocks(&mut Cursor::new(self.attachment.get("prompt").0))?);
        }
        let has_results = self.message.blocks.iter().any(|block| block.kind == b"tool_result");
        if self.kind != b"user" || self.is_made_up || has_results {
            return None;
        }
        last(&self.message.blocks)
    }
}

impl<'a> Body<'a> {
    fn read(&mut self, cursor: &mut Cursor<'a>) -> Option<()> {
        cursor.members(|key, cursor| {
            match key {
                b"id" => self.id = cursor.value()?,
                b"model" => self.model = cursor.value()?,
                b"usage" => self.usage = cursor.value()?,
                b"content" => self.blocks = blocks(cursor)?,
                _ => cursor.skip()?,
            }
            Some(())
        })
    }
}

/// A plain string counts as one block.
fn blocks<'a>(cursor: &mut Cursor<'a>) -> Option<Vec<Block<'a>>> {
    if cursor.peek()? == b'"' {
        return Some(vec![Block { text: cursor.value()?, ..Block::default() }]);
    }
    let mut blocks = Vec::new();
    cursor.items(|cursor| {
        let mut block = Block::default();
        cursor.members(|key, cursor| {
            let value = cursor.value()?;
            match key {
                b"type" => block.kind = value.spelling(),
                b"id" | b"tool_use_id" => block.id = value.spelling(),
                b"name" => block.name = value,
                b"input" => block.input = value,
                b"text" | b"content" => block.text = value,
                b"is_error" => block.is_error = value.is_true(),
                _ => {}
            }
            Some(())
        })?;
        blocks.push(block);
        Some(())
    })?;
    Some(blocks)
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
    speed: Option<&'a str>,
    inference_geo: Option<&'a str>,
    iterations: Option<Vec<Self>>,
    /// These two are an iteration's.
    #[serde(rename = "type")]
    kind: Option<&'a str>,
    pub model: Option<String>,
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
            fast: self.speed == Some("fast"),
            us_only: self.inference_geo == Some("us"),
        }
    }

    /// What the advisor used, which the totals leave out.
    pub fn advice(&self) -> impl Iterator<Item = &Self> {
        self.iterations.iter().flatten().filter(|one| one.kind == Some("advisor_message"))
    }
}
