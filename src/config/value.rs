//! Reads one value of a config file, or says what was expected.

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeValue, ValueDeserializer};

use crate::prices::Price;
use crate::sys::globs::Globs;
use crate::ui::text;

pub type Item<'t> = Spanned<DeValue<'t>>;

pub fn unknown(kind: &str, given: &str, known: &[&str]) -> String {
    let given = text::shorten(given, 60);
    let distance = |name: &&&str| strsim::damerau_levenshtein(&given, name);
    match known.iter().min_by_key(distance).filter(|nearest| distance(nearest) <= 3) {
        Some(nearest) => format!("unknown {kind} `{given}`; did you mean `{nearest}`?"),
        None => format!("unknown {kind} `{given}`; use one of {}", known.join(", ")),
    }
}

pub fn choice<T: Copy>(value: &Item, choices: &[(&str, T)]) -> Result<T, String> {
    let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
    let given = value
        .get_ref()
        .as_str()
        .ok_or_else(|| format!("expected one of {}, in quotes", names.join(", ")))?;
    let spelt = |name: &str| name.trim().to_lowercase().replace('-', "_");
    let found = choices.iter().find(|(name, _)| spelt(name) == spelt(given));
    found.map(|(_, choice)| *choice).ok_or_else(|| unknown("value", given, &names))
}

pub fn number<T: TryFrom<u32>>(value: &Item) -> Result<T, String> {
    let integer = value
        .get_ref()
        .as_integer()
        .and_then(|integer| u32::from_str_radix(integer.as_str(), integer.radix()).ok());
    integer
        .and_then(|integer| integer.try_into().ok())
        .ok_or_else(|| "expected a whole number from 0 up, without quotes".to_owned())
}

pub fn number_or_off<T: TryFrom<u32>>(value: &Item) -> Result<Option<T>, String> {
    let word = value.get_ref().as_str().unwrap_or_default().trim().to_lowercase();
    if matches!(word.as_str(), "off" | "none") || value.get_ref().as_bool() == Some(false) {
        return Ok(None);
    }
    number(value).map(Some).map_err(|expected| expected + ", or \"off\"")
}

pub fn flag(value: &Item) -> Result<bool, String> {
    value.get_ref().as_bool().ok_or_else(|| "expected true or false, without quotes".to_owned())
}

pub fn strings(value: &Item) -> Result<Vec<String>, String> {
    let items = value.get_ref().as_array().and_then(|items| {
        items.iter().map(|item| item.get_ref().as_str().map(str::to_owned)).collect()
    });
    items.ok_or_else(|| "expected a list of strings, such as [\"a\", \"b\"]".to_owned())
}

pub fn globs(value: &Item) -> Result<Globs, String> {
    Globs::new(strings(value)?).map_err(|error| match error {
        ignore::Error::Glob { glob: Some(glob), err } => format!("`{glob}` is not a glob: {err}"),
        other => other.to_string(),
    })
}

pub fn price(value: &Item) -> Result<Price, String> {
    let price = Price::deserialize(ValueDeserializer::from(value.clone()))
        .map_err(|error| error.message().to_owned())?;
    let amounts =
        [price.input, price.output, price.cache_read, price.cache_write_5m, price.cache_write_1h];
    if amounts.iter().all(|amount| amount.is_finite() && *amount >= 0.0) {
        Ok(price)
    } else {
        Err("a price must be a number from 0 up".to_owned())
    }
}
