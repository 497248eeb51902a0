//! Why a request failed, and whether to try again.

use std::fmt;
use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::json::{list, number, text, whole};
use crate::sys::clock;
use crate::ui::text::shorten;

#[derive(Debug)]
pub struct Failure {
    pub message: String,
    pub kind: Kind,
    /// How long the server asked us to wait.
    pub wait: Option<Duration>,
    /// The server's words and labels, in lower case.
    pub(super) evidence: String,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    Passing,
    /// Too much at once, or in this minute.
    Limited,
    /// The conversation does not fit the model's window.
    Overflow,
    Final,
}

/// Each server has its own words for an overflow, but all name one of these and one of the next.
const SIZES: &str = "context length|context window|context size|context limit|token limit|\
    prompt is|prompt too|prompt exceeds|prompt length|prompt contains|prompt tokens|input is|\
    input length|input token|number of tokens|many tokens|length of the messages|model length";
const EXCESSES: &str = "exceed|too long|too large|too many|longer than|greater than|overflow|\
    maximum|reduce the|should be|must be";
const LIMITS: &str = "rate limit|per minute|per min|in flight|resource exhausted|throttl";
const PASSING_LABELS: &str = "overloaded|server_error|timeout|provider_unavailable";
/// Less than this is no room for a reply.
const LEAST_OUTPUT: u32 = 1000;

fn mentions(text: &str, phrases: &str) -> bool {
    phrases.split('|').any(|phrase| text.contains(phrase))
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

impl Failure {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { message: message.into(), kind, wait: None, evidence: String::new() }
    }

    /// From an error's body, or from a chunk that has an `error`. `status` is absent inside a stream.
    pub fn reported(status: Option<u16>, headers: &HeaderMap, body: &str) -> Self {
        let json = serde_json::from_str(body).unwrap_or_else(|_| Value::from(shorten(body, 600)));
        let json = json.get(0).unwrap_or(&json);
        let error = json.get("error").filter(|error| error.is_object()).unwrap_or(json);
        let status = status.map(u64::from).or_else(|| whole(&error["code"]));
        let metadata = &error["metadata"];
        let mut said = words_of(error);
        if !metadata["raw"].is_null() {
            said += &format!(": {}", words_of(&metadata["raw"]));
        }
        let labels = ["type", "code", "status", "param"].map(|key| &error[key]);
        let labels = labels.into_iter().chain([&metadata["error_type"], &metadata["reason"]]);
        let labels = labels.filter_map(text).collect::<Vec<_>>().join(" ").to_lowercase();
        let evidence = format!("{labels} {}", said.to_lowercase());
        let wait = asked_wait(status, headers, error);
        let plain = evidence.replace(['_', '-'], " ");
        let is_limit = status == Some(429)
            || mentions(&plain, LIMITS)
            || (status == Some(402) && wait.is_some_and(|wait| !wait.is_zero()));
        let is_overflow =
            status == Some(413) || (mentions(&plain, SIZES) && mentions(&plain, EXCESSES));
        let is_passing =
            mentions(&labels, PASSING_LABELS) || matches!(status, None | Some(408 | 500..600));
        let kind = match error["availability"]["retryable"].as_bool() {
            _ if labels.contains("insufficient_quota") => Kind::Final,
            _ if is_overflow && !is_limit && status != Some(402) => Kind::Overflow,
            Some(false) => Kind::Final,
            _ if is_limit => Kind::Limited,
            Some(true) => Kind::Passing,
            None if is_passing => Kind::Passing,
            None => Kind::Final,
        };
        let lead = status
            .map_or_else(|| "reported an error".to_owned(), |code| format!("answered {code}"));
        let said = shorten(said.trim().trim_end_matches('.'), 600);
        let advice = if kind == Kind::Limited { String::new() } else { advice(status, error) };
        Self { message: format!("the server {lead}: {said}{advice}"), kind, wait, evidence }
    }

    /// OpenRouter sets credit aside for the longest reply, and says how long a one the rest covers.
    pub fn affordable_output(&self) -> Option<u32> {
        let (_, rest) = self.evidence.split_once("can only afford ")?;
        let most: u32 = rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        // Other agents spend from the same credit meanwhile.
        Some(most / 10 * 9).filter(|most| *most >= LEAST_OUTPUT)
    }
}

/// The message in an error of any shape.
fn words_of(error: &Value) -> String {
    match error {
        Value::Null => String::new(),
        Value::String(words) => match serde_json::from_str(words) {
            Ok(inner @ (Value::Object(_) | Value::Array(_))) => words_of(&inner),
            _ => words.clone(),
        },
        Value::Array(errors) => errors.iter().map(words_of).collect::<Vec<_>>().join("; "),
        Value::Object(fields) => {
            let keys = ["message", "msg", "detail", "error_description", "error", "errors"];
            let found = keys.iter().map(|key| words_of(&error[key])).find(|said| !said.is_empty());
            match found {
                Some(said) if fields.contains_key("loc") => format!("{said} at {}", error["loc"]),
                Some(said) => said,
                None => {
                    let mut fields = fields.clone();
                    // It names the account.
                    fields.shift_remove("user_id");
                    Value::from(fields).to_string()
                }
            }
        }
        other => other.to_string(),
    }
}

fn advice(status: Option<u64>, error: &Value) -> String {
    let others: Vec<&str> =
        list(&error["availability"]["fallback_models"]).filter_map(text).collect();
    match status {
        _ if !others.is_empty() => format!("; it suggests {}", others.join(", ")),
        Some(401) => "; log in with `fable-agent login`".to_owned(),
        Some(402) => "; add credit, raise the key's limit, or lower agent.max_tokens".to_owned(),
        Some(404) => "; `fable-agent models` lists the models".to_owned(),
        _ => String::new(),
    }
}

fn asked_wait(status: Option<u64>, headers: &HeaderMap, error: &Value) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let figure = |name: &str| header(name)?.parse::<f64>().ok();
    let now = clock::instant() as f64 / clock::SECOND as f64;
    let date = || jiff::fmt::rfc2822::parse(header("retry-after")?).ok();
    let delay = |detail: &Value| text(&detail["retryDelay"])?.strip_suffix('s')?.parse().ok();
    let reset = || {
        // Other answers carry it too, and do not mean it as a wait.
        if status != Some(429) {
            return None;
        }
        let in_body = number(&error["metadata"]["headers"]["X-RateLimit-Reset"]);
        // A moment in milliseconds or in seconds, or else a number of seconds.
        Some(match figure("x-ratelimit-reset").or(in_body)? {
            moment @ 1e12.. => moment / 1000.0 - now,
            moment @ 1e9.. => moment - now,
            seconds => seconds,
        })
    };
    let seconds = figure("retry-after")
        .or_else(|| Some(figure("retry-after-ms")? / 1000.0))
        .or_else(|| Some(date()?.timestamp().as_second() as f64 - now))
        .or_else(|| number(&error["availability"]["retry_after"]))
        .or_else(|| list(&error["details"]).find_map(delay))
        .or_else(reset)?;
    Duration::try_from_secs_f64(seconds).ok()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use reqwest::header::HeaderMap;
    use serde_json::json;

    use super::{Failure, Kind};
    use crate::sys::clock;

    fn kind(status: u16, message: &str) -> Kind {
        let body = json!({ "error": { "message": message } }).to_string();
        Failure::reported(Some(status), &HeaderMap::new(), &body).kind
    }

    #[test]
    fn an_overflow_is_known_in_anyones_words() {
        for message in [
            "This model's maximum context length is 8192 tokens",
            "prompt is too long: 210000 tokens > 200000 maximum",
            "Your request exceeded model token limit: 8192 (requested: 9000)",
            "Trying to keep the first 9000 tokens when context the overflows. The model is loaded with context length of only 8192 tokens",
            "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
            "The input token count (2000000) exceeds the maximum number of tokens allowed",
            "Input is too long for requested model.",
            "Please reduce the length of the messages or completion.",
            "This model's maximum prompt length is 131072 but the request contains 140000 tokens",
            "the request exceeds the available context size, try increasing it",
            "Range of input length should be [1, 30720]",
            "Prompt contains 40000 tokens, too large for model with 32768 maximum context length",
        ] {
            assert_eq!(kind(400, message), Kind::Overflow, "{message}");
        }
    }

    #[test]
    fn other_limits_are_no_overflow() {
        assert_eq!(kind(500, "context deadline exceeded"), Kind::Passing);
        assert_eq!(kind(400, "max_tokens is too large: 99999"), Kind::Final);
        assert_eq!(kind(429, "Too many tokens, please wait"), Kind::Limited);
        assert_eq!(kind(413, "Request too large on tokens per minute (TPM)"), Kind::Limited);
        assert_eq!(kind(402, "Prompt tokens limit exceeded: 9000 > 100"), Kind::Final);
    }

    #[test]
    fn a_wait_is_read_in_each_form() {
        let later = clock::now() + 30;
        let date = jiff::fmt::rfc2822::DateTimePrinter::new()
            .timestamp_to_rfc9110_string(&clock::timestamp(later))
            .unwrap();
        for (name, value) in [
            ("retry-after", "30".to_owned()),
            ("retry-after", date),
            ("retry-after-ms", "30000".to_owned()),
            ("x-ratelimit-reset", format!("{later}000")),
            ("x-ratelimit-reset", later.to_string()),
            ("x-ratelimit-reset", "30".to_owned()),
        ] {
            let mut headers = HeaderMap::new();
            headers.insert(name, value.parse().unwrap());
            let wait = Failure::reported(Some(429), &headers, "").wait.unwrap();
            assert!((10..=30).contains(&wait.as_secs()), "{name}: {value}");
        }
        let body = json!([{ "error": { "details": [{ "retryDelay": "23s" }] } }]).to_string();
        let failure = Failure::reported(Some(429), &HeaderMap::new(), &body);
        assert_eq!(failure.wait, Some(Duration::from_secs(23)));
    }
}
