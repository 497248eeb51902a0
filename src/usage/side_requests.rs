//! Web searches, compactions and titles are billed but leave no message. They are what the client's
//! running totals have beyond a session's messages.

use std::collections::{BTreeMap, HashMap};

use super::History;
use crate::prices::{Price, Tokens, plain_id};
use crate::transcript::claude::{Counts, Totals};
use crate::transcript::conversation::Conversation;
use crate::transcript::ledger::{MAIN, Message, Origin};

/// The role that they are listed under.
pub const SIDE: &str = "side requests";

/// By the plain id of each model.
type ByModel<'m> = BTreeMap<&'m str, Counts>;

/// Adds them to the ledger.
pub fn enter(history: &History) {
    let has_both = |one: &&Conversation| !one.totals.is_empty() && !one.requests.is_empty();
    let closed = || history.conversations.iter().filter(has_both);
    let mut delegated: HashMap<&str, Vec<Message>> =
        closed().map(|one| (one.origin.session.as_str(), Vec::new())).collect();
    history.ledger.for_each(|message| {
        let origin = history.origin(message);
        if origin.role != MAIN
            && let Some(messages) = delegated.get_mut(origin.session.as_str())
        {
            messages.push(*message);
        }
    });
    let mut by_start: HashMap<u64, Vec<(&str, &Totals)>> = HashMap::new();
    for conversation in closed() {
        for totals in &conversation.totals {
            by_start
                .entry(totals.start_time)
                .or_default()
                .push((&conversation.origin.session, totals));
        }
    }
    for conversation in closed() {
        let Some(delegated) = delegated.remove(conversation.origin.session.as_str()) else {
            continue;
        };
        for run in conversation.totals.chunk_by(|one, next| one.start_time == next.start_time) {
            let inherited = inherited(conversation, &by_start[&run[0].start_time]);
            // By their place in the file, since copied history may count as either session's.
            let last_inherited = inherited.and_then(|totals| totals.last_request);
            let keys = conversation.requests.iter().rev().map(|request| request.key);
            let later = keys.take_while(|key| Some(*key) != last_inherited);
            let mut messages: Vec<Message> =
                later.filter_map(|key| history.ledger.get(key)).collect();
            messages.extend(&delegated);
            messages.sort_by_key(|message| message.time);
            enter_run(history, conversation, run, inherited, &messages);
        }
    }
}

/// A fork counts on from the totals of the session that it copied.
fn inherited<'t>(fork: &Conversation, relatives: &[(&str, &'t Totals)]) -> Option<&'t Totals> {
    let is_copied =
        |totals: &Totals| fork.requests.iter().any(|one| Some(one.key) == totals.last_request);
    let size = |totals: &Totals| {
        totals.model_usage.values().map(|one| one.output).fold(0, u64::saturating_add)
    };
    let own = fork.totals.iter().map(size).min()?;
    let earlier = relatives.iter().filter(|(session, totals)| {
        *session != fork.origin.session && size(totals) < own && is_copied(totals)
    });
    earlier.map(|(_, totals)| *totals).max_by_key(|totals| size(totals))
}

/// A run is the totals that were counted from one start, in order.
fn enter_run(
    history: &History,
    conversation: &Conversation,
    run: &[Totals],
    inherited: Option<&Totals>,
    messages: &[Message],
) {
    let start = u32::try_from(run[0].start_time / 1000).unwrap_or(u32::MAX);
    let mut rest = &messages[messages.partition_point(|message| message.time < start)..];
    let mut explained = inherited.map(by_model).unwrap_or_default();
    let mut time = start;
    for (number, totals) in run.iter().enumerate() {
        let end = totals.resumed_at.unwrap_or(u32::MAX);
        let (these, later) = rest.split_at(rest.partition_point(|message| message.time <= end));
        rest = later;
        // Without its parent, a fork's totals may be mostly the parent's, and belong to that time.
        if let Some(first) = these.first()
            && (inherited.is_some() || number > 0)
        {
            time = first.time;
        }
        for message in these {
            let sum = explained.entry(plain_id(&history.origin(message).model)).or_default();
            *sum = sum.combine(Counts::of(&message.bill), u64::saturating_add);
        }
        let billed = by_model(totals);
        // Under another name, a model's messages would be counted twice.
        if explained.keys().any(|model| !billed.contains_key(model)) {
            return;
        }
        for (model, billed) in billed {
            let sum = explained.entry(model).or_default();
            let bill = billed.combine(*sum, u64::saturating_sub).bill();
            *sum = sum.combine(billed, u64::max);
            if bill.tokens != Tokens::default() {
                let origin = Origin {
                    model: model.to_owned(),
                    role: SIDE.to_owned(),
                    ..conversation.origin.clone()
                };
                let message = Message { bill, time, origin: history.ledger.name(&origin), rank: 0 };
                let key = history.ledger.add((&origin, totals.start_time, number), message);
                // A sum of many requests is no long prompt.
                let price = history
                    .prices
                    .of(model)
                    .map(|price| Price { long_prompt_tokens: None, ..price.clone() });
                history
                    .ledger
                    .note_cost(key, price.map(|price| history.prices.cost(&price, &bill)));
            }
        }
    }
}

fn by_model(totals: &Totals) -> ByModel<'_> {
    let mut sums = ByModel::new();
    for (model, counts) in &totals.model_usage {
        let sum = sums.entry(plain_id(model)).or_default();
        *sum = sum.combine(*counts, u64::saturating_add);
    }
    sums
}
