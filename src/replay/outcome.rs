//! Adds played conversations up. The serialised form is the `--json` output.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde::Serialize;

use super::OWN;
use super::cost::{self, COMPACTS_AT, Cost, Observed, Scenario, Sizes};
use super::play::Step;
use super::recommendation::Recommendation;
use crate::config::Preset;
use crate::gate::Verdict;
use crate::prices::{Price, Prices, Tokens};
use crate::sys::clock;
use crate::transcript::Selection;
use crate::transcript::conversation::Conversation;
use crate::transcript::ledger::Ledger;

/// Where `/autocompact 200k` compacts.
const COMPACTS_EARLY_AT: f64 = 167_000.0;

#[derive(Default, Serialize)]
pub struct Replay {
    pub sessions: usize,
    pub turns: usize,
    pub requests: usize,
    pub as_main: Option<String>,
    pub executor: String,
    /// By the cost model, with nothing changed. Every saving is a fraction of this.
    pub main_cost_usd: f64,
    /// The fraction of it that was spent on models dearer than the executor's.
    pub on_dearer_models: f64,
    pub presets: Vec<Outcome>,
    pub alternatives: Vec<Outcome>,
    pub handoff_tokens: Option<Sizes>,
    /// Which of those sizes are the user's own.
    pub own_sizes: Vec<&'static str>,
    pub recommendation: Recommendation,
    pub notes: Vec<String>,
    #[serde(skip)]
    pub interventions: Vec<Intervention>,
}

#[derive(Default, Serialize)]
pub struct Outcome {
    pub name: &'static str,
    pub turns_interrupted: usize,
    pub denials: usize,
    pub notes: usize,
    /// Questions about agents and prompts held for a cold cache. What they save is not modelled.
    pub questions: usize,
    #[serde(flatten)]
    pub central: Saving,
    pub pessimistic: Saving,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Saving {
    pub main_saved: f64,
    pub total_saved: f64,
}

impl Saving {
    /// In dollars, until `as_fraction_of`.
    fn add(&mut self, unchanged: f64, cost: Cost) {
        self.main_saved += unchanged - cost.main;
        self.total_saved += unchanged - cost.main - cost.executor;
    }

    fn as_fraction_of(self, whole: f64) -> Self {
        let fraction = |amount: f64| {
            if whole > 0.0 { (amount / whole * 1e6).round() / 1e6 + 0.0 } else { 0.0 }
        };
        Self { main_saved: fraction(self.main_saved), total_saved: fraction(self.total_saved) }
    }
}

#[derive(Serialize)]
pub struct Intervention {
    pub preset: &'static str,
    pub session: String,
    pub time: jiff::Timestamp,
    pub prompt: String,
    /// Of the turn, from 1.
    pub round_trip: usize,
    pub verdict: &'static str,
    pub rule: &'static str,
    pub round_trips_moved: usize,
}

pub struct Played<'p> {
    pub conversation: &'p Conversation,
    /// Under each preset, then under the user's own configuration.
    pub steps: &'p [Vec<Step>],
}

pub struct Pricing<'p> {
    pub prices: &'p Prices,
    pub ledger: &'p Ledger,
    pub selection: &'p Selection,
    pub sizes: Sizes,
    pub executor: String,
    pub lists_turns: bool,
}

impl Pricing<'_> {
    pub fn weigh<'p>(&self, played: impl Iterator<Item = Played<'p>>) -> Result<Replay> {
        let price =
            |model: &str| self.prices.of(model).with_context(|| format!("{model} has no price"));
        let (executor, sonnet, opus) = (price(&self.executor)?, price("sonnet")?, price("opus")?);
        let origins = self.ledger.origins();
        let price_of: Vec<_> = origins.iter().map(|origin| self.prices.of(&origin.model)).collect();
        let named = |name| Outcome { name, ..Outcome::default() };
        let mut replay = Replay {
            presets: Preset::NAMES
                .map(|(name, _)| name)
                .into_iter()
                .chain([OWN])
                .map(named)
                .collect(),
            alternatives: ["saver, Sonnet executor", "/autocompact 200k", "all on Opus"]
                .map(named)
                .into(),
            executor: self.executor.clone(),
            handoff_tokens: Some(self.sizes),
            ..Replay::default()
        };
        let mut unpriced = BTreeSet::new();
        for Played { conversation, steps } in played {
            let observe = |instead: &dyn Fn(&Price) -> Option<Price>| {
                self.observe(conversation, &price_of, instead)
            };
            let requests = observe(&|price| Some(price.clone()));
            unpriced.extend(
                self.prices
                    .of(&conversation.origin.model)
                    .is_none()
                    .then_some(&conversation.origin.model),
            );
            let is_counted = |at: usize| requests[at].is_counted;
            let scenario = |steps, sizes, executor| Scenario {
                steps,
                sizes,
                executor: Price::rates(executor).blended(Tokens::default()),
                compacts_at: COMPACTS_AT,
            };
            let as_it_was = || scenario(&[], self.sizes, executor);
            let unchanged = cost::cost(&requests, &as_it_was()).main;
            let counted = (0..requests.len()).filter(|at| is_counted(*at)).count();
            replay.sessions += usize::from(counted > 0);
            replay.requests += counted;
            replay.turns +=
                conversation.spans().filter(|(_, span)| span.clone().any(is_counted)).count();
            replay.main_cost_usd += unchanged;
            let dearer = observe(&|price| (price.output > executor.output).then(|| price.clone()));
            replay.on_dearer_models += cost::cost(&dearer, &as_it_was()).main;
            let [with_sonnet, compacting, on_opus] = &mut replay.alternatives[..] else { continue };
            let presets = replay
                .presets
                .iter_mut()
                .zip(steps)
                .map(|(outcome, steps)| (outcome, steps, executor));
            for (outcome, steps, executor) in
                presets.chain([(with_sonnet, &steps[Preset::Saver as usize], sonnet)])
            {
                outcome.tally(steps.iter().filter(|step| is_counted(step.request)));
                outcome
                    .central
                    .add(unchanged, cost::cost(&requests, &scenario(steps, self.sizes, executor)));
                outcome.pessimistic.add(
                    unchanged,
                    cost::cost(&requests, &scenario(steps, self.sizes.pessimistic(), executor)),
                );
            }
            compacting.add_alike(
                unchanged,
                cost::cost(&requests, &Scenario { compacts_at: COMPACTS_EARLY_AT, ..as_it_was() }),
            );
            // Only what ran on a dearer model moves.
            let moved = observe(&|price| (price.output > opus.output).then(|| opus.clone()));
            let kept = observe(&|price| (price.output <= opus.output).then(|| price.clone()));
            on_opus.add_alike(
                unchanged,
                Cost {
                    main: cost::cost(&kept, &as_it_was()).main,
                    executor: cost::cost(&moved, &as_it_was()).main,
                },
            );
            for (outcome, steps) in replay.presets.iter().zip(steps).filter(|_| self.lists_turns) {
                let counted = steps.iter().filter(|step| is_counted(step.request));
                replay
                    .interventions
                    .extend(counted.map(|step| self.describe(outcome.name, conversation, step)));
            }
        }
        replay.finish(self.ledger, &unpriced);
        Ok(replay)
    }

    /// A conversation's requests, each priced as `instead` has it, and for nothing where that has no price.
    fn observe(
        &self,
        conversation: &Conversation,
        price_of: &[Option<&Price>],
        instead: &dyn Fn(&Price) -> Option<Price>,
    ) -> Vec<Observed> {
        let mut before = None;
        let observe = |request| {
            let (message, is_own) = conversation.usage(request, self.ledger)?;
            let Tokens { output, read, write_5m, write_1h, .. } = message.bill.tokens;
            let is_wanted = is_own && self.selection.period.contains(message.time.into());
            let price = price_of[message.origin as usize].filter(|_| is_wanted).and_then(instead);
            Some(Observed {
                context: message.bill.tokens.context().into(),
                read: read.into(),
                output: output.into(),
                idle_seconds: before
                    .replace(message.time)
                    .map_or(0, |before| message.time.saturating_sub(before)),
                has_hour_cache: write_1h >= write_5m,
                follows_compaction: request.follows_compaction,
                is_counted: price.is_some(),
                rates: price
                    .map(|price| price.rates().blended(message.bill.tokens))
                    .unwrap_or_default(),
            })
        };
        conversation.requests.iter().filter_map(observe).collect()
    }

    fn describe(
        &self,
        preset: &'static str,
        conversation: &Conversation,
        step: &Step,
    ) -> Intervention {
        let turn = &conversation.turns[step.turn];
        let time =
            self.ledger.get(conversation.requests[step.request].key).map_or(0, |one| one.time);
        Intervention {
            preset,
            session: conversation.origin.session.clone(),
            time: clock::timestamp(time.into()),
            prompt: conversation.words(turn),
            round_trip: step.request + 1 - turn.first_request as usize,
            verdict: step.verdict.name(),
            rule: step.rule,
            round_trips_moved: step.moved.len(),
        }
    }
}

impl Outcome {
    fn tally<'s>(&mut self, steps: impl Iterator<Item = &'s Step>) {
        let mut turns = BTreeSet::new();
        for step in steps {
            match step.verdict {
                Verdict::Deny => self.denials += 1,
                Verdict::Note => self.notes += 1,
                Verdict::Ask | Verdict::Hold => self.questions += 1,
                _ => continue,
            }
            turns.insert(step.turn);
        }
        self.turns_interrupted += turns.len();
    }

    /// For what has no hand-overs to be pessimistic about.
    fn add_alike(&mut self, unchanged: f64, cost: Cost) {
        self.central.add(unchanged, cost);
        self.pessimistic = self.central;
    }
}

impl Replay {
    fn finish(&mut self, ledger: &Ledger, unpriced: &BTreeSet<&String>) {
        let whole = self.main_cost_usd;
        for outcome in self.presets.iter_mut().chain(&mut self.alternatives) {
            outcome.central = outcome.central.as_fraction_of(whole);
            outcome.pessimistic = outcome.pessimistic.as_fraction_of(whole);
        }
        self.on_dearer_models /= whole.max(f64::MIN_POSITIVE);
        self.interventions.sort_by_key(|one| one.time);
        for model in unpriced.iter().filter(|model| !model.is_empty()) {
            self.notes.push(format!(
                "{model} has no price, so its requests are left out; --as-main MODEL prices them."
            ));
        }
        self.notes.extend(ledger.skipped());
    }
}
