//! A client that a shell command starts.

use crate::shell::Change;

pub struct Started<'c> {
    pub program: &'c str,
    arguments: &'c [String],
    environment: &'c [String],
}

impl<'c> Started<'c> {
    pub fn by(change: &'c Change) -> Option<Self> {
        let Change::Run { program, arguments, environment, .. } = change else { return None };
        matches!(program.as_str(), "claude" | "codex").then_some(Self {
            program,
            arguments,
            environment,
        })
    }

    fn has(&self, words: &[&str]) -> bool {
        self.arguments.iter().any(|one| words.contains(&one.as_str()))
    }

    /// The values of an option, written apart or after `=`.
    fn values(&self, names: &'c [&str]) -> impl Iterator<Item = &'c str> {
        let arguments = self.arguments;
        arguments.iter().enumerate().filter_map(move |(at, word)| match word.split_once('=') {
            Some((name, value)) => names.contains(&name).then_some(value),
            None if names.contains(&word.as_str()) => arguments.get(at + 1).map(String::as_str),
            None => None,
        })
    }

    fn variable(&self, name: &str) -> Option<&'c str> {
        self.environment.iter().rev().find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
    }

    /// One of Codex's `-c key=value`.
    fn setting(&self, key: &str) -> Option<&'c str> {
        let pairs = self.values(&["-c", "--config"]).filter_map(|pair| pair.split_once('='));
        pairs.filter(|(name, _)| name.trim() == key).last().map(|(_, value)| value.trim())
    }

    /// Whether it is given a task to do by itself.
    pub fn works(&self) -> bool {
        let task: &[&str] =
            if self.program == "claude" { &["-p", "--print", "--bg"] } else { &["exec", "e"] };
        self.has(task) && !self.has(&["-h", "--help"])
    }

    pub fn model(&self) -> Option<&'c str> {
        let otherwise = || {
            if self.program == "claude" {
                self.variable("ANTHROPIC_MODEL")
            } else {
                self.setting("model")
            }
        };
        self.values(&["--model", "-m"]).last().or_else(otherwise)
    }

    pub fn is_without_gate(&self) -> bool {
        self.variable("FABLE").is_some_and(|value| value != "on")
            || self.variable("CLAUDE_CODE_SIMPLE").is_some_and(|value| value != "0")
            || self.arguments.iter().any(|word| {
                word.trim_start().starts_with("/fable ") || word.starts_with("/fable:fable")
            })
            || self.has(&["--bare", "--safe-mode", "--ignore-user-config"])
            || self.values(&["--setting-sources"]).any(|sources| !sources.contains("user"))
            || self.values(&["--settings"]).any(switches_hooks_off)
            || self.values(&["--disable"]).any(|feature| feature.ends_with("hooks"))
            || ["features.hooks", "features.codex_hooks"]
                .iter()
                .any(|key| self.setting(key) == Some("false"))
    }
}

/// Whether text sets `disableAllHooks`, as JSON or as a program that edits JSON would spell it.
pub fn switches_hooks_off(text: &str) -> bool {
    text.split("disableAllHooks").skip(1).any(|rest| {
        let value = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
        value.starts_with("true") || value.starts_with("True")
    })
}
