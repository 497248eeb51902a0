//! What the hand-overs that really happened kept off the main model. It assumes only that the main
//! agent would have taken the same round trips as its delegates did.

use std::collections::HashMap;

use serde::Serialize;

use super::summary::is_as_dear;
use super::{History, TOKENS_PER_BYTE};
use crate::prices::{Rates, Tokens};
use crate::transcript::conversation::{Conversation, Reply};
use crate::transcript::ledger::Message;

#[derive(Default, Serialize)]
pub struct HandedOver {
    pub delegates: usize,
    pub round_trips: usize,
    /// Those round trips on the main model, in the main agent's context at the time.
    pub in_main_context_usd: f64,
    /// What the main agent paid to brief them and to read their reports.
    pub handing_over_usd: f64,
    /// What they spent on the main model themselves.
    pub on_main_model_usd: f64,
    /// The first less the other two.
    pub kept_off_main_usd: f64,
}

/// `None` if no delegate's transcript falls in the selection.
pub fn estimate(history: &History) -> Option<HandedOver> {
    let mut by_session: HashMap<&str, Vec<Vec<Message>>> = HashMap::new();
    for delegate in &history.delegates {
        let messages: Vec<Message> = delegate.messages(&history.ledger).collect();
        if let Some(first) = messages.first() {
            by_session.entry(&history.origin(first).session).or_default().push(messages);
        }
    }
    let mut sum = HandedOver::default();
    for conversation in &history.conversations {
        let Some(delegates) = by_session.remove(conversation.origin.session.as_str()) else {
            continue;
        };
        let requests = conversation.requests.iter();
        let main: Vec<Message> = requests.filter_map(|one| history.ledger.get(one.key)).collect();
        let before = sum.delegates;
        for messages in delegates {
            let started = main.partition_point(|request| request.time <= messages[0].time);
            if let Some(parent) = main.get(started.saturating_sub(1)) {
                sum.add_delegate(history, parent, &messages);
            }
        }
        if sum.delegates > before {
            sum.handing_over_usd += handing_over(history, conversation);
        }
    }
    sum.kept_off_main_usd = sum.in_main_context_usd - sum.handing_over_usd - sum.on_main_model_usd;
    (sum.delegates > 0).then_some(sum)
}

fn rates(history: &History, message: &Message) -> Option<Rates> {
    Some(history.prices.rates(history.price(message)?, &message.bill).blended(message.bill.tokens))
}

impl HandedOver {
    fn add_delegate(&mut self, history: &History, parent: &Message, messages: &[Message]) {
        let Some(rates) = rates(history, parent) else { return };
        let start = messages[0].bill.tokens.context();
        let mut grown = 0;
        let before = self.round_trips;
        for message in messages {
            let added = message.bill.tokens.context().saturating_sub(start);
            let in_main_context = Tokens {
                read: parent.bill.tokens.context().saturating_add(grown.min(added)),
                input: added.saturating_sub(grown),
                output: message.bill.tokens.output,
                ..Tokens::default()
            };
            grown = added;
            if !history.is_selected(&Message { time: message.time, ..*parent }) {
                continue;
            }
            self.round_trips += 1;
            self.in_main_context_usd += rates.cost(in_main_context);
            if is_as_dear(history.origin(message), history.origin(parent))
                && let Some(price) = history.price(message)
            {
                self.on_main_model_usd += history.prices.cost(price, &message.bill);
            }
        }
        self.delegates += usize::from(self.round_trips > before);
    }
}

/// A request that writes a brief or receives a report would not have been made otherwise.
fn handing_over(history: &History, conversation: &Conversation) -> f64 {
    let mut cost = 0.0;
    for request in &conversation.requests {
        let delegates = request.reply() == Reply::Delegates;
        if (delegates || request.delegate_reports > 0)
            && let Some((message, true)) = conversation.usage(request, &history.ledger)
            && history.is_selected(&message)
            && let Some(rates) = rates(history, &message)
        {
            let brief = f64::from(delegates) * f64::from(request.tool_inputs) * TOKENS_PER_BYTE;
            let report = f64::from(request.delegate_reports) * TOKENS_PER_BYTE;
            let read = message.bill.tokens.context().into();
            cost += rates.cost(Tokens {
                read,
                output: brief,
                input: brief + report,
                ..Tokens::default()
            });
        }
    }
    cost
}
