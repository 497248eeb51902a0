//! The `statusLine` setting. The user's own command rides along as an argument of ours.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::json::Document;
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
        [verb, flag, own] if verb == "statusline" && flag == "--wrap" => {
            Some(Registered::Wrapping(own.clone()))
        }
        _ => None,
    }
}

pub fn register(text: &str, program: &str) -> Result<String> {
    let mut document = Document::new(text)?;
    let alone = format!("{program} statusline");
    let present = document.get(COMMAND);
    let command = match (registered(&present), present.as_str()) {
        (Some(Registered::Alone), _) => alone,
        (Some(Registered::Wrapping(own)), _) => format!("{alone} --wrap {}", shell_quote(&own)),
        (None, Some(own)) => format!("{alone} --wrap {}", shell_quote(own)),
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
    let (mut document, original) = (Document::new(text)?, Document::new(original)?);
    match registered(&document.get(COMMAND)) {
        None => return Ok(text.to_owned()),
        Some(Registered::Alone) => document.remove_and_prune("/statusLine", &original)?,
        Some(Registered::Wrapping(own)) => {
            match original.raw(COMMAND).filter(|_| original.get(COMMAND) == own) {
                Some(as_spelt) => document.replace_raw(COMMAND, as_spelt)?,
                None => document.replace(COMMAND, &json!(own))?,
            }
        }
    }
    Ok(document.text)
}
