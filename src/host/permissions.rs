//! The files that a client's own settings forbid reading.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::claude::settings::Settings;
use super::{Folders, Host};
use crate::sys::{env, files, paths};

/// A glob, as `.gitignore` would have it in `folder`.
pub struct Unreadable {
    pub folder: String,
    pub glob: String,
}

/// Where a rule can be read in two ways, it counts in both.
pub fn unreadable(folders: &Folders, project: &str) -> Vec<Unreadable> {
    let mut places = vec![project.to_owned()];
    if let Some(start) = folders.started_in.as_ref().filter(|start| *start != project) {
        let start = files::real_text(Path::new(start));
        if paths::is_within(project, &start) || paths::is_within(&start, project) {
            places.push(start);
        }
    }
    let rules = match folders.host {
        Host::Claude => claude_rules(folders, &places),
        Host::Codex => codex_rules(folders, &places),
        Host::Agent => Vec::new(),
    };
    let mut found = Vec::new();
    for rule in rules {
        let mut add = |folder: &str, glob: &str| {
            found.push(Unreadable { folder: folder.to_owned(), glob: glob.to_owned() });
        };
        if let Some(rest) = paths::after_tilde(&rule) {
            add(&files::real_text(Path::new(&env::home().unwrap_or_default())), rest);
        } else if rule.starts_with("//") {
            add("/", &rule[1..]);
        } else {
            places.iter().for_each(|place| add(place, &rule));
            if rule.starts_with('/') {
                add(&files::real_text(&folders.root), &rule);
                add("/", &rule);
            }
        }
    }
    found
}

/// The text of each file that has one of the words. This spares most calls any parsing.
fn mentioning(files: &[PathBuf], words: &[&str]) -> Vec<String> {
    let texts = files.iter().filter_map(|file| files::read_text(file).ok()?);
    texts.filter(|text| words.iter().any(|word| text.contains(word))).collect()
}

fn claude_rules(folders: &Folders, places: &[String]) -> Vec<String> {
    let all = places.iter().flat_map(|place| Settings::files(folders, Path::new(place)));
    let mut rules = Vec::new();
    for text in mentioning(&all.collect::<Vec<_>>(), &["\"Read(", "\"denyRead\""]) {
        let settings: Value = serde_json::from_str(&text).unwrap_or_default();
        let items = |list: &Value| -> Vec<String> {
            let items = list.as_array().into_iter().flatten();
            items.filter_map(|item| Some(item.as_str()?.to_owned())).collect()
        };
        for rule in items(&settings["permissions"]["deny"]) {
            let glob = rule.strip_prefix("Read(").and_then(|rest| rest.strip_suffix(')'));
            rules.extend(glob.map(str::to_owned));
        }
        rules.extend(items(&settings["sandbox"]["filesystem"]["denyRead"]));
    }
    rules
}

/// Those of every profile, since a payload does not say which one is in use.
fn codex_rules(folders: &Folders, places: &[String]) -> Vec<String> {
    let mut all = vec![folders.root.join("config.toml")];
    all.extend(places.iter().map(|place| Path::new(place).join(".codex/config.toml")));
    let members = |table: &Value| table.as_object().cloned().unwrap_or_default();
    let denies = |access: &Value| access == "deny" || access == "none";
    let mut rules = Vec::new();
    for text in mentioning(&all, &["filesystem"]) {
        let config: Value = toml::from_str(&text).unwrap_or_default();
        for profile in members(&config["permissions"]).values() {
            for (place, access) in members(&profile["filesystem"]) {
                // A name such as `:workspace_roots` stands for the project.
                let folder = if place.starts_with(':') { "" } else { &place };
                for (glob, _) in members(&access).iter().filter(|(_, access)| denies(access)) {
                    rules.push(paths::join(folder, glob));
                }
                if denies(&access) && !folder.is_empty() {
                    rules.push(place);
                }
            }
        }
    }
    rules
}
