//! What was billed, by role.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Serialize;

use super::crew::Crew;
use super::events::MAIN_AGENT;
use super::session::Record;
use super::settings::check_cost;
use crate::prices::Tokens;
use crate::roles::MAIN;
use crate::sys::lock::Hold;
use crate::transcript::agent::Charge;
use crate::ui::text;

#[derive(Clone, Default, Serialize)]
pub struct Spend(BTreeMap<String, Spent>);

#[derive(Clone, Default, Serialize)]
pub struct Spent {
    /// The latest one.
    pub model: String,
    pub requests: u64,
    /// Not counting what was read from the cache or written to it.
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub cost_usd: Option<f64>,
    /// Those that `cost_usd` leaves out, as the server did not say what they cost.
    pub requests_without_cost: u64,
}

pub fn sum(amounts: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    // Rounded, so that 0.1 and 0.2 make 0.3.
    amounts.into_iter().flatten().reduce(|all, next| ((all + next) * 1e12).round() / 1e12)
}

/// Most requests cost less than a cent.
pub fn dollars(amount: Option<f64>) -> String {
    match amount {
        Some(small) if small > 0.0 && small < 0.1 => format!("${small:.4}"),
        Some(amount) => text::dollars(amount),
        None => "cost unknown".to_owned(),
    }
}

/// A cost limit as a user types it: dollars, or `off`.
#[derive(Clone, Copy)]
pub struct Limit(pub Option<f64>);

pub fn parse_limit(text: &str) -> Result<Limit> {
    if text.eq_ignore_ascii_case("off") {
        return Ok(Limit(None));
    }
    let amount = text.trim_start_matches('$').parse().ok();
    let amount =
        amount.with_context(|| format!("`{text}` is neither a number of dollars nor off"))?;
    Ok(Limit(Some(check_cost(amount)?)))
}

impl Spent {
    pub fn all_input(&self) -> u64 {
        self.input_tokens + self.cache_read_tokens + self.cache_write_tokens
    }
}

impl Spend {
    pub fn add(&mut self, charge: &Charge) {
        let spent = self.0.entry(charge.role.clone()).or_default();
        spent.model.clone_from(&charge.model);
        spent.requests += 1;
        spent.input_tokens += u64::from(charge.input_tokens);
        spent.output_tokens += u64::from(charge.output_tokens);
        spent.cache_read_tokens += u64::from(charge.cache_read_tokens);
        spent.cache_write_tokens += u64::from(charge.cache_write_tokens);
        spent.cost_usd = sum([spent.cost_usd, charge.cost_usd]);
        spent.requests_without_cost += u64::from(charge.cost_usd.is_none());
    }

    /// The main agent first.
    pub fn roles(&self) -> impl Iterator<Item = (&String, &Spent)> {
        self.0
            .get_key_value(MAIN)
            .into_iter()
            .chain(self.0.iter().filter(|(role, _)| *role != MAIN))
    }

    pub fn total(&self) -> Option<f64> {
        if self.0.is_empty() { Some(0.0) } else { sum(self.0.values().map(|spent| spent.cost_usd)) }
    }

    pub fn is_partial(&self) -> bool {
        self.total().is_some() && self.0.values().any(|spent| spent.requests_without_cost > 0)
    }

    pub fn cache_hit_rate(&self) -> Option<f64> {
        let all: u64 = self.0.values().map(Spent::all_input).sum();
        let read: u64 = self.0.values().map(|spent| spent.cache_read_tokens).sum();
        (all > 0).then(|| read as f64 / all as f64)
    }

    /// `$0.31: main $0.20, executor $0.11`.
    pub fn summary(&self) -> String {
        let parts = self.roles().filter(|(_, spent)| spent.cost_usd.is_some());
        let parts: Vec<String> =
            parts.map(|(role, spent)| format!("{role} {}", dollars(spent.cost_usd))).collect();
        let mut total = dollars(self.total());
        if self.is_partial() {
            total = format!("at least {total} (some costs were not reported)");
        }
        if parts.is_empty() { total } else { format!("{total}: {}", parts.join(", ")) }
    }
}

impl Crew {
    /// Whether the main agent is now set up otherwise than in its latest turn.
    pub fn loses_cache(&self) -> bool {
        let Ok(now) = self.role(MAIN) else { return false };
        let Ok(usual) = self.settings.config.known_role(MAIN) else { return false };
        let is_solo = self.mode.hold().solo;
        let session = self.session.hold();
        let Some(Record::Turn { model, solo, effort, .. }) = session.latest_turn() else {
            return false;
        };
        *model != now.model
            || *solo != is_solo
            || *effort.as_ref().unwrap_or(&usual.effort) != now.effort
    }

    /// What the next request will cost, if it cannot be read from the cache.
    pub fn cache_warning(&self) -> Option<String> {
        let context = self.session.hold().history(MAIN_AGENT).tokens();
        if context == 0 || !self.loses_cache() {
            return None;
        }
        let warning = format!(
            "This switch loses the cache, so the next request pays in full for {} tokens",
            text::tokens(context)
        );
        let Some(rates) = self.listed(&self.main_model()).and_then(|model| model.rates) else {
            return Some(warning);
        };
        let written = if self.mode.hold().solo {
            Tokens { write_5m: context as f64, ..Tokens::default() }
        } else {
            Tokens { write_1h: context as f64, ..Tokens::default() }
        };
        Some(format!("{warning}: about {}", dollars(Some(rates.cost(written)))))
    }
}
