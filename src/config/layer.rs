//! Applies one config file. A wrong key is reported and skipped; the others still take effect.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::{
    Config, Mode, Policy, Price, Problem, Scratch, Section, ShellWrites, Subagents, check_role_key,
    role_key,
};
use crate::roles;
use crate::sys::globs::Globs;
use crate::ui::text;

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    User,
    /// A cloned repository must not choose programs, models or sandboxes.
    Project,
    /// A project file further up than the nearest. Its policies hold, or a nested repository could
    /// shed them.
    Enclosing,
}

#[rustfmt::skip]
const SECTIONS: &[(&str, Section, &[&str])] = &[
    ("gate", Section::Gate, &["mode", "limit", "shell_writes", "scratch", "extensions", "exempt", "reroute", "subagents"]),
    ("policy", Section::Policy, &[]),
    ("undo", Section::Undo, &["enabled", "exclude", "max_days", "max_mb"]),
    ("launcher", Section::Launcher, &["deadline", "lock_wait", "request_ttl"]),
    ("roles", Section::Roles, &[roles::EXECUTOR, roles::DEEP_REASONER, roles::RUNNER]),
    ("prices", Section::Prices, &[]),
];
const ROLE_KEYS: [&str; 4] = ["model", "effort", "service_tier", "provider"];

type Item<'t> = Spanned<DeValue<'t>>;

struct Layer<'a> {
    config: &'a mut Config,
    file: &'a Path,
    text: &'a str,
    scope: Scope,
    /// The one being read.
    section: Section,
}

impl Config {
    pub fn apply(&mut self, file: &Path, text: &str, scope: Scope) {
        if text.lines().all(|line| line.is_empty() || line.starts_with('#')) {
            return;
        }
        if scope != Scope::User {
            self.policy.projects.push(BTreeMap::new());
        }
        let mut layer = Layer { config: self, file, text, scope, section: Section::WholeFile };
        match DeTable::parse(text) {
            Ok(document) => document.get_ref().iter().for_each(|(name, section)| {
                layer.section(name.get_ref(), name.span().start, section);
            }),
            Err(error) => layer.complain(
                error.span().map_or(0, |span| span.start),
                format!("{}; the whole file is skipped", error.message().trim()),
            ),
        }
    }
}

impl Layer<'_> {
    fn complain(&mut self, offset: usize, message: String) {
        let line = Some(text::line_of(self.text, offset));
        self.config.problems.push(Problem {
            file: self.file.to_owned(),
            line,
            message,
            section: self.section,
        });
    }

    fn section(&mut self, name: &str, offset: usize, section: &Item) {
        let name = name.to_lowercase();
        let known = SECTIONS.iter().find(|(known, ..)| *known == name);
        self.section = known.map_or(Section::Unknown, |(_, section, _)| *section);
        if self.scope == Scope::Enclosing && self.section != Section::Policy {
            return;
        }
        let Some((table, (.., keys))) = section.get_ref().as_table().zip(known) else {
            let names: Vec<&str> = SECTIONS.iter().map(|(name, ..)| *name).collect();
            let message = misplaced(&name).unwrap_or_else(|| unknown("section", &name, &names));
            return self.complain(offset, message);
        };
        if self.scope == Scope::Project && !matches!(self.section, Section::Gate | Section::Policy)
        {
            return self.complain(
                offset,
                format!("a project file cannot set [{name}]; move it to your own config.toml"),
            );
        }
        for (key, value) in table {
            let offset = key.span().start;
            let key = match self.section {
                Section::Policy | Section::Roles => role_key(key.get_ref()),
                _ => key.get_ref().to_lowercase(),
            };
            if let Some(role) =
                value.get_ref().as_table().filter(|_| self.section == Section::Roles)
            {
                for (field, value) in role {
                    let result = self.set_role(&key, &field.get_ref().to_lowercase(), value);
                    self.record(
                        format!("roles.{key}.{}", field.get_ref()),
                        field.span().start,
                        result,
                    );
                }
            } else {
                let nearer = (self.scope == Scope::Enclosing).then(|| self.config.policy.of(&key));
                let result = self.set(&key, value, keys);
                let is_outranked =
                    nearer.is_some_and(|nearer| self.config.policy.of(&key) == nearer);
                if result.is_err() || !is_outranked {
                    self.record(format!("{name}.{key}"), offset, result);
                }
            }
        }
    }

    fn record(&mut self, key: String, offset: usize, result: Result<(), String>) {
        match result {
            Ok(()) => drop(self.config.sources.insert(key, self.file.to_owned())),
            Err(message) => self.complain(offset, format!("{key}: {message}")),
        }
    }

    fn set(&mut self, key: &str, value: &Item, keys: &[&str]) -> Result<(), String> {
        let Config { gate, undo, launcher, policy, prices, .. } = &mut *self.config;
        match (self.section, key) {
            (Section::Gate, "mode") => {
                gate.mode = choice(value, &[("enforce", Mode::Enforce), ("warn", Mode::Warn)])?;
            }
            (Section::Gate, "limit") => gate.limit = number(value)?,
            (Section::Gate, "shell_writes") => {
                gate.shell_writes =
                    choice(value, &[("deny", ShellWrites::Deny), ("budget", ShellWrites::Budget)])?;
            }
            (Section::Gate, "scratch") => {
                gate.scratch = choice(value, &[("code", Scratch::Code), ("free", Scratch::Free)])?;
            }
            (Section::Gate, "extensions") => {
                gate.extensions = strings(value)?
                    .iter()
                    .map(|one| one.trim().trim_start_matches(['*', '.']).to_lowercase())
                    .collect();
            }
            (Section::Gate, "exempt") => gate.exempt = globs(value)?,
            (Section::Gate, "reroute") => gate.reroute = flag(value)?,
            (Section::Gate, "subagents") => {
                gate.subagents =
                    choice(value, &[("pass", Subagents::Pass), ("cheaper", Subagents::Cheaper)])?;
            }
            (Section::Undo, "enabled") => undo.enabled = flag(value)?,
            (Section::Undo, "exclude") => undo.exclude = globs(value)?,
            (Section::Undo, "max_days") => undo.max_days = number(value)?,
            (Section::Undo, "max_mb") => undo.max_mb = number(value)?,
            (Section::Launcher, "deadline") => launcher.deadline = number(value)?,
            (Section::Launcher, "lock_wait") => launcher.lock_wait = number(value)?,
            (Section::Launcher, "request_ttl") => launcher.request_ttl = number(value)?,
            (Section::Policy, _) if self.scope == Scope::User => {
                policy.user.insert(key.to_owned(), choice(value, &Policy::NAMES)?);
                check_role_key(key)?;
            }
            (Section::Policy, _) => {
                let (chosen, users) = (choice(value, &Policy::NAMES)?, policy.of_user(key));
                if chosen < users {
                    return Err(format!(
                        "a project can only tighten a policy, and yours is \"{}\"",
                        users.name()
                    ));
                }
                if let Some(project) = policy.projects.last_mut() {
                    project.insert(key.to_owned(), chosen);
                }
                check_role_key(key)?;
            }
            (Section::Prices, _) => drop(prices.insert(key.to_owned(), price(value)?)),
            (Section::Roles, _) => {
                return Err("expected a table, such as [roles.executor]".to_owned());
            }
            _ => return Err(misplaced(key).unwrap_or_else(|| unknown("key", key, keys))),
        }
        Ok(())
    }

    fn set_role(&mut self, name: &str, key: &str, value: &Item) -> Result<(), String> {
        let mut role = self
            .config
            .codex_role(name)
            .ok_or_else(|| unknown("role", name, &roles::core_names()))?;
        let field = match key {
            "model" => &mut role.model,
            "effort" => &mut role.effort,
            "service_tier" => &mut role.service_tier,
            "provider" => &mut role.provider,
            _ => return Err(unknown("key", key, &ROLE_KEYS)),
        };
        let given = value
            .get_ref()
            .as_str()
            .map(str::trim)
            .filter(|text| !text.is_empty() && !text.starts_with('-'));
        given.ok_or("expected a name in quotes")?.clone_into(field);
        if role.effort.eq_ignore_ascii_case("ultra") {
            return Err("\"ultra\" makes Codex delegate by itself; use \"max\"".to_owned());
        }
        self.config.roles.insert(name.to_owned(), role);
        Ok(())
    }
}

fn misplaced(key: &str) -> Option<String> {
    let (section, ..) = SECTIONS.iter().find(|(.., keys)| keys.contains(&key))?;
    Some(format!("`{key}` belongs under [{section}]"))
}

fn unknown(kind: &str, given: &str, known: &[&str]) -> String {
    let given = text::shorten(given, 60);
    let distance = |name: &&&str| strsim::damerau_levenshtein(&given, name);
    match known.iter().min_by_key(distance).filter(|nearest| distance(nearest) <= 3) {
        Some(nearest) => format!("unknown {kind} `{given}`; did you mean `{nearest}`?"),
        None => format!("unknown {kind} `{given}`; use one of {}", known.join(", ")),
    }
}

fn choice<T: Copy>(value: &Item, choices: &[(&str, T)]) -> Result<T, String> {
    let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
    let given = value
        .get_ref()
        .as_str()
        .ok_or_else(|| format!("expected one of {}, in quotes", names.join(", ")))?;
    let spelt = given.trim().to_lowercase().replace('-', "_");
    let found = choices.iter().find(|(name, _)| *name == spelt);
    found.map(|(_, choice)| *choice).ok_or_else(|| unknown("value", given, &names))
}

fn number<T: TryFrom<u32>>(value: &Item) -> Result<T, String> {
    let integer = value
        .get_ref()
        .as_integer()
        .and_then(|integer| u32::from_str_radix(integer.as_str(), integer.radix()).ok());
    integer
        .and_then(|integer| integer.try_into().ok())
        .ok_or_else(|| "expected a whole number from 0 up, without quotes".to_owned())
}

fn flag(value: &Item) -> Result<bool, String> {
    value.get_ref().as_bool().ok_or_else(|| "expected true or false, without quotes".to_owned())
}

fn strings(value: &Item) -> Result<Vec<String>, String> {
    let items = value.get_ref().as_array().and_then(|items| {
        items.iter().map(|item| item.get_ref().as_str().map(str::to_owned)).collect()
    });
    items.ok_or_else(|| "expected a list of strings, such as [\"a\", \"b\"]".to_owned())
}

fn globs(value: &Item) -> Result<Globs, String> {
    Globs::new(strings(value)?).map_err(|error| match error {
        ignore::Error::Glob { glob: Some(glob), err } => format!("`{glob}` is not a glob: {err}"),
        other => other.to_string(),
    })
}

fn price(value: &Item) -> Result<Price, String> {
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
