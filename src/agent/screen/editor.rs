//! Writing a long message in the user's own editor.

use anyhow::{Context, Result, ensure};

use crate::agent::provider::keys;
use crate::sys::{env, files, paths, process};
use crate::ui::text::shell_quote;

/// The draft as the editor leaves it. The editor needs the terminal to itself.
pub fn edit(draft: &str) -> Result<String> {
    let usual = if env::IS_WINDOWS { "notepad" } else { "vi" };
    let chosen = env::variable("VISUAL").or_else(|| env::variable("EDITOR"));
    let editor = chosen.as_deref().unwrap_or(usual);
    let folder = tempfile::tempdir().context("cannot make a file for the editor")?;
    let file = folder.path().join("message.md");
    files::put_file(&file, draft.as_bytes(), Some(files::PRIVATE))?;
    let mut command = process::shell(&format!("{editor} {}", shell_quote(&paths::text(&file))));
    for name in keys::VARIABLES {
        command.env_remove(name);
    }
    let status = command.status().with_context(|| format!("cannot start {editor}"))?;
    ensure!(status.success(), "{editor} failed ({status}), so the message is as it was");
    Ok(files::read_text(&file)?.unwrap_or_default().trim_end().to_owned())
}
