//! A JSON object, split into its members and decoded only where it is asked about.
//!
//! Deriving `Deserialize` would be shorter, but a lone surrogate in a file's content or one field of
//! an unexpected type would then fail the whole payload, and with it the gate.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, anyhow};
use serde::de::Visitor;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

#[derive(Default, Serialize, Deserialize)]
pub struct Payload<'a>(#[serde(borrow)] BTreeMap<String, &'a RawValue>);

impl<'a> Payload<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        // The parser's own words could quote the payload, which may hold a secret.
        serde_json::from_str(text).map_err(|_| anyhow!("the payload is not a valid JSON object"))
    }

    /// A member, if it has the type that is asked for.
    pub fn get<T: Deserialize<'a>>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.0.get(key)?.get()).ok()
    }

    /// A member that is a string, and not an empty one.
    pub fn text(&self, key: &str) -> Option<String> {
        let mut json = serde_json::Deserializer::from_str(self.0.get(key)?.get());
        json.deserialize_bytes(Lossy).ok().filter(|text| !text.is_empty())
    }

    /// A member that is an object, or else an empty one.
    pub fn object(&self, key: &str) -> Self {
        self.get(key).unwrap_or_default()
    }

    /// A member that is a list of objects, or else an empty one.
    pub fn list(&self, key: &str) -> Vec<Self> {
        self.get(key).unwrap_or_default()
    }

    /// Whether a member is a string with this plain start, without decoding the rest.
    pub fn starts_with(&self, key: &str, start: &str) -> bool {
        let text = self.raw(key).and_then(|raw| raw.strip_prefix('"'));
        text.is_some_and(|text| text.starts_with(start))
    }

    /// A member's JSON, as it was sent.
    pub fn raw(&self, key: &str) -> Option<&'a str> {
        Some(self.0.get(key)?.get())
    }

    pub fn set(&mut self, key: &str, value: &'a RawValue) {
        self.0.insert(key.to_owned(), value);
    }
}

/// Read as bytes, a string may hold a lone surrogate.
pub struct Lossy;

impl Visitor<'_> for Lossy {
    type Value = String;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}
