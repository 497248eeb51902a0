//! What the server says that a request used and cost.

use serde_json::Value;

use super::json::{number, whole};
use crate::prices::Tokens;

#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// All input, cached or not.
    pub input: u32,
    pub output: u32,
    cache_read: u32,
    cache_write: u32,
    pub cost: Option<f64>,
}

impl Usage {
    pub(super) fn read(usage: &Value) -> Self {
        let details = &usage["prompt_tokens_details"];
        let upstream = &usage["cost_details"]["upstream_inference_cost"];
        // The second is DeepSeek's name for it, and the third Kimi's.
        let cached =
            [&details["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]];
        Self {
            input: count(&usage["prompt_tokens"]),
            output: count(&usage["completion_tokens"]),
            cache_read: cached.into_iter().map(count).max().unwrap_or(0),
            cache_write: count(&details["cache_write_tokens"]),
            cost: billed(&usage["cost"], &usage["is_byok"], upstream),
        }
    }

    /// From the server's record of a generation.
    pub(super) fn of_generation(data: &Value) -> Self {
        let either = |native: &str, plain: &str| count(&data[native]).max(count(&data[plain]));
        Self {
            input: either("native_tokens_prompt", "tokens_prompt"),
            output: either("native_tokens_completion", "tokens_completion"),
            cache_read: count(&data["native_tokens_cached"]),
            cache_write: 0,
            cost: billed(&data["total_cost"], &data["is_byok"], &data["upstream_inference_cost"]),
        }
    }

    pub fn total(self) -> u64 {
        u64::from(self.input) + u64::from(self.output)
    }

    pub fn tokens(self) -> Tokens {
        Tokens {
            // Gemini can count the same tokens as both read and written.
            input: self.input.saturating_sub(self.cache_read).saturating_sub(self.cache_write),
            output: self.output,
            read: self.cache_read,
            write_5m: self.cache_write,
            write_1h: 0,
        }
    }
}

fn count(value: &Value) -> u32 {
    whole(value).map_or(0, |number| number.try_into().unwrap_or(u32::MAX))
}

/// With the user's own provider key, the spending is in the upstream figure.
fn billed(cost: &Value, is_byok: &Value, upstream: &Value) -> Option<f64> {
    match number(upstream) {
        Some(upstream) if is_byok == true => Some(upstream + number(cost).unwrap_or(0.0)),
        _ => number(cost),
    }
}
