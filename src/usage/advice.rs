//! What a report comes to, in words.

use serde::Serialize;

use super::carried::Named;
use super::main_agent::{LONG_TURN, MainAgent};
use super::side_requests::SIDE;
use super::sources::{PREFIX, THINKING};
use super::summary::{Report, Totals};
use crate::config::Config;
use crate::transcript::ledger::MAIN;
use crate::ui::screen::keep_end;
use crate::ui::text::{count, dollars, percent, tokens};

const MOST: usize = 4;
const MOST_NAMES: usize = 3;
/// Nothing smaller than this share of the main agent's cost is worth advice.
const WORTHWHILE: f64 = 0.15;
/// The bar is lower for what can be named, since that is easier to mend.
const WORTH_NAMING: f64 = 0.05;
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
        .filter(|row| row.key == MAIN || row.key == SIDE)
        .map(|row| weight(&row.totals))
        .sum();
    let total = weight(&report.total);
    let anyway: f64 = report.on_main_model.iter().map(|row| weight(&row.totals)).sum();
    if total <= 0.0 {
        return "There is no usage with a known price.".to_owned();
    }
    let of = report
        .total
        .cost_usd
        .map_or_else(|| format!("{} output tokens", tokens(report.total.output_tokens)), dollars);
    let share = main / total;
    let with_delegates = (main + anyway) / total;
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

/// Advice that has enough money behind it.
struct Shortlist {
    main_cost: f64,
    entries: Vec<(f64, Advice)>,
}

impl Shortlist {
    fn of_cost(&self, amount: f64) -> String {
        format!("{} ({})", dollars(amount), percent(amount / self.main_cost))
    }

    fn consider(&mut self, amount: f64, evidence: String, advice: &'static str) {
        if amount > 0.0 && amount >= WORTHWHILE * self.main_cost {
            self.entries.push((amount, Advice { evidence, advice }));
        }
    }

    fn name(&mut self, what: &str, dearest: &[Named], advice: &'static str) {
        let dearest = &dearest[..dearest.len().min(MOST_NAMES)];
        let amount: f64 = dearest.iter().map(|one| one.cost_usd).sum();
        if amount > 0.0 && amount >= WORTH_NAMING * self.main_cost {
            let name =
                |one: &Named| format!("{} {}", keep_end(&one.name, 40), dollars(one.cost_usd));
            let names: Vec<String> = dearest.iter().map(name).collect();
            let evidence =
                format!("Carrying {what} cost {}: {}.", self.of_cost(amount), names.join(", "));
            self.entries.push((amount, Advice { evidence, advice }));
        }
    }
}

/// Those with the most money behind them.
pub fn advise(report: &Report, config: &Config) -> Vec<Advice> {
    let Some(main) = &report.main_agent else { return Vec::new() };
    let mut list = Shortlist { main_cost: main.cost(), entries: Vec::new() };
    on_delegating(&mut list, main, report);
    on_settings(&mut list, main, config);
    let carried = &main.costliest_to_carry;
    list.name("files", &carried.files, "Have a delegate read them, or read only a part.");
    list.name("output", &carried.commands, "Make it shorter, or have the runner sum it up.");
    list.name("MCP results", &carried.mcp_servers, "Have a delegate call such servers.");
    list.entries.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    list.entries.into_iter().take(MOST).map(|(_, advice)| advice).collect()
}

fn on_delegating(list: &mut Shortlist, main: &MainAgent, report: &Report) {
    let long = &main.long_turns;
    let evidence = format!(
        "{} of {LONG_TURN} or more round trips delegated nothing, and cost {}.",
        count(long.count, "turn"),
        list.of_cost(long.cost_usd)
    );
    list.consider(
        long.cost_usd,
        evidence,
        "`fable replay` shows what each preset would have saved.",
    );
    if let Some(dearest) = report.on_main_model.iter().find(|row| row.key != "advisor") {
        let amount = dearest.totals.cost_usd.unwrap_or_default();
        let evidence = format!("{} spent {} on the main model.", dearest.key, dollars(amount));
        list.consider(amount, evidence, "Check `fable status`.");
    }
    let denials = &main.obedience.denials;
    let failures = [
        ("tried another route", denials.other_route),
        ("stopped instead of delegating", denials.stopped),
    ];
    for (what, times) in failures {
        if denials.total() >= 5 && 2 * times > denials.total() {
            let evidence =
                format!("The model {what} after {times} of {}.", count(denials.total(), "denial"));
            let advice = "Such denials only cost: ask it to delegate, or choose a looser preset.";
            list.consider(list.main_cost, evidence, advice);
        }
    }
}

fn on_settings(list: &mut Shortlist, main: &MainAgent, config: &Config) {
    let misses = &main.cache_misses;
    let evidence = format!(
        "Writing a lost cache again, {}, cost {}.",
        count(misses.requests, "time"),
        list.of_cost(misses.cost_usd)
    );
    let advice = if 2.0 * misses.on_short_cache_usd > misses.cost_usd {
        "Most breaks were short: set promptCacheTtl to 1h in Claude Code's settings."
    } else if config.gate.cold_tokens.is_some() {
        "/compact before a break, or set CLAUDE_CODE_IDLE_COMPACT_MIN_TOKENS=100000."
    } else {
        "`fable config set gate.cold_tokens 100000` warns you first."
    };
    list.consider(misses.cost_usd, evidence, advice);

    let thinking = main.main_cost_by_source[THINKING];
    let evidence = format!("Thinking cost {}.", list.of_cost(thinking));
    list.consider(thinking, evidence, "Try a lower /effort for routine work.");

    let prefix = main.main_cost_by_source[PREFIX];
    let evidence = format!("What a session starts with cost {}.", list.of_cost(prefix));
    let advice = "/context lists it: shorten CLAUDE.md, and switch unused servers off in /mcp.";
    list.consider(prefix, evidence, advice);

    let median = main.context_tokens.median;
    let excess = f64::from(median.saturating_sub(LARGE_CONTEXT)) / f64::from(median.max(1));
    let evidence =
        format!("Half of the requests carried {} tokens or more.", tokens(median.into()));
    let advice = "Compact earlier with /autocompact 200k, and /clear between tasks.";
    list.consider(list.main_cost * excess, evidence, advice);
}
