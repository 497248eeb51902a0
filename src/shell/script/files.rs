//! The library calls that read, write, copy and remove files.

use super::Language::{JavaScript, Perl, Ruby};
use super::interpreter::Interpreter;
use super::value::{Arguments, Value};
use crate::shell::partial::{self, OUTPUT};

impl<'t> Interpreter<'t, '_> {
    pub fn file_call(
        &mut self,
        module: &str,
        function: &str,
        arguments: &Arguments<'t>,
    ) -> Option<Value<'t>> {
        let path = arguments.get(0, "file").unwrap_or_else(Value::unknown);
        let from = arguments.get(0, "src");
        let to = arguments.get(1, "dst");
        // In Python a bare `remove` or `copy` is anything; imported ones carry their module.
        let on_files =
            matches!(module, "os" | "shutil" | "path") || self.language != super::Language::Python;
        match (module, function) {
            ("" | "CORE", "open") if self.language == Perl => self.perl_open(arguments),
            ("os", "open") => {
                let flags = |flag: &Value| matches!(flag, Value::Library(name) if !name.ends_with("O_RDONLY"));
                if flags(&arguments.at(1)) {
                    self.write(&path);
                }
            }
            ("tarfile" | "zipfile" | "webbrowser" | "shelve" | "dbm", _) => return None,
            (_, "open") | ("File", "new") => {
                let mode = arguments.get(1, "mode").map(|mode| mode.text()).unwrap_or_default();
                let mode = mode.split(':').next().unwrap_or_default();
                if mode.len() <= 4 && mode.contains(['w', 'a', 'x', '+']) {
                    if mode.contains(['a', '+']) {
                        self.files_read.insert(path.text());
                    }
                    self.write(&path);
                } else {
                    self.files_read.insert(path.text());
                }
                return Some(Value::File(path.text()));
            }
            (_, "readFile" | "read_file" | "readTextFile")
            | ("File" | "IO", "read" | "readlines" | "binread") => {
                self.files_read.insert(path.text());
                let from_input = matches!(&*path.text(), "0" | "/dev/stdin");
                return Some(if from_input {
                    Value::Text(self.input.clone())
                } else {
                    OUTPUT.to_string().into()
                });
            }
            (
                _,
                "writeFile" | "appendFile" | "outputFile" | "createWriteStream" | "writeTextFile"
                | "write_file" | "append_file",
            )
            | ("File" | "IO" | "Bun", "write" | "binwrite") => self.write(&path),
            ("Bun", "file") => return Some(path),
            (_, "truncate") if on_files => self.write(&path),
            ("nbformat", "write") => self.write(&arguments.at(1)),
            ("fileinput", "input" | "FileInput") => {
                let in_place = arguments.get(1, "inplace");
                if in_place.is_some_and(|given| given.flag().or(given.test().answer) != Some(false))
                {
                    let files = arguments
                        .get(0, "files")
                        .unwrap_or_else(|| Value::texts(self.arguments.clone()));
                    for file in files.spread() {
                        self.files_read.insert(file.text());
                        self.write(&file);
                    }
                }
                return Some(Value::File(partial::unknown().into()));
            }
            (_, "copy" | "copy2" | "copyfile" | "copyFile" | "cp" | "copy_file" | "install")
                if on_files =>
            {
                self.copy(from?, &to?, false);
            }
            (_, "move" | "mv" | "rename") | ("os", "replace") if on_files => {
                self.copy(from?, &to?, true);
            }
            (_, "remove" | "unlink" | "rm" | "rm_f" | "rmtree" | "rm_rf" | "rm_r")
            | ("File", "delete")
                if on_files =>
            {
                let recursive = matches!(function, "rmtree" | "rm_rf" | "rm_r")
                    || arguments.named("recursive").is_some();
                for path in path.strings() {
                    self.system.remove(&path, recursive);
                }
            }
            (_, "chdir") => self.system.change_folder(&path.text()),
            _ => return None,
        }
        Some(Value::unknown())
    }

    fn write(&mut self, path: &Value<'t>) {
        let rewritten = self.files_read.contains(&path.text());
        for path in self.narrowed(path.clone()) {
            self.system.write(&path.text(), rewritten);
        }
    }

    fn copy(&mut self, from: Value<'t>, to: &Value<'t>, moved: bool) {
        let sources =
            if matches!(self.language, Ruby | JavaScript) { from.spread() } else { vec![from] };
        for source in sources {
            for target in self.narrowed(to.clone()) {
                self.system.copy(&source.text(), &target.text(), moved);
            }
        }
    }

    /// `open(F, ">", $path)`, or the older `open(F, ">$path")`.
    fn perl_open(&mut self, arguments: &Arguments<'t>) {
        let mode = arguments.text(1);
        let mode = mode.trim_start();
        let inline = || mode.trim_start_matches(['<', '>', '+']).trim().into();
        let path = arguments.positional.get(2).cloned().unwrap_or_else(inline);
        if mode.starts_with(['>', '+']) && !mode.contains('&') {
            self.write(&path);
        } else {
            self.files_read.insert(path.text());
        }
    }
}
