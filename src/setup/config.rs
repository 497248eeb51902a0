//! Changes the user's config file.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::toml_text;
use crate::config::role_key;
use crate::host::Folders;
use crate::sys::{content, files, lock};

pub fn store(folders: &Folders, section: &str, name: &str, value: &str) -> Result<()> {
    change(folders, |text| with(&text, section, name, value.into())).map(drop)
}

/// Returns the file.
pub(super) fn change(
    folders: &Folders,
    edit: impl FnOnce(String) -> Result<String>,
) -> Result<PathBuf> {
    std::fs::create_dir_all(&folders.root)?;
    let _lock = lock::folder(&folders.root)?;
    let path = folders.own("config.toml");
    let text = content::exact_text(&path, files::read(&path)?.unwrap_or_default())?;
    files::replace(&path, edit(text).with_context(|| path.display().to_string())?.as_bytes())?;
    Ok(path)
}

pub(super) fn without_role(text: &str, name: &str) -> Result<String> {
    toml_text::edit(text, |document| {
        let roles = toml_text::table(document.as_table_mut(), "roles")?;
        let key = roles.iter().map(|(key, _)| key.to_owned()).find(|key| role_key(key) == name);
        let removed = roles.remove(&key.unwrap_or_default());
        toml_text::keep_comments_above(document, &[removed]);
        Ok(())
    })
}

pub(super) fn with(
    text: &str,
    section: &str,
    name: &str,
    value: toml_edit::Value,
) -> Result<String> {
    toml_text::edit(text, |document| {
        // Comments at the end of the file stay above a new table, where the user left them.
        let comments = if document.contains_key(section) || section.contains('.') {
            String::new()
        } else {
            document.trailing().as_str().unwrap_or_default().to_owned()
        };
        let table = section
            .split('.')
            .try_fold(document.as_table_mut() as &mut dyn toml_edit::TableLike, toml_text::table)?;
        let key =
            table.iter().map(|(key, _)| key.to_owned()).find(|key| role_key(key) == role_key(name));
        toml_text::set(table, &key.unwrap_or_else(|| name.to_owned()), value);
        if let Some(table) = document
            .get_mut(section)
            .and_then(toml_edit::Item::as_table_mut)
            .filter(|_| !comments.is_empty())
        {
            table.decor_mut().set_prefix(comments.trim_end().to_owned() + "\n\n");
            document.set_trailing("");
        }
        Ok(())
    })
}
