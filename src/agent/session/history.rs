//! One agent's conversation as the model is to see it, built from the session's records.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Record;
use crate::agent::message::{Message, Reply};

const PRUNED: &str = "[Old output removed to save context. Repeat the call if you need it.]";
const UNANSWERED: &str = "Interrupted before a result was saved. The call may have run in part or in whole: check before you repeat it.";
/// Follows a reply that only looks like an answer.
pub const NOT_A_CALL: &str =
    "[Your tool call came as text, so it was not run. Make it as a real tool call.]";
/// Begins a message that continues a delegate's task, though it has reported.
pub const CHECK_FAILED: &str = "Your work failed its check,";
/// Shorter results are not worth losing.
pub const SMALLEST_PRUNED: usize = 1000;

#[derive(Default)]
pub struct History {
    pub messages: Vec<Arc<Message>>,
    pub request: Asked,
    /// As the server counted it, while the next one can only be longer.
    latest_prompt: Option<Prompt>,
    /// The size of the context when the server last said it, and the bytes added since.
    counted_tokens: u64,
    bytes_since: usize,
    /// The calls that have no result yet, and what to say of each if it never gets one.
    open_calls: BTreeMap<String, String>,
}

/// What the user has said since the last answer, which a brief must not paraphrase.
#[derive(Default)]
pub struct Asked {
    pub text: String,
    pub is_answered: bool,
    images: Vec<Arc<Message>>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Prompt {
    pub bytes: usize,
    pub tokens: usize,
}

impl History {
    pub fn apply(&mut self, record: &Record) {
        match record {
            Record::Message { message, .. } => {
                self.follow_request(message);
                self.push(message.clone());
            }
            Record::Steered { text, .. } => {
                let message = Message::User { content: text.clone() }.into();
                self.follow_request(&message);
                self.push(message);
            }
            Record::Counted { tokens, prompt, .. } => {
                self.latest_prompt = *prompt;
                self.counted_tokens = *tokens;
                self.bytes_since = 0;
            }
            Record::Pruned { before, .. } => self.prune(*before),
            Record::Compacted { brief, .. } => {
                *self = Self { request: std::mem::take(&mut self.request), ..Self::default() };
                self.push(Message::User { content: brief.clone() }.into());
                if !self.request.is_answered {
                    self.request.images.clone().into_iter().for_each(|image| self.push(image));
                }
            }
            Record::Delegated { delegate, call, .. } => {
                let hint = format!(" Use follow_up {delegate} to go on with that delegate.");
                self.open_calls.entry(call.clone()).and_modify(|text| *text += &hint);
            }
            Record::Reported { call, report, .. } => {
                self.open_calls.entry(call.clone()).and_modify(|text| text.clone_from(report));
            }
            _ => {}
        }
    }

    fn follow_request(&mut self, message: &Arc<Message>) {
        let request = &mut self.request;
        match &**message {
            Message::User { content } if content.starts_with(CHECK_FAILED) => {
                request.is_answered = false;
            }
            Message::User { content } if request.is_answered || request.text.is_empty() => {
                *request = Asked { text: content.clone(), ..Asked::default() };
            }
            Message::User { content } => request.text += &format!("\n\n{content}"),
            Message::Image(_) => {
                let is_said = |one: &&Arc<Message>| {
                    !matches!(***one, Message::Image(_) | Message::Note { .. })
                };
                let before = self.messages.iter().rfind(is_said).map(|one| &**one);
                if matches!(before, Some(Message::User { .. })) {
                    request.images.push(message.clone());
                }
            }
            // The stand-in for an interrupted reply has no model.
            Message::Assistant(reply) => {
                request.is_answered = reply.calls.is_empty() && !reply.model.is_empty();
            }
            Message::Note { content } if content == NOT_A_CALL => request.is_answered = false,
            Message::Note { .. } | Message::Tool { .. } => {}
        }
    }

    /// The latest prompt, if this model's next one must count as longer. Many models' templates drop
    /// earlier reasoning once the user has spoken.
    pub fn prompt_to_outgrow(&self, model: &str) -> Option<Prompt> {
        let mut replies = self.messages.iter().filter_map(|message| match &**message {
            Message::Assistant(reply) => Some(reply),
            _ => None,
        });
        let has_user_spoken = !matches!(**self.messages.last()?, Message::Tool { .. });
        let may_shrink = has_user_spoken && replies.clone().any(Reply::has_reasoning);
        if may_shrink || replies.next_back()?.model != model {
            return None;
        }
        self.latest_prompt
    }

    pub fn has_replies(&self) -> bool {
        self.messages.iter().any(|message| matches!(**message, Message::Assistant(_)))
    }

    /// Keeps every call paired with one result, whatever a kill left out.
    pub fn push(&mut self, message: Arc<Message>) {
        if let Message::Tool { call, .. } = &*message {
            if self.open_calls.remove(call).is_none() {
                return;
            }
        } else {
            for (call, content) in std::mem::take(&mut self.open_calls) {
                self.messages.push(Message::Tool { call, content, failed: true }.into());
            }
        }
        if let Message::Assistant(reply) = &*message {
            self.open_calls =
                reply.calls.iter().map(|call| (call.id.clone(), UNANSWERED.to_owned())).collect();
        }
        self.bytes_since += message.size();
        self.messages.push(message);
    }

    fn prune(&mut self, before: usize) {
        self.latest_prompt = None;
        let mut saved = 0;
        for message in self.messages.iter_mut().take(before) {
            if let Message::Tool { call, content, failed } = &**message
                && content.len() >= SMALLEST_PRUNED
            {
                saved += content.len() as u64;
                *message = Message::Tool {
                    call: call.clone(),
                    content: PRUNED.to_owned(),
                    failed: *failed,
                }
                .into();
            }
        }
        self.counted_tokens = self.tokens().saturating_sub(saved / 4);
        self.bytes_since = 0;
    }

    /// An estimate that errs on the high side.
    pub fn tokens(&self) -> u64 {
        self.counted_tokens + self.bytes_since as u64 / 3
    }

    pub fn bytes(&self) -> usize {
        self.messages.iter().map(|message| message.size()).sum()
    }

    /// A copy with one more message, for a request that is no part of the conversation.
    pub fn with(&self, message: Message) -> Vec<Arc<Message>> {
        let mut copy = Self {
            messages: self.messages.clone(),
            open_calls: self.open_calls.clone(),
            ..Self::default()
        };
        copy.push(message.into());
        copy.messages
    }
}
