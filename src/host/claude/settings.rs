//! Claude Code's own settings, as far as they bear on the gate.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::gate::model::Tier;
use crate::host::{Folders, Host, project_of};
use crate::sys::{env, files};
use crate::ui::text;

/// The settings files, strongest first.
pub struct Settings(pub Vec<(Value, PathBuf)>);

impl Settings {
    pub fn load(folders: &Folders, cwd: &Path) -> Self {
        Self(Self::files(folders, cwd).into_iter().map(|path| (read(&path), path)).collect())
    }

    /// The managed ones, the project's, and last the user's.
    pub fn files(folders: &Folders, cwd: &Path) -> Vec<PathBuf> {
        let managed = Path::new(env::MANAGED_SETTINGS);
        let mut paths: Vec<PathBuf> =
            files::entries(&managed.join("managed-settings.d")).map(|entry| entry.path()).collect();
        paths.sort_by(|one, other| other.cmp(one));
        paths.push(managed.join("managed-settings.json"));
        let project = project_of(&cwd.to_string_lossy());
        for folder in cwd.ancestors().take_while(|folder| folder.starts_with(&project)) {
            paths.push(folder.join(".claude/settings.local.json"));
            paths.push(folder.join(".claude/settings.json"));
        }
        paths.push(folders.root.join("settings.json"));
        paths
    }

    pub fn setting(&self, pointer: &str) -> Option<(&Value, std::path::Display<'_>)> {
        self.0
            .iter()
            .find_map(|(settings, path)| Some((settings.pointer(pointer)?, path.display())))
    }

    /// A variable as a session would have it, and where it is set.
    pub fn variable(&self, name: &str) -> Option<(String, String)> {
        let of_file = self.setting(&format!("/env/{name}")).map(|(value, file)| {
            (value.as_str().map_or_else(|| value.to_string(), str::to_owned), file.to_string())
        });
        let found = of_file.or_else(|| Some((env::variable(name)?, "the environment".to_owned())));
        found
            .filter(|(value, _)| !matches!(value.as_str(), "" | "0" | "false"))
            .map(|(value, place)| (text::printable(&value), place))
    }

    /// The items of a list, from every file.
    pub fn items<'l>(&'l self, pointer: &'l str) -> impl Iterator<Item = (&'l str, &'l PathBuf)> {
        self.0.iter().flat_map(move |(settings, path)| {
            let items = settings.pointer(pointer).and_then(Value::as_array).into_iter().flatten();
            items.filter_map(move |item| Some((item.as_str()?, path)))
        })
    }
}

/// Null for a file that the client would skip.
pub fn read(path: &Path) -> Value {
    let text = files::read_text(path).ok().flatten().unwrap_or_default();
    serde_json::from_str(&text).unwrap_or_default()
}

/// A Bedrock profile or a Foundry deployment has no family in its name. This gives the alias that
/// the client's settings make it stand for, and any other model as it is.
pub fn with_family(model: String, cwd: &str) -> String {
    if model.is_empty() || Tier::of(&model).is_some() {
        return model;
    }
    let is_it = |name: &str| name.trim_end_matches("[1m]") == model.trim_end_matches("[1m]");
    let in_settings = || {
        let settings = Settings::load(&Folders::of(Host::Claude).ok()?, Path::new(cwd));
        let overrides =
            settings.0.iter().filter_map(|(file, _)| file["modelOverrides"].as_object());
        let overridden = overrides.flatten().filter(|(_, name)| name.as_str().is_some_and(is_it));
        pinned_tier(|name| settings.variable(name).is_some_and(|(value, _)| is_it(&value)))
            .or_else(|| overridden.filter_map(|(id, _)| Tier::of(id)).min())
    };
    // A hook inherits the variables, so it seldom has to read a file.
    let tier = pinned_tier(|name| env::variable(name).is_some_and(|value| is_it(&value)));
    match tier.or_else(in_settings) {
        Some(tier) => tier.alias().to_owned(),
        None => model,
    }
}

/// The variable that says which model an alias stands for.
pub fn variable_for(tier: Tier) -> String {
    format!("ANTHROPIC_DEFAULT_{}_MODEL", tier.alias().to_uppercase())
}

/// The cheapest, since a move between two aliases of one model saves nothing.
fn pinned_tier(holds_it: impl Fn(&str) -> bool) -> Option<Tier> {
    let tiers = [Tier::Small, Tier::Medium, Tier::Large, Tier::Top];
    tiers.into_iter().find(|tier| holds_it(&variable_for(*tier)))
}
