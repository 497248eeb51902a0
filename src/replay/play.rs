//! Plays one conversation through the engine, under several configurations at once. The model is
//! taken to obey: where a rule fires, the work up to its next answer, question or delegation moves.

use std::ops::Range;

use crate::engine::{self, Context};
use crate::gate::event::{Action, Event, Moment};
use crate::gate::{Decision, Verdict};
use crate::session::State;
use crate::sys::clock::HOUR;
use crate::transcript::conversation::{Conversation, Reply};
use crate::transcript::ledger::{Ledger, Message};
use crate::transcript::tail;

/// Where the gate steps in.
#[derive(Clone)]
pub struct Step {
    pub turn: usize,
    pub request: usize,
    pub verdict: Verdict,
    pub rule: &'static str,
    /// The requests that go to the executor. Only a denial's starts at its own request.
    pub moved: Range<usize>,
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
}

impl Player {
    fn hear(&mut self, event: &Event, place: &Place) {
        if place.request < self.resumes_at {
            return;
        }
        let Decision { findings, .. } = engine::rehearse(event, &self.context, &mut self.state);
        let Some(finding) = findings
            .first()
            .filter(|finding| !matches!(finding.verdict, Verdict::Pass | Verdict::Warn))
        else {
            return;
        };
        let start = place.request + usize::from(finding.verdict == Verdict::Note);
        let rest = &place.conversation.requests[start..place.turn_end];
        let length = match finding.verdict {
            Verdict::Deny if finding.is_labour => {
                1 + rest[1..].iter().take_while(|one| one.reply == Reply::Works).count()
            }
            Verdict::Note => rest.iter().take_while(|one| one.reply == Reply::Works).count(),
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
            engine::rehearse(
                &Event::new(event.client, &event.cwd, Moment::RoundTrip(vec![Action::FollowUp])),
                &self.context,
                &mut self.state,
            );
        } else if finding.verdict == Verdict::Hold {
            // The user sent it, so they would have sent it again.
            engine::rehearse(event, &self.context, &mut self.state);
        }
    }
}

/// The steps under each context. Takes the conversation's calls.
pub fn play(
    conversation: &mut Conversation,
    ledger: &Ledger,
    contexts: Vec<Context>,
) -> Vec<Vec<Step>> {
    let Some(client) = contexts.first().map(|context| &context.folders.host.traits().client) else {
        return Vec::new();
    };
    let mut players: Vec<Player> = contexts
        .into_iter()
        .map(|context| Player {
            context,
            state: State::default(),
            steps: Vec::new(),
            resumes_at: 0,
        })
        .collect();
    let mut calls = std::mem::take(&mut conversation.calls).into_iter().peekable();
    let (conversation, mut cwd) = (&*conversation, conversation.origin.project.clone());
    let (mut model, mut previous) = (String::new(), None::<Message>);
    for (turn, (_, span)) in conversation.spans().enumerate() {
        for request in span.clone() {
            let Some(message) = ledger.get(conversation.requests[request].key) else { continue };
            let place = Place { conversation, turn, request, turn_end: span.end };
            if previous.is_none_or(|previous| previous.origin != message.origin) {
                model = ledger.model_of(message.origin);
            }
            let (mut moments, mut batch) = (Vec::new(), Vec::new());
            if request == span.start {
                for Player { context, .. } in &mut players {
                    context.now = message.time.into();
                    context.latest_request = previous.map(|previous| latest(&previous, &model));
                }
                moments.push((cwd.clone(), Moment::Prompt { typed: Some(String::new()) }));
            }
            while let Some(call) = calls.next_if(|call| call.request <= request) {
                cwd = call.cwd;
                match call.action {
                    Action::Plan => batch.push(Action::Plan),
                    action if !call.is_void && !matches!(action, Action::Other) => {
                        moments.push((cwd.clone(), Moment::BeforeTool(action)));
                    }
                    _ => {}
                }
            }
            match conversation.requests[request].reply {
                Reply::Answers => {}
                Reply::Delegates => {
                    moments.push((cwd.clone(), Moment::RoundTrip(vec![Action::FollowUp])));
                }
                Reply::Works | Reply::Asks => moments.push((cwd.clone(), Moment::RoundTrip(batch))),
            }
            for (cwd, moment) in moments {
                let mut event = Event::new(client, &cwd, moment);
                event.caller.model = Some(model.clone());
                players.iter_mut().for_each(|player| player.hear(&event, &place));
            }
            previous = Some(message);
        }
    }
    players.into_iter().map(|player| player.steps).collect()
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
