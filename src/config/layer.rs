//! Merges the config files into one tree. A wrong key is reported and skipped alone.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::read::{read, unknown};
use super::{Config, Policies, Policy, Problem, Section, check_role_key, role_key};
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

const SECTIONS: [(&str, Section); 9] = [
    ("gate", Section::Gate),
    ("quota", Section::Quota),
    ("policy", Section::Policy),
    ("undo", Section::Undo),
    ("launcher", Section::Launcher),
    ("roles", Section::Roles),
    ("prices", Section::Prices),
    ("agent", Section::Agent),
    ("mcp", Section::Mcp),
];
const PROJECTS_AGENT_KEYS: [&str; 3] = ["solo", "context_window", "command_timeout"];
/// Never taken from a file that is not TOML, nor from its last good text: no mistake lifts the gate.
const LIFTING: [&str; 2] = ["gate.enabled", "gate.mode"];
/// In days or megabytes. What undo has pruned is gone for good, so in doubt it prunes nothing.
const NO_LIMIT: u64 = 999_999;

#[derive(Default)]
pub struct Layers {
    is_agents: bool,
    tree: Value,
    /// What a project asks for, and gets only once the user trusts it.
    offered: Value,
    /// These are not merged, since a project's `default` also tightens the user's choice for a role.
    policies: Policies,
    sources: BTreeMap<String, PathBuf>,
    problems: Vec<Problem>,
    files: Vec<PathBuf>,
    sound: Vec<(PathBuf, String)>,
    blank: Vec<PathBuf>,
    /// A mistake may be hiding the user's own limits for undo.
    doubts_undo: bool,
    /// The user's file has a mistake, and seems to switch undo off.
    seems_to_stop_undo: bool,
}

struct File<'a> {
    path: &'a Path,
    text: &'a str,
    scope: Scope,
}

/// One key of a file.
struct Entry {
    section: Section,
    /// The section's name, then the key's. A role's key has the role between them.
    names: Vec<String>,
    value: Value,
    offset: usize,
    /// From the section's heading to the end of the value.
    reach: Range<usize>,
}

impl Entry {
    fn key(&self) -> String {
        self.names.join(".")
    }

    fn put_in(&self, tree: &mut Value) {
        *self.names.iter().fold(tree, |table, name| &mut table[name]) = self.value.clone();
    }
}

impl Layers {
    pub fn new(is_agents: bool) -> Self {
        let mut layers = Self { is_agents, ..Self::default() };
        if is_agents {
            layers.policies.user.insert("default".to_owned(), Policy::OnRequest);
        }
        layers
    }

    /// Returns whether the file has no problem.
    pub fn add(&mut self, path: &Path, text: &str, scope: Scope) -> bool {
        self.files.push(path.to_owned());
        // So it is when install has written it, and most calls parse nothing.
        if text.lines().all(|line| line.is_empty() || line.starts_with('#')) {
            self.blank.push(path.to_owned());
            return true;
        }
        let file = File { path, text, scope };
        let known = self.problems.len();
        let mut entries = self.parse(&file);
        // Without its heading, `[undo]`'s `enabled = false` would read as the gate's.
        let switch = entries.iter().position(|entry| entry.key() == "gate.enabled");
        let switch = switch.map(|at| entries.remove(at));
        self.take_all(&file, &entries);
        if let Some(switch) = switch
            && self.problems[known..].iter().all(|problem| problem.section != Section::Gate)
        {
            self.take_or_complain(&file, &switch);
        }
        self.check_roles(&file, &entries);
        self.problems[known..].sort_by_key(|problem| problem.line);
        let is_sound = self.problems.len() == known;
        self.seems_to_stop_undo |= !is_sound && scope == Scope::User && seems_to_stop_undo(text);
        if is_sound && scope != Scope::Enclosing {
            self.sound.push((path.to_owned(), text.to_owned()));
        }
        is_sound
    }

    pub fn add_unreadable(&mut self, path: &Path, why: &str, scope: Scope) {
        self.files.push(path.to_owned());
        self.doubts_undo |= scope == Scope::User;
        self.problems.push(Problem {
            file: path.to_owned(),
            line: None,
            section: Section::WholeFile,
            message: format!("{why}; the file is skipped"),
        });
    }

    /// Takes from an earlier text of a file what its present text fails to set.
    pub fn rescue(&mut self, path: &Path, earlier: &str, scope: Scope) {
        let file = File { path, text: earlier, scope };
        let known = self.problems.len();
        let mut entries = self.parse(&file);
        entries.retain(|entry| {
            let key = entry.key();
            !LIFTING.contains(&&*key) && self.sources.get(&key).is_none_or(|source| source != path)
        });
        self.take_all(&file, &entries);
        self.problems.truncate(known);
    }

    pub fn finish(mut self) -> Config {
        // The gate is read once, below, over its preset.
        let gate_keys = self.tree.as_object_mut().and_then(|tree| tree.remove("gate"));
        let mut config = self.merged();
        if !self.offered.is_null() {
            config.offered = read(&self.offered).expect("each key was read alone");
        }
        if self.is_agents {
            self.sources.remove("gate.limit");
            self.sources.remove("gate.handover");
        }
        if self.doubts_undo && !self.sources.contains_key("undo.max_days") {
            config.undo.max_days = NO_LIMIT;
        }
        if self.doubts_undo && !self.sources.contains_key("undo.max_mb") {
            config.undo.max_mb = NO_LIMIT;
        }
        config.undo.enabled &= !self.seems_to_stop_undo;
        config.files = self.files;
        config.sound = self.sound;
        config.blank = self.blank;
        config.gate_keys = gate_keys.unwrap_or_default();
        if let Some(preset) = config.gate_keys.get("preset") {
            config.gate.preset = read(preset).expect("each key was read alone");
        }
        config.policy = self.policies;
        config.sources = self.sources;
        config.problems = self.problems;
        config.use_preset(config.gate.preset);
        config
    }

    fn merged(&self) -> Config {
        let mut config = match &self.tree {
            Value::Null => Config::default(),
            tree => read(tree).expect("each key was read alone"),
        };
        config.is_agents = self.is_agents;
        config
    }

    fn complain(&mut self, file: &File, section: Section, offset: usize, message: String) {
        self.doubts_undo |= file.scope == Scope::User
            && matches!(section, Section::Undo | Section::Unknown | Section::WholeFile);
        let line = Some(text::line_of(file.text, offset));
        self.problems.push(Problem { file: file.path.to_owned(), line, message, section });
    }

    fn parse(&mut self, file: &File) -> Vec<Entry> {
        let (document, errors) = DeTable::parse_recoverable(file.text);
        let start = |error: &toml::de::Error| error.span().map_or(0, |span| span.start);
        let known = self.problems.len();
        let mut entries = Vec::new();
        for (name, table) in document.get_ref() {
            let heading = name.span().start;
            self.section(file, &name.get_ref().to_lowercase(), heading, table, &mut entries);
        }
        let Some(first) = errors.iter().min_by_key(|error| start(error)) else { return entries };
        // What else seems wrong may be the parser's guess at what the broken line meant.
        self.problems.truncate(known);
        let message = format!("{}; what cannot be read is skipped", first.message().trim());
        self.complain(file, Section::WholeFile, start(first), message);
        // The broken line may be a heading, so the keys below it may belong to another section.
        entries.retain(|entry| {
            let end = entry.reach.end;
            let line_end = file.text[end..].find('\n').map_or(file.text.len(), |rest| end + rest);
            let is_hit = |error| (entry.reach.start..=line_end).contains(&start(error));
            !errors.iter().any(is_hit) && !LIFTING.contains(&&*entry.key())
        });
        entries
    }

    fn section(
        &mut self,
        file: &File,
        name: &str,
        heading: usize,
        table: &Spanned<DeValue>,
        entries: &mut Vec<Entry>,
    ) {
        let found = SECTIONS.iter().find(|(known, _)| *known == name);
        let section = found.map_or(Section::Unknown, |(_, section)| *section);
        if file.scope == Scope::Enclosing && section != Section::Policy {
            return;
        }
        if let Err(message) = self.admit(name, section, file.scope) {
            return self.complain(file, section, heading, message);
        }
        let Some(table) = table.get_ref().as_table() else {
            return self.complain(file, section, heading, format!("expected a table, [{name}]"));
        };
        let mut push = |names, offset, value: &Spanned<DeValue>| {
            let reach = heading..value.span().end;
            entries.push(Entry { section, names, value: plain(value.get_ref()), offset, reach });
        };
        for (key, value) in table {
            let spelt = match section {
                Section::Policy | Section::Roles => role_key(key.get_ref()),
                Section::Mcp => key.get_ref().to_string(),
                _ => key.get_ref().to_lowercase(),
            };
            match (section, value.get_ref()) {
                (Section::Roles, DeValue::Table(role)) => {
                    for (key, value) in role {
                        let names = [name, &spelt, &key.get_ref().to_lowercase()];
                        push(names.map(str::to_owned).into(), key.span().start, value);
                    }
                }
                _ => push(vec![name.to_owned(), spelt], key.span().start, value),
            }
        }
    }

    fn admit(&self, name: &str, section: Section, scope: Scope) -> Result<(), String> {
        match section {
            Section::Unknown => Err(misplaced(name, "")
                .unwrap_or_else(|| unknown("section", name, &SECTIONS.map(|(name, _)| name)))),
            Section::Agent | Section::Mcp if !self.is_agents => {
                Err(format!("[{name}] belongs in fable-agent's config"))
            }
            Section::Gate | Section::Policy | Section::Agent | Section::Mcp => Ok(()),
            Section::Roles if self.is_agents => Ok(()),
            _ if scope == Scope::User => Ok(()),
            _ => Err(format!("a project file cannot set [{name}]; only your own can")),
        }
    }

    fn take_all(&mut self, file: &File, entries: &[Entry]) {
        if file.scope != Scope::User {
            self.policies.projects.push(BTreeMap::new());
        }
        entries.iter().for_each(|entry| self.take_or_complain(file, entry));
    }

    fn take_or_complain(&mut self, file: &File, entry: &Entry) {
        if let Err(message) = self.take(file, entry) {
            self.complain(file, entry.section, entry.offset, format!("{}: {message}", entry.key()));
        }
    }

    fn take(&mut self, file: &File, entry: &Entry) -> Result<(), String> {
        let name = entry.names[1].as_str();
        if entry.section == Section::Policy {
            return self.take_policy(file, entry);
        }
        let mut alone = Value::Null;
        entry.put_in(&mut alone);
        read::<Config>(&alone)
            .map_err(|message| misplaced(name, &entry.names[0]).unwrap_or(message))?;
        if entry.section == Section::Roles {
            self.check_role_entry(file, entry)?;
        }
        match (file.scope, entry.section) {
            (Scope::Project, Section::Agent) if !PROJECTS_AGENT_KEYS.contains(&name) => {
                return Err("a project file cannot set this".to_owned());
            }
            (Scope::Project, Section::Roles | Section::Mcp) => entry.put_in(&mut self.offered),
            _ => {
                entry.put_in(&mut self.tree);
                self.sources.insert(entry.key(), file.path.to_owned());
            }
        }
        Ok(())
    }

    fn take_policy(&mut self, file: &File, entry: &Entry) -> Result<(), String> {
        let role = &entry.names[1];
        let chosen: Policy = read(&entry.value)?;
        let users = self.policies.of_user(role);
        if file.scope != Scope::User && chosen < users {
            let yours = users.name();
            return Err(format!("a project can only tighten a policy, and yours is \"{yours}\""));
        }
        if file.scope != Scope::Enclosing || chosen > self.policies.of(role) {
            self.sources.insert(entry.key(), file.path.to_owned());
        }
        let policies = self.policies.projects.last_mut().unwrap_or(&mut self.policies.user);
        policies.insert(role.clone(), chosen);
        check_role_key(role)
    }

    fn check_role_entry(&self, file: &File, entry: &Entry) -> Result<(), String> {
        let role = &entry.names[1];
        let key = entry.names.get(2).map_or("", String::as_str);
        check_role_key(role)?;
        roles::check_name(role).map_err(|error| error.to_string())?;
        if key == "tools" && !self.is_agents {
            return Err("only fable-agent's roles have a list of tools".to_owned());
        }
        let is_for_projects =
            || matches!(key, "model" | "effort") && self.merged().role(role).is_some();
        if file.scope != Scope::User && !is_for_projects() {
            return Err(
                "a project can set only the model and effort of a role that you have".to_owned()
            );
        }
        Ok(())
    }

    /// What shows only once all the keys of all the roles have been read.
    fn check_roles(&mut self, file: &File, entries: &[Entry]) {
        let mut roles: Vec<&Entry> =
            entries.iter().filter(|entry| entry.section == Section::Roles).collect();
        if roles.is_empty() || file.scope != Scope::User {
            return;
        }
        roles.dedup_by_key(|entry| entry.names[1].clone());
        let config = self.merged();
        for entry in roles {
            let name = &entry.names[1];
            if let Err(message) = config.check_role(name) {
                self.complain(
                    file,
                    Section::Roles,
                    entry.offset,
                    format!("roles.{name}: {message}"),
                );
            }
        }
    }
}

/// Read by its letters alone, since the text may not be TOML, and no earlier one may be known.
fn seems_to_stop_undo(text: &str) -> bool {
    let is_near = |written: &str, word| {
        let letters = written.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        strsim::damerau_levenshtein(&letters, word) <= word.len() / 4
    };
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
    let below_heading = lines.skip_while(|line| !is_near(line, "undo")).skip(1);
    let section = below_heading.take_while(|line| line.is_empty() || line.contains('='));
    section.filter_map(|line| line.split_once('=')).any(|(key, value)| {
        is_near(key, "enabled") && ["false", "no", "off", "0"].iter().any(|one| is_near(value, one))
    })
}

/// A date, or a number that JSON lacks, becomes null, which no key accepts.
fn plain(value: &DeValue) -> Value {
    match value {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Boolean(flag) => (*flag).into(),
        DeValue::Integer(number) => {
            i64::from_str_radix(number.as_str(), number.radix()).ok().into()
        }
        DeValue::Float(number) => number.as_str().parse::<f64>().ok().into(),
        DeValue::Datetime(_) => Value::Null,
        DeValue::Array(items) => items.iter().map(|item| plain(item.get_ref())).collect(),
        DeValue::Table(table) => table
            .iter()
            .map(|(key, item)| (key.get_ref().as_ref(), plain(item.get_ref())))
            .collect(),
    }
}

fn misplaced(key: &str, found_in: &str) -> Option<String> {
    let defaults = json!(Config::default());
    let has_key = |section: &str| defaults[section].get(key).is_some();
    if has_key(found_in) {
        return None;
    }
    let (section, _) = SECTIONS.iter().find(|(section, _)| has_key(section))?;
    Some(format!("`{key}` belongs under [{section}]"))
}
