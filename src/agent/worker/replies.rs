//! The next reply of a conversation: making room for it, and checking that it is what it seems.

use std::cell::RefCell;

use anyhow::{Result, bail};

use super::asking::is_overflow;
use super::{Worker, arguments, text_calls};
use crate::agent::crew::Interrupted;
use crate::agent::events::Event;
use crate::agent::message::{Message, Reply};
use crate::agent::provider::{Assembly, Ending};
use crate::agent::session::{NOT_A_CALL, Prompt, Record};
use crate::agent::tools::Kit;

pub const CUT_OFF: &str = "\n[cut off by the output limit]";
const TEXT_CALL_ATTEMPTS: usize = 3;
/// No tokenizer packs more of ordinary text into one.
const MOST_BYTES_A_TOKEN: usize = 8;
const SMALLEST_WINDOW: usize = 2000;

impl Worker<'_> {
    /// The reply, which is by then part of the history.
    pub(super) fn next_reply(&mut self) -> Result<Reply> {
        self.take_up_new_tools()?;
        self.seen.mark_sent();
        for _ in 0..TEXT_CALL_ATTEMPTS {
            let mut reply = self.one_reply()?;
            if !reply.calls.is_empty() || !text_calls::holds_a_call(&reply.content, &self.kit) {
                for call in &mut reply.calls {
                    arguments::fit(call, &self.kit.definitions);
                }
                return Ok(reply);
            }
            self.tell(Event::Notice("a tool call came as text, and was not run".to_owned()));
            self.add(Message::Note { content: NOT_A_CALL.to_owned() })?;
        }
        bail!(
            "{} keeps writing its tool calls as text; use another model, or turn on the server's parser for them",
            self.role.model
        )
    }

    fn take_up_new_tools(&mut self) -> Result<()> {
        let mut latest = self.history.messages.iter().rev().map(|message| &**message);
        let Some(Message::Assistant(reply)) =
            latest.find(|one| !matches!(one, Message::Tool { .. }))
        else {
            return Ok(());
        };
        if self.crew.servers.refresh_after(self, &reply.calls)? {
            self.kit = Kit::of(self.crew, &self.role, self.depth, &self.cancel)?;
        }
        Ok(())
    }

    fn one_reply(&mut self) -> Result<Reply> {
        self.compact_if_due()?;
        self.add_waiting()?;
        let mut result = self.stream_reply();
        if result.as_ref().is_err_and(is_overflow) && self.history.has_replies() {
            self.compact(false)?;
            result = self.stream_reply();
        }
        let mut assembly = match result {
            // A request is never shortened, so going on in this session would fail the same way.
            Err(error) if is_overflow(&error) => bail!(
                "{error}; the request and the instructions alone are too much for {}, so use a larger model, or rewind and ask with less",
                self.role.model
            ),
            result => result?,
        };
        let bytes = self.history.bytes() + self.fixed_bytes();
        let usage = assembly.usage.filter(|usage| usage.input > 0);
        let prompt = usage.map(|usage| Prompt { bytes, tokens: usage.input as usize });
        if let Some(prompt) = prompt
            && self.was_truncated(prompt)
        {
            self.tell(Event::Retracted);
            bail!(
                "the server read only {} tokens of a longer prompt, dropping the rest, so its reply was not used; raise its context size (for Ollama, OLLAMA_CONTEXT_LENGTH), and run `fable config set agent.context_window N` to match",
                prompt.tokens
            );
        }
        self.add(Message::Assistant(assembly.reply.clone()))?;
        if let Some(usage) = usage {
            self.note(Record::Counted { agent: self.id, tokens: usage.total(), prompt })?;
        }
        if assembly.is_cut_off() && assembly.reply.calls.is_empty() {
            self.tell(Event::Notice("the answer was cut off by the output limit".to_owned()));
            assembly.reply.content += CUT_OFF;
        }
        if assembly.ending == Some(Ending::Unknown) {
            let reason = self.crew.hide(assembly.reason);
            self.tell(Event::Notice(format!(
                "the server ended the reply with `{reason}`, so it may be unfinished"
            )));
        }
        Ok(assembly.reply)
    }

    fn stream_reply(&mut self) -> Result<Assembly> {
        let key = self.routing_key();
        let said = RefCell::new(String::new());
        let result = self.ask(&self.request(&key), &|event| {
            match &event {
                Event::Text(more) => said.borrow_mut().push_str(more),
                Event::Retracted => said.borrow_mut().clear(),
                _ => {}
            }
            self.tell(event);
        });
        // Or the model would take the request for one that it has yet to begin.
        if result.as_ref().is_err_and(anyhow::Error::is::<Interrupted>) {
            let content = said.take() + "\n[The user interrupted this reply.]";
            self.add(Message::Assistant(Reply { content, ..Reply::default() }))?;
        }
        result
    }

    /// Ollama drops what does not fit its window, and answers as if nothing were wrong.
    fn was_truncated(&self, Prompt { bytes, tokens }: Prompt) -> bool {
        // The instructions and tools are never dropped, so a count too low for them is made up.
        let is_made_up =
            tokens < SMALLEST_WINDOW && tokens * MOST_BYTES_A_TOKEN < self.fixed_bytes();
        if self.crew.provider.is_openrouter || is_made_up {
            return false;
        }
        let is_too_few = bytes > (tokens * MOST_BYTES_A_TOKEN).max(16_000);
        let fills_a_window =
            tokens >= SMALLEST_WINDOW && tokens.is_power_of_two() && bytes > tokens * 4;
        let has_stalled = self.history.prompt_to_outgrow(&self.role.model).is_some_and(|before| {
            let leeway = if bytes > before.bytes + 1000 { 0 } else { 100 };
            before.tokens >= SMALLEST_WINDOW
                && bytes > before.bytes
                && tokens + leeway <= before.tokens
        });
        is_too_few || fills_a_window || has_stalled
    }
}
