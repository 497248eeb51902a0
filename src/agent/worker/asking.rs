//! Getting one reply out of the model: retries, and the bill for every attempt.

use std::cell::RefCell;
use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio_util::sync::CancellationToken;

use super::Worker;
use crate::agent::crew::Interrupted;
use crate::agent::events::{Event, MAIN_AGENT};
use crate::agent::message::{Message, Reply};
use crate::agent::provider::{Assembly, Failure, Kind, Request, Usage};
use crate::agent::session::Record;
use crate::sys::clock;
use crate::sys::lock::Hold;
use crate::transcript::agent::Charge;

const ATTEMPTS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_mins(2);
/// An interrupt must not feel slow for the sake of its bill.
const BILL_WAIT: Duration = Duration::from_secs(2);

pub fn is_overflow(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Failure>().is_some_and(|failure| failure.kind == Kind::Overflow)
}

impl Worker<'_> {
    /// Keeps each agent on one provider, and so on its cache.
    pub fn routing_key(&self) -> String {
        let session = self.crew.session_id();
        if self.id == MAIN_AGENT { session } else { format!("{session}-{}", self.id) }
    }

    pub fn request<'r>(&'r self, routing_key: &'r str) -> Request<'r> {
        Request {
            model: &self.role.model,
            effort: &self.role.effort,
            system: &self.system,
            tools: &self.kit.definitions,
            messages: &self.history.messages,
            session: routing_key,
            waits_long: self.id == MAIN_AGENT && !self.crew.mode.hold().solo,
            max_tokens: self.crew.settings.options.max_tokens,
        }
    }

    /// The reply, which is by then part of the history.
    pub(super) fn next_reply(&mut self) -> Result<Reply> {
        self.compact_if_due()?;
        let key = self.routing_key();
        let said = RefCell::new(String::new());
        let ask = |worker: &Self| {
            worker.ask(&worker.request(&key), &|event| {
                match &event {
                    Event::Text(more) => said.borrow_mut().push_str(more),
                    Event::Retracted => said.borrow_mut().clear(),
                    _ => {}
                }
                worker.tell(event);
            })
        };
        let mut assembly = match ask(self) {
            Err(error) if is_overflow(&error) && self.history.messages.len() > 1 => {
                self.compact(false)?;
                ask(self)?
            }
            // Or the model would take the request for one that it has yet to begin.
            Err(error) if error.is::<Interrupted>() => {
                let content = said.take() + "\n[The user interrupted this reply.]";
                self.add(Message::Assistant(Reply { content, ..Reply::default() }))?;
                return Err(error);
            }
            result => result?,
        };
        let sent = self.history.bytes() + self.system.len();
        self.add(Message::Assistant(assembly.reply.clone()))?;
        if let Some(usage) = assembly.usage.filter(|usage| usage.input > 0) {
            let tokens = u64::from(usage.input) + u64::from(usage.output);
            self.note(Record::Counted { agent: self.id, tokens })?;
            // No tokenizer packs this many bytes into a token.
            if sent > 16_000
                && u64::from(usage.input) * 12 < sent as u64
                && !self.crew.provider.is_openrouter
            {
                self.crew.notice_once("truncated", format!(
                    "the server counted only {} tokens of a far longer prompt, so it may be dropping the rest; raise its context size",
                    usage.input
                ));
            }
        }
        if assembly.is_cut_off && assembly.reply.calls.is_empty() {
            self.tell(Event::Notice("the answer was cut off by the output limit".to_owned()));
            assembly.reply.content += "\n[cut off by the output limit]";
        }
        Ok(assembly.reply)
    }

    pub fn ask(&self, request: &Request, show: &dyn Fn(Event)) -> Result<Assembly> {
        let crew = self.crew;
        for attempt in 1.. {
            crew.check_cost()?;
            self.tell(Event::Requesting);
            let mut assembly = Assembly::default();
            let ended = crew.wait(&self.cancel, crew.provider.stream(request, &mut assembly, show));
            self.bill(request.model, &assembly, matches!(ended, Ok(Ok(()))))?;
            let Err(failure) = ended? else { return Ok(assembly) };
            show(Event::Retracted);
            let pause = failure.wait.unwrap_or(FIRST_PAUSE * 2_u32.pow(attempt - 1));
            if failure.kind != Kind::Passing {
                return Err(failure.into());
            } else if pause > LONGEST_PAUSE {
                return Err(anyhow!(
                    "{failure}; it asks for a wait of {} seconds",
                    pause.as_secs()
                ));
            } else if attempt == ATTEMPTS {
                return Err(anyhow!("{failure}; gave up after {ATTEMPTS} attempts"));
            }
            self.tell(Event::Notice(
                crew.hide(format!("{failure}; trying again in {:.1} s", pause.as_secs_f64())),
            ));
            self.tell(Event::Retrying(pause));
            crew.wait(&self.cancel, async { tokio::time::sleep(pause).await })?;
        }
        Err(Interrupted.into())
    }

    fn bill(&self, model: &str, assembly: &Assembly, is_whole: bool) -> Result<()> {
        let crew = self.crew;
        let look_up = || {
            let id =
                assembly.generation.as_ref().filter(|_| crew.provider.speaks_openrouter(model))?;
            let lookup =
                async { tokio::time::timeout(BILL_WAIT, crew.provider.generation(id)).await };
            let found =
                crew.wait(&CancellationToken::new(), lookup).ok()?.ok().and_then(Result::ok);
            if found.is_none() {
                crew.notice_once("unbilled", "the server did not say what an unfinished reply cost, so the total may be a little low");
            }
            found
        };
        let usage =
            assembly.usage.or_else(|| if is_whole { Some(Usage::default()) } else { look_up() });
        let Some(usage) = usage else { return Ok(()) };
        crew.charge(Charge {
            time: clock::now(),
            session: crew.session_id(),
            project: crew.settings.project.clone(),
            role: self.role.name.clone(),
            model: model.to_owned(),
            // Gemini can count the same tokens as both read and written.
            input_tokens: usage
                .input
                .saturating_sub(usage.cache_read)
                .saturating_sub(usage.cache_write),
            output_tokens: usage.output,
            cache_read_tokens: usage.cache_read,
            cache_write_tokens: usage.cache_write,
            cost_usd: usage.cost,
        })?;
        let tokens = self.history.tokens().max(u64::from(usage.input) + u64::from(usage.output));
        self.tell(Event::Billed { cost: usage.cost, tokens });
        Ok(())
    }
}
