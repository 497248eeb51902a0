//! Claude Code's transcripts: whose each message is, and for a main agent, what happened in order.

mod line;
mod story;

use std::io;
use std::path::Path;

use memchr::memmem::Finder;

use super::conversation::Conversation;
use super::ledger::{Key, Ledger, MAIN, Message, Name, Origin, seconds};
use super::scan::Transcript;
use crate::host::Payload;
use crate::host::claude::agents;
use crate::prices::{Bill, Tokens};
use crate::sys::content::decode;
use line::{Line, text};
use story::Story;
pub use story::words_at;

#[derive(Default)]
pub struct Options {
    /// The model that every main agent is taken to have run on.
    pub as_main: Option<String>,
    /// Whether to keep every tool call, and not just those that follow a denial.
    pub all_calls: bool,
}

pub enum Reading {
    Main(Box<Conversation>),
    /// A subagent's role, and the context of each of its first requests.
    Delegate(String, Vec<u32>),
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
    first_requests: Vec<(Key, u32)>,
    story: Story,
}

pub fn read(transcript: &Transcript, ledger: &Ledger, options: &Options) -> io::Result<Reading> {
    let name = transcript.parts.get(1).map_or("", |part| part.trim_end_matches(".jsonl"));
    let is_flat_agent = name.starts_with("agent-");
    let role = (transcript.parts.len() > 2 || is_flat_agent)
        .then(|| agents::meta(&transcript.path).role.unwrap_or_else(|| "subagent".to_owned()));
    let story = Story::new(transcript, options.all_calls);
    let mut reader = Reader {
        transcript,
        ledger,
        options,
        session: (!is_flat_agent).then_some(name),
        role,
        setting: None,
        last: None,
        first_requests: Vec::new(),
        story,
    };
    let [mark, echo] = ["\"assistant\"", ",\"toolUseResult\":"].map(Finder::new);
    transcript.lines(ledger, |bytes, offset| {
        let may_have_usage = mark.find(bytes).is_some();
        if may_have_usage {
            return reader.line(&decode(bytes), offset);
        } else if reader.role.is_none() {
            // A result's line has all of it a second time, and nothing that we need comes after that.
            let start = echo.find(bytes).map(|end| [&bytes[..end], b"}"].concat());
            let is_enough = start.is_some_and(|start| reader.result_line(&decode(&start), offset));
            if !is_enough {
                reader.line(&decode(bytes), offset);
            }
        }
        Some(())
    })?;
    let sizes = reader.first_requests.iter().map(|(_, size)| *size).collect();
    Ok(match reader.role {
        Some(role) => Reading::Delegate(role, sizes),
        None => Reading::Main(Box::new(reader.story.finish())),
    })
}

impl Reader<'_> {
    /// Returns whether this start of a line was enough to read it.
    fn result_line(&mut self, json: &str, offset: u64) -> bool {
        let line = serde_json::from_str::<Line>(json).ok();
        let line = line.filter(|line| {
            line.kind.is_some() && line.message.is_some() && line.is_sidechain == Some(false)
        });
        line.map(|line| self.story.other(&line, offset)).is_some()
    }

    fn line(&mut self, json: &str, offset: u64) -> Option<()> {
        let line: Line = serde_json::from_str(json).ok()?;
        let teammate = text(line.team_name.as_ref()).and(text(line.agent_name.as_ref()));
        self.setting = text(line.agent_setting.as_ref()).map(str::to_owned).or(self.setting.take());
        if self.role.is_none() && teammate.is_some_and(|name| name != "team-lead") {
            self.role = Some(self.setting.clone().unwrap_or_else(|| "teammate".to_owned()));
        }
        let is_main = self.role.is_none() && line.is_sidechain != Some(true);
        match text(line.kind.as_ref()) {
            Some("assistant") if is_main => {
                if let Some(key) = self.count(&line, &line, MAIN, json)? {
                    self.story.reply(key, &line, self.last.as_ref().map(|(origin, _)| origin)?);
                }
            }
            Some("assistant") => {
                // An in-process teammate's lines have its name for a role, so the meta file comes first.
                let named = text(line.attribution_agent.as_ref()).map(str::to_owned);
                let role = self.role.clone().filter(|role| role != "subagent").or(named);
                self.count(&line, &line, role.as_deref().unwrap_or("subagent"), json)?;
            }
            Some("progress") => {
                let data = Payload::parse(line.data?.get()).ok()?;
                let inner = data
                    .get::<Line>("message")
                    .filter(|inner| text(inner.kind.as_ref()) == Some("assistant"));
                if let Some(inner) = inner {
                    let role = text(line.parent_call.as_ref())
                        .and_then(|call| self.story.role_started_by(call));
                    self.count(&inner, &line, role.as_deref().unwrap_or("subagent"), json)?;
                }
            }
            _ if is_main => self.story.other(&line, offset),
            _ => {}
        }
        Some(())
    }

    /// Enters the message of `line`, which may be wrapped in `outer`. Gives its key if it used anything.
    #[expect(clippy::option_option, reason = "the outer one says whether the line is sound")]
    fn count(&mut self, line: &Line, outer: &Line, role: &str, json: &str) -> Option<Option<Key>> {
        let Some((body, usage)) =
            line.message.as_ref().and_then(|body| Some((body, body.usage.as_ref()?)))
        else {
            return Some(None);
        };
        let id = text(body.id.as_ref()).or(text(line.request_id.as_ref())).unwrap_or(json);
        for (number, advice) in usage.advice().enumerate() {
            let message =
                self.message(outer, "advisor", text(advice.model.as_ref()), advice.bill())?;
            self.ledger.add((id, number), message);
        }
        let bill = usage.bill();
        if bill.tokens == Tokens::default() {
            return Some(None);
        }
        let model =
            self.options.as_main.as_deref().filter(|_| role == MAIN).or(text(body.model.as_ref()));
        let key = self
            .ledger
            .add(id, self.message(outer, role.trim_start_matches("fable:"), model, bill)?);
        if self.first_requests.len() < 5 && self.first_requests.iter().all(|(seen, _)| *seen != key)
        {
            self.first_requests.push((key, bill.tokens.context()));
        }
        Some(Some(key))
    }

    fn message(
        &mut self,
        line: &Line,
        role: &str,
        model: Option<&str>,
        bill: Bill,
    ) -> Option<Message> {
        let (model, named_session) = (model.unwrap_or("unknown"), text(line.session_id.as_ref()));
        if self.last.as_ref().is_none_or(|(last, _)| last.model != model || last.role != role) {
            let folder = self.transcript.parts.first()?;
            let mut above = Path::new(text(line.cwd.as_ref()).unwrap_or_default())
                .ancestors()
                .filter_map(Path::to_str);
            let origin = Origin {
                model: model.to_owned(),
                role: role.to_owned(),
                session: self.session.or(named_session).unwrap_or_default().to_owned(),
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
            | u32::from(line.data.is_some()) << 29
            | self.transcript.age_rank;
        Some(Message { bill, time: seconds(text(line.timestamp.as_ref())?)?, origin: *name, rank })
    }
}
