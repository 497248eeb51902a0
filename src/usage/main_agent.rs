//! A closer look at the main agent: what caused its cost, turn by turn, with fable on and off.

use std::collections::HashMap;

use serde::{Serialize, Serializer};

use super::obedience::{Reaction, Tally};
use super::sources::{self, Makeup, Shares};
use super::summary::Row;
use crate::host::Folders;
use crate::prices::Prices;
use crate::store::switch;
use crate::sys::clock;
use crate::transcript::Selection;
use crate::transcript::conversation::{Conversation, Heard, Reply, Turn};
use crate::transcript::ledger::Ledger;

const COSTLIEST: usize = 5;
/// Turns differ so much that fewer than this on either side show nothing.
pub const ENOUGH_TURNS: usize = 30;
/// A turn with this many round trips of its own is well past the break-even of a hand-over.
pub const LONG_TURN: usize = 15;

pub type Studied = (Box<Conversation>, Vec<(usize, Heard, Reaction)>);

#[derive(Default, Serialize)]
pub struct MainAgent {
    #[serde(serialize_with = "by_name")]
    pub main_cost_by_source: Shares,
    pub cache_misses: Misses,
    pub context_tokens: ContextSize,
    pub turns: usize,
    pub long_turns: Turns,
    pub costliest_turns: Vec<CostlyTurn>,
    pub before_and_after: BeforeAndAfter,
    pub obedience: Obedience,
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

#[derive(Default, Serialize)]
pub struct Turns {
    #[serde(rename = "turns")]
    pub count: usize,
    pub cost_usd: f64,
    #[serde(skip)]
    squares: f64,
}

impl Turns {
    fn add(&mut self, cost: f64) {
        self.count += 1;
        self.cost_usd += cost;
        self.squares += cost * cost;
    }

    pub fn mean(&self) -> f64 {
        self.cost_usd / self.count.max(1) as f64
    }

    fn variance_of_mean(&self) -> f64 {
        (self.squares / self.count as f64 - self.mean().powi(2)).max(0.0)
            / (self.count as f64 - 1.0)
    }
}

#[derive(Default, Serialize)]
pub struct BeforeAndAfter {
    pub on: Turns,
    pub off: Turns,
    /// `too few turns`, `no clear difference`, `cheaper on` or `dearer on`.
    pub conclusion: &'static str,
}

impl BeforeAndAfter {
    fn conclude(&mut self) {
        let difference = self.on.mean() - self.off.mean();
        self.conclusion = if self.on.count.min(self.off.count) < ENOUGH_TURNS {
            "too few turns"
        } else if difference.abs()
            <= 2.0 * (self.on.variance_of_mean() + self.off.variance_of_mean()).sqrt() + 1e-9
        {
            "no clear difference"
        } else if difference < 0.0 {
            "cheaper on"
        } else {
            "dearer on"
        };
    }
}

#[derive(Default, Serialize)]
pub struct Obedience {
    pub denials: Tally,
    pub notes: Tally,
}

fn title(conversation: &Conversation) -> String {
    let first_words = || conversation.turns.first().map(|turn| conversation.words(turn));
    Some(conversation.title.clone())
        .filter(|title| !title.is_empty())
        .or_else(first_words)
        .unwrap_or_default()
}

pub fn give_titles(rows: &mut [Row], conversations: &[Studied]) {
    let by_id: HashMap<&str, &Conversation> =
        conversations.iter().map(|(one, _)| (one.origin.session.as_str(), &**one)).collect();
    for row in rows {
        row.title = by_id.get(row.key.as_str()).map(|conversation| title(conversation));
    }
}

pub fn study(
    folders: &Folders,
    ledger: &Ledger,
    prices: &Prices,
    selection: &Selection,
    conversations: &[Studied],
) -> MainAgent {
    let origins = ledger.origins();
    let price_of: Vec<_> = origins.iter().map(|origin| prices.of(&origin.model)).collect();
    let selected: Vec<bool> = origins.iter().map(|origin| selection.includes(origin)).collect();
    let past = switch::Past::of(folders);
    let (mut study, mut sizes) = (MainAgent::default(), Vec::new());
    let mut costliest: Vec<(f64, usize, u64, &Conversation, &Turn)> = Vec::new();
    for (conversation, reactions) in conversations {
        let mut makeup = Makeup::default();
        for (turn, span) in conversation.spans() {
            let (mut cost, mut requests, mut began, mut delegates) = (0.0, 0, None, false);
            for (at, request) in span.clone().zip(&conversation.requests[span]) {
                let Some((message, is_own)) = conversation.usage(request, ledger) else { continue };
                let (split, origin) =
                    (makeup.follow(request, &message.bill), message.origin as usize);
                if !is_own || !selected[origin] || !selection.period.contains(message.time.into()) {
                    continue;
                }
                let from = reactions.partition_point(|(heard_at, ..)| *heard_at < at);
                for (_, heard, reaction) in reactions[from..].iter().take_while(|one| one.0 == at) {
                    let Obedience { denials, notes } = &mut study.obedience;
                    if *heard == Heard::Denial { denials } else { notes }.count(*reaction);
                }
                sizes.push(message.bill.tokens.context());
                let Some(price) = price_of[origin] else { continue };
                let (shares, for_miss) = split.priced(prices, price, &message.bill);
                sources::add(&mut study.main_cost_by_source, shares);
                study.cache_misses.requests += usize::from(split.missed > 0);
                study.cache_misses.tokens += u64::from(split.missed);
                study.cache_misses.cost_usd += for_miss;
                cost += shares.iter().sum::<f64>();
                requests += 1;
                delegates |= request.reply == Reply::Delegates;
                began.get_or_insert(u64::from(message.time));
            }
            let Some(began) = began else { continue };
            study.add_turn(
                cost,
                turn.is_on.or_else(|| past.was_on(began)),
                requests >= LONG_TURN && !delegates,
            );
            let rank = costliest.partition_point(|(dearer, ..)| *dearer >= cost);
            costliest.insert(rank, (cost, requests, began, conversation, turn));
            costliest.truncate(COSTLIEST);
        }
    }
    sizes.sort_unstable();
    let size = |at: usize| sizes.get(at).copied().unwrap_or_default();
    study.context_tokens =
        ContextSize { median: size(sizes.len() / 2), largest: size(sizes.len().wrapping_sub(1)) };
    study.before_and_after.conclude();
    for (cost_usd, requests, began, conversation, turn) in costliest {
        let (prompt, session) = (conversation.words(turn), conversation.origin.session.clone());
        study.costliest_turns.push(CostlyTurn {
            prompt,
            session,
            title: title(conversation),
            time: clock::timestamp(began),
            requests,
            cost_usd,
        });
    }
    study
}

impl MainAgent {
    pub fn cost(&self) -> f64 {
        self.main_cost_by_source.iter().sum()
    }

    fn add_turn(&mut self, cost: f64, is_on: Option<bool>, is_long: bool) {
        self.turns += 1;
        match is_on {
            Some(true) => self.before_and_after.on.add(cost),
            Some(false) => self.before_and_after.off.add(cost),
            None => {}
        }
        if is_long {
            self.long_turns.add(cost);
        }
    }
}
