//! Calls to each language's standard library, other than those that change files.

use std::rc::Rc;

use super::Language::{JavaScript, Perl, Python};
use super::expression::regex_test;
use super::interpreter::Interpreter;
use super::methods::{fill_template, path_part, take_first};
use super::value::{Arguments, CLASS_KEY, Class, Test, Value};
use crate::shell::partial::{self, MEMBER, OUTPUT};

/// Real dotted names are short; an endless chain would be quadratic.
const LONGEST_NAME: usize = 128;

impl<'t> Interpreter<'t, '_> {
    /// The value of a name that the script did not define.
    pub fn library_value(&mut self, name: &str) -> Value<'t> {
        let arguments = |first: &[&str]| {
            Value::texts(first.iter().copied().chain(self.arguments.iter().map(String::as_str)))
        };
        match name {
            "sys.argv" => arguments(&["-"]),
            "process.argv" | "Bun.argv" => arguments(&["node"]),
            "Deno.args" => arguments(&[]),
            "sys.stdin" | "STDIN" | "$stdin" => Value::Text(self.input.clone()),
            "__dirname" => ".".into(),
            "shift" if self.language == Perl => {
                let list = self.lookup("@_").or_else(|| self.lookup("@ARGV"));
                take_first(&list.unwrap_or_else(Value::unknown), true)
            }
            _ => Value::Library(name.into()),
        }
    }

    pub fn library_member(&mut self, library: &Value<'t>, member: &str) -> Value<'t> {
        match library {
            Value::Library(name) if is_environment(name) && !matches!(member, "get" | "fetch") => {
                self.system.variable(member).into()
            }
            Value::Library(name) if name.len() < LONGEST_NAME => {
                self.library_value(&format!("{name}.{member}"))
            }
            _ => Value::unknown(),
        }
    }

    pub fn call(&mut self, callee: &Value<'t>, arguments: &Arguments<'t>) -> Value<'t> {
        let result = self.bounded(|this| match callee {
            Value::Function(function) => this.invoke(function, arguments),
            Value::Class(class) => {
                let fields = class
                    .fields
                    .iter()
                    .map(|field| field.as_str().into())
                    .zip(arguments.positional.iter().cloned());
                let own = [(CLASS_KEY.into(), callee.clone())];
                let object =
                    Value::map(fields.chain(arguments.named.iter().cloned()).chain(own).collect());
                class
                    .methods
                    .get("__init__")
                    .map(|constructor| this.invoke_on(&object, constructor, arguments));
                object
            }
            Value::Library(name) => {
                let (module, function) = name.rsplit_once('.').unwrap_or(("", name));
                let function = function.strip_suffix("Sync").unwrap_or(function);
                let known = (this.file_call(module, function, arguments))
                    .or_else(|| this.path_call(module, function, arguments))
                    .or_else(|| this.list_call(module, function, arguments));
                if this.language != Python || known.is_none() {
                    this.pass_to_blocks(known.as_ref(), arguments);
                }
                known.unwrap_or_else(Value::unknown)
            }
            _ => this.call_back(arguments),
        });
        result.unwrap_or_else(Value::unknown)
    }

    /// A function handed to code that we do not know is assumed to be called.
    pub fn call_back(&mut self, arguments: &Arguments<'t>) -> Value<'t> {
        // As in `pool.map(fix, files)`.
        let items = arguments.positional.get(1).filter(|second| matches!(second, Value::List(_)));
        self.pass_to_blocks(items, arguments);
        Value::unknown()
    }

    fn pass_to_blocks(&mut self, result: Option<&Value<'t>>, arguments: &Arguments<'t>) {
        for argument in arguments.positional.iter().filter(|one| matches!(one, Value::Function(_)))
        {
            match result {
                // Node hands a callback the error first.
                Some(result) if self.language == JavaScript => {
                    self.call(argument, &Arguments::of(vec![Value::unknown(), result.clone()]));
                }
                _ => {
                    for item in result.map_or_else(|| vec![Value::unknown()], Value::spread) {
                        self.call(argument, &Arguments::of(vec![item]));
                    }
                }
            }
        }
    }

    fn path_call(
        &mut self,
        module: &str,
        function: &str,
        arguments: &Arguments<'t>,
    ) -> Option<Value<'t>> {
        let first = arguments.text(0);
        let joined = || {
            arguments.strings().iter().fold(String::new(), |path, next| partial::join(&path, next))
        };
        Some(match (module, function) {
            ("", "require" | "import" | "__import__") => {
                Value::Library(first.trim_start_matches("node:").into())
            }
            ("", "join") if self.language == Perl => {
                arguments.strings().get(1..)?.join(&first).into()
            }
            (_, "Path" | "PurePath" | "PosixPath" | "Pathname" | "path") | ("Pathname", "new")
                if arguments.positional.is_empty() =>
            {
                ".".into()
            }
            (
                _,
                "Path" | "PurePath" | "PosixPath" | "Pathname" | "path" | "join" | "resolve"
                | "catfile",
            )
            | ("Pathname", "new") => joined().into(),
            (
                _,
                "str" | "String" | "fspath" | "abspath" | "realpath" | "normpath" | "normalize"
                | "relpath" | "dedent" | "quote" | "URL",
            ) => Value::Text(first),
            (_, "expanduser" | "expand_path") => match first.strip_prefix('~') {
                Some(rest) => format!("{}{rest}", self.system.variable("HOME")).into(),
                None => Value::Text(first),
            },
            (_, "home" | "homedir") => self.system.variable("HOME").into(),
            (_, "cwd" | "getcwd" | "pwd") => self.system.variable("PWD").into(),
            (_, "tmpdir" | "gettempdir") => "/tmp".into(),
            (_, "getenv" | "get" | "fetch") if function == "getenv" || is_environment(module) => {
                let value = self.system.variable(&first).into();
                self.combine(&value, "||", &arguments.at(1))
            }
            (_, "basename") if arguments.positional.len() > 1 => path_part(&first, "stem")?,
            (_, "basename" | "dirname" | "extname") => path_part(&first, function)?,
            ("path", "parse") => {
                let fields = [
                    ("dir", "dirname"),
                    ("base", "basename"),
                    ("name", "stem"),
                    ("ext", "extname"),
                ];
                Value::map(
                    fields
                        .iter()
                        .filter_map(|(key, part)| Some(((*key).into(), path_part(&first, part)?)))
                        .collect(),
                )
            }
            (_, "splitext") => Value::list([
                partial::split_extension(&first).0.into(),
                path_part(&first, "suffix")?,
            ]),
            ("", "sprintf" | "format") => {
                fill_template(&first, '%', &Arguments::of(arguments.positional.get(1..)?.to_vec()))
                    .into()
            }
            ("re", "search" | "match")
                if partial::endings_of_regex(&first).is_none()
                    && arguments.text(1).contains(MEMBER) =>
            {
                captured(&first)
            }
            ("re", "search" | "match") => regex_test(&first, &arguments.text(1)).into(),
            ("re", "findall" | "finditer") if arguments.text(1).contains([MEMBER, OUTPUT]) => {
                Value::list([captured(&first)])
            }
            (_, "fnmatch") => {
                Test::ends_with(&first, vec![arguments.text(1).strip_prefix('*')?.to_owned()])
                    .into()
            }
            (_, "mkdtemp" | "TemporaryDirectory" | "mktmpdir") => {
                self.system.temporary_name().into()
            }
            (_, "mkstemp" | "mktemp" | "NamedTemporaryFile") => {
                let suffix =
                    arguments.named("suffix").map(|suffix| suffix.text()).unwrap_or_default();
                let path = format!("{}{suffix}", self.system.temporary_name());
                self.system.write(&path, false);
                match function {
                    "mkstemp" => Value::list([Value::unknown(), path.into()]),
                    "mktemp" => path.into(),
                    _ => Value::File(path.into()),
                }
            }
            _ => return None,
        })
    }

    fn list_call(
        &mut self,
        module: &str,
        function: &str,
        arguments: &Arguments<'t>,
    ) -> Option<Value<'t>> {
        let first = arguments.at(0);
        let member = || MEMBER.to_string();
        Some(match (module, function) {
            (_, "glob" | "iglob") => {
                let patterns = first.strings();
                let patterns = patterns
                    .iter()
                    .flat_map(|one| one.split(|c| c == ' ' && self.language == Perl));
                let patterns: Vec<&str> = patterns.collect();
                Value::texts(patterns.into_iter().flat_map(|pattern| self.system.glob(pattern)))
            }
            (_, "listdir" | "readdir") | ("Dir", "children" | "entries") => {
                Value::texts([member()])
            }
            (_, "scandir") | ("Find", "find") => {
                Value::texts([partial::join(&first.text(), &member())])
            }
            ("os" | "path", "walk") => {
                Value::list([Value::list([first, Value::unknown(), Value::texts([member()])])])
            }
            ("fnmatch", "filter") => Value::texts(partial::members_of_glob(&arguments.text(1))),
            (
                "",
                "sorted" | "list" | "tuple" | "set" | "Set" | "reversed" | "iter" | "keys" | "sort",
            )
            | ("Array", "from")
            | ("Object", "keys") => {
                Value::list(arguments.positional.first().map(Value::items).unwrap_or_default())
            }
            (_, "chain") => Value::list(arguments.positional.iter().flat_map(Value::items)),
            ("", "next" | "max" | "min") => first.get("0")?,
            (_, "tqdm") => first,
            (_, "dict" | "defaultdict" | "OrderedDict" | "SimpleNamespace" | "ArgumentParser") => {
                Value::map(arguments.named.clone())
            }
            (_, "namedtuple") => {
                let fields = arguments
                    .at(1)
                    .strings()
                    .join(" ")
                    .replace(',', " ")
                    .split_whitespace()
                    .map(str::to_owned)
                    .collect();
                Value::Class(Rc::new(Class { fields, methods: std::collections::BTreeMap::new() }))
            }
            ("", "enumerate") => Value::list(
                first.items().into_iter().map(|item| Value::list([Value::unknown(), item])),
            ),
            ("", "zip") => {
                let column = |row: usize| {
                    arguments
                        .positional
                        .iter()
                        .map(move |list| list.get(&row.to_string()).unwrap_or_else(Value::unknown))
                };
                Value::list((0..first.items().len()).map(|row| Value::list(column(row))))
            }
            ("", "map" | "filter") if self.language == Python => {
                self.list_method(&arguments.at(1), function, &Arguments::of(vec![first]))?
            }
            ("Object", "entries") => self.method(&first, "entries", &Arguments::default()),
            ("Object", "values") => self.method(&first, "values", &Arguments::default()),
            ("shlex", "split") => Value::texts(shlex::split(&first.text())?),
            (
                _,
                "getoutput" | "check_output" | "run" | "call" | "check_call" | "Popen" | "system"
                | "popen" | "exec" | "execFile" | "spawn",
            ) => self.run_process(module, function, arguments)?,
            _ => return None,
        })
    }

    fn run_process(
        &mut self,
        module: &str,
        function: &str,
        arguments: &Arguments<'t>,
    ) -> Option<Value<'t>> {
        let launches = matches!(module, "subprocess" | "os" | "child_process" | "Kernel" | "");
        if !launches || (self.language == Python && module.is_empty()) {
            return None;
        }
        let input = arguments
            .named("input")
            .map_or_else(|| OUTPUT.to_string().into(), |input| input.text());
        let given = arguments
            .positional
            .iter()
            .filter(|one| matches!(one, Value::Text(_) | Value::List(_)));
        let words: Vec<String> = given.flat_map(Value::strings).collect();
        let is_shell_text =
            matches!(arguments.at(0), Value::Text(_)) && (words.len() == 1 || function == "popen");
        Some(
            if is_shell_text {
                self.system.run_shell(words.first()?, &input)
            } else {
                self.system.run_program(&words, &input)
            }
            .into(),
        )
    }
}

/// What a regex picks out of a listing: an item, with the extension that ends the capture, if any.
fn captured<'t>(regex: &str) -> Value<'t> {
    let group = regex.split_once('(').and_then(|(_, rest)| rest.split(')').next()).unwrap_or(regex);
    let after_dot =
        group.rsplit_once("\\.").map(|(_, rest)| rest.trim_start_matches(['(', '?', ':']));
    match after_dot.and_then(|rest| rest.split(|c: char| !c.is_alphanumeric()).next()) {
        None | Some("") => MEMBER.to_string(),
        Some(extension) => format!("{MEMBER}.{extension}"),
    }
    .into()
}

fn is_environment(name: &str) -> bool {
    matches!(name, "os.environ" | "process.env" | "ENV" | "$ENV")
}
