//! A closer look at the main agent: what caused its cost, turn by turn, with fable on and off.

use std::collections::HashMap;

use serde::{Serialize, Serializer};

use super::History;
use super::carried::{BySubject, Costliest};
use super::comparison::{BeforeAndAfter, ByModel, Turns};
use super::obedience::Obedience;
use super::sources::{self, Makeup, Priced, Shares};
use super::summary::Row;
use crate::host::Folders;
use crate::prices::plain_id;
use crate::store::switch;
use crate::sys::clock::{self, HOUR};
use crate::transcript::conversation::{Conversation, Reply, Turn};
use crate::transcript::ledger::Message;

const COSTLIEST: usize = 5;
/// A turn with this many round trips of its own is well past the break-even of a hand-over.
pub const LONG_TURN: usize = 15;

#[derive(Default, Serialize)]
pub struct MainAgent {
    #[serde(serialize_with = "by_name")]
    pub main_cost_by_source: Shares,
    pub costliest_to_carry: Costliest,
    pub cache_misses: Misses,
    pub context_tokens: ContextSize,
    pub turns: usize,
    pub long_turns: Turns,
    pub costliest_turns: Vec<CostlyTurn>,
    pub before_and_after: BeforeAndAfter,
    pub obedience: Obedience,
}

impl MainAgent {
    pub fn cost(&self) -> f64 {
        self.main_cost_by_source.iter().sum()
    }
}

fn by_name<S: Serializer>(shares: &Shares, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(sources::NAMES.into_iter().zip(shares))
}

#[derive(Default, Serialize)]
pub struct Misses {
    pub requests: usize,
    pub tokens: u64,
    /// Over what a warm cache would have cost.
    pub cost_usd: f64,
    /// The part of that which a cache of an hour would have spared.
    #[serde(skip)]
    pub on_short_cache_usd: f64,
}

impl Misses {
    fn add(&mut self, missed: u32, cost: f64, message: &Message, idle_seconds: u64) {
        self.requests += usize::from(missed > 0);
        self.tokens += u64::from(missed);
        self.cost_usd += cost;
        let tokens = message.bill.tokens;
        if tokens.write_5m > tokens.write_1h && (300..HOUR).contains(&idle_seconds) {
            self.on_short_cache_usd += cost;
        }
    }
}

#[derive(Default, Serialize)]
pub struct ContextSize {
    pub median: u32,
    pub largest: u32,
}

#[derive(Serialize)]
pub struct CostlyTurn {
    pub prompt: String,
    pub session: String,
    pub title: String,
    pub time: jiff::Timestamp,
    pub requests: usize,
    pub cost_usd: f64,
}

fn title(conversation: &Conversation) -> String {
    match conversation.turns.first() {
        Some(first) if conversation.title.is_empty() => conversation.words(first),
        _ => conversation.title.clone(),
    }
}

pub fn give_titles(rows: &mut [Row], conversations: &[Conversation]) {
    let by_id: HashMap<&str, &Conversation> =
        conversations.iter().map(|one| (one.origin.session.as_str(), one)).collect();
    for row in rows {
        row.title = by_id.get(row.key.as_str()).map(|conversation| title(conversation));
    }
}

/// The requests of one turn that are counted.
struct Spent<'h> {
    conversation: &'h Conversation,
    turn: &'h Turn,
    first: Message,
    cost: f64,
    requests: usize,
    delegates: bool,
}

struct Study<'h> {
    history: &'h History<'h>,
    past: switch::Past,
    found: MainAgent,
    sizes: Vec<u32>,
    by_subject: BySubject<'h>,
    by_model: ByModel,
    costliest: Vec<Spent<'h>>,
}

pub fn study(folders: &Folders, history: &History) -> MainAgent {
    let mut study = Study {
        history,
        past: switch::Past::of(folders),
        found: MainAgent::default(),
        sizes: Vec::new(),
        by_subject: BySubject::default(),
        by_model: ByModel::default(),
        costliest: Vec::new(),
    };
    history.conversations.iter().for_each(|conversation| study.follow(conversation));
    study.finish()
}

impl<'h> Study<'h> {
    fn follow(&mut self, conversation: &'h Conversation) {
        let history = self.history;
        let mut makeup = Makeup::default();
        let mut carriages = vec![sources::Carriage::default(); conversation.requests.len()];
        let mut last_time = 0;
        for (turn, span) in conversation.spans() {
            let mut spent = None;
            for at in span {
                let request = &conversation.requests[at];
                let Some((message, is_own)) = conversation.usage(request, &history.ledger) else {
                    continue;
                };
                let split = makeup.follow(request, &message.bill);
                let idle_seconds = message.time.saturating_sub(last_time);
                last_time = message.time;
                carriages[at] = split.unpriced();
                if !is_own || !history.is_selected(&message) {
                    continue;
                }
                self.found.obedience.count(request);
                self.sizes.push(message.bill.tokens.context());
                let Some(price) = history.price(&message) else { continue };
                let Priced { shares, for_miss, carriage } =
                    split.priced(history.prices, price, &message.bill);
                carriages[at] = carriage;
                sources::add(&mut self.found.main_cost_by_source, shares);
                self.found.cache_misses.add(split.missed, for_miss, &message, idle_seconds.into());
                let spent = spent.get_or_insert(Spent {
                    conversation,
                    turn,
                    first: message,
                    cost: 0.0,
                    requests: 0,
                    delegates: false,
                });
                spent.cost += shares.iter().sum::<f64>();
                spent.requests += 1;
                spent.delegates |= request.reply() == Reply::Delegates;
            }
            if let Some(spent) = spent {
                self.add_turn(spent);
            }
        }
        self.by_subject.add(conversation, &carriages);
    }

    fn add_turn(&mut self, spent: Spent<'h>) {
        self.found.turns += 1;
        if let Some(is_on) = spent.turn.is_on.or_else(|| self.past.was_on(spent.first.time.into()))
        {
            let model = plain_id(&self.history.origin(&spent.first).model);
            let speed = if spent.first.bill.fast { " fast" } else { "" };
            self.by_model.add(format!("{model}{speed}"), is_on, spent.cost);
        }
        if spent.requests >= LONG_TURN && !spent.delegates {
            self.found.long_turns.add(spent.cost);
        }
        let rank = self.costliest.partition_point(|dearer| dearer.cost >= spent.cost);
        self.costliest.insert(rank, spent);
        self.costliest.truncate(COSTLIEST);
    }

    fn finish(mut self) -> MainAgent {
        self.sizes.sort_unstable();
        let describe = |spent: &Spent| CostlyTurn {
            prompt: spent.conversation.words(spent.turn),
            session: spent.conversation.origin.session.clone(),
            title: title(spent.conversation),
            time: clock::timestamp(spent.first.time.into()),
            requests: spent.requests,
            cost_usd: spent.cost,
        };
        MainAgent {
            context_tokens: ContextSize {
                median: self.sizes.get(self.sizes.len() / 2).copied().unwrap_or_default(),
                largest: self.sizes.last().copied().unwrap_or_default(),
            },
            costliest_turns: self.costliest.iter().map(describe).collect(),
            costliest_to_carry: self.by_subject.costliest(),
            before_and_after: self.by_model.best(),
            ..self.found
        }
    }
}
