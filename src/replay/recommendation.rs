//! The one thing to do, given a replay.

use serde::Serialize;

use super::outcome::{Outcome, Sums};
use crate::config::Preset;
use crate::ui::text::{count, percent};

/// A smaller modelled gain in the week is not worth being interrupted for.
const WORTHWHILE: f64 = 1.1;
/// How much longer each preset must last than the best before it, to be worth its interruptions.
const WORTH_MORE_RULES: [f64; 3] = [1.0, 1.0, 1.15];
/// For someone who pays by the token, the main model is not worth sparing at a greater loss in total.
const BEARABLE_LOSS: f64 = -0.1;
const FEW_TURNS: usize = 20;

pub struct User {
    pub is_installed: bool,
    pub is_on: bool,
    pub is_subscriber: bool,
}

#[derive(Serialize)]
pub struct Recommendation {
    /// A preset's name, `autocompact` or `off`.
    pub choice: &'static str,
    pub reason: String,
    pub command: String,
}

impl Recommendation {
    pub fn preset(&self) -> Option<&'static str> {
        if matches!(self.choice, "autocompact" | "off") { None } else { Some(self.choice) }
    }
}

pub fn recommend(sums: &Sums, user: &User) -> Recommendation {
    let has_cheaper_executor = sums.on_dearer_models >= 0.5;
    let pays = |outcome: &Outcome| {
        has_cheaper_executor
            && outcome.central.week_lasts >= WORTHWHILE
            && outcome.pessimistic.week_lasts > 1.0
            && (user.is_subscriber || outcome.central.total_saved >= BEARABLE_LOSS)
    };
    let mut best: Option<&Outcome> = None;
    for (outcome, lead) in sums.presets[..Preset::NAMES.len()].iter().zip(WORTH_MORE_RULES) {
        // `auto` turns strict only when the week needs it.
        let lead = if user.is_subscriber { 1.0 } else { lead };
        if pays(outcome)
            && best.is_none_or(|best| outcome.central.week_lasts > best.central.week_lasts * lead)
        {
            best = Some(outcome);
        }
    }
    let compacting = sums.alternatives[1].central.week_lasts;
    let mut recommendation = match best {
        Some(best) if best.central.week_lasts >= compacting => of_preset(best, user),
        _ if compacting >= WORTHWHILE => Recommendation {
            choice: "autocompact",
            reason: format!(
                "Compact earlier, in Claude Code: the week would last {compacting:.1} times as long, with no gate."
            ),
            command: "/autocompact 200k".to_owned(),
        },
        _ => {
            let why = if has_cheaper_executor {
                "no preset saves enough on this history"
            } else {
                "your main model costs no more than the executor's"
            };
            Recommendation {
                choice: "off",
                reason: format!("Leave fable off: {why}."),
                command: "fable off".to_owned(),
            }
        }
    };
    if sums.turns < FEW_TURNS {
        recommendation.reason += &format!(" That rests on only {}.", count(sums.turns, "turn"));
    }
    recommendation
}

fn of_preset(Outcome { name, central, .. }: &Outcome, user: &User) -> Recommendation {
    let lasts = central.week_lasts;
    let choice = if user.is_subscriber { "auto" } else { name };
    let reason = if user.is_subscriber {
        format!(
            "Use auto: it tightens only when your week needs it, and can make it last about {lasts:.1} times as long."
        )
    } else {
        let change = if central.total_saved < 0.0 { "more" } else { "less" };
        format!(
            "Use {name}: the week would last about {lasts:.1} times as long, for {} {change} in total.",
            percent(central.total_saved.abs())
        )
    };
    let start = if user.is_on {
        ""
    } else if user.is_installed {
        "fable on && "
    } else {
        "fable install --on && "
    };
    Recommendation { choice, reason, command: format!("{start}fable preset {choice}") }
}
