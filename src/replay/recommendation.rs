//! The one thing to do, given a replay.

use serde::Serialize;

use super::outcome::{Outcome, Replay};
use crate::config::Preset;
use crate::ui::text::{count, percent};

/// A smaller modelled saving is not worth being interrupted for.
const WORTHWHILE: f64 = 0.1;
/// What a stricter preset must add, to be worth its extra interruptions.
const WORTH_MORE_RULES: [f64; 3] = [0.0, 0.0, 0.1];
/// The main model's quota is not worth sparing at a greater loss in total.
const BEARABLE_LOSS: f64 = -0.1;
const FEW_TURNS: usize = 20;

#[derive(Default, Serialize)]
pub struct Recommendation {
    /// A preset's name, `autocompact` or `off`.
    pub choice: &'static str,
    pub reason: String,
    pub command: String,
}

pub fn recommend(replay: &Replay, is_installed: bool, is_on: bool) -> Recommendation {
    let has_cheaper_executor = replay.on_dearer_models >= 0.5;
    let pays = |outcome: &Outcome| {
        has_cheaper_executor
            && outcome.central.main_saved >= WORTHWHILE
            && outcome.pessimistic.main_saved > 0.0
            && outcome.central.total_saved >= BEARABLE_LOSS
    };
    let mut best: Option<&Outcome> = None;
    for (outcome, margin) in replay.presets[..Preset::NAMES.len()].iter().zip(WORTH_MORE_RULES) {
        if pays(outcome)
            && best.is_none_or(|best| outcome.central.main_saved > best.central.main_saved + margin)
        {
            best = Some(outcome);
        }
    }
    let compacting = replay.alternatives[1].central.main_saved;
    let (choice, mut reason, command) =
        match best.filter(|best| best.central.main_saved >= compacting) {
            Some(Outcome { name, central, .. }) => {
                let start = if is_on {
                    ""
                } else if is_installed {
                    "fable on && "
                } else {
                    "fable install --on && "
                };
                let total = if central.total_saved < 0.0 {
                    format!("but adds {} in total", percent(-central.total_saved))
                } else {
                    format!("and {} in total", percent(central.total_saved))
                };
                (
                    *name,
                    format!(
                        "Use {name}: it saves about {} of the main model's cost, {total}.",
                        percent(central.main_saved)
                    ),
                    format!("{start}fable preset {name}"),
                )
            }
            None if compacting >= WORTHWHILE => (
                "autocompact",
                format!(
                    "Compact earlier, in Claude Code: that saves about {}, and needs no gate.",
                    percent(compacting)
                ),
                "/autocompact 200k".to_owned(),
            ),
            None => {
                let why = if has_cheaper_executor {
                    "no preset saves enough on this history"
                } else {
                    "your main model costs no more than the executor's"
                };
                ("off", format!("Leave fable off: {why}."), "fable off".to_owned())
            }
        };
    if replay.turns < FEW_TURNS {
        reason += &format!(" That rests on only {}.", count(replay.turns, "turn"));
    }
    Recommendation { choice, reason, command }
}
