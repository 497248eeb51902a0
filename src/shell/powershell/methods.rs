//! The part of .NET that names and changes files.

use super::Session;
use super::value::{self, Item, Value};
use crate::shell::is_among;
use crate::shell::partial::{self, DOWNLOAD};

/// Methods and types that change nothing outside the process.
const PURE_METHODS: &str = "tostring tolower toupper trim trimend trimstart split substring contains startswith endswith indexof lastindexof \
    padleft padright equals gettype getstring getbytes containskey add append appendline insert ismatch match matches readline readtoend \
    flush close dispose adddays addhours addminutes addseconds toarray";
const PURE_TYPES: &str = "string math regex char int datetime guid convert bitconverter array timespan text.encoding text.utf8encoding \
    text.stringbuilder text.regularexpressions.regex io.path psobject pscustomobject environment version uri";

/// `ForEach-Object` takes a property or a method by its bare name.
pub fn is_property(name: &str) -> bool {
    is_among(
        "name fullname path basename extension directoryname length count line value id",
        &name.to_lowercase(),
    )
}

pub fn property(items: &[Item], name: &str) -> Value {
    let name = name.to_lowercase();
    let of = |item: &Item| match (item, name.as_str()) {
        (Item::Table(entries), "keys") => {
            entries.iter().map(|(key, _)| Item::Text(key.clone())).collect()
        }
        (Item::Table(entries), _) => entries
            .iter()
            .find(|(key, _)| key.to_lowercase() == name)
            .map_or_else(value::unknown, |(_, value)| value.clone()),
        (Item::File(path), "fullname" | "path" | "pspath" | "providerpath") => value::of(path),
        (Item::File(path), "name") => value::of(partial::file_name(path)),
        (Item::File(path), "basename") => {
            value::of(partial::split_extension(partial::file_name(path)).0)
        }
        (Item::File(path), "extension") if !path.ends_with(partial::is_gap) => {
            value::of(partial::split_extension(path).1)
        }
        (Item::File(path), "directoryname" | "directory" | "parent") => {
            vec![Item::File(partial::parent(path).to_owned())]
        }
        (Item::Printed(text), "content") if text.starts_with(DOWNLOAD) => vec![item.clone()],
        _ => value::unknown(),
    };
    items.iter().flat_map(of).collect()
}

impl Session<'_, '_> {
    pub(super) fn construct(&mut self, kind: &Item, arguments: &[Item]) -> Value {
        let Item::Type(name) = kind else { return value::unknown() };
        let path = self.paths(arguments.get(..1).unwrap_or_default(), false).pop();
        match (name.as_str(), path) {
            ("io.streamwriter", Some(path)) => self.put(&path, &value::unknown(), false),
            ("io.fileinfo" | "io.directoryinfo", Some(path)) => return vec![Item::File(path)],
            _ if is_among(PURE_TYPES, name) || name.starts_with("collections.") => {}
            _ => _ = self.unknown_code(name),
        }
        value::unknown()
    }

    pub(super) fn invoke(&mut self, target: &[Item], method: &str, arguments: &[Value]) -> Value {
        let method = method.to_lowercase();
        let text = |at: usize| arguments.get(at).map(|one| value::text(one)).unwrap_or_default();
        if (method == "foreach" || method == "where")
            && matches!(arguments.concat()[..], [Item::Block(_), ..])
        {
            let results = self.run_blocks(&arguments.concat(), target);
            return if method == "foreach" { results } else { value::unknown() };
        }
        let mut output = Vec::new();
        for item in target {
            output.extend(match (item, method.as_str()) {
                (Item::Type(_), "new") => self.construct(item, &arguments.concat()),
                (Item::Type(name), _) => self.call_static(name, &method, arguments),
                (Item::File(_), "delete" | "moveto" | "copyto" | "createtext" | "appendtext") => {
                    self.call_static(
                        "io.file",
                        method.trim_end_matches("to"),
                        &[&[vec![item.clone()]], arguments].concat(),
                    )
                }
                (Item::Block(text), "invoke") => self.run(text),
                (Item::Table(entries), "getenumerator") => {
                    let pair = |(key, value): &(String, Value)| {
                        Item::Table(vec![
                            ("key".to_owned(), value::of(key)),
                            ("name".to_owned(), value::of(key)),
                            ("value".to_owned(), value.clone()),
                        ])
                    };
                    entries.iter().map(pair).collect()
                }
                (Item::File(path), "tostring") => value::of(path),
                (Item::Text(old), "replace")
                    if !text(0).is_empty()
                        && self.machine.spend(old.len() * text(1).len() / 16) =>
                {
                    value::of(old.replace(&text(0), &text(1)))
                }
                (Item::Text(whole), "endswith") if partial::is_known(&(text(0) + whole)) => {
                    vec![Item::Truth(whole.ends_with(&text(0)))]
                }
                (_, "downloadstring") => vec![Item::Printed(DOWNLOAD.to_string())],
                _ if is_among(PURE_METHODS, &method) => value::unknown(),
                _ => self.unknown_code(&method),
            });
        }
        output
    }

    fn call_static(&mut self, kind: &str, method: &str, arguments: &[Value]) -> Value {
        if !kind.starts_with("io.") {
            return if is_among(PURE_TYPES, kind) && !method.starts_with("set") {
                value::unknown()
            } else {
                self.unknown_code(kind)
            };
        }
        let mut path = |at: usize| {
            arguments
                .get(at)
                .and_then(|one| self.paths(one, false).pop())
                .unwrap_or_else(partial::unknown)
        };
        let first = path(0);
        let has_second = matches!(method, "copy" | "move" | "replace" | "changeextension");
        let second = if has_second { path(1) } else { String::new() };
        let file = [Item::File(first.clone())];
        match method.trim_end_matches("async") {
            "writealltext" | "writealllines" | "writeallbytes" | "appendalltext"
            | "appendalllines" | "createtext" | "appendtext" | "create" | "openwrite" => {
                let content = arguments
                    .get(1)
                    .cloned()
                    .or_else(|| (method == "create").then(Vec::new))
                    .unwrap_or_else(value::unknown);
                self.put(&first, &content, method.starts_with("append"));
            }
            "copy" | "move" | "replace" => self.machine.copy(&first, &second, method != "copy"),
            "delete" => self.machine.remove(&first, arguments.len() > 1),
            "createdirectory" => self.machine.make_folder(&first),
            "readalltext" | "readalllines" | "readlines" | "readallbytes" => {
                return self.content(&first);
            }
            "combine" | "join" => return value::of(value::joined(&arguments.concat(), "/")),
            "getfullpath" => return value::of(self.machine.absolute(&first)),
            "changeextension" => {
                return value::of(format!(
                    "{}.{}",
                    partial::split_extension(&first).0,
                    second.trim_start_matches('.')
                ));
            }
            "getextension" => return property(&file, "extension"),
            "getfilename" => return property(&file, "name"),
            "getfilenamewithoutextension" => return property(&file, "basename"),
            "getdirectoryname" => return property(&file, "directoryname"),
            "gettemppath" => return value::of("/tmp/"),
            "gettempfilename" => return value::of(self.machine.temporary_name() + ".tmp"),
            other
                if other == "exists"
                    || other == "openread"
                    || other.starts_with("get")
                    || other.starts_with("enumerate") => {}
            _ => _ = self.unknown_code(kind),
        }
        value::unknown()
    }
}
