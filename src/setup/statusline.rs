//! The `statusLine` setting. The user's own command rides along as an argument of ours.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::json::Document;
use crate::sys::process;
use crate::ui::text::shell_quote;

const COMMAND: &str = "/statusLine/command";

pub enum Registered {
    Alone,
    Wrapping(String),
}

pub fn registered(command: &Value) -> Option<Registered> {
    let words = shlex::split(command.as_str()?.trim_start_matches("& "))?;
    let (program, arguments) = words.split_first()?;
    match arguments {
        _ if !crate::sys::paths::file_name(program).starts_with("fable") => None,
        [verb] if verb == "statusline" => Some(Registered::Alone),
        [verb, flag, own, ..] if verb == "statusline" && flag == "--wrap" => {
            Some(Registered::Wrapping(own.clone()))
        }
        _ => None,
    }
}

/// Settings may be synced to a machine without fable, where the user's command then runs alone.
fn wrapping(ours: &str, own: &str) -> String {
    let own = shell_quote(own);
    if process::lacks_bash() {
        format!("{ours} --wrap {own}")
    } else {
        format!("{ours} --wrap {own} 2>/dev/null || eval {own}")
    }
}

pub fn register(text: &str, program: &str) -> Result<String> {
    let mut document = Document::new(text)?;
    let alone = format!("{program} statusline");
    let present = document.get(COMMAND);
    let command = match (registered(&present), present.as_str()) {
        (Some(Registered::Alone), _) => alone,
        (Some(Registered::Wrapping(own)), _) => wrapping(&alone, &own),
        (None, Some(own)) => wrapping(&alone, own),
        (None, None) if document.raw("/statusLine").is_some() => bail!(
            "line {}: \"statusLine\" has no \"command\" to keep",
            document.line("/statusLine")
        ),
        (None, None) => {
            document.append(
                "",
                Some("statusLine"),
                &json!({ "type": "command", "command": alone }),
            )?;
            return Ok(document.text);
        }
    };
    if present != command {
        document.replace(COMMAND, &json!(command))?;
    }
    Ok(document.text)
}

pub fn unregister(text: &str, original: &str) -> Result<String> {
    let mut document = Document::new(text)?;
    let original = Document::new(original)?;
    match registered(&document.get(COMMAND)) {
        None => return Ok(text.to_owned()),
        Some(Registered::Alone) => document.remove_and_prune("/statusLine", &original)?,
        Some(Registered::Wrapping(own)) => match original.raw(COMMAND) {
            Some(as_spelt) if original.get(COMMAND) == own => {
                document.replace_raw(COMMAND, as_spelt)?;
            }
            _ => document.replace(COMMAND, &json!(own))?,
        },
    }
    Ok(document.text)
}
