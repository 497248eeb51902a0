//! Stores one setting in the user's config file.

use anyhow::{Context, Result};

use super::{plan, toml_text};
use crate::config::role_key;
use crate::host::Folders;
use crate::sys::{files, lock};

pub fn store(folders: &Folders, section: &str, name: &str, value: &str) -> Result<()> {
    std::fs::create_dir_all(&folders.root)?;
    let _lock = lock::folder(&folders.root)?;
    let path = folders.own("config.toml");
    let text = plan::exact_text(&path, files::read(&path)?.unwrap_or_default())?;
    let edited = toml_text::edit(&text, |document| {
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
    });
    files::replace(&path, edited.with_context(|| path.display().to_string())?.as_bytes())
}
