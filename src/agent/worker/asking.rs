//! Getting one answer out of the server: retries, and the bill for every attempt.

use std::time::Duration;

use anyhow::{Result, bail};

use super::Worker;
use crate::agent::events::{Event, MAIN_AGENT};
use crate::agent::provider::{Assembly, Ending, Failure, Kind, Request};
use crate::sys::lock::Hold;

const ATTEMPTS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_OWN_PAUSE: Duration = Duration::from_secs(15);
const LONGEST_ASKED_PAUSE: Duration = Duration::from_mins(2);
/// Outlasts a limit that is counted by the minute.
const PATIENCE_FOR_LIMITS: Duration = Duration::from_secs(70);

pub fn is_overflow(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Failure>().is_some_and(|failure| failure.kind == Kind::Overflow)
}

#[derive(Default)]
struct Retries {
    attempts: u32,
    waited: Duration,
}

impl Retries {
    /// How long to wait before the next attempt, or why there is none.
    fn pause_after(&mut self, failure: Failure) -> Result<(Duration, Failure)> {
        if matches!(failure.kind, Kind::Overflow | Kind::Final) {
            return Err(failure.into());
        }
        let own = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(self.attempts));
        let mut pause = failure.wait.unwrap_or(own.min(LONGEST_OWN_PAUSE));
        self.attempts += 1;
        // The short waits that it has asked for have not been enough.
        if self.attempts >= ATTEMPTS && !pause.is_zero() {
            pause = pause.max(FIRST_PAUSE);
        }
        if pause > LONGEST_ASKED_PAUSE {
            bail!("{failure}; it asks for a wait of {} seconds", pause.as_secs());
        }
        let may_yet_lift = failure.kind == Kind::Limited
            && self.waited < PATIENCE_FOR_LIMITS
            && pause >= FIRST_PAUSE;
        if self.attempts >= ATTEMPTS && !may_yet_lift {
            bail!("{failure}; gave up after {} attempts", self.attempts);
        }
        self.waited += pause;
        Ok((pause, failure))
    }
}

impl Worker<'_> {
    /// Keeps each agent on one provider, and so on its cache.
    pub fn routing_key(&self) -> String {
        let session = self.crew.session_id();
        if self.id == MAIN_AGENT { session } else { format!("{session}-{}", self.id) }
    }

    pub fn request<'r>(&'r self, routing_key: &'r str) -> Request<'r> {
        let settings = &self.crew.settings;
        let mode = self.crew.mode.hold();
        let effort_key = format!("roles.{}.effort", self.role.name);
        Request {
            model: &self.role.model,
            effort: &self.role.effort,
            is_effort_chosen: mode.efforts.contains_key(&self.role.name)
                || settings.config.sources.contains_key(&effort_key),
            system: &self.system,
            tools: &self.kit.definitions,
            messages: &self.history.messages,
            session: routing_key,
            waits_long: self.id == MAIN_AGENT && !mode.solo,
            max_tokens: settings.options.max_tokens,
            own_fields: &settings.options.request,
        }
    }

    pub fn ask(&self, request: &Request, show: &dyn Fn(Event)) -> Result<Assembly> {
        let crew = self.crew;
        let mut request = *request;
        let mut dialect = crew.dialect(request.model);
        let mut retries = Retries::default();
        loop {
            crew.check_cost()?;
            self.tell(Event::Requesting);
            let mut assembly = Assembly::default();
            let attempt = crew.provider.stream(&request, dialect, &mut assembly, show);
            let ended = crew.wait(&self.cancel, attempt);
            self.bill(request.model, &assembly, matches!(ended, Ok(Ok(()))))?;
            let failure = match ended? {
                _ if self.ran_into_window(request.model, &assembly) => {
                    Failure::new(Kind::Overflow, "the reply ran into the end of the model's window")
                }
                Ok(()) => {
                    crew.provider.keep_dialect(request.model, dialect);
                    return Ok(assembly);
                }
                Err(failure) => failure,
            };
            show(Event::Retracted);
            if let Some((other, notice)) = request.remedy(dialect, &failure) {
                dialect = other;
                if let Some(notice) = notice {
                    self.tell(Event::Notice(notice.to_owned()));
                }
            } else if let Some(most) = failure.affordable_output()
                && request.max_tokens.is_none_or(|asked| most < asked)
            {
                request.max_tokens = Some(most);
                crew.notice_once(
                    "credit",
                    "credit is low, so replies are limited to what it covers",
                );
            } else {
                let (pause, failure) = retries.pause_after(failure)?;
                let notice = format!("{failure}; trying again in {:.1} s", pause.as_secs_f64());
                self.tell(Event::Notice(crew.hide(notice)));
                self.tell(Event::Retrying(pause));
                crew.wait(&self.cancel, async { tokio::time::sleep(pause).await })?;
            }
        }
    }

    /// Most servers give the same reason for that as for the limit on a reply's length.
    fn ran_into_window(&self, model: &str, assembly: &Assembly) -> bool {
        match (assembly.ending, assembly.usage) {
            (Some(Ending::Window), _) => true,
            (Some(Ending::OutputLimit), Some(usage)) => {
                self.crew.try_models(&self.cancel);
                self.crew.window(model).is_some_and(|window| usage.total() >= window / 20 * 19)
            }
            _ => false,
        }
    }

    fn bill(&self, model: &str, assembly: &Assembly, is_whole: bool) -> Result<()> {
        let crew = self.crew;
        if assembly.usage.is_none() && !is_whole {
            if !assembly.is_empty() {
                self.receipt.hold().note_cost(None);
            }
            return crew.bill_broken_reply(&self.role.name, model, assembly);
        }
        let usage = assembly.usage.unwrap_or_default();
        let cost = crew.bill(&self.role.name, model, usage, &self.cancel)?;
        self.receipt.hold().note_cost(cost);
        self.tell(Event::Billed { cost, tokens: self.history.tokens().max(usage.total()) });
        if is_whole {
            crew.look_up_bills()?;
        }
        Ok(())
    }
}
