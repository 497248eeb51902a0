//! List prices. A model that is not listed has no price: a guess would pass for a fact.

mod tokens;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub use tokens::{Bill, Rates, Tokens};

pub const HOW_TO_PRICE: &str = "fable config set prices.MODEL \
    '{input=N, output=N, cache_read=N, cache_write_5m=N, cache_write_1h=N}'";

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

impl Price {
    /// With no factor.
    pub fn rates(&self) -> Rates {
        self.times(1.0)
    }

    fn times(&self, factor: f64) -> Rates {
        Rates {
            input: self.input * factor,
            output: self.output * factor,
            read: self.cache_read * factor,
            write_5m: self.cache_write_5m * factor,
            write_1h: self.cache_write_1h * factor,
        }
    }
}

#[derive(Deserialize)]
pub struct Prices {
    pub date: String,
    us_only_factor: f64,
    /// For one search.
    web_search: f64,
    aliases: BTreeMap<String, String>,
    #[serde(rename = "prices")]
    models: BTreeMap<String, Price>,
}

impl Prices {
    pub fn load(users: BTreeMap<String, Price>) -> Result<Self> {
        let mut prices: Self = toml::from_str(include_str!("../../fable/prices.toml"))?;
        prices.models.extend(users);
        Ok(prices)
    }

    /// The model that an alias such as `opus` stands for, or else the name as it is.
    pub fn resolve(&self, model: &str) -> String {
        let model = model.to_lowercase();
        self.aliases.get(model.trim_end_matches("[1m]")).cloned().unwrap_or(model)
    }

    pub fn of(&self, model: &str) -> Option<&Price> {
        let model = self.resolve(model);
        self.models.get(&model).or_else(|| self.models.get(plain_id(&model)))
    }

    /// The model that `--as-main` names, if it is given.
    pub fn priced(&self, model: Option<&str>) -> Result<Option<String>> {
        let Some(model) = model else { return Ok(None) };
        ensure!(
            self.of(model).is_some(),
            "`{model}` has no known price; name a model such as fable or claude-opus-5-6, or price it: {HOW_TO_PRICE}"
        );
        Ok(Some(self.resolve(model)))
    }

    /// The rates at which a request's tokens are billed.
    pub fn rates(&self, price: &Price, bill: &Bill) -> Rates {
        let mut factor = 1.0;
        if price.long_prompt_tokens.is_some_and(|limit| u64::from(bill.tokens.context()) > limit) {
            factor *= price.long_prompt_factor.unwrap_or(1.0);
        }
        if bill.fast {
            factor *= price.fast.unwrap_or(1.0);
        }
        if bill.us_only {
            factor *= self.us_only_factor;
        }
        price.times(factor)
    }

    pub fn cost(&self, price: &Price, bill: &Bill) -> f64 {
        self.rates(price, bill).cost(bill.tokens) + f64::from(bill.searches) * self.web_search
    }
}

/// `us.anthropic.claude-opus-4-8-20260101-v1:0[1m]` as `claude-opus-4-8`.
pub fn plain_id(model: &str) -> &str {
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
