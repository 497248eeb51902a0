//! Builds a conversation from a main agent's lines.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use super::line::{Block, Line};
use super::{Totals, subject};
use crate::gate::event::Action;
use crate::host::{self, Payload};
use crate::sys::content::decode;
use crate::transcript::conversation::{Arrival, Call, Conversation, Request, Subject, Turn};
use crate::transcript::ledger::{Key, Origin, seconds};
use crate::transcript::scan::Transcript;
use crate::transcript::skim::Raw;

/// What the client itself says in the user's name.
const NOT_TYPED: [&str; 4] = ["<local-command", "<bash-std", INTERRUPTED, "<system-reminder>"];
const INTERRUPTED: &str = "[Request interrupted";
const NOTICE: &str = "<task-notification>";
/// By these the notes to delegate are known: the reminder, and the warning before a hand-over.
const NOTES: [&str; 2] = ["hand the rest over", "that was the last of your"];
/// Results of fewer bytes are many, and cost too little to be worth naming.
const SMALLEST_NAMED: u32 = 300;

pub struct Story {
    conversation: Conversation,
    all_calls: bool,
    /// What has come in for the next request.
    next: Request,
    open_calls: HashMap<Vec<u8>, OpenCall>,
    /// Each with its place among the conversation's.
    subjects: HashMap<Subject, usize>,
    is_on: Option<bool>,
    is_planning: bool,
    is_named_by_user: bool,
    was_refused_this_turn: bool,
}

struct OpenCall {
    tool: String,
    request: usize,
    role: Option<String>,
    subject: Option<Subject>,
    /// Its position among the conversation's calls, if it was kept.
    kept: Option<usize>,
}

fn grow(total: &mut u32, more: u32) {
    *total = total.saturating_add(more);
}

fn hands_over(tool: &str) -> bool {
    matches!(tool, "Agent" | "Task" | "Workflow" | "SendMessage")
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
            subjects: HashMap::new(),
            is_on: None,
            is_planning: false,
            is_named_by_user: false,
            was_refused_this_turn: false,
        }
    }

    pub fn finish(mut self) -> Conversation {
        self.conversation.requests.shrink_to_fit();
        self.conversation.turns.shrink_to_fit();
        self.conversation.arrivals.shrink_to_fit();
        self.conversation
    }

    pub fn role_started_by(&self, call: Raw) -> Option<String> {
        self.open_calls.get(call.spelling())?.role.clone()
    }

    /// One line of a reply; each block has a line of its own.
    pub fn reply(&mut self, key: Key, line: &Line, origin: &Origin) {
        self.note_resumption(line);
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
            requests.push(Request {
                key,
                is_planning: self.is_planning,
                ..std::mem::take(&mut self.next)
            });
        }
        let at = requests.len() - 1 - at.unwrap_or(0);
        for block in &line.message.blocks {
            let request = &mut self.conversation.requests[at];
            match block.kind {
                b"thinking" | b"redacted_thinking" => request.thinks = true,
                b"tool_use" => self.call(at, block, line.cwd),
                _ => grow(&mut request.prose, block.text.size()),
            }
        }
    }

    fn call(&mut self, at: usize, block: &Block, cwd: Raw) {
        let Conversation { requests, calls, briefs, .. } = &mut self.conversation;
        let request = &mut requests[at];
        let tool = block.name.text().unwrap_or_default().into_owned();
        grow(&mut request.tool_inputs, block.input.size());
        request.has_calls = true;
        request.asks |= matches!(tool.as_str(), "AskUserQuestion" | "ExitPlanMode");
        request.delegations = request.delegations.saturating_add(hands_over(&tool).into());
        let mut call = OpenCall {
            subject: subject::of(&tool, block.input),
            tool,
            request: at,
            role: None,
            kept: None,
        };
        if matches!(call.tool.as_str(), "Agent" | "Task") {
            briefs.push(block.input.size());
            let role = block.input.get("subagent_type").text();
            call.role = Some(role.as_deref().unwrap_or("general-purpose").to_owned());
        }
        if self.all_calls || self.was_refused_this_turn {
            let input = decode(block.input.0);
            let action =
                host::claude::action(&call.tool, &Payload::parse(&input).unwrap_or_default());
            let action = if call.tool == "Read" { Action::Look } else { action };
            let cwd = cwd.text().as_deref().unwrap_or("/").to_owned();
            call.kept = Some(calls.len());
            calls.push(Call { request: at, cwd, action, is_void: false });
        }
        self.open_calls.insert(block.id.to_vec(), call);
    }

    pub fn other(&mut self, line: &Line, offset: u64) {
        self.note_resumption(line);
        if let Some(title) = line.custom_title.text() {
            self.conversation.title = title.into_owned();
            self.is_named_by_user = true;
        } else if !self.is_named_by_user
            && let Some(title) = line.ai_title.text()
        {
            self.conversation.title = title.into_owned();
        }
        if !line.permission_mode.is_empty() {
            self.is_planning = line.permission_mode == b"plan";
        }
        self.next.follows_compaction |= line.subtype == b"compact_boundary";
        if let Some(words) = line.words() {
            self.message(words, offset);
        } else if line.kind == b"cost-state" {
            if let Ok(totals) = serde_json::from_slice::<Totals>(line.whole.0) {
                let last_request = self.conversation.requests.last().map(|last| last.key);
                self.conversation.totals.push(Totals { last_request, ..totals });
            }
        } else if line.attachment.size() > 0 {
            self.attachment(line.attachment);
        } else {
            line.message.blocks.iter().for_each(|block| self.result(block));
        }
    }

    fn note_resumption(&mut self, line: &Line) {
        if self.conversation.totals.last().is_some_and(|last| last.resumed_at.is_none()) {
            let time = line.timestamp.text().and_then(|time| seconds(&time));
            let open = self.conversation.totals.iter_mut().rev();
            open.take_while(|one| one.resumed_at.is_none()).for_each(|one| one.resumed_at = time);
        }
    }

    fn message(&mut self, words: Raw, offset: u64) {
        let start = words.start();
        if start.starts_with(NOTICE) {
            grow(&mut self.next.delegate_reports, words.size());
            if words.text().is_some_and(|text| text.contains("<result>")) {
                self.conversation.reports.push(words.size());
            }
        } else if !start.is_empty() && !NOT_TYPED.iter().any(|mark| start.starts_with(mark)) {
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

    fn attachment(&mut self, attachment: Raw) {
        if !attachment.mentions("fable") {
            return;
        }
        let kind = attachment.get("type").spelling();
        if kind == b"edited_text_file" || kind == b"file" {
            return;
        }
        if attachment.mentions("fable is now off") {
            self.switch(false);
        } else if attachment.mentions("# fable: plan here")
            || attachment.mentions("fable is now on")
        {
            self.switch(true);
        } else if kind == b"hook_additional_context"
            && NOTES.iter().any(|words| attachment.mentions(words))
        {
            self.hear_fable();
            if let Some(request) = self.conversation.requests.last_mut() {
                request.was_noted = true;
            }
        }
    }

    /// Hooks speak after the prompt that they answer.
    fn switch(&mut self, is_on: bool) {
        self.is_on = Some(is_on);
        if let Some(turn) = self.conversation.turns.last_mut() {
            turn.is_on = Some(is_on);
        }
    }

    fn hear_fable(&mut self) {
        if self.is_on.is_none() {
            self.conversation.turns.iter_mut().for_each(|turn| turn.is_on = Some(true));
        }
        self.switch(true);
    }

    fn result(&mut self, block: &Block) {
        let Some(call) = self.open_calls.remove(block.id) else { return };
        let bytes = block.text.size();
        // The text may stand in a list of blocks.
        let start = Raw(&block.text.0[..block.text.0.len().min(400)]);
        let is_refusal = block.is_error
            && start.mentions("fable: refused by policy")
            && !start.0.starts_with(b"\"Exit code");
        let never_started =
            hands_over(&call.tool) && block.is_error && !start.mentions(INTERRUPTED);
        let request = &mut self.conversation.requests[call.request];
        request.delegations = request.delegations.saturating_sub(never_started.into());
        if let Some(kept) = call.kept {
            self.conversation.calls[kept].is_void =
                is_refusal || never_started || start.mentions("tool_use_error");
        }
        if is_refusal {
            request.was_refused = true;
            request.was_told_to_edit |= block.text.mentions("For a small fix use");
            self.was_refused_this_turn = true;
            return self.hear_fable();
        }
        match call.tool.as_str() {
            _ if never_started => {}
            "EnterPlanMode" if !block.is_error => self.is_planning = true,
            "ExitPlanMode" if !block.is_error => self.is_planning = false,
            "Read" | "Grep" | "Glob" | "WebFetch" | "WebSearch" | "LSP" => {
                grow(&mut self.next.reads, bytes);
            }
            tool if tool.starts_with("mcp__") => grow(&mut self.next.reads, bytes),
            "Bash" | "PowerShell" | "Monitor" | "BashOutput" => {
                grow(&mut self.next.command_output, bytes);
            }
            tool if hands_over(tool) || tool == "TaskOutput" => {
                grow(&mut self.next.delegate_reports, bytes);
                if call.role.is_some() && !start.mentions("launched") {
                    self.conversation.reports.push(bytes);
                }
            }
            _ => {}
        }
        if let Some(subject) = call.subject
            && bytes >= SMALLEST_NAMED
        {
            self.arrive(subject, bytes);
        }
    }

    fn arrive(&mut self, subject: Subject, bytes: u32) {
        let Conversation { subjects, arrivals, requests, .. } = &mut self.conversation;
        let subject = *self.subjects.entry(subject).or_insert_with_key(|subject| {
            subjects.push(subject.clone());
            subjects.len() - 1
        });
        arrivals.push(Arrival { request: requests.len(), subject, bytes });
    }
}

/// The first words of the user's message on the line at `offset`.
pub fn words_at(file: &Path, offset: u64) -> Option<String> {
    let mut reader = BufReader::new(File::open(file).ok()?);
    let mut bytes = Vec::new();
    reader.seek(SeekFrom::Start(offset)).ok()?;
    reader.read_until(b'\n', &mut bytes).ok()?;
    let json = decode(&bytes);
    let words = Line::read(json.as_bytes())?.words()?.text()?;
    let tagged = |tag: &str| words.split_once(&format!("<{tag}>"))?.1.split('<').next();
    let command = tagged("command-name")
        .map(|name| format!("{name} {}", tagged("command-args").unwrap_or_default()));
    host::first_words(command.as_deref().unwrap_or(&words))
}
