//! Methods and attributes of strings, paths, lists and maps.

use super::Language::{JavaScript, Perl, Python, Ruby};
use super::expression::{extension_test, regex_test};
use super::interpreter::Interpreter;
use super::value::{Arguments, CLASS_KEY, Test, Value};
use crate::shell::partial::{self, MEMBER, OUTPUT};

/// Longer strings are file contents, not paths, so there is no point in transforming them.
const LONGEST_PATH: usize = 4096;

impl<'t> Interpreter<'t, '_> {
    pub fn attribute(&mut self, value: &Value<'t>, name: &'t str) -> Value<'t> {
        let known = match value {
            Value::Library(_) => Some(self.library_member(value, name)),
            Value::Text(path) | Value::File(path)
                if !value.is_unknown() || path.contains([MEMBER, OUTPUT]) =>
            {
                match name {
                    "name" if matches!(value, Value::File(_)) => Some(Value::Text(path.clone())),
                    "stdout" | "path" => Some(Value::Text(path.clone())),
                    _ => path_part(path, name),
                }
            }
            _ => value.get(name),
        };
        // A class's constants are kept among the variables.
        let constant = || match value {
            Value::Map(_) | Value::Class(_) => self.lookup(name),
            _ => None,
        };
        known.or_else(constant).unwrap_or_else(Value::unknown)
    }

    /// In Python a method is looked up in the receiver's class. Only where that is unknown does the
    /// name alone decide, and never for a string, a list or a file.
    fn method_of(&self, receiver: &Value<'t>, name: &str) -> Option<Value<'t>> {
        match receiver.get(CLASS_KEY).as_ref().unwrap_or(receiver) {
            _ if self.language != Python => self.methods.get(name).cloned(),
            Value::Class(class) => class.methods.get(name).cloned(),
            unknown if unknown.is_unknown() => self.methods.get(name).cloned(),
            _ => None,
        }
    }

    pub fn method(
        &mut self,
        receiver: &Value<'t>,
        name: &'t str,
        arguments: &Arguments<'t>,
    ) -> Value<'t> {
        let known = match receiver {
            Value::Library(_) if name == "then" => {
                return self.call(&arguments.at(0), &Arguments::of(vec![receiver.clone()]));
            }
            Value::Library(_) => {
                let callee = self.library_member(receiver, name);
                return self.call(&callee, arguments);
            }
            Value::List(_) => self.list_method(receiver, name, arguments),
            Value::Map(_) => self.map_method(receiver, name, arguments),
            Value::Regex(regex) => Some(regex_test(regex, &arguments.text(0)).into()),
            Value::File(_) if name.starts_with("read") => Some(OUTPUT.to_string().into()),
            Value::Text(text) => (self.path_method(text, name, arguments))
                .or_else(|| string_method(text, name, arguments))
                .or_else(|| match name {
                    "join" => None,
                    _ => self.list_method(receiver, name, arguments),
                }),
            _ => None,
        };
        known.unwrap_or_else(|| match self.method_of(receiver, name) {
            Some(method) => self.invoke_on(receiver, &method, arguments),
            None => self.call_back(arguments),
        })
    }

    /// `argparse`, whose parser here is simply the map of values that it will return.
    fn add_argument(&self, parser: &Value<'t>, declared: &Arguments<'t>) {
        let names = declared.strings();
        let Some(name) = names.last() else { return };
        let given = &self.arguments;
        let is_option_value =
            |at: usize| at > 0 && given[at - 1].starts_with('-') && !given[at - 1].contains('=');
        let mut operands = given
            .iter()
            .enumerate()
            .filter(|(at, word)| !word.starts_with('-') && !is_option_value(*at))
            .map(|(_, word)| word.as_str());
        let value = if name.starts_with('-') {
            let attached = given.iter().find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
            attached
                .or_else(|| {
                    Some(given.windows(2).find(|pair| names.contains(&pair[0]))?[1].as_str())
                })
                .map(Value::from)
        } else {
            let earlier = parser.items().iter().filter(|key| key.text().is_empty()).count();
            parser.set("".into(), Value::unknown());
            if declared.named("nargs").is_some() {
                Some(Value::texts(operands.skip(earlier)))
            } else {
                operands.nth(earlier).map(Value::from)
            }
        };
        let value = value.or_else(|| declared.named("default")).unwrap_or_else(Value::unknown);
        parser.set(name.trim_start_matches('-').replace('-', "_").into(), value);
    }

    fn map_method(
        &mut self,
        map: &Value<'t>,
        name: &str,
        arguments: &Arguments<'t>,
    ) -> Option<Value<'t>> {
        let Value::Map(entries) = map else { return None };
        let pairs = || {
            entries
                .borrow()
                .iter()
                .map(|(key, value)| Value::list([Value::Text(key.clone()), value.clone()]))
                .collect::<Vec<_>>()
        };
        match name {
            "items" | "entries" => Some(Value::list(pairs())),
            "add_argument" => {
                self.add_argument(map, arguments);
                Some(Value::unknown())
            }
            "parse_args" => Some(map.clone()),
            "update" => {
                map.merge(&arguments.at(0));
                Some(map.clone())
            }
            "keys" => Some(Value::list(map.items())),
            "values" => Some(Value::list(entries.borrow().iter().map(|(_, value)| value.clone()))),
            "get" | "fetch" => map.get(&arguments.text(0)),
            "setdefault" | "set" => {
                map.set(arguments.text(0), arguments.at(1));
                Some(arguments.at(1))
            }
            "each" | "each_pair" => self.list_method(&Value::list(pairs()), "each", arguments),
            _ => map.get(name).map(|member| self.call(&member, arguments)),
        }
    }

    pub fn list_method(
        &mut self,
        list: &Value<'t>,
        name: &str,
        arguments: &Arguments<'t>,
    ) -> Option<Value<'t>> {
        Some(match name {
            "append" | "push" | "add" => {
                for item in &arguments.positional {
                    list.push(self.narrowed(item.clone()));
                }
                list.clone()
            }
            "extend" | "update" => {
                list.push(arguments.at(0).items());
                list.clone()
            }
            "concat" => Value::list(list.items().into_iter().chain(arguments.at(0).spread())),
            "sort" | "reverse" | "uniq" | "to_a" | "copy" | "flat" | "flatten" => list.clone(),
            "slice" | "drop" => {
                Value::list(list.items().into_iter().skip(arguments.text(0).parse().unwrap_or(0)))
            }
            "first" | "shift" => take_first(list, name == "shift"),
            "last" | "pop" => list.get("-1")?,
            "join" => list.strings().join(&arguments.text(0)).into(),
            "includes" | "include?" | "has" => extension_test(&arguments.at(0), list).into(),
            "forEach" | "each" | "each_with_index" | "map" | "flatMap" | "flat_map" | "filter"
            | "select" => self.apply_to_each(list, name, arguments.positional.last()?),
            _ => return None,
        })
    }

    fn apply_to_each(&mut self, list: &Value<'t>, name: &str, callback: &Value<'t>) -> Value<'t> {
        let results = Value::list([]);
        for item in list.items() {
            let unpacks = self.language == Ruby && name != "each_with_index";
            let given = if unpacks { item.spread() } else { vec![item.clone()] };
            let result = self.call(callback, &Arguments::of(given));
            let test = result.test();
            results.push(match (name, test.if_true) {
                ("filter" | "select", _) if test.answer == Some(false) => vec![],
                ("filter" | "select", Some(endings)) => {
                    Value::texts(partial::narrow(&item.text(), &endings)).items()
                }
                ("filter" | "select", None) => vec![item],
                ("flatMap" | "flat_map", _) => result.spread(),
                _ => vec![result],
            });
        }
        results
    }

    /// `pathlib.Path`, Ruby's `Pathname` and Perl's `Path::Tiny`.
    fn path_method(
        &mut self,
        path: &str,
        name: &str,
        arguments: &Arguments<'t>,
    ) -> Option<Value<'t>> {
        let count = arguments.positional.len();
        let function = match name {
            "write_text" | "write_bytes" | "spew" | "spew_utf8" | "edit" | "edit_lines" => {
                "write_file"
            }
            "write" if self.language == Ruby => "write_file",
            // Of `Bun.file(path)`.
            "write" | "writer" if self.language == JavaScript && partial::is_known(path) => {
                "write_file"
            }
            "read_text" | "read_bytes" | "slurp" => "read_file",
            "replace" if count == 1 && self.language == Python => "rename",
            "open" | "rename" | "unlink" | "expanduser" | "walk" => name,
            "joinpath" | "child" => "join",
            "join" if matches!(self.language, Ruby | Perl) => "join",
            "iterdir" | "children" => {
                return Some(Value::texts([partial::join(path, &MEMBER.to_string())]));
            }
            "glob" | "rglob" => {
                let deep = if name == "rglob" { "**/" } else { "" };
                let pattern = partial::join(path, &format!("{deep}{}", arguments.text(0)));
                return Some(Value::texts(self.system.glob(&pattern)));
            }
            "with_name" => {
                return Some(partial::join(partial::parent(path), &arguments.text(0)).into());
            }
            "with_suffix" | "sub_ext" => {
                return Some(
                    format!("{}{}", partial::split_extension(path).0, arguments.text(0)).into(),
                );
            }
            "with_stem" => {
                let name = format!("{}{}", arguments.text(0), partial::split_extension(path).1);
                return Some(partial::join(partial::parent(path), &name).into());
            }
            _ if self.language == Ruby => return path_part(path, name),
            _ => return None,
        };
        Some(self.call(
            &Value::Library(format!("path.{function}").into()),
            &arguments.after(path.into()),
        ))
    }
}

pub fn take_first<'t>(list: &Value<'t>, remove: bool) -> Value<'t> {
    let first = list.get("0");
    if let (Value::List(items), true, Some(_)) = (list, remove, &first) {
        items.borrow_mut().remove(0);
    }
    first.unwrap_or_else(Value::unknown)
}

pub fn path_part<'t>(path: &str, part: &str) -> Option<Value<'t>> {
    let name = partial::file_name(path);
    Some(match part {
        "name" | "basename" => name.into(),
        "parent" | "dirname" => partial::parent(path).into(),
        "stem" => partial::split_extension(name).0.into(),
        "suffix" | "extname" if name.ends_with(partial::is_gap) => MEMBER.to_string().into(),
        "suffix" | "extname" => partial::split_extension(name).1.into(),
        _ => return None,
    })
}

fn string_method<'t>(text: &str, name: &str, arguments: &Arguments<'t>) -> Option<Value<'t>> {
    if text.len() > LONGEST_PATH {
        return None;
    }
    let first = arguments.at(0);
    Some(match name {
        "resolve" | "absolute" | "as_posix" | "relative_to" | "to_s" | "toString" | "decode"
        | "encode" | "read" | "group" => text.into(),
        "strip" | "rstrip" | "trim" | "trimEnd" | "chomp" => text.trim().into(),
        "lower" | "toLowerCase" | "downcase" => text.to_lowercase().into(),
        "upper" | "toUpperCase" | "upcase" | "title" | "capitalize" => partial::unknown().into(),
        "endswith" | "endsWith" | "end_with?" => Test::ends_with(text, arguments.strings()).into(),
        "match" => Test::ends_with(text, vec![first.text().strip_prefix('*')?.to_owned()]).into(),
        "removesuffix" | "delete_suffix" => {
            text.strip_suffix(&*first.text()).unwrap_or(text).into()
        }
        "format" => fill_template(text, '{', arguments).into(),
        "join" => first.items().iter().map(Value::text).collect::<Vec<_>>().join(text).into(),
        "splitlines" | "lines" | "readlines" | "split" => {
            let listed = text.replace(OUTPUT, &MEMBER.to_string());
            match first.text() {
                separator if partial::is_known(&separator) && !separator.trim().is_empty() => {
                    Value::texts(listed.split(&*separator).filter(|item| !item.is_empty()))
                }
                _ => Value::texts(listed.split_whitespace()),
            }
        }
        "replace" | "replaceAll" | "sub" | "gsub" => {
            let new = arguments.text(1);
            match first {
                Value::Text(old)
                    if partial::is_known(&old) && !old.is_empty() && new.len() < 256 =>
                {
                    // A gap may hide the very ending that is being replaced.
                    let hidden = old.contains('.') && text.ends_with(partial::is_gap);
                    if hidden { partial::unknown() } else { text.replace(&*old, &new) }.into()
                }
                Value::Regex(regex) if partial::endings_of_regex(regex).is_some() => {
                    format!("{}{new}", partial::split_extension(text).0).into()
                }
                _ => return None,
            }
        }
        _ => return None,
    })
}

/// Fills the `%s` or `{name}` fields of a format string; `opener` says which.
pub fn fill_template(template: &str, opener: char, arguments: &Arguments) -> String {
    let mut pieces = template.split(opener);
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for (position, piece) in pieces.enumerate() {
        let closes = |c: char| if opener == '%' { c.is_ascii_alphabetic() } else { c == '}' };
        let (field, after) = piece.split_once(closes).unwrap_or(("", piece));
        let index = if opener == '{' { field.parse().unwrap_or(position) } else { position };
        filled += &arguments.get(index, field).unwrap_or_else(Value::unknown).text();
        filled += after;
        if filled.len() > LONGEST_PATH {
            return partial::unknown();
        }
    }
    filled
}
