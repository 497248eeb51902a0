//! The YAML at the top of an agent's or a skill's file.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Context, Result};
use saphyr_parser::{Event, Parser, ScalarStyle};

/// Each top-level key with its texts: one, or those of a list. An alias shares its anchor's.
type Fields = BTreeMap<String, Vec<Rc<str>>>;

#[derive(Default)]
pub struct FrontMatter<'t> {
    fields: Fields,
    /// What follows it.
    pub body: &'t str,
}

impl<'t> FrontMatter<'t> {
    /// The client drops a file that does not start with `---`.
    pub fn of(text: &'t str) -> Option<Self> {
        let (yaml, body) = text.strip_prefix("---")?.split_once("\n---")?;
        let fields = parse(yaml)
            .unwrap_or_else(|| entries(yaml).iter().flat_map(|one| salvage(one)).collect());
        Some(Self { fields, body: body.trim() })
    }

    /// On one line.
    pub fn text(&self, key: &str) -> Option<String> {
        let words: Vec<&str> =
            self.fields.get(key)?.iter().flat_map(|text| text.split_whitespace()).collect();
        Some(words.join(" ")).filter(|text| !text.is_empty())
    }

    /// A list, or a text with commas or spaces between the names. `Bash(git diff)` is one name.
    pub fn names(&self, key: &str) -> Option<Vec<String>> {
        let mut in_brackets = false;
        let mut names = Vec::new();
        for text in self.fields.get(key)? {
            let parts = text.split(|c: char| {
                in_brackets = c == '(' || (in_brackets && c != ')');
                !in_brackets && (c.is_whitespace() || ",[]\"'".contains(c))
            });
            names.extend(parts.filter(|name| !name.is_empty()).map(str::to_owned));
        }
        Some(names)
    }
}

/// By events, since a tree would copy what each alias stands for, without bound.
fn parse(yaml: &str) -> Option<Fields> {
    let mut fields = Fields::new();
    let mut anchors = BTreeMap::new();
    let mut depth = 0;
    let mut key: Option<String> = None;
    let mut texts: Vec<Rc<str>> = Vec::new();
    for event in Parser::new_from_str(yaml) {
        let mut is_null = false;
        match event.ok()?.0 {
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                depth += 1;
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            Event::Scalar(text, ScalarStyle::Plain, ..)
                if matches!(&*text, "" | "~" | "null" | "Null" | "NULL") =>
            {
                is_null = true;
            }
            Event::Scalar(text, _, anchor, _) => {
                texts.push(text.as_ref().into());
                anchors.insert(anchor, texts.last()?.clone());
            }
            Event::Alias(anchor) if depth == 1 && key.is_some() => {
                texts.extend(anchors.get(&anchor).cloned());
            }
            Event::Alias(_) => {}
            _ => continue,
        }
        if depth == 1 {
            let whole = std::mem::take(&mut texts);
            match key.take() {
                None => key = Some(whole.concat()),
                Some(key) if !is_null => drop(fields.insert(key, whole)),
                Some(_) => {}
            }
        }
    }
    Some(fields)
}

fn key_of(line: &str) -> Option<&str> {
    let (key, _) = line.split_once(':')?;
    (!key.starts_with([' ', '\t', '-', '#'])).then(|| key.trim_end().trim_matches(['"', '\'']))
}

/// Each key's line with those that continue it.
fn entries(yaml: &str) -> Vec<String> {
    let mut entries: Vec<String> = Vec::new();
    for line in yaml.split_inclusive('\n') {
        match entries.last_mut() {
            Some(entry) if key_of(line).is_none() => *entry += line,
            _ => entries.push(line.to_owned()),
        }
    }
    entries
}

/// The client forgives what is not YAML, such as a colon in a description. Such a value is its text.
fn salvage(entry: &str) -> Fields {
    parse(entry).unwrap_or_else(|| {
        let value = entry.split_once(':').map_or("", |(_, value)| value);
        key_of(entry).map(|key| (key.to_owned(), vec![value.into()])).into_iter().collect()
    })
}

/// A file's text with one key set, and every other byte as it was.
pub fn with_field(text: &str, key: &str, value: &str) -> Result<String> {
    let line = format!("{key}: {value}{}", if text.contains("\r\n") { "\r\n" } else { "\n" });
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    let end = lines.iter().skip(1).position(|line| line.starts_with("---"));
    let end = 1 + end.context("its front matter has no end")?;
    let old = match lines[..end].iter().rposition(|line| key_of(line) == Some(key)) {
        Some(at) => {
            let rest = lines[at + 1..end].iter().take_while(|line| line.starts_with([' ', '\t']));
            at..at + 1 + rest.count()
        }
        None => end..end,
    };
    lines.splice(old, [line.as_str()]);
    Ok(lines.concat())
}
