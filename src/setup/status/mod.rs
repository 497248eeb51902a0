//! Checks that each installed piece is there and works, and says how to fix those that do not.

mod claude;
mod codex;
mod hooks;
mod overrides;
mod tracked;

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::hooks::Program;
use super::pieces::{self, Options, Piece};
use super::record::Record;
use crate::config::{Config, Preset, Section};
use crate::host::{Folders, Host};
use crate::session;
use crate::store::{self, log, switch};
use crate::sys::{clock, content, files};
use crate::ui::text;
use crate::week::Week;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Layer {
    Declaration,
    Roles,
    Enforcement,
}

#[derive(Serialize)]
pub struct Check {
    pub layer: Layer,
    pub ok: bool,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

#[derive(Serialize)]
pub struct Status {
    pub host: &'static str,
    pub on: bool,
    pub preset: Preset,
    pub healthy: bool,
    pub checks: Vec<Check>,
    /// Worth knowing, but not failures.
    pub notes: Vec<String>,
}

struct Examiner<'a> {
    folders: &'a Folders,
    cwd: &'a Path,
    config: Config,
    record: Record,
    checks: Vec<Check>,
    notes: Vec<String>,
}

pub fn examine(folders: &Folders, cwd: &Path) -> Result<Status> {
    let config = store::config::load(folders, cwd);
    let mut examiner = Examiner {
        folders,
        cwd,
        config,
        record: Record::default(),
        checks: Vec::new(),
        notes: Vec::new(),
    };
    match Record::load(folders) {
        Ok(record) => examiner.record = record.unwrap_or_default(),
        Err(error) => examiner.fail(Layer::Enforcement, error.to_string(), "follow that advice"),
    }
    let recorded = examiner.record.options;
    let options = Options { loaders: recorded.loaders || !recorded.plugin, ..recorded };
    for piece in pieces::list(folders, options, &Program::current(folders, false)?)? {
        examiner.piece(&piece);
    }
    match folders.host {
        Host::Claude => examiner.claude_surroundings(),
        Host::Codex => examiner.codex_surroundings(),
        Host::Agent => {}
    }
    examiner.state_folder();
    examiner.tracked_by_git();
    examiner.quota();
    examiner.grant();
    examiner
        .notes
        .extend(store::running::lines(folders).iter().map(|line| format!("running now: {line}")));
    let kept = super::kept::differing(folders);
    examiner.notes.extend(kept.iter().map(|kept| {
        format!(
            "{} differs from the one that fable ships; `fable adopt` shows how",
            kept.file.display()
        )
    }));
    examiner.config();
    examiner.history();
    let Examiner { mut checks, notes, config, .. } = examiner;
    checks.sort_by_key(|check| check.layer);
    Ok(Status {
        host: folders.host.key,
        on: switch::is_on(folders),
        preset: config.gate.preset,
        healthy: checks.iter().all(|check| check.ok),
        checks,
        notes,
    })
}

impl Examiner<'_> {
    fn pass(&mut self, layer: Layer, detail: impl Into<String>) {
        self.checks.push(Check { layer, ok: true, detail: detail.into(), fix: None });
    }

    fn fail(&mut self, layer: Layer, detail: impl Into<String>, fix: impl Into<String>) {
        self.checks.push(Check { layer, ok: false, detail: detail.into(), fix: Some(fix.into()) });
    }

    fn reinstall(&self) -> String {
        let as_plugin = self.record.options.plugin && !self.record.options.loaders;
        format!(
            "run `fable install{}`",
            if as_plugin { " --plugin" } else { self.folders.host.flag }
        )
    }

    fn text_of(&self, name: &str) -> Result<String> {
        let path = self.folders.root.join(name);
        content::exact_text(&path, files::read(&path)?.unwrap_or_default())
    }

    fn piece(&mut self, piece: &Piece) {
        match piece {
            // The config is optional, and a role's file is checked through its link.
            Piece::Shipped { name, .. }
                if name.ends_with(".toml") || name.starts_with("fable/agents/") => {}
            Piece::Shipped { name, .. } if name == Folders::COMMAND => {
                if !self.folders.root.join(name).is_file() {
                    self.notes.push(format!("/fable is not set up; {}", self.reinstall()));
                }
            }
            Piece::Shipped { name, .. } if !self.folders.root.join(name).is_file() => {
                self.fail(Layer::Declaration, format!("{name} is missing"), self.reinstall());
            }
            Piece::Shipped { name, .. } if !self.folders.host.imports_instructions => {
                self.pass(Layer::Declaration, format!("{name} is sent at the start of a session"));
            }
            Piece::Shipped { .. } | Piece::NativeAgentsOff => {}
            Piece::Role { name, role, .. } => self.role(name, role),
            Piece::Selector => self.selector(),
            Piece::Import => self.import(),
            Piece::PluginHooks(registration) => self.hooks(pieces::PLUGIN_HOOKS, registration),
            Piece::Hooks { name, registration } => self.hooks(name, registration),
            Piece::StatusLine(_) => self.status_line(),
            Piece::McpServer(_) => self.mcp_server(),
        }
    }

    /// Without it the budget fails open, and perhaps with no log to say so.
    fn state_folder(&mut self) {
        let state = self.folders.own("state");
        let nearest = state.ancestors().find(|one| one.exists()).unwrap_or(&state);
        if !nearest.is_dir() || files::is_read_only(nearest) {
            self.fail(
                Layer::Enforcement,
                format!("edits cannot be counted: {} is not a writable folder", nearest.display()),
                "make it one",
            );
        }
    }

    fn grant(&mut self) {
        let latest = || Some(session::latest_in(self.folders, &self.cwd.to_string_lossy())?.1);
        let state = self
            .folders
            .host
            .current_session()
            .or_else(latest)
            .and_then(|id| session::peek(self.folders, &id));
        if state.as_ref().is_some_and(|state| state.turn.is_paused) {
            self.notes
                .push("the session is paused; `fable resume` brings its limits back".to_owned());
        }
        let left = state.map_or(0, |state| state.grant(clock::now()));
        if left > 0 {
            self.notes.push(format!(
                "a grant of {} is left from `fable allow`; `fable allow --revoke` takes it back",
                text::count(left, "file")
            ));
        }
    }

    fn quota(&mut self) {
        let mut week = Week::read(self.folders, clock::now());
        week.bring_up_to(&self.config, switch::is_active(self.folders));
        let weeks = week.in_short();
        if !weeks.is_empty() {
            let is_strict = self.config.quota.exceeded.is_some();
            let strict = if is_strict { "; strict applies meanwhile" } else { "" };
            self.notes.push(format!("{}{strict}", weeks.join("; ")));
        } else if self.config.quota.strict_above.is_some()
            || self.config.gate.preset == Preset::Auto
        {
            let note = "there is no figure for this week to steer by yet; `fable week` says how to get one";
            self.notes.push(note.to_owned());
        }
    }

    fn config(&mut self) {
        for problem in std::mem::take(&mut self.config.problems) {
            let meanwhile = match (self.folders.host, problem.section) {
                (Host::Codex, Section::Roles | Section::Launcher | Section::WholeFile) => {
                    "no role can be launched"
                }
                _ => "its last good value or its default holds",
            };
            self.fail(
                Layer::Enforcement,
                problem.to_string(),
                format!("correct that line, or use `fable config set` or `unset`; until then {meanwhile}"),
            );
        }
        if let Some(file) = self.config.sources.get("gate.enabled")
            && !self.config.gate.enabled
        {
            self.notes.push(format!(
                "gate.enabled = false in {} lifts the limits here; your policies still hold",
                file.display()
            ));
        }
        if self.config.gate.mode == crate::config::Mode::Warn {
            self.notes.push(
                "mode is \"warn\", so edits over the limit are reported and let through".to_owned(),
            );
        }
        if switch::is_off_for_session() {
            self.notes.push(
                "FABLE=off is set, so sessions started from this shell are not gated".to_owned(),
            );
        }
    }

    /// What has really happened lately.
    fn history(&mut self) {
        let states = files::entries(&self.folders.own("state")).map(|entry| entry.path());
        let called = states
            .filter(|path| path.extension().is_some_and(|one| one == "json"))
            .filter_map(|path| files::modified(&path))
            .max();
        self.notes.push(called.map_or_else(
            || "the client has not called the hook yet".to_owned(),
            |time| {
                format!(
                    "the client last called the hook {} ago",
                    text::duration(clock::now().saturating_sub(time) as f64)
                )
            },
        ));
        let mut entries = log::read(self.folders).unwrap_or_default();
        let time = |entry: &log::Entry| entry.time.as_second().unsigned_abs();
        entries.retain(|entry| time(entry) + clock::DAY > clock::now());
        let changed = ["settings.json", "config.toml"]
            .iter()
            .filter_map(|name| files::modified(&self.folders.root.join(name)))
            .max();
        if let Some(dear) = entries
            .iter()
            .rfind(|entry| entry.event == log::DEAR_DELEGATE && Some(time(entry)) >= changed)
        {
            self.fail(Layer::Roles, dear.detail.clone().unwrap_or_default(), "unless a check above names the cause, look for another hook that rewrites Agent calls, and restart a session whose agent files have changed; this clears after a day, or when the settings change");
        }
        entries.retain(|entry| entry.event == log::FAIL_OPEN);
        if let Some(last) = entries.last() {
            let why = last.detail.as_deref().unwrap_or_default();
            self.notes.push(format!(
                "{} in the last day (see `fable log`); the latest: {why}",
                text::count(entries.len(), "fail-open")
            ));
        }
    }
}
