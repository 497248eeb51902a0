//! A JSON object, split into its members and decoded only where it is asked about.
//!
//! Deriving `Deserialize` would be shorter, but a lone surrogate in a file's content or one field of
//! an unexpected type would then fail the whole payload, and with it the gate.

use std::fmt;

use anyhow::{Context, Result, bail};
use serde::Deserializer as _;
use serde::de::{IgnoredAny, Visitor};

#[derive(Default)]
pub struct Payload<'a> {
    /// Raw keys, with their quotes, and raw values.
    members: Vec<(&'a [u8], &'a [u8])>,
}

impl<'a> Payload<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut rest = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
        if !eat(&mut rest, b'{') {
            bail!("the payload is not a JSON object");
        }
        let mut members = Vec::new();
        while !eat(&mut rest, b'}') {
            let separated = members.is_empty() || eat(&mut rest, b',');
            let key = value(&mut rest).filter(|_| separated && eat(&mut rest, b':'));
            members.push(key.zip(value(&mut rest)).context("the payload is not valid JSON")?);
        }
        Ok(Self { members })
    }

    fn raw(&self, key: &str) -> Option<&'a [u8]> {
        self.members.iter().rfind(|(name, _)| is_key(name, key)).map(|(_, value)| *value)
    }

    /// A member that is a string, and not an empty one.
    pub fn text(&self, key: &str) -> Option<String> {
        let raw = self.raw(key).filter(|raw| raw.starts_with(b"\""))?;
        serde_json::Deserializer::from_slice(raw)
            .deserialize_bytes(Lossy)
            .ok()
            .filter(|text| !text.is_empty())
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.raw(key) == Some(b"true")
    }

    /// A member that is an object, or else an empty one.
    pub fn object(&self, key: &str) -> Self {
        self.raw(key).and_then(|raw| Self::parse(raw).ok()).unwrap_or_default()
    }

    /// This object's JSON with one member set. The others keep their exact bytes.
    pub fn with(&self, key: &str, value: &str) -> Vec<u8> {
        let kept = self.members.iter().filter(|(name, _)| !is_key(name, key));
        let mut json = vec![b'{'];
        for (name, value) in kept {
            json.extend([name, &b":"[..], value, b","].concat());
        }
        json.extend(format!("\"{key}\":{}}}", serde_json::Value::from(value)).bytes());
        json
    }
}

fn is_key(raw: &[u8], key: &str) -> bool {
    raw.len() == key.len() + 2 && &raw[1..=key.len()] == key.as_bytes()
}

fn eat(rest: &mut &[u8], byte: u8) -> bool {
    rest.trim_ascii_start().strip_prefix(&[byte]).map(|after| *rest = after).is_some()
}

fn value<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let mut values = serde_json::Deserializer::from_slice(rest).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    let (value, after) = rest.split_at(values.byte_offset());
    *rest = after;
    Some(value.trim_ascii_start())
}

struct Lossy;

impl Visitor<'_> for Lossy {
    type Value = String;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        let text = String::from_utf8_lossy(bytes);
        // These noncharacters are our own marks for gaps and unquoted characters.
        let is_reserved = |c: char| ('\u{FDD0}'..='\u{FDEF}').contains(&c);
        Ok(if text.is_ascii() { text.into_owned() } else { text.replace(is_reserved, "\u{FFFD}") })
    }
}
