//! Applies one config file. A wrong key is reported and skipped; the others still take effect.

use std::collections::BTreeMap;
use std::path::Path;

use toml::de::DeTable;

use super::value::{Item, choice, flag, globs, number, number_or_off, price, strings, unknown};
use super::{
    Config, Mode, Policy, Preset, Problem, Section, ShellWrites, Subagents, Treatment,
    check_role_key, role_key,
};
use crate::roles;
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
    ("gate", Section::Gate, &["enabled", "preset", "mode", "limit", "lines", "steps", "plans", "delegates", "cold_tokens", "shell_writes", "scratch", "generated",
        "extensions", "exempt", "edit_tools", "reroute", "ceiling", "routes", "subagents"]),
    ("quota", Section::Quota, &["strict_above"]),
    ("policy", Section::Policy, &[]),
    ("undo", Section::Undo, &["enabled", "exclude", "max_days", "max_mb"]),
    ("launcher", Section::Launcher, &["deadline", "lock_wait", "request_ttl"]),
    ("roles", Section::Roles, &[roles::EXECUTOR, roles::DEEP_REASONER, roles::RUNNER]),
    ("prices", Section::Prices, &[]),
];
const TREATMENTS: [(&str, Treatment); 2] = [("code", Treatment::Code), ("free", Treatment::Free)];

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

impl Config {
    /// Applies from an earlier text of a file the safeguards that its present text fails to set.
    pub fn rescue(&mut self, file: &Path, earlier: &str, scope: Scope) {
        let Ok(mut kept) = earlier.parse::<toml_edit::DocumentMut>() else { return };
        kept.retain(|section, keys| {
            let is_lost = |key: &str| {
                let key = format!("{section}.{key}").to_lowercase();
                is_safeguard(&key) && self.sources.get(&key).is_none_or(|source| source != file)
            };
            keys.as_table_like_mut().is_some_and(|keys| {
                let unwanted: Vec<String> = keys
                    .iter()
                    .map(|(key, _)| key.to_owned())
                    .filter(|key| !is_lost(key))
                    .collect();
                unwanted.iter().for_each(|key| drop(keys.remove(key)));
                !keys.is_empty()
            })
        });
        let known = self.problems.len();
        self.apply(file, &kept.to_string(), scope);
        self.problems.truncate(known);
    }

    pub fn has_safeguards_from(&self, file: &Path) -> bool {
        self.sources.iter().any(|(key, source)| source == file && is_safeguard(key))
    }
}

/// Losing one of these to a typing slip would expose what the user meant to protect.
fn is_safeguard(key: &str) -> bool {
    key == "undo.exclude" || key.starts_with("policy.")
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
        if self.config.is_agents && matches!(name.as_str(), "agent" | "mcp") {
            return;
        }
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
        let is_projects = matches!(self.section, Section::Gate | Section::Policy)
            || (self.section == Section::Roles && self.config.is_agents);
        if self.scope == Scope::Project && !is_projects {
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
                    let result = self.config.set_role(
                        &key,
                        &field.get_ref().to_lowercase(),
                        value,
                        self.scope,
                    );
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
        if self.section == Section::Roles {
            for key in table.keys() {
                if let Err(message) = self.config.check_role(&role_key(key.get_ref())) {
                    self.complain(key.span().start, format!("roles.{}: {message}", key.get_ref()));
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
        let Config { gate, undo, quota, launcher, policy, prices, .. } = &mut *self.config;
        match (self.section, key) {
            (Section::Gate, "mode") => {
                gate.mode = choice(
                    value,
                    &[("enforce", Mode::Enforce), ("warn", Mode::Warn), ("ask", Mode::Ask)],
                )?;
            }
            (Section::Gate, "enabled") => gate.enabled = flag(value)?,
            (Section::Gate, "preset") => gate.preset = choice(value, &Preset::NAMES)?,
            (Section::Gate, "limit") => gate.limit = number(value)?,
            (Section::Gate, "lines") => gate.lines = number_or_off(value)?,
            (Section::Gate, "steps") => {
                gate.steps = number_or_off(value)?.filter(|steps| *steps > 0);
            }
            (Section::Gate, "delegates") => gate.delegates = number_or_off(value)?,
            (Section::Gate, "cold_tokens") => {
                gate.cold_tokens = number_or_off(value)?.filter(|tokens| *tokens > 0);
            }
            (Section::Gate, "generated") => gate.generated = choice(value, &TREATMENTS)?,
            (Section::Gate, "plans") => gate.plans = flag(value)?,
            (Section::Gate, "ceiling") => gate.ceiling = flag(value)?,
            (Section::Gate, "routes") => gate.routes = flag(value)?,
            (Section::Quota, "strict_above") => match number_or_off(value)? {
                Some(101..) => return Err("expected a percentage from 0 to 100".to_owned()),
                percentage => quota.strict_above = percentage,
            },
            (Section::Gate, "shell_writes") => {
                gate.shell_writes =
                    choice(value, &[("deny", ShellWrites::Deny), ("budget", ShellWrites::Budget)])?;
            }
            (Section::Gate, "scratch") => gate.scratch = choice(value, &TREATMENTS)?,
            (Section::Gate, "extensions") => {
                gate.extensions = strings(value)?
                    .iter()
                    .map(|one| one.trim().trim_start_matches(['*', '.']).to_lowercase())
                    .collect();
            }
            (Section::Gate, "exempt") => gate.exempt = globs(value)?,
            (Section::Gate, "edit_tools") => gate.edit_tools = globs(value)?,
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
}

fn misplaced(key: &str) -> Option<String> {
    let (section, ..) = SECTIONS.iter().find(|(.., keys)| keys.contains(&key))?;
    Some(format!("`{key}` belongs under [{section}]"))
}
