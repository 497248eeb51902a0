//! Puts a reply together from the server's events.

use reqwest::header::HeaderMap;
use serde_json::{Map, Value, json};

use super::ending::Ending;
use super::failure::{Failure, Kind};
use super::json::{list, merge, text, whole};
use super::usage::Usage;
use super::wire::short_id;
use crate::agent::events::Event;
use crate::agent::message::{Call, Reply};
use crate::sys::clock;

/// No model writes anywhere near this much in one reply.
const LARGEST_STREAM: usize = 256 << 20;
const CUT_OFF: &str =
    "this call was cut off by the output limit, and was not run. Send it again in smaller parts";
const MALFORMED: &str = "the arguments are not one JSON object, so this call was not run";

/// The fields that are read here. Any other is the server's own, and goes back to it.
const MESSAGE_FIELDS: &str = "role content refusal tool_calls reasoning_details annotations index";
const CALL_FIELDS: &str = "index id type function";
/// Those of the server's own that come a piece at a time.
const STREAMED_FIELDS: [&str; 4] = ["reasoning", "reasoning_content", "reasoning_text", "thinking"];

#[derive(Default)]
pub struct Assembly {
    pub reply: Reply,
    pub usage: Option<Usage>,
    pub generation: Option<String>,
    /// The pages that a web search drew on.
    pub sources: Vec<String>,
    pub is_over: bool,
    pub ending: Option<Ending>,
    /// The server's word for that.
    pub reason: String,
    /// Whether reasoning came as parts of the content, as Mistral's does.
    has_thinking_parts: bool,
    /// The index that the server gave each call.
    indexes: Vec<Option<u64>>,
    unread: Vec<u8>,
    received: usize,
}

fn keep_extras(kept: &mut Map<String, Value>, piece: &Value, known: &str) {
    for (key, value) in piece.as_object().into_iter().flatten() {
        if value.is_null() || value == "" || known.split(' ').any(|one| one == key) {
            continue;
        }
        match (kept.entry(key).or_insert(Value::Null), value) {
            (Value::String(so_far), Value::String(more)) if STREAMED_FIELDS.contains(&&**key) => {
                *so_far += more;
            }
            (so_far, more) => merge(so_far, more),
        }
    }
}

/// Content is a text, or a list of parts.
fn text_in(content: &Value) -> String {
    let parts = list(content).filter_map(|part| text(&part["text"]).or(text(part)));
    text(content).into_iter().chain(parts).collect()
}

impl Assembly {
    pub fn is_cut_off(&self) -> bool {
        matches!(self.ending, Some(Ending::OutputLimit | Ending::Window))
    }

    pub fn is_empty(&self) -> bool {
        self.reply.content.is_empty()
            && self.reply.reasoning.is_empty()
            && self.reply.calls.is_empty()
    }

    /// Lines are split before they are decoded, as a packet can end inside a character.
    pub fn feed(&mut self, bytes: &[u8], show: &dyn Fn(Event)) -> Result<(), Failure> {
        self.received += bytes.len();
        if self.received > LARGEST_STREAM {
            return Err(Failure::new(Kind::Final, "the reply is larger than 256 MB"));
        }
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.unread.extend(piece);
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut self.unread);
                self.line(&String::from_utf8_lossy(&line), show)?;
            }
        }
        Ok(())
    }

    fn line(&mut self, line: &str, show: &dyn Fn(Event)) -> Result<(), Failure> {
        match line.strip_prefix("data:").map(str::trim) {
            Some("[DONE]") => self.is_over = true,
            Some("") | None => {}
            Some(data) => self.chunk(data, show)?,
        }
        Ok(())
    }

    /// One event's data, or the whole body from a server that does not stream.
    pub fn chunk(&mut self, data: &str, show: &dyn Fn(Event)) -> Result<(), Failure> {
        let chunk: Value = serde_json::from_str(data).map_err(|error| {
            Failure::new(Kind::Passing, format!("the server sent broken JSON: {error}"))
        })?;
        let chunk = chunk.get(0).unwrap_or(&chunk);
        if chunk["usage"].is_object() {
            self.usage = Some(Usage::read(&chunk["usage"]));
        }
        if self.generation.is_none() {
            self.generation = text(&chunk["id"]).map(str::to_owned);
        }
        let choice = &chunk["choices"][0];
        if let Some(holder) = [chunk, choice].into_iter().find(|one| !one["error"].is_null()) {
            return Err(Failure::reported(None, &HeaderMap::new(), &holder.to_string()));
        }
        self.add_delta(choice.get("delta").unwrap_or(&choice["message"]), show);
        if let Some(reason) = text(&choice["finish_reason"]) {
            self.end_with(reason);
        }
        // The provider's own word matters only where it is known to be bad news.
        if let Some(reason) = text(&choice["native_finish_reason"])
            && Ending::named(reason) > Ending::Unknown
        {
            self.end_with(reason);
        }
        Ok(())
    }

    fn end_with(&mut self, reason: &str) {
        let ending = Some(Ending::named(reason));
        if ending > self.ending {
            self.ending = ending;
            reason.clone_into(&mut self.reason);
        }
    }

    fn add_delta(&mut self, delta: &Value, show: &dyn Fn(Event)) {
        let details = list(&delta["reasoning_details"]);
        let in_details = details.filter_map(|one| text(&one["text"]).or(text(&one["summary"])));
        let thought = STREAMED_FIELDS.iter().find_map(|key| text(&delta[key]));
        let mut thought = thought.map_or_else(|| in_details.collect(), str::to_owned);
        for part in list(&delta["content"]).filter(|part| part["type"] == "thinking") {
            self.has_thinking_parts = true;
            thought += &text_in(&part["thinking"]);
        }
        if !thought.is_empty() {
            self.reply.reasoning += &thought;
            show(Event::Reasoning(thought));
        }
        let said = text_in(&delta["content"]) + &text_in(&delta["refusal"]);
        if !said.is_empty() {
            self.reply.content += &said;
            show(Event::Text(said));
        }
        keep_extras(&mut self.reply.extra, delta, MESSAGE_FIELDS);
        list(&delta["reasoning_details"]).for_each(|piece| self.add_reasoning(piece));
        list(&delta["tool_calls"]).for_each(|piece| self.add_call(piece));
        let cited = list(&delta["annotations"]).filter_map(|one| text(&one["url_citation"]["url"]));
        self.sources.extend(cited.map(str::to_owned));
    }

    fn add_reasoning(&mut self, piece: &Value) {
        let details = &mut self.reply.reasoning_details;
        let continues = |last: &&mut Value| {
            let is_signed = text(&last["signature"]).is_some() && text(&piece["text"]).is_some();
            last["type"] == piece["type"]
                && last["index"] == piece["index"]
                && piece["type"] != "reasoning.encrypted"
                && !is_signed
        };
        let Some(Value::Object(last)) = details.last_mut().filter(continues) else {
            return details.push(piece.clone());
        };
        for (key, value) in piece.as_object().into_iter().flatten() {
            match (last.get_mut(key), value) {
                (Some(Value::String(so_far)), Value::String(more))
                    if key == "text" || key == "summary" =>
                {
                    *so_far += more;
                }
                (Some(_), value) if value.is_null() || value == "" => {}
                _ => _ = last.insert(key.clone(), value.clone()),
            }
        }
    }

    /// Some servers repeat an index or give none, so a new id is always a new call.
    fn add_call(&mut self, piece: &Value) {
        let id = text(&piece["id"]);
        let index = whole(&piece["index"]);
        let calls = &mut self.reply.calls;
        let known = (0..calls.len()).rev().find(|at| {
            (index.is_none() || self.indexes[*at] == index)
                && id.is_none_or(|id| calls[*at].id == id)
        });
        // With no id either, a name after whole arguments begins the next.
        let is_over = |at: &usize| {
            id.is_none()
                && text(&piece["function"]["name"]).is_some()
                && text(&piece["function"]["arguments"]).is_some()
                && serde_json::from_str::<Value>(&calls[*at].arguments).is_ok()
        };
        let at = known.filter(|at| !is_over(at)).unwrap_or_else(|| {
            calls.push(Call { id: id.unwrap_or_default().to_owned(), ..Call::default() });
            self.indexes.push(index);
            calls.len() - 1
        });
        if let Some(name) = text(&piece["function"]["name"]) {
            name.clone_into(&mut calls[at].name);
        }
        keep_extras(&mut calls[at].extra, piece, CALL_FIELDS);
        match &piece["function"]["arguments"] {
            Value::String(more) => calls[at].arguments += more,
            Value::Null => {}
            object => calls[at].arguments = object.to_string(),
        }
    }

    /// At the end of the stream.
    pub fn close(&mut self, show: &dyn Fn(Event)) -> Result<(), Failure> {
        self.feed(b"\n", show)?;
        let has_no_answer = self.reply.content.trim().is_empty() && self.reply.calls.is_empty();
        let reason = &self.reason;
        Err(match self.ending {
            None => Failure::new(Kind::Passing, "the reply broke off before its end"),
            Some(Ending::Aborted) => {
                Failure::new(Kind::Passing, format!("the provider gave up on the reply ({reason})"))
            }
            Some(Ending::Filtered) => {
                Failure::new(Kind::Final, "the provider's content filter stopped the reply")
            }
            _ if has_no_answer && self.is_cut_off() => Failure::new(
                Kind::Final,
                "the output limit was reached before any answer; raise agent.max_tokens, or lower the effort",
            ),
            _ if has_no_answer => Failure::new(Kind::Passing, "the reply was empty"),
            _ => {
                self.check_calls();
                self.settle_reasoning();
                return Ok(());
            }
        })
    }

    /// It goes back once, in the form that it came in.
    fn settle_reasoning(&mut self) {
        let reply = &mut self.reply;
        if !reply.reasoning_details.is_empty() {
            reply.extra.shift_remove("reasoning");
        }
        if self.has_thinking_parts {
            let thinking = [json!({ "type": "text", "text": reply.reasoning })];
            let mut parts = vec![json!({ "type": "thinking", "thinking": thinking })];
            if !reply.content.is_empty() {
                parts.push(json!({ "type": "text", "text": reply.content }));
            }
            reply.extra.insert("content".to_owned(), parts.into());
        }
    }

    fn check_calls(&mut self) {
        let is_cut_off = self.is_cut_off();
        let mut ids = std::collections::BTreeSet::new();
        for call in &mut self.reply.calls {
            if call.id.is_empty() || ids.contains(&call.id) {
                call.id = short_id(&format!("{} {}", clock::instant(), ids.len()));
            }
            ids.insert(call.id.clone());
            // Some servers encode them twice.
            if let Ok(inner) = serde_json::from_str(&call.arguments) {
                call.arguments = inner;
            }
            if serde_json::from_str::<Value>(&call.arguments).is_ok_and(|json| json.is_object()) {
                continue;
            }
            if is_cut_off {
                call.flaw = Some(CUT_OFF);
            } else if !call.arguments.trim().is_empty() {
                call.flaw = Some(MALFORMED);
            }
            // Some servers refuse a history that holds broken arguments.
            "{}".clone_into(&mut call.arguments);
        }
    }
}
