//! The server's list of models.

use anyhow::{Context, Result};
use serde_json::Value;

use super::Provider;
use crate::ui::text;

pub struct Model {
    pub id: String,
    pub window: Option<u64>,
    /// In dollars for a million tokens, in and out. A router has none of its own.
    prices: Option<(f64, f64)>,
}

impl Model {
    fn read(entry: &Value) -> Option<Self> {
        let takes = entry["supported_parameters"].as_array();
        if takes.is_some_and(|all| !all.iter().any(|one| one == "tools")) {
            return None;
        }
        let price = |key: &str| {
            let each: f64 = entry["pricing"][key].as_str()?.parse().ok()?;
            (each >= 0.0).then_some(each * 1e6)
        };
        let windows = [&entry["context_length"], &entry["meta"]["n_ctx"], &entry["max_model_len"]];
        Some(Self {
            id: entry["id"].as_str()?.to_owned(),
            window: windows.into_iter().find_map(Value::as_u64),
            prices: price("prompt").zip(price("completion")),
        })
    }

    pub const HEADINGS: [&str; 4] = ["model", "window", "in $/M", "out $/M"];

    pub fn row(&self) -> Vec<String> {
        let price =
            |amount: Option<f64>| amount.map_or_else(|| "-".to_owned(), |one| format!("{one:.2}"));
        vec![
            self.id.clone(),
            self.window.map_or_else(|| "-".to_owned(), text::tokens),
            price(self.prices.map(|(input, _)| input)),
            price(self.prices.map(|(_, output)| output)),
        ]
    }
}

impl Provider {
    /// Those that can call tools.
    pub async fn models(&self) -> Result<Vec<Model>> {
        let list = self.get("/models").await?;
        let entries =
            list["data"].as_array().context("the server's list of models has no `data`")?;
        let mut models: Vec<Model> = entries.iter().filter_map(Model::read).collect();
        models.sort_by(|one, other| one.id.cmp(&other.id));
        Ok(models)
    }
}
