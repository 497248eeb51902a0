//! Changes a config file, keeping its comments and layout.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use toml_edit::{Item, Key, TableLike, Value};

use super::toml_text;
use crate::config::{Layers, Scope, role_key};
use crate::host::Folders;
use crate::sys::{content, files, lock};

pub fn store(folders: &Folders, section: &str, name: &str, value: &str) -> Result<()> {
    let names: Vec<&str> = section.split('.').chain([name]).collect();
    change(folders, &folders.own("config.toml"), |text| with(text, &names, value.into()))
}

/// One config file, and whose it is.
pub struct File {
    pub folders: Folders,
    pub path: PathBuf,
    pub scope: Scope,
}

impl File {
    /// Sets a key to what was typed, unless the file would then have a new problem. Returns the
    /// value as it is written.
    pub fn set(&self, key: &str, words: &[String]) -> Result<String> {
        let names = names_in(key, words.first().is_some_and(|word| word.starts_with('{')))?;
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let mut written = String::new();
        change(&self.folders, &self.path, |text| {
            let mut complaints = Vec::new();
            for value in readings(words) {
                written = value.to_string();
                let edited = with(text, &names, value)?;
                match self.new_problem(text, &edited, &names) {
                    Some(complaint) => complaints.push(complaint),
                    None => return Ok(edited),
                }
            }
            // Any word can be made a list, so the lack of one is never what is wrong.
            let telling = complaints.iter().find(|one| !one.contains("expected a list"));
            bail!(telling.unwrap_or(&complaints[0]).replace(", without quotes", ""))
        })?;
        Ok(written)
    }

    /// Takes out a key or a whole table, right or wrong. Returns whether it was there.
    pub fn unset(&self, key: &str) -> Result<bool> {
        let names = names_in(key, false)?;
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let mut was_there = false;
        if self.path.exists() {
            change(&self.folders, &self.path, |text| {
                let edited = without(text, &names)?;
                was_there = edited != text;
                Ok(edited)
            })?;
        }
        Ok(was_there)
    }

    fn new_problem(&self, before: &str, after: &str, names: &[&str]) -> Option<String> {
        let problems = |text: &str| {
            let mut layers = Layers::new(!self.folders.host.is_hooked);
            layers.add(&self.path, text.trim_start_matches(content::BOM), self.scope);
            layers.finish().problems.into_iter().map(|problem| problem.message)
        };
        let known: Vec<String> = problems(before).collect();
        let own_start = names.join(".") + ":";
        problems(after).find(|message| !known.contains(message) || message.starts_with(&own_start))
    }
}

/// A table's own name may have dots in it, as a model's does.
fn names_in(key: &str, is_table: bool) -> Result<Vec<String>> {
    match key.split_once('.') {
        Some((section, name)) if is_table && !name.starts_with('"') => {
            Ok(vec![section.to_owned(), name.to_owned()])
        }
        _ => {
            let keys = Key::parse(key).ok().context("expected a key such as gate.limit")?;
            Ok(keys.iter().map(|key| key.get().to_owned()).collect())
        }
    }
}

/// What the user may have meant, likeliest first: TOML, text without its quotes, or a list's items.
fn readings(words: &[String]) -> Vec<Value> {
    let mut readings = Vec::new();
    if let [word] = words {
        readings.extend(word.parse::<Value>().ok());
        readings.push(word.into());
        match word.to_lowercase().as_str() {
            "on" | "yes" | "true" => readings.push(true.into()),
            "off" | "no" | "false" => readings.push(false.into()),
            _ => {}
        }
    }
    readings.push(words.iter().collect());
    readings
}

pub(super) fn change(
    folders: &Folders,
    path: &Path,
    edit: impl FnOnce(&str) -> Result<String>,
) -> Result<()> {
    std::fs::create_dir_all(&folders.root)?;
    let _lock = lock::folder(&folders.root)?;
    let text = content::exact_text(path, files::read(path)?.unwrap_or_default())?;
    toml_text::parse(&text).with_context(|| path.display().to_string())?;
    files::replace(path, edit(&text)?.as_bytes())
}

/// The key as the file spells it, since its case and separators do not count.
fn as_spelt(table: &dyn TableLike, name: &str) -> String {
    let mut keys = table.iter().map(|(key, _)| key);
    keys.find(|key| role_key(key) == role_key(name)).unwrap_or(name).to_owned()
}

/// Below a role or a server, a key is a variable or a header, and so is not ours to match loosely.
fn last_as_spelt(table: &dyn TableLike, tables: &[&str], name: &str) -> String {
    if tables.len() > 2 { name.to_owned() } else { as_spelt(table, name) }
}

fn table_at<'t>(mut table: &'t mut dyn TableLike, names: &[&str]) -> Result<&'t mut dyn TableLike> {
    for name in names {
        let key = as_spelt(table, name);
        table = toml_text::table(table, &key)?;
    }
    Ok(table)
}

pub(super) fn without(text: &str, names: &[&str]) -> Result<String> {
    let (name, tables) = names.split_last().context("the key is empty")?;
    toml_text::edit(text, |document| {
        let table = table_at(document.as_table_mut(), tables)?;
        let key = last_as_spelt(table, tables, name);
        let above = table.key(&key).and_then(|key| key.leaf_decor().prefix()?.as_str());
        let above = above.unwrap_or_default().to_owned();
        let removed = table.remove(&key);
        toml_text::keep_comments_above(document, &[removed]);
        if above.contains('#') {
            document.set_trailing(above + document.trailing().as_str().unwrap_or_default());
        }
        Ok(())
    })
}

pub(super) fn with(text: &str, names: &[&str], value: Value) -> Result<String> {
    let (name, tables) = names.split_last().context("the key is empty")?;
    ensure!(!tables.is_empty(), "give the key with its section, as in gate.limit");
    toml_text::edit(text, |document| {
        let is_new_section = !document.contains_key(&as_spelt(document.as_table(), tables[0]));
        let table = table_at(document.as_table_mut(), tables)?;
        let key = last_as_spelt(table, tables, name);
        toml_text::set(table, &key, value);
        // Comments at the end of the file stay above a new section, where the user left them.
        let comments = document.trailing().as_str().unwrap_or_default().trim_end().to_owned();
        let new = tables
            .iter()
            .try_fold(document.as_item_mut(), |item, name| item.as_table_like_mut()?.get_mut(name));
        if is_new_section
            && !comments.is_empty()
            && let Some(Item::Table(table)) = new
        {
            table.decor_mut().set_prefix(comments + "\n\n");
            document.set_trailing("");
        }
        Ok(())
    })
}
