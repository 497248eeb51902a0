//! Puts a reply together from the server's events.

use serde_json::Value;

use super::failure::{Failure, Kind};
use crate::agent::events::Event;
use crate::agent::message::{Call, Reply};
use crate::sys::clock;

/// No model writes anywhere near this much in one reply.
const LARGEST_STREAM: usize = 256 << 20;
const CUT_OFF: &str =
    "this call was cut off by the output limit, and was not run. Send it again in smaller parts";
const MALFORMED: &str = "the arguments are not one JSON object, so this call was not run";

#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// All input, cached or not.
    pub input: u32,
    pub output: u32,
    pub cache_read: u32,
    pub cache_write: u32,
    pub cost: Option<f64>,
}

impl Usage {
    fn read(usage: &Value) -> Self {
        let (details, upstream) =
            (&usage["prompt_tokens_details"], &usage["cost_details"]["upstream_inference_cost"]);
        Self {
            input: count(&usage["prompt_tokens"]),
            output: count(&usage["completion_tokens"]),
            cache_read: count(&details["cached_tokens"]),
            cache_write: count(&details["cache_write_tokens"]),
            cost: billed(&usage["cost"], &usage["is_byok"], upstream),
        }
    }

    /// From the server's record of a generation.
    pub fn of_generation(data: &Value) -> Self {
        let either = |native: &str, plain: &str| count(&data[native]).max(count(&data[plain]));
        Self {
            input: either("native_tokens_prompt", "tokens_prompt"),
            output: either("native_tokens_completion", "tokens_completion"),
            cache_read: count(&data["native_tokens_cached"]),
            cache_write: 0,
            cost: billed(&data["total_cost"], &data["is_byok"], &data["upstream_inference_cost"]),
        }
    }
}

fn count(value: &Value) -> u32 {
    value.as_u64().map_or(0, |number| number.try_into().unwrap_or(u32::MAX))
}

/// With the user's own provider key, the spending is in the upstream figure.
fn billed(cost: &Value, is_byok: &Value, upstream: &Value) -> Option<f64> {
    let upstream = upstream.as_f64().filter(|_| is_byok == true);
    [cost.as_f64(), upstream].into_iter().flatten().reduce(|one, other| one + other)
}

#[derive(Default)]
pub struct Assembly {
    pub reply: Reply,
    pub usage: Option<Usage>,
    pub generation: Option<String>,
    /// The pages that a web search drew on.
    pub sources: Vec<String>,
    pub is_cut_off: bool,
    pub is_over: bool,
    finish: Option<String>,
    /// The index that the server gave each call.
    indexes: Vec<Option<u64>>,
    unread: Vec<u8>,
    received: usize,
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

impl Assembly {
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
        if chunk["usage"].is_object() {
            self.usage = Some(Usage::read(&chunk["usage"]));
        }
        if self.generation.is_none() {
            self.generation = text(&chunk["id"]).map(str::to_owned);
        }
        let choice = &chunk["choices"][0];
        if let Some(holder) = [&chunk, choice].into_iter().find(|one| !one["error"].is_null()) {
            return Err(Failure::reported(None, &holder.to_string()));
        }
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        let details = list(&delta["reasoning_details"]);
        let in_details = details.filter_map(|one| text(&one["text"]).or(text(&one["summary"])));
        let thought = text(&delta["reasoning"]).or(text(&delta["reasoning_content"]));
        let thought = thought.map_or_else(|| in_details.collect(), str::to_owned);
        if !thought.is_empty() {
            self.reply.reasoning += &thought;
            show(Event::Reasoning(thought));
        }
        for said in [&delta["content"], &delta["refusal"]].into_iter().filter_map(text) {
            self.reply.content += said;
            show(Event::Text(said.to_owned()));
        }
        list(&delta["reasoning_details"]).for_each(|piece| self.add_reasoning(piece));
        list(&delta["tool_calls"]).for_each(|piece| self.add_call(piece));
        let cited = list(&delta["annotations"]).filter_map(|one| text(&one["url_citation"]["url"]));
        self.sources.extend(cited.map(str::to_owned));
        self.is_cut_off |= [&choice["finish_reason"], &choice["native_finish_reason"]]
            .into_iter()
            .filter_map(text)
            .any(|why| {
                matches!(&*why.to_lowercase(), "length" | "max_tokens" | "max_output_tokens")
            });
        self.finish = text(&choice["finish_reason"]).map(str::to_owned).or(self.finish.take());
        Ok(())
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
        let (Some(Value::Object(last)), Some(fields)) =
            (details.last_mut().filter(continues), piece.as_object())
        else {
            return details.push(piece.clone());
        };
        for (key, value) in fields {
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
        let (id, index, calls) =
            (text(&piece["id"]), piece["index"].as_u64(), &mut self.reply.calls);
        let known = (0..calls.len()).rev().find(|at| {
            (index.is_none() || self.indexes[*at] == index)
                && id.is_none_or(|id| calls[*at].id == id)
        });
        let at = known.unwrap_or_else(|| {
            calls.push(Call { id: id.unwrap_or_default().to_owned(), ..Call::default() });
            self.indexes.push(index);
            calls.len() - 1
        });
        if let Some(name) = text(&piece["function"]["name"]) {
            name.clone_into(&mut calls[at].name);
        }
        match &piece["function"]["arguments"] {
            Value::String(more) => calls[at].arguments += more,
            Value::Null => {}
            whole => calls[at].arguments = whole.to_string(),
        }
    }

    /// At the end of the stream.
    pub fn close(&mut self, show: &dyn Fn(Event)) -> Result<(), Failure> {
        self.feed(b"\n", show)?;
        let is_empty = self.reply.content.trim().is_empty() && self.reply.calls.is_empty();
        let (kind, why) = match self.finish.as_deref() {
            None => (Kind::Passing, "the reply broke off before its end"),
            Some("error") => (Kind::Passing, "the provider failed in the middle of the reply"),
            Some("content_filter") => {
                (Kind::Final, "the provider's content filter stopped the reply")
            }
            _ if is_empty && self.is_cut_off => (
                Kind::Final,
                "the output limit was reached before any answer; raise agent.max_tokens, or lower the effort",
            ),
            _ if is_empty => (Kind::Passing, "the reply was empty"),
            _ => {
                self.check_calls();
                return Ok(());
            }
        };
        Err(Failure::new(kind, why))
    }

    fn check_calls(&mut self) {
        let mut ids = std::collections::BTreeSet::new();
        for (at, call) in self.reply.calls.iter_mut().enumerate() {
            if call.id.is_empty() || !ids.insert(call.id.clone()) {
                call.id = format!("call_{:x}_{at}", clock::instant());
            }
            let is_bare = call.arguments.trim().is_empty() && !self.is_cut_off;
            if !serde_json::from_str::<Value>(&call.arguments).is_ok_and(|json| json.is_object()) {
                call.flaw = (!is_bare).then_some(if self.is_cut_off { CUT_OFF } else { MALFORMED });
                // Some servers refuse a history that holds broken arguments.
                "{}".clone_into(&mut call.arguments);
            }
        }
    }
}
