//! Reads a tree of settings into serde types: lenient about spelling, and plain about what is wrong.

use std::fmt;

use serde::de::value::{MapDeserializer, SeqDeserializer, StrDeserializer};
use serde::de::{DeserializeOwned, Error, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::sys::globs::Globs;
use crate::ui::text;

pub fn read<T: DeserializeOwned>(tree: &Value) -> Result<T, String> {
    T::deserialize(Reader(tree)).map_err(|mistake| mistake.0)
}

pub fn unknown(kind: &str, given: &str, known: &[&str]) -> String {
    let given = text::shorten(given, 60);
    let distance = |name: &&&str| strsim::damerau_levenshtein(&given, name);
    match known.iter().min_by_key(distance).filter(|nearest| distance(nearest) <= 3) {
        Some(nearest) => format!("unknown {kind} `{given}`; did you mean `{nearest}`?"),
        None => format!("unknown {kind} `{given}`; use one of {}", known.join(", ")),
    }
}

pub fn or_off<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    from: D,
) -> Result<Option<T>, D::Error> {
    let value = Value::deserialize(from)?;
    let word = value.as_str().unwrap_or_default().trim().to_lowercase();
    if word == "off" || word == "none" || value == false {
        return Ok(None);
    }
    read(&value).map(Some).map_err(|expected| Error::custom(expected + ", or \"off\""))
}

/// For a number that would make no sense as zero, which then means off as well.
pub fn positive_or_off<'de, D: Deserializer<'de>, T: DeserializeOwned + Default + PartialEq>(
    from: D,
) -> Result<Option<T>, D::Error> {
    Ok(or_off(from)?.filter(|number| *number != T::default()))
}

pub fn percentage_or_off<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u32>, D::Error> {
    match or_off(from)? {
        Some(101..) => Err(Error::custom("expected a percentage from 0 to 100")),
        percentage => Ok(percentage),
    }
}

pub fn extensions<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let items = Vec::<String>::deserialize(from)?;
    let each = items.iter().flat_map(|item| item.split([',', ' '])).filter(|one| !one.is_empty());
    Ok(each.map(|one| one.trim_start_matches(['*', '.']).to_lowercase()).collect())
}

pub fn globs<'de, D: Deserializer<'de>>(from: D) -> Result<Globs, D::Error> {
    Globs::new(Vec::deserialize(from)?).map_err(Error::custom)
}

#[derive(Debug)]
struct Mistake(String);

impl fmt::Display for Mistake {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Mistake {}

impl Error for Mistake {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(message.to_string())
    }

    fn unknown_field(given: &str, known: &'static [&'static str]) -> Self {
        Self(unknown("key", given, known))
    }
}

struct Reader<'a>(&'a Value);

impl<'de> IntoDeserializer<'de, Mistake> for Reader<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// Small enough that no sum or product of settings overflows.
fn is_whole(value: &Value) -> bool {
    value.as_u64().is_some_and(|number| u32::try_from(number).is_ok())
}

fn is_amount(value: &Value) -> bool {
    value.as_f64().is_some_and(|number| number >= 0.0)
}

macro_rules! expecting {
    ($($method:ident: $fits:expr, $expected:literal;)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
            if !$fits(self.0) {
                return Err(Mistake::custom(concat!("expected ", $expected)));
            }
            self.deserialize_any(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'de> {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        match self.0 {
            Value::Array(items) => {
                visitor.visit_seq(SeqDeserializer::new(items.iter().map(Reader)))
            }
            Value::Object(table) => {
                let entries = table.iter().map(|(key, value)| (key.as_str(), Reader(value)));
                visitor.visit_map(MapDeserializer::new(entries))
            }
            plain => plain.deserialize_any(visitor).map_err(Mistake::custom),
        }
    }

    expecting! {
        deserialize_bool: Value::is_boolean, "true or false, without quotes";
        deserialize_u32: is_whole, "a whole number from 0 up, without quotes";
        deserialize_u64: is_whole, "a whole number from 0 up, without quotes";
        deserialize_f64: is_amount, "a number from 0 up, without quotes";
        deserialize_string: Value::is_string, "text in quotes";
        deserialize_seq: Value::is_array, "a list of strings, such as [\"a\", \"b\"]";
        deserialize_map: Value::is_object, "a table";
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_some(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        names: &[&str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        let Some(given) = self.0.as_str() else {
            return Err(Mistake(format!("expected one of {}, in quotes", names.join(", "))));
        };
        let spelt = |name: &str| name.trim().to_lowercase().replace('-', "_");
        match names.iter().find(|name| spelt(name) == spelt(given)) {
            Some(name) => visitor.visit_enum(StrDeserializer::new(name)),
            None => Err(Mistake(unknown("value", given, names))),
        }
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 f32 char str bytes byte_buf unit unit_struct newtype_struct tuple
        tuple_struct identifier ignored_any
    }
}
