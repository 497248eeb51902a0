//! What a report comes to, in words.

use serde::Serialize;

use super::main_agent::LONG_TURN;
use super::sources::THINKING;
use super::summary::{Report, Totals};
use crate::config::Config;
use crate::transcript::ledger::MAIN;
use crate::ui::text::{count, dollars, percent, tokens};

const MOST: usize = 3;
/// Nothing smaller than this share of the main agent's cost is worth advice.
const WORTHWHILE: f64 = 0.15;
const LARGE_CONTEXT: u32 = 150_000;

#[derive(Serialize)]
pub struct Advice {
    pub evidence: String,
    pub advice: &'static str,
}

pub fn verdict(report: &Report) -> String {
    let weight = |totals: &Totals| totals.cost_usd.unwrap_or(totals.output_tokens as f64);
    let main: f64 = report
        .by_role_and_model
        .iter()
        .filter(|row| row.key == MAIN)
        .map(|row| weight(&row.totals))
        .sum();
    let (total, anyway) = (
        weight(&report.total),
        report.on_main_model.iter().map(|row| weight(&row.totals)).sum::<f64>(),
    );
    if total <= 0.0 {
        return "There is no usage with a known price.".to_owned();
    }
    let of = report
        .total
        .cost_usd
        .map_or_else(|| format!("{} output tokens", tokens(report.total.output_tokens)), dollars);
    let (share, with_delegates) = (main / total, (main + anyway) / total);
    let more = (with_delegates - share >= 0.01).then(|| {
        format!(", or {} with the delegates that ran on its model", percent(with_delegates))
    });
    let judgement = match with_delegates {
        _ if report.total.unpriced_messages > Some(0) => "Some usage has no price",
        _ if report.delegated.totals.messages == 0 => "Nothing was delegated",
        0.8.. => "Little of the work went to cheaper models",
        0.5.. => "Some of the work went to cheaper models",
        _ => "Most of the work went to cheaper models",
    };
    format!(
        "{judgement}: the main agent took {} of {of}{}.",
        percent(share),
        more.unwrap_or_default()
    )
}

/// Those with the most money behind them.
pub fn advise(report: &Report, config: &Config) -> Vec<Advice> {
    let Some(main) = &report.main_agent else { return Vec::new() };
    let (cost, mut all) = (main.cost(), Vec::new());
    let of_cost = |amount: f64| format!("{} ({})", dollars(amount), percent(amount / cost));
    let mut consider = |amount: f64, evidence: String, advice| {
        if amount > 0.0 && amount >= WORTHWHILE * cost {
            all.push((amount, Advice { evidence, advice }));
        }
    };
    let (long, misses) = (&main.long_turns, &main.cache_misses);
    consider(
        long.cost_usd,
        format!(
            "{} of {LONG_TURN} or more round trips delegated nothing, and cost {}.",
            count(long.count, "turn"),
            of_cost(long.cost_usd)
        ),
        "`fable replay` shows what each preset would have saved.",
    );
    consider(
        misses.cost_usd,
        format!(
            "Writing a lost cache again, {}, cost {}.",
            count(misses.requests, "time"),
            of_cost(misses.cost_usd)
        ),
        if config.gate.cold_tokens.is_some() {
            "Use /compact or /clear before a break."
        } else {
            "`fable preset saver` warns you first."
        },
    );
    let thinking = main.main_cost_by_source[THINKING];
    consider(
        thinking,
        format!("Thinking cost {}.", of_cost(thinking)),
        "Try a lower /effort for routine work.",
    );
    let median = main.context_tokens.median;
    consider(
        cost * f64::from(median.saturating_sub(LARGE_CONTEXT)) / f64::from(median.max(1)),
        format!("Half of the requests carried {} tokens or more.", tokens(median.into())),
        "Use /clear between tasks, or /autocompact 200k.",
    );
    if let Some(dearest) = report.on_main_model.iter().find(|row| row.key != "advisor") {
        let amount = dearest.totals.cost_usd.unwrap_or_default();
        consider(
            amount,
            format!("{} spent {} on the main model.", dearest.key, dollars(amount)),
            "Check `fable status`.",
        );
    }
    let denials = &main.obedience.denials;
    if denials.total() >= 5 && 2 * denials.other_route > denials.total() {
        let evidence = format!(
            "The model tried another route after {} of {}.",
            denials.other_route,
            count(denials.total(), "denial")
        );
        consider(
            cost,
            evidence,
            "Tell it to delegate, or raise gate.limit: such denials only cost.",
        );
    }
    all.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    all.into_iter().take(MOST).map(|(_, advice)| advice).collect()
}
