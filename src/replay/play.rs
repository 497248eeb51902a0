//! Plays one conversation through the engine, under several configurations at once. The model is
//! taken to obey: where a rule fires, the work up to its next answer, question or delegation moves.

use std::ops::Range;

use super::cost::Sizes;
use crate::engine::{self, Context};
use crate::gate::event::{Action, Event, Moment};
use crate::gate::{Decision, Verdict};
use crate::host::Host;
use crate::session::State;
use crate::sys::clock::HOUR;
use crate::transcript::conversation::{Conversation, Reply};
use crate::transcript::ledger::{Ledger, Message};
use crate::transcript::tail;

/// Where the gate steps in.
pub struct Step {
    pub turn: usize,
    pub request: usize,
    pub verdict: Verdict,
    pub rule: &'static str,
    /// The requests that go to the executor. Only a denial's starts at its own request.
    pub moved: Range<usize>,
}

impl Step {
    /// A note that is ignored stops nothing.
    pub fn interrupts(&self) -> bool {
        self.verdict != Verdict::Note || !self.moved.is_empty()
    }
}

pub struct Steps {
    /// Under each preset, then under the user's own configuration.
    pub gated: Vec<Vec<Step>>,
    /// Under `saver`, with a Sonnet executor.
    pub with_sonnet: Vec<Step>,
}

pub struct Played<'p> {
    pub conversation: &'p Conversation,
    pub steps: &'p Steps,
}

struct Player {
    context: Context,
    state: State,
    steps: Vec<Step>,
    /// The executor has the requests before this one.
    resumes_at: usize,
}

/// Where in a conversation an event stands.
struct Place<'c> {
    conversation: &'c Conversation,
    turn: usize,
    request: usize,
    turn_end: usize,
    heeds_a_note: bool,
}

impl Player {
    fn rehearse(&mut self, event: &Event) -> Decision {
        engine::rehearse(event, &self.context, &mut self.state)
    }

    fn hear(&mut self, event: &Event, place: &Place) {
        if place.request < self.resumes_at {
            return;
        }
        let Decision { findings, .. } = self.rehearse(event);
        let Some(finding) = findings.first() else { return };
        let start = place.request + usize::from(finding.verdict == Verdict::Note);
        let rest = &place.conversation.requests[start..place.turn_end];
        let work = |from| rest[from..].iter().take_while(|one| one.reply() == Reply::Works).count();
        let length = match finding.verdict {
            Verdict::Pass | Verdict::Warn => return,
            Verdict::Deny if finding.is_labour => 1 + work(1),
            Verdict::Note if place.heeds_a_note => work(0),
            _ => 0,
        };
        self.steps.push(Step {
            turn: place.turn,
            request: place.request,
            verdict: finding.verdict,
            rule: finding.rule,
            moved: start..start + length,
        });
        if length > 0 {
            self.resumes_at = start + length;
            let checks = (0..Sizes::CENTRAL.checks).map(|_| Action::Look);
            for call in [Action::FollowUp].into_iter().chain(checks) {
                self.rehearse(&Event::new(event.client, &event.cwd, Moment::RoundTrip(vec![call])));
            }
        } else if finding.verdict == Verdict::Hold {
            // The user sent it, so they would have sent it again.
            self.rehearse(event);
        }
    }
}

/// The steps under each context. Takes the conversation's calls.
pub fn play(
    conversation: &mut Conversation,
    ledger: &Ledger,
    contexts: Vec<Context>,
    notes_heeded: f64,
) -> Vec<Vec<Step>> {
    let player =
        |context| Player { context, state: State::default(), steps: Vec::new(), resumes_at: 0 };
    let mut players: Vec<Player> = contexts.into_iter().map(player).collect();
    let mut calls = std::mem::take(&mut conversation.calls).into_iter().peekable();
    let conversation = &*conversation;
    let mut cwd = conversation.origin.project.clone();
    let mut model = String::new();
    let mut previous = None::<Message>;
    for (turn, (_, span)) in conversation.spans().enumerate() {
        for at in span.clone() {
            let request = &conversation.requests[at];
            let Some(message) = ledger.get(request.key) else { continue };
            if previous.is_none_or(|previous| previous.origin != message.origin) {
                model = ledger.model_of(message.origin);
            }
            let mut moments = Vec::new();
            if at == span.start {
                for Player { context, .. } in &mut players {
                    context.now = message.time.into();
                    context.latest_request = previous.map(|previous| latest(&previous, &model));
                }
                moments.push(Moment::Prompt { typed: Some(String::new()) });
            }
            let made = std::iter::from_fn(|| calls.next_if(|call| call.request <= at));
            let actions = made.filter(|call| !call.is_void).map(|call| {
                cwd = call.cwd;
                call.action
            });
            moments.extend(round_trip(actions, request.reply()));
            // A key is a hash, so this draw is even, and the same on every run.
            let heeds_a_note = ((request.key % 1000) as f64) < notes_heeded * 1000.0;
            let place = Place { conversation, turn, request: at, turn_end: span.end, heeds_a_note };
            for moment in moments {
                let mut event = Event::new(&Host::Claude.traits().client, &cwd, moment);
                event.caller.model = Some(model.clone());
                event.is_planning = request.is_planning;
                for player in &mut players {
                    player.hear(&event, &place);
                }
            }
            previous = Some(message);
        }
    }
    players.into_iter().map(|player| player.steps).collect()
}

/// What the hook would have heard of one reply: each call, and then the end of the batch.
fn round_trip(actions: impl Iterator<Item = Action>, reply: Reply) -> Vec<Moment> {
    let mut moments = Vec::new();
    let mut batch = Vec::new();
    for action in actions {
        // Of a call that is over, only the kind matters.
        if action.is_work() {
            batch.push(Action::Look);
        }
        match action {
            Action::Plan => batch.push(Action::Plan),
            Action::Other => {}
            action => moments.push(Moment::BeforeTool(action)),
        }
    }
    if reply == Reply::Delegates {
        batch.push(Action::FollowUp);
    }
    if reply != Reply::Answers {
        moments.push(Moment::RoundTrip(batch));
    }
    moments
}

fn latest(message: &Message, model: &str) -> tail::Request {
    let cached_for =
        if message.bill.tokens.write_5m > message.bill.tokens.write_1h { 300 } else { HOUR };
    tail::Request {
        model: model.to_owned(),
        tokens: message.bill.tokens.context().into(),
        time: message.time.into(),
        cached_for,
    }
}
