//! Edits JSON text by splicing at the parser's ranges, so that every other byte stays as it is and
//! a removal is the exact inverse of an insertion. jsonc-parser's own editing is not: it spreads an
//! object that was written on one line over several, and leaves it so.

use std::ops::Range;

use anyhow::{Context, Result, bail};
use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde::Serialize;
use serde_json::Value;

use crate::sys::content::BOM;

/// Strictly, as the client does: the range parser alone would accept comments and trailing commas.
pub fn parse(text: &str) -> Result<Value> {
    let body = text.trim_start_matches(BOM);
    if body.trim().is_empty() {
        return Ok(serde_json::json!({}));
    }
    match serde_json::from_str(body) {
        Ok(value @ Value::Object(_)) => Ok(value),
        Ok(_) => bail!("line 1: expected a JSON object"),
        Err(error) => {
            let line = body.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
            let at_comment = line.as_bytes().get(error.column().saturating_sub(1)) == Some(&b'/');
            bail!(
                "not valid JSON: {error}{}",
                if at_comment { " (JSON has no comments)" } else { "" }
            )
        }
    }
}

pub fn same(one: &str, other: &str) -> bool {
    parse(one).ok().is_some_and(|one| Some(one) == parse(other).ok())
}

/// Places are JSON pointers, such as `/hooks/PreToolUse/0`.
pub struct Document {
    pub text: String,
}

struct Place {
    value: Range<usize>,
    /// An object's members, keys included, or an array's elements.
    children: Vec<Range<usize>>,
    /// Its position among its parent's children.
    position: usize,
}

impl Document {
    pub fn new(text: &str) -> Result<Self> {
        parse(text)?;
        let blank = text.trim_start_matches(BOM).trim().is_empty();
        Ok(Self { text: if blank { format!("{}{{}}\n", text.trim()) } else { text.to_owned() } })
    }

    pub fn get(&self, pointer: &str) -> Value {
        parse(&self.text).ok().and_then(|root| root.pointer(pointer).cloned()).unwrap_or_default()
    }

    fn place(&self, pointer: &str) -> Result<Place> {
        let body = self.text.trim_start_matches(BOM);
        let shift = |range: jsonc_parser::common::Range| {
            range.start + self.text.len() - body.len()..range.end + self.text.len() - body.len()
        };
        let root = jsonc_parser::parse_to_ast(
            body,
            &jsonc_parser::CollectOptions::default(),
            &jsonc_parser::ParseOptions::default(),
        )?
        .value;
        let mut node = root.as_ref().context("the file is empty")?;
        let mut position = 0;
        for step in pointer.split('/').skip(1) {
            let child = match node {
                // Of two equal keys, the client reads the last.
                ast::Value::Object(object) => object
                    .properties
                    .iter()
                    .enumerate()
                    .rfind(|(_, one)| one.name.as_str() == step)
                    .map(|(at, one)| (&one.value, at)),
                ast::Value::Array(array) => {
                    step.parse().ok().and_then(|at: usize| Some((array.elements.get(at)?, at)))
                }
                _ => None,
            };
            (node, position) = child.with_context(|| format!("{pointer} is missing"))?;
        }
        let children = match node {
            ast::Value::Object(object) => {
                object.properties.iter().map(|one| shift(one.range)).collect()
            }
            ast::Value::Array(array) => {
                array.elements.iter().map(|one| shift(one.range())).collect()
            }
            _ => Vec::new(),
        };
        Ok(Place { value: shift(node.range()), children, position })
    }

    pub fn raw(&self, pointer: &str) -> Option<&str> {
        self.place(pointer).ok().map(|place| &self.text[place.value])
    }

    pub fn line(&self, pointer: &str) -> usize {
        self.place(pointer)
            .map_or(1, |place| crate::ui::text::line_of(&self.text, place.value.start))
    }

    fn newline(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }

    fn indent_at(&self, offset: usize) -> &str {
        let line = &self.text[self.text[..offset].rfind('\n').map_or(0, |end| end + 1)..offset];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    /// The file's own indent, or `None` if it is written on one line.
    fn unit(&self) -> Result<Option<String>> {
        let root = self.place("")?;
        let on_lines = self.text[root.value].contains('\n');
        let indent = root
            .children
            .first()
            .map(|first| self.indent_at(first.start))
            .filter(|indent| !indent.is_empty());
        Ok((on_lines || root.children.is_empty()).then(|| indent.unwrap_or("  ").to_owned()))
    }

    fn render(&self, value: &Value, indent: &str) -> Result<String> {
        let Some(unit) = self.unit()? else {
            return Ok(value.to_string());
        };
        let mut bytes = Vec::new();
        value.serialize(&mut serde_json::Serializer::with_formatter(
            &mut bytes,
            serde_json::ser::PrettyFormatter::with_indent(unit.as_bytes()),
        ))?;
        Ok(String::from_utf8(bytes)?.replace('\n', &format!("{}{indent}", self.newline())))
    }

    /// Adds a last member to an object, or without a key, a last element to an array.
    pub fn append(&mut self, pointer: &str, key: Option<&str>, value: &Value) -> Result<()> {
        let place = self.place(pointer)?;
        let indent = match place.children.last() {
            Some(last) => self.indent_at(last.start).to_owned(),
            None => {
                self.indent_at(place.value.start).to_owned() + &self.unit()?.unwrap_or_default()
            }
        };
        let key = key.map(|key| format!("{}: ", Value::from(key))).unwrap_or_default();
        self.insert_raw(pointer, usize::MAX, &(key + &self.render(value, &indent)?))
    }

    /// Inserts text as the child at `position`, or as the last, spaced like its neighbours.
    pub fn insert_raw(&mut self, pointer: &str, position: usize, raw: &str) -> Result<()> {
        let place = self.place(pointer)?;
        let (range, text) = if let Some(last) = place.children.last() {
            let before = &self.text[..last.start];
            let space = &before[before.trim_end().len()..];
            match place.children.get(position) {
                Some(next) => (next.start..next.start, format!("{raw},{space}")),
                None => (last.end..last.end, format!(",{space}{raw}")),
            }
        } else {
            let outer = format!("{}{}", self.newline(), self.indent_at(place.value.start));
            let text = self
                .unit()?
                .map_or_else(|| raw.to_owned(), |unit| format!("{outer}{unit}{raw}{outer}"));
            (place.value.start + 1..place.value.end - 1, text)
        };
        self.splice(range, &text)
    }

    pub fn replace(&mut self, pointer: &str, value: &Value) -> Result<()> {
        let range = self.place(pointer)?.value;
        let text = self.render(value, self.indent_at(range.start))?;
        self.splice(range, &text)
    }

    pub fn replace_raw(&mut self, pointer: &str, raw: &str) -> Result<()> {
        self.splice(self.place(pointer)?.value, raw)
    }

    pub fn remove(&mut self, pointer: &str) -> Result<()> {
        let at = self.place(pointer)?.position;
        let parent = self.place(parent_of(pointer))?;
        let range = match (at.checked_sub(1), parent.children.get(at + 1)) {
            (Some(previous), _) => parent.children[previous].end..parent.children[at].end,
            (None, Some(next)) => parent.children[at].start..next.start,
            (None, None) => parent.value.start + 1..parent.value.end - 1,
        };
        self.splice(range, "")
    }

    /// Removes a value, then each container that this empties, unless `original` had it too.
    pub fn remove_and_prune(&mut self, pointer: &str, original: &Self) -> Result<()> {
        self.remove(pointer)?;
        let parent = parent_of(pointer);
        if !self.place(parent)?.children.is_empty() {
            return Ok(());
        }
        match original.place(parent) {
            Ok(place) if place.children.is_empty() => {
                self.replace_raw(parent, &original.text[place.value])
            }
            _ if parent.is_empty() => Ok(()),
            _ => self.remove_and_prune(parent, original),
        }
    }

    fn splice(&mut self, range: Range<usize>, text: &str) -> Result<()> {
        self.text.replace_range(range, text);
        parse(&self.text).map(drop).context("editing it would have broken it")
    }
}

pub fn parent_of(pointer: &str) -> &str {
    pointer.rsplit_once('/').map_or("", |(parent, _)| parent)
}
