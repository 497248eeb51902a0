//! List prices. A model that is not listed has no price: a guess would pass for a fact.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

/// US dollars for a million tokens.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write_5m: f64,
    pub cache_write_1h: f64,
    /// The factor for fast mode.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fast: Option<f64>,
    /// A prompt of more tokens than this costs `long_prompt_factor` times as much.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub long_prompt_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub long_prompt_factor: Option<f64>,
}

/// What one request is billed for.
#[derive(Clone, Copy, Default)]
pub struct Bill {
    /// Input, output, cache read, cache write for five minutes, and for an hour.
    pub tokens: [u32; 5],
    pub searches: u16,
    pub fast: bool,
    pub us_only: bool,
}

#[derive(Deserialize)]
pub struct Prices {
    pub date: String,
    us_only_factor: f64,
    /// For one search.
    web_search: f64,
    #[serde(rename = "prices")]
    models: BTreeMap<String, Price>,
}

impl Prices {
    pub fn load(users: BTreeMap<String, Price>) -> Result<Self> {
        let mut prices: Self = toml::from_str(include_str!("../../fable/prices.toml"))?;
        prices.models.extend(users);
        Ok(prices)
    }

    pub fn of(&self, model: &str) -> Option<&Price> {
        let model = model.to_lowercase();
        self.models.get(&model).or_else(|| self.models.get(plain_id(&model)))
    }

    pub fn cost(&self, price: &Price, bill: &Bill) -> f64 {
        let [input, output, read, write_5m, write_1h] = bill.tokens.map(f64::from);
        let tokens = input * price.input
            + output * price.output
            + read * price.cache_read
            + write_5m * price.cache_write_5m
            + write_1h * price.cache_write_1h;
        let is_long = price
            .long_prompt_tokens
            .is_some_and(|limit| input + read + write_5m + write_1h > limit as f64);
        let factors = [
            price.long_prompt_factor.filter(|_| is_long),
            price.fast.filter(|_| bill.fast),
            bill.us_only.then_some(self.us_only_factor),
        ];
        tokens / 1e6 * factors.into_iter().flatten().product::<f64>()
            + f64::from(bill.searches) * self.web_search
    }
}

/// `us.anthropic.claude-opus-4-8-20260101-v1:0[1m]` as `claude-opus-4-8`.
fn plain_id(model: &str) -> &str {
    let model = &model[model.find("claude-").unwrap_or(0)..];
    let mut model = model.split(['[', '@', ':']).next().unwrap_or(model);
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    while let Some((rest, _)) = model.rsplit_once('-').filter(|(_, last)| {
        (last.len() == 8 && is_number(last)) || last.strip_prefix('v').is_some_and(is_number)
    }) {
        model = rest;
    }
    model
}
