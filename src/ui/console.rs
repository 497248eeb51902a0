//! Standard output, and a question on it.

use std::io::{ErrorKind, Write};

use anyhow::{Context, Result, ensure};

use crate::ui::text;

/// A reader that has gone away, as `head` does, is not an error.
pub fn print(text: &str) -> Result<()> {
    let mut out = anstream::stdout();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(error).context("cannot write to standard output")
        }
        _ => Ok(()),
    }
}

/// One line of text that may quote other people's.
pub fn say(line: &str) -> Result<()> {
    print(&(text::printable(line) + "\n"))
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(&(text::inert_json(&serde_json::to_string_pretty(value)?) + "\n"))
}

/// With `is_needed`, no answer at all is an error, and otherwise a no.
pub fn confirmed(question: &str, is_needed: bool) -> Result<bool> {
    print(&format!("{question} [y/N] "))?;
    let mut answer = String::new();
    let is_answered = std::io::stdin().read_line(&mut answer)? > 0;
    ensure!(
        is_answered || !is_needed,
        "no answer, so nothing was changed; --yes skips the question"
    );
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
