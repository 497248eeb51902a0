//! The server's list of models.

use anyhow::{Context, Result};
use serde_json::Value;

use super::Provider;
use super::json::{list, number, text, whole};
use crate::prices::Rates;
use crate::ui::text::tokens;

/// Where each kind of server lists a model's window.
const WINDOWS: [&str; 5] =
    ["/context_length", "/meta/n_ctx", "/max_model_len", "/context_window", "/max_context_length"];

pub struct Model {
    pub id: String,
    pub window: Option<u64>,
    /// A router has none of its own.
    pub rates: Option<Rates>,
    /// Empty where the server does not say.
    pub efforts: Vec<String>,
    /// Assumed, where the server does not say.
    pub takes_images: bool,
}

impl Model {
    fn read(entry: &Value) -> Option<Self> {
        let may_have = |all: &Value, wanted: &str| {
            all.as_array().is_none_or(|all| all.iter().any(|one| one == wanted))
        };
        if !may_have(&entry["supported_parameters"], "tools") {
            return None;
        }
        let efforts = list(&entry["reasoning"]["supported_efforts"]).filter_map(text);
        Some(Self {
            id: entry["id"].as_str()?.to_owned(),
            window: WINDOWS.iter().find_map(|place| whole(entry.pointer(place)?)),
            rates: rates(&entry["pricing"]),
            efforts: efforts.map(str::to_owned).collect(),
            takes_images: may_have(&entry["architecture"]["input_modalities"], "image"),
        })
    }

    pub fn named<'m>(all: &'m [Self], name: &str) -> Option<&'m Self> {
        // Gemini lists its models with a prefix that requests can do without.
        let find = |name: &str| {
            all.iter().find(|one| one.id == name || one.id.strip_prefix("models/") == Some(name))
        };
        // After a colon comes a way of routing, such as `:nitro`.
        find(name).or_else(|| find(name.split_once(':')?.0))
    }

    /// Those whose name has each of the words in it.
    pub fn matching<'m>(all: &'m [Self], words: &str) -> Vec<&'m Self> {
        let words = words.to_lowercase();
        let has_all =
            |one: &&Self| words.split_whitespace().all(|word| one.id.to_lowercase().contains(word));
        all.iter().filter(has_all).collect()
    }

    pub const HEADINGS: [&str; 4] = ["model", "window", "in $/M", "out $/M"];

    pub fn row(&self) -> Vec<String> {
        let unknown = || "-".to_owned();
        vec![
            self.id.clone(),
            self.window.map_or_else(unknown, tokens),
            self.rates.map_or_else(unknown, |rates| format!("{:.2}", rates.input)),
            self.rates.map_or_else(unknown, |rates| format!("{:.2}", rates.output)),
        ]
    }
}

fn rates(pricing: &Value) -> Option<Rates> {
    let price = |key: &str| Some(number(&pricing[key]).filter(|each| *each >= 0.0)? * 1e6);
    let input = price("prompt")?;
    // Some servers charge for a write apart from the input, and list only that small part.
    let write_5m = price("input_cache_write").unwrap_or(input).max(input);
    Some(Rates {
        input,
        output: price("completion")?,
        read: price("input_cache_read").unwrap_or(input),
        write_5m,
        write_1h: price("input_cache_write_1h").unwrap_or(write_5m),
    })
}

impl Provider {
    /// Those that can call tools.
    pub async fn models(&self) -> Result<Vec<Model>> {
        let answer = self.get("/models").await?;
        let entries = answer.get("data").unwrap_or(&answer).as_array();
        let entries = entries.context("the server's answer is no list of models")?;
        let mut models: Vec<Model> = entries.iter().filter_map(Model::read).collect();
        models.sort_by(|one, other| one.id.cmp(&other.id));
        Ok(models)
    }
}
