//! Builds a conversation from a main agent's lines.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use serde_json::value::RawValue;

use super::line::{Block, Content, Line, text};
use crate::gate::event::Action;
use crate::host::{self, Payload};
use crate::sys::content::decode;
use crate::transcript::conversation::{Call, Conversation, Heard, Reply, Request, Turn};
use crate::transcript::ledger::{Key, Origin};
use crate::transcript::scan::Transcript;

/// What the client itself says in the user's name.
const NOT_TYPED: [&str; 5] =
    ["<local-command", "<bash-std", "[Request interrupted", "<system-reminder>", NOTICE];
const NOTICE: &str = "<task-notification>";

pub struct Story {
    conversation: Conversation,
    all_calls: bool,
    /// What has come in for the next request.
    next: Request,
    open_calls: HashMap<String, OpenCall>,
    is_on: Option<bool>,
    is_named_by_user: bool,
    was_refused_this_turn: bool,
}

struct OpenCall {
    tool: String,
    role: Option<String>,
    /// Its position among the conversation's calls, if it was kept.
    kept: Option<usize>,
}

fn size(raw: Option<&RawValue>) -> u32 {
    raw.map_or(0, |raw| raw.get().len().try_into().unwrap_or(u32::MAX))
}

fn grow(total: &mut u32, more: u32) {
    *total = total.saturating_add(more);
}

/// The start of a JSON string, as it is spelt there.
fn start(raw: Option<&RawValue>) -> &str {
    let text = raw.map_or("", RawValue::get).trim_start_matches('"');
    &text[..text.floor_char_boundary(400)]
}

impl Story {
    pub fn new(transcript: &Transcript, all_calls: bool) -> Self {
        let conversation = Conversation {
            file: transcript.path.clone(),
            age_rank: transcript.age_rank,
            ..Conversation::default()
        };
        Self {
            conversation,
            all_calls,
            next: Request::default(),
            open_calls: HashMap::new(),
            is_on: None,
            is_named_by_user: false,
            was_refused_this_turn: false,
        }
    }

    pub fn finish(mut self) -> Conversation {
        self.conversation.requests.shrink_to_fit();
        self.conversation.turns.shrink_to_fit();
        self.conversation
    }

    pub fn role_started_by(&self, call: &str) -> Option<String> {
        self.open_calls.get(call)?.role.clone()
    }

    /// One line of a reply; each block has a line of its own.
    pub fn reply(&mut self, key: Key, line: &Line, origin: &Origin) {
        if self.conversation.turns.is_empty() {
            self.begin_turn(u64::MAX);
        }
        let requests = &mut self.conversation.requests;
        if requests.is_empty() {
            self.conversation.origin = origin.clone();
        }
        // The results of a reply's first calls can come before its last block.
        let at = requests.iter().rev().take(4).position(|request| request.key == key);
        if at.is_none() {
            requests.push(Request { key, ..std::mem::take(&mut self.next) });
        }
        let at = requests.len() - 1 - at.unwrap_or(0);
        for block in line.blocks() {
            let request = &mut self.conversation.requests[at];
            match text(block.kind.as_ref()) {
                Some("thinking" | "redacted_thinking") => request.thinks = true,
                Some("tool_use") => self.call(at, block, text(line.cwd.as_ref()).unwrap_or("/")),
                _ => grow(&mut request.prose, size(block.text)),
            }
        }
    }

    fn call(&mut self, at: usize, block: &Block, cwd: &str) {
        let Conversation { requests, calls, briefs, .. } = &mut self.conversation;
        let tool = text(block.name.as_ref()).unwrap_or_default();
        let reply = match tool {
            "Agent" | "Task" | "Workflow" | "SendMessage" => Reply::Delegates,
            "AskUserQuestion" | "ExitPlanMode" => Reply::Asks,
            _ => Reply::Works,
        };
        grow(&mut requests[at].tool_inputs, size(block.input));
        if reply > requests[at].reply {
            requests[at].reply = reply;
        }
        let input =
            || block.input.and_then(|input| Payload::parse(input.get()).ok()).unwrap_or_default();
        let is_agent = matches!(tool, "Agent" | "Task");
        briefs.extend(is_agent.then(|| size(block.input)));
        let role = is_agent
            .then(|| input().text("subagent_type").unwrap_or_else(|| "general-purpose".to_owned()));
        let kept = (self.all_calls || self.was_refused_this_turn).then(|| {
            let action =
                if tool == "Read" { Action::Other } else { host::claude::action(tool, &input()) };
            calls.push(Call { request: at, cwd: cwd.to_owned(), action, is_void: false });
            calls.len() - 1
        });
        let id = text(block.id.as_ref()).unwrap_or_default().to_owned();
        self.open_calls.insert(id, OpenCall { tool: tool.to_owned(), role, kept });
    }

    pub fn other(&mut self, line: &Line, offset: u64) {
        let (own, made) = (text(line.custom_title.as_ref()), text(line.ai_title.as_ref()));
        if let Some(title) = own.or(made.filter(|_| !self.is_named_by_user)) {
            title.clone_into(&mut self.conversation.title);
            self.is_named_by_user = own.is_some();
        }
        self.next.follows_compaction |= text(line.subtype.as_ref()) == Some("compact_boundary");
        if let Some(attachment) = line.attachment {
            self.attachment(attachment.get(), offset);
        }
        if text(line.kind.as_ref()) != Some("user") {
            return;
        }
        let blocks = line.blocks();
        let is_result = |block: &&Block| text(block.kind.as_ref()) == Some("tool_result");
        blocks.iter().filter(is_result).for_each(|block| self.result(block));
        let is_said = line.is_meta != Some(true) && line.is_compact_summary != Some(true);
        if is_said && !blocks.iter().any(|block| is_result(&block)) {
            self.message(line.message.as_ref().and_then(|body| body.content.as_ref()), offset);
        }
    }

    fn message(&mut self, content: Option<&Content>, offset: u64) {
        let words = content.and_then(Content::words).unwrap_or_default();
        if words.starts_with(NOTICE) {
            let bytes = words.len().try_into().unwrap_or(u32::MAX);
            grow(&mut self.next.delegate_reports, bytes);
            self.conversation.reports.extend(words.contains("<result>").then_some(bytes));
        } else if !words.is_empty() && !NOT_TYPED.iter().any(|mark| words.starts_with(mark)) {
            self.begin_turn(offset);
        }
    }

    fn begin_turn(&mut self, offset: u64) {
        let first_request = self.conversation.requests.len().try_into().unwrap_or(u32::MAX);
        let turns = &mut self.conversation.turns;
        // A message that got no reply, such as `/model`, is no turn.
        turns.pop_if(|last| last.first_request == first_request);
        turns.push(Turn { first_request, offset, is_on: self.is_on });
        self.was_refused_this_turn = false;
    }

    fn attachment(&mut self, json: &str, offset: u64) {
        let has = |words: &str| memchr::memmem::find(json.as_bytes(), words.as_bytes()).is_some();
        let kind = &json[..json.floor_char_boundary(60)];
        if kind.contains("queued_command") || json.ends_with("\"queued_command\"}") {
            self.message(
                Payload::parse(json).ok().and_then(|command| command.get("prompt")).as_ref(),
                offset,
            );
        } else if !has("fable") || kind.contains("edited_text_file") || kind.contains("\"file\"") {
        } else if has("fable is now off") {
            self.switch(false);
        } else if has("# fable: plan here") || has("fable is now on") {
            self.switch(true);
        } else if has("hand the rest over") && has("hook_additional_context") {
            self.hear(Heard::Note);
        }
    }

    /// Hooks speak after the prompt that they answer.
    fn switch(&mut self, is_on: bool) {
        self.is_on = Some(is_on);
        self.conversation.turns.last_mut().into_iter().for_each(|turn| turn.is_on = Some(is_on));
    }

    fn hear(&mut self, heard: Heard) {
        let is_denial = heard == Heard::Denial;
        if self.is_on.is_none() {
            self.conversation.turns.iter_mut().for_each(|turn| turn.is_on = Some(true));
        }
        self.switch(true);
        self.was_refused_this_turn |= is_denial;
        if let Some(request) = self.conversation.requests.last_mut() {
            request.was_refused |= is_denial;
            request.was_noted |= !is_denial;
        }
    }

    fn result(&mut self, block: &Block) {
        let Some(call) = text(block.id.as_ref()).and_then(|id| self.open_calls.remove(id)) else {
            return;
        };
        let (start, bytes) = (start(block.text), size(block.text));
        let is_refusal = block.is_error == Some(true)
            && start.contains("fable: refused by policy")
            && !start.starts_with("Exit code");
        if let Some(kept) = call.kept {
            self.conversation.calls[kept].is_void =
                is_refusal || start.contains("<tool_use_error>");
        }
        match call.tool.as_str() {
            _ if is_refusal => self.hear(Heard::Denial),
            "Read" | "Grep" | "Glob" | "WebFetch" | "WebSearch" | "LSP" => {
                grow(&mut self.next.reads, bytes);
            }
            "Bash" | "PowerShell" | "Monitor" | "BashOutput" => {
                grow(&mut self.next.command_output, bytes);
            }
            "Agent" | "Task" | "Workflow" | "SendMessage" | "TaskOutput" => {
                grow(&mut self.next.delegate_reports, bytes);
                let is_report = call.role.is_some() && !start.contains("launched");
                self.conversation.reports.extend(is_report.then_some(bytes));
            }
            _ => {}
        }
    }
}

/// The first words of the user's message on the line at `offset`.
pub fn words_at(file: &Path, offset: u64) -> Option<String> {
    let (mut reader, mut bytes) = (BufReader::new(File::open(file).ok()?), Vec::new());
    reader.seek(SeekFrom::Start(offset)).ok()?;
    reader.read_until(b'\n', &mut bytes).ok()?;
    let json = decode(&bytes);
    let line = Payload::parse(&json).ok()?;
    let content: Content = line
        .object("message")
        .get("content")
        .or_else(|| line.object("attachment").get("prompt"))?;
    let words = content.words()?;
    let tagged = |tag: &str| words.split_once(&format!("<{tag}>"))?.1.split('<').next();
    let command = tagged("command-name")
        .map(|name| format!("{name} {}", tagged("command-args").unwrap_or_default()));
    host::first_words(command.as_deref().unwrap_or(&words))
}
