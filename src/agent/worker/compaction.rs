//! Keeping a long conversation inside the window. Both ways lose the cache, so both are rare.

use anyhow::{Context, Result, ensure};

use super::asking::is_overflow;
use super::{Worker, text_calls};
use crate::agent::events::Event;
use crate::agent::message::Message;
use crate::agent::provider::{Assembly, Ending, Request};
use crate::agent::session::{Record, SMALLEST_PRUNED};
use crate::agent::tools::ends_of;
use crate::ui::text;

/// Bytes of the latest tool output that are never pruned.
const KEPT_OUTPUT: usize = 60_000;
/// Bytes that pruning must save to be worth it: between tasks, and in the middle of one.
const WORTH_IT_BETWEEN: usize = 120_000;
const WORTH_IT_WITHIN: usize = 400_000;
/// Below this many tokens, no model on OpenRouter is near its window, so the list is not fetched.
const ALWAYS_FITS: u64 = 6000;

const ASK_FOR_BRIEF: &str = "The context is about to be replaced by a summary. Call no tool. Write a continuation brief for yourself: \
    the user's goals and constraints, decisions and their reasons, files changed, what is done and checked, the plan with what is left, \
    delegates' numbers, and the very next step. Keep exact paths, names and errors.";

impl Worker<'_> {
    pub(super) fn prune(&mut self, is_between_tasks: bool) -> Result<()> {
        let mut kept = 0;
        let mut saved = 0;
        let mut before = None;
        let mut is_read = false;
        for (at, message) in self.history.messages.iter().enumerate().rev() {
            match &**message {
                Message::Tool { content, .. } if kept < KEPT_OUTPUT || !is_read => {
                    kept += content.len();
                }
                Message::Tool { content, .. } if content.len() >= SMALLEST_PRUNED => {
                    saved += content.len();
                    before.get_or_insert(at + 1);
                }
                Message::Assistant(_) => is_read = true,
                _ => {}
            }
        }
        let enough = if is_between_tasks { WORTH_IT_BETWEEN } else { WORTH_IT_WITHIN };
        let Some(before) = before else { return Ok(()) };
        if saved < enough {
            return Ok(());
        }
        self.tell(Event::Notice(format!("pruned {} KB of old tool output", saved / 1000)));
        self.note(Record::Pruned { agent: self.id, before })
    }

    pub(super) fn compact_if_due(&mut self) -> Result<()> {
        let crew = self.crew;
        let tokens = self.history.tokens();
        if !self.history.has_replies() {
            return Ok(());
        }
        if crew.settings.options.context_window.is_none()
            && (tokens > ALWAYS_FITS || !crew.provider.is_openrouter)
        {
            crew.try_models(&self.cancel);
        }
        match crew.window(&self.role.model) {
            Some(window) if tokens >= window / 5 * 4 => {
                self.warn_if_cramped(window);
                self.compact(true)
            }
            _ => Ok(()),
        }
    }

    /// The size of the system prompt and the tools.
    pub(super) fn fixed_bytes(&self) -> usize {
        let tools: usize = self.kit.definitions.iter().map(|tool| tool.to_string().len()).sum();
        self.system.len() + tools
    }

    /// No brief makes those, or the request, any smaller.
    fn warn_if_cramped(&self, window: u64) {
        let fixed = (self.fixed_bytes() + self.history.request.text.len()) as u64 / 4;
        if fixed > window / 2 {
            self.crew.notice_once("cramped", format!(
                "the instructions, tools and request alone take about {} of the model's {} tokens, so compacting will be frequent; use a larger window, a shorter AGENTS.md or request, or fewer MCP tools",
                text::tokens(fixed),
                text::tokens(window)
            ));
        }
    }

    pub fn compact_on_request(&mut self) -> Result<()> {
        ensure!(self.history.has_replies(), "there is nothing to compact yet");
        self.compact(true)
    }

    /// While it `may_fit`, the brief is asked for at the end of the cached conversation.
    pub(super) fn compact(&mut self, may_fit: bool) -> Result<()> {
        self.tell(Event::Notice(format!(
            "compacting {} tokens of context into a brief",
            text::tokens(self.history.tokens())
        )));
        let brief = self.write_brief(may_fit).context("cannot compact the conversation")?;
        let mut brief =
            format!("The conversation so far was replaced by this brief of yours:\n\n{brief}");
        let request = &self.history.request;
        if !request.is_answered {
            brief += &format!("\n\nThe latest request, to go on with:\n\n{}", request.text);
        }
        self.note(Record::Compacted { agent: self.id, brief })?;
        self.tell(Event::Billed { cost: None, tokens: self.history.tokens() });
        Ok(())
    }

    fn write_brief(&self, may_fit: bool) -> Result<String> {
        let key = self.routing_key();
        if may_fit {
            let messages = self.history.with(Message::User { content: ASK_FOR_BRIEF.to_owned() });
            match self.ask(&Request { messages: &messages, ..self.request(&key) }, &drop) {
                Ok(assembly) if self.is_whole_brief(&assembly) => {
                    return Ok(assembly.reply.content);
                }
                Err(error) if !is_overflow(&error) => return Err(error),
                _ => {}
            }
        }
        let content = format!("{}\n\n{ASK_FOR_BRIEF} Stay under 600 words.", self.flattened());
        let messages = [Message::User { content }.into()];
        let request = Request { messages: &messages, tools: &[], ..self.request(&key) };
        let assembly = self.ask(&request, &drop)?;
        ensure!(
            !assembly.is_cut_off(),
            "the output limit cut the brief off, so nothing was replaced; raise agent.max_tokens"
        );
        ensure!(
            self.is_whole_brief(&assembly),
            "the model wrote no brief, so nothing was replaced"
        );
        Ok(assembly.reply.content)
    }

    fn is_whole_brief(&self, assembly: &Assembly) -> bool {
        assembly.ending == Some(Ending::Whole)
            && assembly.reply.calls.is_empty()
            && !text_calls::holds_a_call(&assembly.reply.content, &self.kit)
    }

    /// Bytes that surely fit, going by the window or else by what did not.
    fn room(&self) -> usize {
        let by_window =
            self.crew.window(&self.role.model).and_then(|window| usize::try_from(window).ok());
        (self.history.bytes() / 2).max(4000).min(by_window.unwrap_or(200_000))
    }

    fn flattened(&self) -> String {
        let line = |message: &Message| match message {
            Message::User { content } => format!("USER: {}\n", ends_of(content, 8000)),
            Message::Image(image) => format!("IMAGE: {}\n", image.name),
            Message::Tool { content, .. } | Message::Note { content } => {
                format!("RESULT: {}\n", ends_of(content, 600))
            }
            Message::Assistant(reply) => {
                let calls = reply
                    .calls
                    .iter()
                    .map(|call| format!("CALL {} {}\n", call.name, ends_of(&call.arguments, 600)));
                format!("YOU: {}\n", ends_of(&reply.content, 4000))
                    + &calls.collect::<Vec<_>>().concat()
            }
        };
        ends_of(
            &self.history.messages.iter().map(|message| line(message)).collect::<String>(),
            self.room(),
        )
    }
}
