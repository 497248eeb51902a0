//! What each request of a played conversation costs: as it was, under each preset, and under each
//! alternative.

use std::rc::Rc;

use anyhow::{Context, Result};

use super::assumptions::Assumptions;
use super::cost::{self, COMPACTS_AT, Observed, Scenario, Sizes, Spend};
use super::play::Step;
use crate::config::Config;
use crate::gate::model::Tier;
use crate::prices::{Price, Prices, Tokens, plain_id};
use crate::transcript::Selection;
use crate::transcript::conversation::Conversation;
use crate::transcript::ledger::Ledger;

/// Where `/autocompact 200k` compacts.
const COMPACTS_EARLY_AT: f64 = 167_000.0;

#[derive(Clone, Copy)]
struct Model<'p> {
    price: &'p Price,
    is_fable: bool,
}

#[derive(Clone)]
pub struct Pricing<'p> {
    ledger: &'p Ledger,
    selection: &'p Selection,
    assumptions: &'p Assumptions,
    /// For each origin; `None` where it is unpriced or not selected.
    models: Rc<[Option<Model<'p>>]>,
    compacts_at: f64,
    executor: Model<'p>,
    sonnet: Model<'p>,
    opus: Model<'p>,
}

/// The newest of a model's family. A history's older and dearer versions would otherwise pass for a
/// saving against today's executor. A model that the user priced stays as it is.
pub fn of_today(model: &str, prices: &Prices, config: &Config) -> String {
    let is_users = config.prices.contains_key(model) || config.prices.contains_key(plain_id(model));
    match Tier::of(model) {
        Some(tier) if !is_users && prices.of(model).is_some() => prices.resolve(tier.alias()),
        _ => model.to_owned(),
    }
}

impl<'p> Pricing<'p> {
    pub fn new(
        prices: &'p Prices,
        config: &Config,
        ledger: &'p Ledger,
        selection: &'p Selection,
        assumptions: &'p Assumptions,
        executor: &str,
    ) -> Result<Self> {
        let model = |name: &str| {
            let price = prices.of(&of_today(name, prices, config))?;
            Some(Model { price, is_fable: Tier::of(name) == Some(Tier::Top) })
        };
        let priced = |name: &str| model(name).with_context(|| format!("{name} has no price"));
        let origins = ledger.origins();
        let models = origins
            .iter()
            .map(|origin| if selection.includes(origin) { model(&origin.model) } else { None });
        Ok(Self {
            ledger,
            selection,
            assumptions,
            models: models.collect(),
            compacts_at: COMPACTS_AT,
            executor: priced(executor)?,
            sonnet: priced("sonnet")?,
            opus: priced("opus")?,
        })
    }

    pub fn observe(&self, conversation: &Conversation) -> Vec<Observed> {
        self.observe_on(conversation, |model| model)
    }

    fn observe_on(
        &self,
        conversation: &Conversation,
        instead: impl Fn(Model<'p>) -> Model<'p>,
    ) -> Vec<Observed> {
        let mut observed = Vec::new();
        let mut before = None;
        for request in &conversation.requests {
            let Some((message, is_own)) = conversation.usage(request, self.ledger) else {
                continue;
            };
            let tokens = message.bill.tokens;
            let mut one = Observed {
                context: tokens.context().into(),
                read: tokens.read.into(),
                output: tokens.output.into(),
                idle_seconds: message.time.saturating_sub(before.unwrap_or(message.time)),
                has_hour_cache: tokens.write_1h >= tokens.write_5m,
                follows_compaction: request.follows_compaction,
                ..Observed::default()
            };
            before = Some(message.time);
            if is_own
                && self.selection.period.contains(message.time.into())
                && let Some(model) = self.models[message.origin as usize].map(&instead)
            {
                one.is_counted = true;
                one.is_fable = model.is_fable;
                one.rates = model.price.rates().blended(tokens);
            }
            observed.push(one);
        }
        observed
    }

    pub fn is_dearer_than_executor(&self, request: &Observed) -> bool {
        request.rates.output > self.executor.price.output
    }

    pub fn with_sonnet(&self) -> Self {
        Self { executor: self.sonnet, ..self.clone() }
    }

    pub fn compacting_early(&self) -> Self {
        Self { compacts_at: COMPACTS_EARLY_AT, ..self.clone() }
    }

    fn scenario<'s>(&self, steps: &'s [Step], sizes: Sizes) -> Scenario<'s> {
        Scenario {
            steps,
            obeys: true,
            sizes,
            executor: self.executor.price.rates().blended(Tokens::default()),
            compacts_at: self.compacts_at,
        }
    }

    pub fn unchanged(&self, requests: &[Observed]) -> Vec<Spend> {
        cost::walk(requests, &self.scenario(&[], self.assumptions.sizes))
    }

    pub fn central(&self, requests: &[Observed], steps: &[Step]) -> Vec<Spend> {
        let Assumptions { sizes, heeded, .. } = self.assumptions;
        expected(requests, self.scenario(steps, *sizes), heeded.refusals)
    }

    pub fn pessimistic(&self, requests: &[Observed], steps: &[Step]) -> Vec<Spend> {
        let Assumptions { sizes, heeded, .. } = self.assumptions;
        expected(requests, self.scenario(steps, sizes.pessimistic()), heeded.refusals_at_worst())
    }

    /// Only what ran on a dearer model moves.
    pub fn on_opus(&self, conversation: &Conversation, requests: &[Observed]) -> Vec<Spend> {
        let limit = self.opus.price.output;
        let moved = self.observe_on(conversation, |model| {
            if model.price.output > limit { self.opus } else { model }
        });
        let mut spends = self.unchanged(&moved);
        for (spend, request) in spends.iter_mut().zip(requests) {
            if request.rates.output > limit {
                spend.main = 0.0;
            }
        }
        spends
    }
}

/// Between every refusal obeyed and every one wasted.
fn expected(requests: &[Observed], scenario: Scenario, obeyed: f64) -> Vec<Spend> {
    let if_obeyed = cost::walk(requests, &scenario);
    let if_not = cost::walk(requests, &Scenario { obeys: false, ..scenario });
    let blend = |(one, other): (Spend, Spend)| one.times(obeyed) + other.times(1.0 - obeyed);
    if_obeyed.into_iter().zip(if_not).map(blend).collect()
}
