//! Claude Code's transcripts: whose each message is, and for a main agent, what happened in order.

mod line;
mod story;
mod subject;
mod totals;

use std::io;
use std::path::Path;

use memchr::memmem::Finder;

use super::conversation::{Conversation, Delegate};
use super::ledger::{Key, Ledger, MAIN, Message, Name, Origin, seconds};
use super::scan::Transcript;
use super::skim::Raw;
use crate::host::claude::agents;
use crate::prices::{Bill, Tokens};
use line::{Line, Usage};
use story::Story;
pub use story::words_at;
pub use totals::{Counts, Totals};

#[derive(Default)]
pub struct Options {
    /// The model that every main agent is taken to have run on.
    pub as_main: Option<String>,
    /// Whether to keep every tool call, and not just those that follow a denial.
    pub all_calls: bool,
}

pub enum Reading {
    Main(Box<Conversation>),
    Delegate(Delegate),
}

/// The name that the client gives a project's folder of transcripts.
pub fn slug(path: &str) -> String {
    path.replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}

struct Reader<'r> {
    transcript: &'r Transcript,
    ledger: &'r Ledger,
    options: &'r Options,
    /// `None` for the flat `agent-*.jsonl` of older clients, whose lines name their session.
    session: Option<&'r str>,
    /// Set if the whole file is a subagent's.
    role: Option<String>,
    /// A teammate in a pane of its own has a file like a main agent's, with its role on a line apart.
    setting: Option<String>,
    last: Option<(Origin, Name)>,
    /// Of a subagent's file.
    requests: Vec<Key>,
    story: Story,
}

pub fn read(transcript: &Transcript, ledger: &Ledger, options: &Options) -> io::Result<Reading> {
    let name = transcript.parts.get(1).map_or("", |part| part.trim_end_matches(".jsonl"));
    let is_flat_agent = name.starts_with("agent-");
    let role = (transcript.parts.len() > 2 || is_flat_agent)
        .then(|| agents::meta(&transcript.path).role.unwrap_or_else(|| "subagent".to_owned()));
    let mut reader = Reader {
        transcript,
        ledger,
        options,
        session: (!is_flat_agent).then_some(name),
        role,
        setting: None,
        last: None,
        requests: Vec::new(),
        story: Story::new(transcript, options.all_calls),
    };
    let reply = Finder::new("\"assistant\"");
    transcript.lines(ledger, |bytes, offset| {
        if reader.role.is_some() && reply.find(bytes).is_none() {
            return Some(());
        }
        reader.line(&Line::read(bytes)?, offset)
    })?;
    Ok(match reader.role {
        Some(role) => Reading::Delegate(Delegate {
            role,
            age_rank: transcript.age_rank,
            requests: reader.requests,
        }),
        None => Reading::Main(Box::new(reader.story.finish())),
    })
}

impl Reader<'_> {
    fn line(&mut self, line: &Line, offset: u64) -> Option<()> {
        if let Some(setting) = line.agent_setting.text() {
            self.setting = Some(setting.into_owned());
        }
        let teammate = line.team_name.text().and(line.agent_name.text());
        if self.role.is_none() && teammate.is_some_and(|name| name != "team-lead") {
            self.role = Some(self.setting.clone().unwrap_or_else(|| "teammate".to_owned()));
        }
        let is_main = self.role.is_none() && !line.is_sidechain;
        match line.kind {
            b"assistant" if is_main => {
                if let Some(key) = self.count(line, line, MAIN)? {
                    self.story.reply(key, line, self.last.as_ref().map(|(origin, _)| origin)?);
                }
            }
            b"assistant" => {
                // An in-process teammate's lines have its name for a role, so the meta file comes first.
                let named = line.attribution_agent.text().map(String::from);
                let role = self.role.clone().filter(|role| role != "subagent").or(named);
                if let Some(key) = self.count(line, line, role.as_deref().unwrap_or("subagent"))?
                    && self.requests.last() != Some(&key)
                {
                    self.requests.push(key);
                }
            }
            b"progress" => {
                if let Some(inner) = Line::read(line.data.get("message").0)
                    && inner.kind == b"assistant"
                {
                    let role = self.story.role_started_by(line.parent_call);
                    self.count(&inner, line, role.as_deref().unwrap_or("subagent"))?;
                }
            }
            _ if is_main => self.story.other(line, offset),
            _ => {}
        }
        Some(())
    }

    /// Enters the message of `line`, which may be wrapped in `outer`. Gives its key if it used anything.
    #[expect(clippy::option_option, reason = "the outer one says whether the line is sound")]
    fn count(&mut self, line: &Line, outer: &Line, role: &str) -> Option<Option<Key>> {
        let body = &line.message;
        if !body.usage.0.starts_with(b"{") {
            return Some(None);
        }
        let usage: Usage = serde_json::from_str(str::from_utf8(body.usage.0).ok()?).ok()?;
        let mut ids = [body.id, line.request_id].into_iter().map(Raw::spelling);
        let id = ids.find(|id| !id.is_empty()).unwrap_or(outer.whole.0);
        for (number, advice) in usage.advice().enumerate() {
            let message = self.message(outer, "advisor", advice.model.as_deref(), advice.bill())?;
            self.ledger.add((id, number), message);
        }
        let bill = usage.bill();
        if bill.tokens == Tokens::default() {
            return Some(None);
        }
        let model = match &self.options.as_main {
            Some(model) if role == MAIN => Some(model.into()),
            _ => body.model.text(),
        };
        let message =
            self.message(outer, role.trim_start_matches("fable:"), model.as_deref(), bill)?;
        Some(Some(self.ledger.add(id, message)))
    }

    fn message(
        &mut self,
        line: &Line,
        role: &str,
        model: Option<&str>,
        bill: Bill,
    ) -> Option<Message> {
        let model = model.unwrap_or("unknown");
        let named_session = line.session_id.text();
        if self.last.as_ref().is_none_or(|(last, _)| last.model != model || last.role != role) {
            let folder = self.transcript.parts.first()?;
            let cwd = line.cwd.text().unwrap_or_default();
            let mut above = Path::new(&*cwd).ancestors().filter_map(Path::to_str);
            let origin = Origin {
                model: model.to_owned(),
                role: role.to_owned(),
                session: self.session.or(named_session.as_deref()).unwrap_or_default().to_owned(),
                project: above.find(|one| slug(one) == *folder).unwrap_or(folder).to_owned(),
            };
            let name = self.ledger.name(&origin);
            self.last = Some((origin, name));
        }
        let (origin, name) = self.last.as_ref()?;
        // A message belongs to the main file before a fork's, to its first session before a copy, and
        // to a subagent's own file before a progress line.
        let rank = u32::from(role != MAIN) << 31
            | u32::from(named_session.is_some_and(|named| named != origin.session)) << 30
            | u32::from(line.data.size() > 0) << 29
            | self.transcript.age_rank;
        Some(Message { bill, time: seconds(&line.timestamp.text()?)?, origin: *name, rank })
    }
}
