//! Adds played conversations up. The serialised form is the `--json` output.

use std::collections::BTreeSet;

use serde::Serialize;

use super::assumptions::Assumptions;
use super::cost::{Observed, Spend};
use super::play::{Played, Step};
use super::pricing::Pricing;
use super::recommendation::Recommendation;
use super::weeks::Weeks;
use crate::config::Preset;
use crate::gate::Verdict;
use crate::sys::clock;
use crate::transcript::conversation::Conversation;
use crate::transcript::ledger::Ledger;

/// The user's own configuration, after the presets.
const OWN: &str = "yours";

#[derive(Serialize)]
pub struct Replay {
    #[serde(flatten)]
    pub sums: Sums,
    pub as_main: Option<String>,
    pub executor: String,
    #[serde(flatten)]
    pub assumptions: Assumptions,
    pub recommendation: Recommendation,
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interventions: Option<Vec<Intervention>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weeks: Option<Vec<Weeks>>,
}

#[derive(Default, Serialize)]
pub struct Sums {
    pub sessions: usize,
    pub turns: usize,
    pub requests: usize,
    /// By the cost model, with nothing changed. Every saving is a fraction of this.
    pub main_cost_usd: f64,
    /// The fraction of it that was spent on models dearer than the executor's.
    pub on_dearer_models: f64,
    pub presets: Vec<Outcome>,
    pub alternatives: Vec<Outcome>,
}

#[derive(Serialize)]
pub struct Outcome {
    pub name: &'static str,
    #[serde(flatten)]
    pub counts: Counts,
    #[serde(flatten)]
    pub central: Saving,
    pub pessimistic: Saving,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub turns_interrupted: usize,
    pub denials: usize,
    pub notes: usize,
    /// Questions about agents and prompts held for a cold cache. What they save is not modelled.
    pub questions: usize,
}

#[derive(Clone, Copy, Serialize)]
pub struct Saving {
    /// How many times as long.
    pub week_lasts: f64,
    pub main_saved: f64,
    pub total_saved: f64,
}

impl Saving {
    fn of(spend: Spend, unchanged: Spend) -> Self {
        let ratio = |part: f64, whole: f64| if whole > 0.0 { part / whole } else { 1.0 };
        let rounded = |figure: f64| (figure * 1e6).round() / 1e6 + 0.0;
        Self {
            week_lasts: rounded(ratio(unchanged.load(), spend.load())),
            main_saved: rounded(1.0 - ratio(spend.main, unchanged.main)),
            total_saved: rounded(1.0 - ratio(spend.total, unchanged.total)),
        }
    }
}

/// An outcome in the making.
#[derive(Clone, Copy, Default)]
struct Tally {
    counts: Counts,
    central: Spend,
    pessimistic: Spend,
}

impl Tally {
    fn gate(&mut self, pricing: &Pricing, requests: &[Observed], steps: &[Step]) {
        self.add(&pricing.central(requests, steps), &pricing.pessimistic(requests, steps));
        let mut turns = BTreeSet::new();
        for step in steps.iter().filter(|step| requests[step.request].is_counted) {
            match step.verdict {
                Verdict::Deny => self.counts.denials += 1,
                Verdict::Note => self.counts.notes += 1,
                _ => self.counts.questions += 1,
            }
            if step.interrupts() {
                turns.insert(step.turn);
            }
        }
        self.counts.turns_interrupted += turns.len();
    }

    fn add(&mut self, central: &[Spend], pessimistic: &[Spend]) {
        self.central = self.central + Spend::sum(central);
        self.pessimistic = self.pessimistic + Spend::sum(pessimistic);
    }
}

pub fn add_up(played: &[Played], pricing: &Pricing) -> Sums {
    let mut sums = Sums::default();
    let mut unchanged = Spend::default();
    let mut presets = [Tally::default(); Preset::NAMES.len() + 1];
    let mut with_sonnet = Tally::default();
    let mut compacting = Tally::default();
    let mut on_opus = Tally::default();
    let mut both = Tally::default();
    for Played { conversation, steps } in played {
        let requests = pricing.observe(conversation);
        for (request, spend) in requests.iter().zip(pricing.unchanged(&requests)) {
            unchanged = unchanged + spend;
            sums.requests += usize::from(request.is_counted);
            if pricing.is_dearer_than_executor(request) {
                sums.on_dearer_models += spend.main;
            }
        }
        let is_counted = |at: usize| requests[at].is_counted;
        let turns = conversation.spans().filter(|(_, span)| span.clone().any(is_counted)).count();
        sums.turns += turns;
        sums.sessions += usize::from(turns > 0);
        for (tally, steps) in presets.iter_mut().zip(&steps.gated) {
            tally.gate(pricing, &requests, steps);
        }
        with_sonnet.gate(&pricing.with_sonnet(), &requests, &steps.with_sonnet);
        both.gate(&pricing.compacting_early(), &requests, &steps.gated[Preset::Strict as usize]);
        let spends = pricing.compacting_early().unchanged(&requests);
        compacting.add(&spends, &spends);
        let spends = pricing.on_opus(conversation, &requests);
        on_opus.add(&spends, &spends);
    }
    let outcome = |(name, tally): (&'static str, Tally)| Outcome {
        name,
        counts: tally.counts,
        central: Saving::of(tally.central, unchanged),
        pessimistic: Saving::of(tally.pessimistic, unchanged),
    };
    let alternatives = [
        ("saver, Sonnet executor", with_sonnet),
        ("/autocompact 200k", compacting),
        ("all on Opus", on_opus),
        ("strict + /autocompact", both),
    ];
    Sums {
        main_cost_usd: unchanged.main,
        on_dearer_models: sums.on_dearer_models / unchanged.main.max(f64::MIN_POSITIVE),
        presets: names().zip(presets).map(outcome).collect(),
        alternatives: alternatives.map(outcome).into(),
        ..sums
    }
}

fn names() -> impl Iterator<Item = &'static str> {
    Preset::NAMES.into_iter().map(|(name, _)| name).chain([OWN])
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

pub fn interventions(played: &[Played], pricing: &Pricing, ledger: &Ledger) -> Vec<Intervention> {
    let mut all = Vec::new();
    for Played { conversation, steps } in played {
        let requests = pricing.observe(conversation);
        for (preset, steps) in names().zip(&steps.gated) {
            let counted = steps.iter().filter(|step| requests[step.request].is_counted);
            all.extend(counted.map(|step| describe(preset, conversation, step, ledger)));
        }
    }
    all.sort_by_key(|one| one.time);
    all
}

fn describe(
    preset: &'static str,
    conversation: &Conversation,
    step: &Step,
    ledger: &Ledger,
) -> Intervention {
    let turn = &conversation.turns[step.turn];
    let time = ledger.get(conversation.requests[step.request].key).map_or(0, |one| one.time);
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
