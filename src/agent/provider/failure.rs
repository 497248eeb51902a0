//! Why a request failed, and whether to try again.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

use crate::ui::text;

#[derive(Debug)]
pub struct Failure {
    pub message: String,
    pub kind: Kind,
    /// How long the server asked us to wait.
    pub wait: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    Passing,
    /// The conversation does not fit the model's window.
    Overflow,
    Final,
}

const OVERFLOW_WORDS: [&str; 6] = [
    "context_length_exceeded",
    "exceed_context_size",
    "maximum context length",
    "prompt is too long",
    "exceeds the context window",
    "exceeds the maximum number of tokens",
];
const PASSING_WORDS: [&str; 5] =
    ["rate_limit", "overloaded", "server_error", "timeout", "provider_unavailable"];

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

impl Failure {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { message: message.into(), kind, wait: None }
    }

    /// From an error's body, or from a chunk that has an `error`. `status` is absent inside a stream.
    pub fn reported(status: Option<u16>, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let error = json.get("error").unwrap_or(&json);
        let words = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let code = &error["code"];
        let inner = code.as_u64().or_else(|| code.as_str()?.parse().ok());
        let status = status.map(u64::from).or(inner);
        // Only chosen fields are quoted: the body can name the account.
        let mut said = match error {
            Value::Null => text::shorten(body.trim(), 200),
            Value::String(message) => message.clone(),
            _ => words(error.get("message").unwrap_or(&error["detail"])),
        };
        if let Some(raw) = error["metadata"].get("raw").filter(|raw| !raw.is_null()) {
            let raw = raw.as_str().map_or_else(|| raw.to_string(), str::to_owned);
            let parsed: Value = serde_json::from_str(&raw).unwrap_or_default();
            let message = parsed["error"]["message"].as_str().or(parsed["message"].as_str());
            said += &format!(": {}", message.unwrap_or(&raw));
        }
        let label = [&error["metadata"]["error_type"], &error["type"], code].map(words).join(" ");
        let evidence = format!("{label} {said}").to_lowercase();
        let availability = &error["availability"];
        let is_passing = availability["retryable"].as_bool().unwrap_or_else(|| {
            PASSING_WORDS.iter().any(|word| label.contains(word))
                || matches!(status, None | Some(408 | 429 | 500..))
        });
        let kind = if OVERFLOW_WORDS.iter().any(|word| evidence.contains(word)) {
            Kind::Overflow
        } else if is_passing {
            Kind::Passing
        } else {
            Kind::Final
        };
        let others = availability["fallback_models"].as_array().into_iter().flatten();
        let others: Vec<&str> = others.filter_map(Value::as_str).collect();
        let advice = match status {
            _ if !others.is_empty() => format!("; it suggests {}", others.join(", ")),
            Some(401) => "; log in with `fable-agent login`".to_owned(),
            Some(402) => "; add credit, or raise the key's limit".to_owned(),
            Some(404) => "; `fable-agent models` lists the models".to_owned(),
            _ => String::new(),
        };
        let lead = status
            .map_or_else(|| "reported an error".to_owned(), |code| format!("answered {code}"));
        let said = text::shorten(said.trim_end_matches('.'), 600);
        Self {
            message: format!("the server {lead}: {said}{advice}"),
            kind,
            wait: availability["retry_after"].as_f64().and_then(seconds),
        }
    }
}

pub fn seconds(number: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number).ok()
}
