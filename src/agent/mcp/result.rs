//! What the model is given of a tool's result.

use anyhow::{Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::agent::prompt;
use crate::agent::tools::ends_of;
use crate::agent::worker::Worker;

pub fn text_of(result: &Value, worker: &Worker) -> Result<String> {
    let parts = result["content"].as_array().into_iter().flatten();
    let mut texts: Vec<String> = parts.map(|part| text_of_part(part, worker)).collect();
    let data = &result["structuredContent"];
    if !data.is_null() && !texts.iter().any(|text| repeats(text, data)) {
        texts.push(data.to_string());
    }
    let text = texts.join("\n");
    ensure!(result["isError"] != true, "{}", ends_of(&worker.crew.hide(text), 4000));
    Ok(if text.is_empty() { "(no output)".to_owned() } else { text })
}

/// Most servers send their data as text too, and some wrap a plain value in `result`.
fn repeats(text: &str, data: &Value) -> bool {
    let is_wrapped = data.as_object().is_some_and(|fields| fields.len() == 1);
    let is_same = |value: &Value| {
        value == text || serde_json::from_str::<Value>(text).is_ok_and(|json| json == *value)
    };
    is_same(data) || (is_wrapped && data.get("result").is_some_and(is_same))
}

fn text_of_part(part: &Value, worker: &Worker) -> String {
    let text = [&part["text"], &part["resource"]["text"], &part["uri"]]
        .into_iter()
        .find_map(Value::as_str);
    if let Some(text) = text {
        return text.to_owned();
    }
    let bytes =
        part["data"].as_str().and_then(|data| STANDARD.decode(data).ok()).unwrap_or_default();
    match prompt::image(
        worker.crew,
        &worker.role.model,
        "the tool's result",
        &bytes,
        &worker.cancel,
    ) {
        Ok(Some(image)) => {
            worker.show_image(image);
            "[an image, which follows]".to_owned()
        }
        Ok(None) => format!("[a part of type {} is left out]", part["type"]),
        Err(error) => format!("[{error:#}]"),
    }
}
