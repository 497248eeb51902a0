//! Claude Code's transcripts.

use std::borrow::Cow;
use std::path::Path;

use serde::Deserialize;

use super::ledger::{Ledger, MAIN, Message, Name, Origin, seconds};
use super::scan::{Format, Transcript};
use crate::config::Bill;
use crate::sys::files;

pub struct Transcripts;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    #[serde(rename = "type", borrow)]
    kind: Option<Text<'a>>,
    message: Option<Body<'a>>,
    timestamp: Option<Text<'a>>,
    is_sidechain: Option<bool>,
    attribution_agent: Option<Text<'a>>,
    session_id: Option<Text<'a>>,
    request_id: Option<Text<'a>>,
    cwd: Option<Text<'a>>,
}

/// Serde borrows a `Cow` only when it is a field of its own.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

fn text<'t>(field: Option<&'t Text>) -> Option<&'t str> {
    field.map(|text| &*text.0).filter(|text| !text.is_empty())
}

#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    id: Option<Text<'a>>,
    model: Option<Text<'a>>,
    usage: Option<Usage<'a>>,
}

#[derive(Deserialize)]
struct Usage<'a> {
    input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    cache_creation: Option<CacheSplit>,
    server_tool_use: Option<ServerTools>,
    #[serde(borrow)]
    speed: Option<Text<'a>>,
    inference_geo: Option<Text<'a>>,
}

#[derive(Default, Deserialize)]
struct CacheSplit {
    ephemeral_5m_input_tokens: Option<u32>,
    ephemeral_1h_input_tokens: Option<u32>,
}

#[derive(Deserialize)]
struct ServerTools {
    web_search_requests: Option<u16>,
}

pub struct Context {
    folder: String,
    /// `None` for the flat `agent-*.jsonl` of older clients, whose lines name their session.
    session: Option<String>,
    /// For a subagent's file, the role to use where a line names none.
    role: Option<String>,
    age_rank: u32,
    last: Option<(Origin, Name)>,
}

/// The name that the client gives a project's folder of transcripts.
pub fn slug(path: &str) -> String {
    path.replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}

impl Format for Transcripts {
    const MARK: &'static str = "\"assistant\"";
    type Context = Context;

    fn open(&self, transcript: &Transcript) -> Context {
        let part =
            |at: usize| transcript.parts.get(at).map_or("", |part| part.trim_end_matches(".jsonl"));
        let is_flat_agent = part(1).starts_with("agent-");
        let role = (transcript.parts.len() > 2 || is_flat_agent).then(|| {
            let meta =
                files::read_text(&transcript.path.with_extension("meta.json")).ok().flatten();
            let meta: serde_json::Value =
                meta.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
            meta["agentType"].as_str().unwrap_or("subagent").to_owned()
        });
        Context {
            folder: part(0).to_owned(),
            session: (!is_flat_agent).then(|| part(1).to_owned()),
            role,
            age_rank: transcript.age_rank,
            last: None,
        }
    }

    fn read(&self, context: &mut Context, bytes: &[u8], ledger: &Ledger) -> Option<()> {
        let line: Line = serde_json::from_slice(bytes).ok()?;
        let Some(Body { id, model, usage: Some(usage) }) =
            line.message.filter(|_| text(line.kind.as_ref()) == Some("assistant"))
        else {
            return Some(());
        };
        // Older transcripts have no split, and only the five-minute cache.
        let split = usage.cache_creation.unwrap_or_default();
        let for_an_hour = split.ephemeral_1h_input_tokens.unwrap_or(0);
        let for_minutes = usage
            .cache_creation_input_tokens
            .unwrap_or(0)
            .saturating_sub(for_an_hour)
            .max(split.ephemeral_5m_input_tokens.unwrap_or(0));
        let tokens = [
            usage.input_tokens.unwrap_or(0),
            usage.output_tokens.unwrap_or(0),
            usage.cache_read_input_tokens.unwrap_or(0),
            for_minutes,
            for_an_hour,
        ];
        if tokens == [0; 5] {
            return Some(());
        }
        let delegated = context.role.is_some() || line.is_sidechain == Some(true);
        let role = if delegated {
            text(line.attribution_agent.as_ref()).or(context.role.as_deref()).unwrap_or("subagent")
        } else {
            MAIN
        };
        let (model, role) =
            (text(model.as_ref()).unwrap_or("unknown"), role.trim_start_matches("fable:"));
        let named_session = text(line.session_id.as_ref());
        if context.last.as_ref().is_none_or(|(last, _)| last.model != model || last.role != role) {
            let cwd = Path::new(text(line.cwd.as_ref()).unwrap_or_default());
            let project = cwd
                .ancestors()
                .filter_map(Path::to_str)
                .find(|folder| slug(folder) == context.folder)
                .unwrap_or(&context.folder);
            let session = context.session.as_deref().or(named_session).unwrap_or_default();
            let origin = Origin {
                model: model.to_owned(),
                role: role.to_owned(),
                session: session.to_owned(),
                project: project.to_owned(),
            };
            let name = ledger.name(&origin);
            context.last = Some((origin, name));
        }
        let (origin, name) = context.last.as_ref()?;
        // A message belongs to the main file before a fork's, and to its first session before a copy.
        let rank = u32::from(delegated) << 31
            | u32::from(named_session.is_some_and(|named| named != origin.session)) << 30
            | context.age_rank;
        let message = Message {
            bill: Bill {
                tokens,
                searches: usage
                    .server_tool_use
                    .and_then(|tools| tools.web_search_requests)
                    .unwrap_or(0),
                fast: text(usage.speed.as_ref()) == Some("fast"),
                us_only: text(usage.inference_geo.as_ref()) == Some("us"),
            },
            time: seconds(text(line.timestamp.as_ref())?)?,
            origin: *name,
            rank,
        };
        ledger.add(
            text(id.as_ref()).or(text(line.request_id.as_ref())).map_or(bytes, str::as_bytes),
            message,
        );
        Some(())
    }
}
