//! The models that the Codex client offers, and the choice of an executor among them.

use anyhow::Result;
use serde_json::Value;
use toml_edit::Item;

use super::codex_config::lookup;
use super::plan::{Node, Plan};
use super::{config, toml_text};
use crate::config::{Layers, Scope};
use crate::gate::model::Tier;
use crate::host::Folders;
use crate::roles::EXECUTOR;
use crate::sys::content::fingerprint;
use crate::sys::process;

const CONFIG: &str = "fable/config.toml";

pub fn catalogue(folders: &Folders) -> Option<Vec<Value>> {
    let mut client = process::named("codex");
    client.args(["debug", "models", "--bundled"]).env("CODEX_HOME", &folders.root);
    let listing: Value =
        serde_json::from_slice(&process::output(&mut client, b"").ok()?.stdout).ok()?;
    listing["models"].as_array().cloned()
}

/// Keeps the executor below the root, unless the user has chosen its model.
pub fn pick_executor(plan: &mut Plan) -> Result<()> {
    let settings = toml_text::parse(&plan.current("config.toml")?.1.unwrap_or_default())?;
    let root = lookup(&settings, "model").and_then(Item::as_str).unwrap_or_default();
    let (path, text) = plan.current(CONFIG)?;
    let text = text.unwrap_or_default();
    let mut layers = Layers::default();
    layers.add(&path, text.trim_start_matches(crate::sys::content::BOM), Scope::User);
    let chosen = layers.finish();
    let executor = chosen.known_role(EXECUTOR)?.model;
    let too_dear = Tier::of(root).filter(|root| Tier::of(&executor) >= Some(*root));
    let is_free =
        chosen.problems.is_empty() && !chosen.sources.contains_key("roles.executor.model");
    let (Some(root_tier), true) = (too_dear, is_free) else {
        let advice = too_dear.map(|_| format!(", which is no cheaper than your {root}; `fable roles set executor --model MODEL --host codex` changes it"));
        plan.notes.push(format!("The executor runs on {executor}{}", advice.unwrap_or_default()));
        return Ok(());
    };
    let models = catalogue(&plan.folders).unwrap_or_default();
    let cheaper = models
        .iter()
        .filter(|model| model["visibility"] == "list")
        .filter_map(|model| Some((Tier::of(model["slug"].as_str()?)?, model)))
        .filter(|(tier, _)| *tier < root_tier)
        .min_by_key(|(tier, model)| (std::cmp::Reverse(*tier), model["priority"].as_u64()));
    let Some(model) = cheaper.and_then(|(_, model)| model["slug"].as_str()) else {
        plan.notes.push(format!(
            "The executor stays on {executor}: Codex listed no model cheaper than your {root}"
        ));
        return Ok(());
    };
    let picked = config::with(&text, &["roles", EXECUTOR, "model"], model.into())?;
    // A file that the user has not edited stays ours, so that the next install picks again.
    if let Some(ours) = plan
        .record
        .files
        .get_mut(CONFIG)
        .filter(|ours| ours.contains(&fingerprint(text.as_bytes())))
    {
        ours.insert(fingerprint(picked.as_bytes()));
    }
    plan.notes.push(format!(
        "Picked {model} for the executor, since {executor} is no cheaper than your {root}"
    ));
    plan.set(&path, Node::File(picked.into_bytes()))
}
