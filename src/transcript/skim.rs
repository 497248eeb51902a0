//! Walks JSON without decoding it. Nearly all of a transcript is text whose size alone matters, and
//! `serde_json` checks every escape even in a string that it skips, which took most of a report's time.

use std::borrow::Cow;

use serde::Deserializer;

use crate::host::Lossy;

/// A place in a document. Its methods give `None` if the document is corrupt there.
pub struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
}

/// A value as it is spelt. One that is absent is empty.
#[derive(Clone, Copy, Default)]
pub struct Raw<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    /// The next byte that is not white space.
    pub fn peek(&mut self) -> Option<u8> {
        while self.bytes.get(self.at)?.is_ascii_whitespace() {
            self.at += 1;
        }
        Some(self.bytes[self.at])
    }

    fn take(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    /// Has `read` pass over the value of each member. Any other value counts as an empty object.
    pub fn members(
        &mut self,
        mut read: impl FnMut(&'a [u8], &mut Self) -> Option<()>,
    ) -> Option<()> {
        self.sequence(b'{', b'}', |cursor| {
            let key = cursor.value()?.0.strip_prefix(b"\"")?.strip_suffix(b"\"")?;
            if cursor.take(b':') { read(key, cursor) } else { None }
        })
    }

    /// The same for a list.
    pub fn items(&mut self, read: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.sequence(b'[', b']', read)
    }

    fn sequence(
        &mut self,
        open: u8,
        close: u8,
        mut read: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        if !self.take(open) {
            return self.skip();
        }
        while !self.take(close) {
            read(self)?;
            if !self.take(b',') && self.peek()? != close {
                return None;
            }
        }
        Some(())
    }

    pub fn skip(&mut self) -> Option<()> {
        self.value().map(drop)
    }

    pub fn value(&mut self) -> Option<Raw<'a>> {
        self.peek()?;
        let start = self.at;
        let mut depth = 0_usize;
        loop {
            match *self.bytes.get(self.at)? {
                b'"' => self.at = closing_quote(self.bytes, self.at + 1)?,
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth = depth.checked_sub(1)?,
                _ if depth == 0 => {
                    let rest = &self.bytes[start..];
                    self.at += rest.iter().position(|byte| matches!(byte, b',' | b'}' | b']'))?;
                    return Some(Raw(self.bytes[start..self.at].trim_ascii_end()));
                }
                _ => {}
            }
            self.at += 1;
            if depth == 0 {
                return Some(Raw(&self.bytes[start..self.at]));
            }
        }
    }
}

/// Of the string whose text begins at `at`.
fn closing_quote(bytes: &[u8], mut at: usize) -> Option<usize> {
    at += memchr::memchr(b'"', &bytes[at..])?;
    loop {
        let backslashes = bytes[..at].iter().rev().take_while(|byte| **byte == b'\\').count();
        if backslashes % 2 == 0 {
            return Some(at);
        }
        at = next_quote_that_may_close(bytes, at + 1)?;
    }
}

/// Passes over `\"`, eight bytes at a time: a search for each quote is slow where they are dense.
fn next_quote_that_may_close(bytes: &[u8], mut at: usize) -> Option<usize> {
    const ONES: u64 = u64::MAX / 0xFF;
    const LOW_BITS: u64 = ONES * 0x7F;
    // The top bit of each byte of the word that is this one.
    let marks = |word: u64, byte: u8| {
        let difference = word ^ (ONES * u64::from(byte));
        !(((difference & LOW_BITS) + LOW_BITS) | difference | LOW_BITS)
    };
    let mut backslashes_before = 0;
    while let Some(word) = bytes[at..].first_chunk() {
        let word = u64::from_le_bytes(*word);
        let backslashes = marks(word, b'\\');
        let one_back = backslashes << 8 | backslashes_before >> 56;
        let two_back = backslashes << 16 | backslashes_before >> 48;
        let found = marks(word, b'"') & (!one_back | two_back);
        if found != 0 {
            return Some(at + found.trailing_zeros() as usize / 8);
        }
        backslashes_before = backslashes;
        at += 8;
    }
    Some(at + memchr::memchr(b'"', &bytes[at..])?)
}

impl<'a> Raw<'a> {
    /// A member of an object.
    pub fn get(self, wanted: &str) -> Self {
        let mut found = Self::default();
        Cursor::new(self.0).members(|key, cursor| {
            let value = cursor.value()?;
            if key == wanted.as_bytes() {
                found = value;
                return None;
            }
            Some(())
        });
        found
    }

    pub fn size(self) -> u32 {
        self.0.len().try_into().unwrap_or(u32::MAX)
    }

    pub fn is_true(self) -> bool {
        self.0 == b"true"
    }

    /// What stands between a string's quotes. Anything else has nothing.
    pub fn spelling(self) -> &'a [u8] {
        match self.0 {
            [b'"', inside @ .., b'"'] => inside,
            _ => &[],
        }
    }

    /// A string, unless it is empty.
    pub fn text(self) -> Option<Cow<'a, str>> {
        match self.spelling() {
            [] => None,
            spelling => Some(unescape(spelling)),
        }
    }

    /// The first few hundred bytes of a string.
    pub fn start(self) -> Cow<'a, str> {
        const ENOUGH: usize = 400;
        const LONGEST_ESCAPE: usize = "\\u0000".len();
        let spelling = self.spelling();
        if spelling.len() <= ENOUGH {
            return unescape(spelling);
        }
        let mut start = &spelling[..ENOUGH];
        if let Some(last) = memchr::memrchr(b'\\', start)
            && last + LONGEST_ESCAPE > ENOUGH
        {
            start = &start[..last];
            while let [rest @ .., b'\\'] = start {
                start = rest;
            }
        }
        unescape(start)
    }

    pub fn mentions(self, words: &str) -> bool {
        memchr::memmem::find(self.0, words.as_bytes()).is_some()
    }
}

fn unescape(spelling: &[u8]) -> Cow<'_, str> {
    if !spelling.contains(&b'\\') {
        return str::from_utf8(spelling)
            .map_or_else(|_| String::from_utf8_lossy(spelling), Cow::from);
    }
    let quoted = [b"\"", spelling, b"\""].concat();
    serde_json::Deserializer::from_slice(&quoted)
        .deserialize_bytes(Lossy)
        .unwrap_or_default()
        .into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_string_ends_where_serde_json_says() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces = ["\"", "\\", "\\\\", "\n", "a", "long words", "}", "]", ",", "파", "\u{1}"];
        for _ in 0..3000 {
            let text: String =
                (0..random.usize(1..300)).filter_map(|_| random.choice(pieces)).collect();
            let document = json!({ "nested": [{ "text": text }, 1], "text": text, "last": true });
            for spelt in [format!("{document}"), format!("{document:#}")] {
                let raw = Raw(spelt.as_bytes());
                assert_eq!(raw.get("text").text().unwrap(), text);
                assert!(raw.get("last").is_true());
                let start = raw.get("text").start();
                let start = start.trim_end_matches('\u{FFFD}');
                assert!(text.starts_with(start) && start.len() >= text.len().min(50), "{text:?}");
                let cut = &spelt.as_bytes()[..random.usize(..spelt.len())];
                assert!(Cursor::new(cut).members(|_, cursor| cursor.skip()).is_none());
            }
        }
    }
}
