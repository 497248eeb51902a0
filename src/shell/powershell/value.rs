//! What flows down a pipeline. Text may have gaps, as everywhere in `shell/`.

use crate::shell::partial;

pub type Value = Vec<Item>;

#[derive(Clone)]
pub enum Item {
    Text(String),
    /// A program's own output, which nobody typed.
    Printed(String),
    /// A file or folder, by its path.
    File(String),
    Truth(bool),
    /// A script block's source.
    Block(String),
    Table(Vec<(String, Value)>),
    /// A .NET type, in lower case and without `System.`.
    Type(String),
}

impl Item {
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) | Self::Printed(text) | Self::File(text) | Self::Block(text) => {
                text.clone()
            }
            Self::Truth(truth) => if *truth { "True" } else { "False" }.to_owned(),
            Self::Table(_) | Self::Type(_) => partial::unknown(),
        }
    }

    pub fn size(&self) -> usize {
        32 + match self {
            Self::Text(text) | Self::Printed(text) | Self::File(text) | Self::Block(text) => {
                text.len()
            }
            Self::Table(entries) => {
                entries.iter().flat_map(|(_, value)| value).map(Self::size).sum()
            }
            Self::Truth(_) | Self::Type(_) => 0,
        }
    }

    pub fn of_type(name: &str) -> Self {
        Self::Type(
            name.trim_matches(['[', ']']).to_lowercase().trim_start_matches("system.").to_owned(),
        )
    }
}

pub fn unknown() -> Value {
    of(partial::unknown())
}

pub fn of(text: impl Into<String>) -> Value {
    vec![Item::Text(text.into())]
}

pub fn joined(value: &[Item], separator: &str) -> String {
    value.iter().map(Item::text).collect::<Vec<_>>().join(separator)
}

pub fn text(value: &[Item]) -> String {
    joined(value, " ")
}

pub fn lines(value: &[Item]) -> String {
    value.iter().flat_map(|item| [item.text(), "\n".to_owned()]).collect()
}

pub fn truth(value: &[Item]) -> Option<bool> {
    if let [Item::Truth(truth)] = value { Some(*truth) } else { None }
}

/// `+`, which joins text and extends a list.
pub fn sum(mut left: Value, right: Value) -> Value {
    let is_number = |text: &String| text.parse::<f64>().is_ok();
    match &left[..] {
        [Item::Text(number)] if is_number(number) => unknown(),
        [one] => of(one.text() + &text(&right)),
        _ => {
            left.extend(right);
            left
        }
    }
}
