//! The builtins that change the shell's own state. The others are rows in `programs`.

use super::Machine;
use super::flow::Reach;
use crate::shell::partial;

impl Machine<'_> {
    /// Follows `words` if they call such a builtin.
    pub(super) fn builtin(&mut self, words: &[String]) -> Option<String> {
        let (name, arguments) = words.split_first()?;
        let operands = || arguments.iter().filter(|word| !word.starts_with('-'));
        match name.as_str() {
            "cd" | "pushd" => {
                let back = arguments.first().is_some_and(|word| word == "-");
                let default = self.variable(if back { "OLDPWD" } else { "HOME" });
                let folder = operands().next().unwrap_or(&default);
                let fails =
                    self.allowance.cd_may_fail && !self.is_folder(folder.trim_end_matches('/'));
                if !fails {
                    self.change_folder(folder);
                }
            }
            "popd" => {
                let previous = self.variable("OLDPWD");
                self.change_folder(&previous);
            }
            "eval" => return Some(self.run_text(&arguments.join(" "))),
            "read" => self.read_line(arguments),
            "mapfile" | "readarray" => {
                let input = self.input.clone();
                let lines = self.items(input.rest(), &['\n', '\0']);
                self.variables
                    .set_list(operands().next_back().map_or("MAPFILE", String::as_str), lines);
            }
            "set" => {
                if let Some(at) = arguments.iter().position(|word| word == "--") {
                    self.variables.set_list("@", arguments[at + 1..].iter().cloned());
                }
            }
            "shift" => {
                let count = arguments.first().and_then(|count| count.parse().ok()).unwrap_or(1);
                if let Some(parameters) = self.variables.list("@") {
                    self.spend(parameters.len() * 16);
                    self.variables.set_list("@", parameters.into_iter().skip(count));
                }
            }
            "unset" => operands().for_each(|name| self.variables.set_list(name, [])),
            "continue" | "return" if self.reach == Reach::Certain => self.reach = Reach::Never,
            "printf" if arguments.len() > 2 && arguments[0] == "-v" => {
                let value = self.run_program(&[&words[..1], &arguments[2..]].concat(), "");
                self.variables.set_scalar(&arguments[1], &value);
            }
            _ => return None,
        }
        Some(String::new())
    }

    pub fn change_folder(&mut self, path: &str) {
        let old = self.variable("PWD");
        let new = self.absolute(path);
        self.note_look(&new, crate::shell::Reading::Name);
        self.variables.set_scalar("OLDPWD", &old);
        self.variables.set_scalar("PWD", &new);
    }

    fn read_line(&mut self, arguments: &[String]) {
        let mut names = Vec::new();
        let mut words = arguments.iter();
        let mut whole_input = false;
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                names.push(word.as_str());
            } else if word.ends_with(['d', 'n', 'N', 'p', 't', 'u']) {
                let value = words.next();
                whole_input |= word.ends_with('d')
                    && value.is_some_and(String::is_empty)
                    && !self.input.text.contains(partial::MEMBER);
            }
        }
        let input = self.input.clone();
        let end = input.rest().find(|c| c == '\0' || (c == '\n' && !whole_input));
        let line = &input.rest()[..end.unwrap_or(input.rest().len())];
        self.input.consumed += line.len() + usize::from(end.is_some());
        let line = if input.rest().is_empty() {
            partial::unknown()
        } else {
            self.items(line, &[]).concat()
        };
        let separators = self.variables.scalar("IFS").unwrap_or(" \t").to_owned();
        if names.is_empty() {
            names.push("REPLY");
        }
        if arguments.iter().any(|word| word.starts_with('-') && word.ends_with('a')) {
            return self
                .variables
                .set_list(names[0], line.split(|c| separators.contains(c)).map(str::to_owned));
        }
        // One unknown line may hold any number of fields.
        let missing = if partial::is_known(&line) { "" } else { line.as_str() };
        let mut fields = line.trim().splitn(names.len(), |c| separators.contains(c));
        for name in names {
            self.variables.set_scalar(name, fields.next().unwrap_or(missing).trim());
        }
    }
}
