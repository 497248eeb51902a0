//! Simple commands: assignments, redirects, and the call of a function, builtin or program.

use super::Machine;
use super::flow::Reach;
use crate::shell::bash::parse::{Assigned, Assignment, Redirect, Simple};
use crate::shell::partial::{DOWNLOAD, OUTPUT};
use crate::shell::{Nature, programs};

impl Machine<'_> {
    pub(super) fn simple(&mut self, simple: &Simple) -> String {
        self.whole_folders.clear();
        let words = self.fields(&simple.words);
        if simple.declares || words.is_empty() {
            for assignment in &simple.assignments {
                if words.first().is_some_and(|word| word != "export") {
                    self.variables.make_local(&assignment.name);
                }
                self.assign(assignment);
            }
            self.part = simple.text.clone();
            // `$(< file)` prints the file, and so does zsh's `< file > other`.
            return self.redirected(&simple.redirects, |this| {
                let copies = simple
                    .redirects
                    .iter()
                    .any(|redirect| matches!(redirect, Redirect::Read(_) | Redirect::Text(_)));
                if copies { this.input.rest().to_owned() } else { String::new() }
            });
        }
        self.part = simple.text.clone();
        self.redirected(&simple.redirects, |this| {
            let prefix: Vec<String> =
                simple.assignments.iter().map(|one| this.environment_word(one)).collect();
            this.part = simple.text.clone();
            this.with_environment(&prefix, |this| this.call(&words))
        })
    }

    fn environment_word(&mut self, assignment: &Assignment) -> String {
        match &assignment.value {
            Assigned::Scalar(word) => format!("{}={}", assignment.name, self.text(word)),
            Assigned::Array(_) => format!("{}=", assignment.name),
        }
    }

    /// Runs `body` with the `A=b` words of `prefix` set.
    pub fn with_environment(
        &mut self,
        prefix: &[String],
        body: impl FnOnce(&mut Self) -> String,
    ) -> String {
        if prefix.is_empty() {
            return body(self);
        }
        let outer = self.environment.len();
        self.environment.extend_from_slice(prefix);
        self.variables.enter_frame();
        for (name, value) in prefix.iter().filter_map(|word| word.split_once('=')) {
            self.variables.make_local(name);
            self.variables.set_scalar(name, value);
            self.check_assigned(name, value);
        }
        let output = body(self);
        self.variables.leave_frame();
        self.environment.truncate(outer);
        output
    }

    /// Some variables make a read-only program run or load other code.
    pub(super) fn check_assigned(&mut self, name: &str, value: &str) {
        let prefixes = ["LD_", "DYLD_", "GIT_", "BASH_", "LESS", "RIPGREP_", "TAR_"];
        let steers = matches!(name, "PATH" | "ENV" | "PAGER" | "MANPAGER" | "EDITOR")
            || prefixes.iter().any(|prefix| name.starts_with(prefix));
        if steers && !matches!(value, "cat" | "" | "0") {
            self.starts("export", &[format!("{name}={value}")], Nature::Other);
        }
    }

    fn assign(&mut self, assignment: &Assignment) {
        let name = &assignment.name;
        let keeps = assignment.append || assignment.index.is_some();
        let mut elements = match self.variables.get(name) {
            Some(old) if keeps => old.to_vec(),
            _ => Vec::new(),
        };
        match &assignment.value {
            Assigned::Scalar(word) => {
                let key = assignment
                    .index
                    .as_ref()
                    .map_or_else(|| "0".to_owned(), |index| self.text(index));
                let value = self.text(word);
                self.check_assigned(name, &value);
                match elements.iter_mut().find(|(old, _)| *old == key) {
                    Some((_, old)) if assignment.append => *old += &value,
                    Some((_, old)) => *old = value,
                    None => elements.push((key, value)),
                }
            }
            Assigned::Array(words) => {
                for (key, word) in words {
                    if let Some(key) = key {
                        elements.push((self.text(key), self.text(word)));
                    } else {
                        for value in self.fields(std::slice::from_ref(word)) {
                            elements.push((elements.len().to_string(), value));
                        }
                    }
                }
            }
        }
        self.spend(elements.iter().map(|(_, value)| value.len() + 16).sum());
        self.variables.set(name, Some(elements.into()));
    }

    pub(super) fn redirected(
        &mut self,
        redirects: &[Redirect],
        body: impl FnOnce(&mut Self) -> String,
    ) -> String {
        let part = self.part.clone();
        let mut input = None;
        let mut captures = Vec::new();
        let mut diverted = false;
        let retypings = self.retypings;
        let is_fed_text = !self.input.is_generated && !self.input.rest().is_empty();
        for redirect in redirects {
            let (target, append, of_stdout) = match redirect {
                Redirect::Read(word) => {
                    let path = self.text(word);
                    input = Some(self.read(&path));
                    continue;
                }
                Redirect::Text(word) => {
                    input = Some(self.text(word));
                    self.retypes();
                    continue;
                }
                Redirect::Write { target, append, of_stdout } => (target, *append, *of_stdout),
                Redirect::Duplicate { target, of_stdout } => (target, false, *of_stdout),
            };
            diverted |= of_stdout;
            for path in self.targets(target) {
                let is_descriptor = path.chars().all(|c| c.is_ascii_digit());
                if !(is_descriptor && matches!(redirect, Redirect::Duplicate { .. })) {
                    self.part = part.clone();
                    let before = if append { self.peek(&path) } else { String::new() };
                    let position = self.open_for_output(&path);
                    captures.extend(of_stdout.then(|| (self.absolute(&path), before, position)));
                }
            }
        }
        let effects = self.analysis.effects.len();
        let output = match input {
            Some(input) => self.with_input(&input, body),
            None => body(self),
        };
        let is_generated = self.retypings == retypings && !is_fed_text && !output.is_empty();
        // `exec` keeps the file open for later commands, and so may a second redirect.
        let is_empty = output.is_empty()
            && redirects.len() == 1
            && !part.starts_with("exec")
            && self.analysis.effects.len() == effects;
        for (path, before, position) in captures {
            if is_empty
                && let Some(at) = position
                && self.spend(16 << 10)
            {
                self.mark_empty(at);
            }
            self.fill(&path, before + &output);
            if is_generated && let Some(at) = position {
                self.mark_generated(at);
            }
        }
        if diverted { String::new() } else { output }
    }

    fn call(&mut self, words: &[String]) -> String {
        let Some(body) = self.functions.get(&words[0]).cloned() else {
            return self.builtin(words).unwrap_or_else(|| {
                let input = self.input.clone();
                self.run_program(words, input.rest())
            });
        };
        if self.calls.contains(&words[0]) {
            // With no arguments to shrink, recursion has nothing to end it.
            let nature = if words.len() == 1 && self.reach == Reach::Certain {
                Nature::Destructive("forks without end")
            } else {
                Nature::Other
            };
            self.starts(&words[0], &[], nature);
            return String::new();
        }
        self.calls.push(words[0].clone());
        self.variables.enter_frame();
        self.variables.make_local("@");
        self.variables.set_list("@", words[1..].iter().cloned());
        let output = self.with_reach(Reach::Certain, &body);
        self.variables.leave_frame();
        self.calls.pop();
        output
    }

    /// Follows a program, as a wrapper such as `sudo` or `xargs` would start it.
    pub fn run_program(&mut self, words: &[String], input: &str) -> String {
        self.bounded(|this| match words {
            [] => String::new(),
            [program, ..] if program.starts_with(DOWNLOAD) => {
                this.runs_download();
                OUTPUT.to_string()
            }
            [program, arguments @ ..] => {
                this.spend(arguments.iter().map(|word| word.len() + 8).sum());
                programs::run(this, program, arguments, input)
            }
        })
    }

    pub fn runs_download(&mut self) {
        self.starts("sh", &[], Nature::Destructive("runs a download unseen"));
    }
}
