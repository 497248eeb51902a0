//! Edits TOML text. `toml_edit` keeps comments and order but not a BOM or CRLF, so lines that it
//! leaves unchanged are taken from the old text.

use anyhow::{Context, Result, anyhow};
use similar::DiffTag;
use toml_edit::{DocumentMut, Item, Table, TableLike};

use crate::sys::content::BOM;
use crate::ui::text::line_of;

pub fn parse(text: &str) -> Result<DocumentMut> {
    let body = text.trim_start_matches(BOM);
    body.parse().map_err(|error: toml_edit::TomlError| {
        anyhow!(
            "line {}: {}",
            line_of(body, error.span().map_or(0, |span| span.start)),
            error.message().trim()
        )
    })
}

pub fn same(one: &str, other: &str) -> bool {
    let lines = |text: &str| {
        text.trim_start_matches(BOM)
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .map(str::to_owned)
            .collect::<std::collections::BTreeSet<_>>()
    };
    lines(one) == lines(other)
}

pub fn edit(text: &str, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<String> {
    let body = text.trim_start_matches(BOM);
    let mut document = parse(&body.replace("\r\n", "\n"))?;
    let before = document.to_string();
    change(&mut document)?;
    let after = document.to_string();
    if after == before {
        return Ok(text.to_owned());
    }
    let newline = if body.contains("\r\n") { "\r\n" } else { "\n" };
    let whole: Vec<&str> = body.split_inclusive('\n').collect();
    let old: Vec<&str> = body.lines().collect();
    let new: Vec<&str> = after.lines().collect();
    let mut edited = text[..text.len() - body.len()].to_owned();
    for (tag, old_lines, new_lines) in
        similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new)
            .iter()
            .map(similar::DiffOp::as_tag_tuple)
    {
        if tag == DiffTag::Equal {
            edited.extend(whole[old_lines].iter().copied());
            continue;
        }
        if !edited.trim_start_matches(BOM).is_empty() && !edited.ends_with('\n') {
            edited += newline;
        }
        edited.extend(new[new_lines].iter().flat_map(|line| [line, newline]));
    }
    parse(&edited).context("editing it would have broken it")?;
    Ok(edited)
}

/// The table at `key`, made if it is missing.
pub fn table<'t>(parent: &'t mut dyn TableLike, key: &str) -> Result<&'t mut dyn TableLike> {
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    if !parent.contains_key(key) {
        parent.insert(key, Item::Table(implicit));
    }
    parent
        .get_mut(key)
        .and_then(Item::as_table_like_mut)
        .with_context(|| format!("`{key}` must be a table"))
}

/// Sets a value, keeping any comment beside the old one.
pub fn set(table: &mut dyn TableLike, key: &str, value: impl Into<toml_edit::Value>) {
    let mut value = value.into();
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, Item::Value(value))),
    }
}

/// A comment that the user put above a removed table is theirs.
pub fn keep_comments_above(document: &mut DocumentMut, removed: &[Option<Item>]) {
    let above = removed
        .iter()
        .flatten()
        .filter_map(|item| item.as_table()?.decor().prefix()?.as_str())
        .filter(|above| above.contains('#'));
    let trailing = above.collect::<String>() + document.trailing().as_str().unwrap_or_default();
    document.set_trailing(trailing);
}
