//! The checks that are particular to Claude Code.

use serde_json::Value;

use super::Examiner;
use super::Layer::{Declaration, Enforcement, Roles};
use crate::gate::model::{self, Tier};
use crate::host::claude::agents;
use crate::host::claude::settings::{self, Settings};
use crate::roles::same_name;
use crate::setup::hooks::{handlers, is_ours};
use crate::setup::{import, legacy, pieces, statusline};
use crate::store::switch;
use crate::sys::files;

impl Examiner<'_> {
    pub(super) fn import(&mut self) {
        match files::read(&self.folders.root.join("CLAUDE.md")).map(Option::unwrap_or_default) {
            Ok(bytes) if import::is_present(&String::from_utf8_lossy(&bytes), self.folders) => {
                self.pass(Declaration, "CLAUDE.md imports fable/active.md");
            }
            Ok(bytes) if crate::sys::content::is_utf16(&bytes) => {
                self.fail(Declaration, "CLAUDE.md is saved as UTF-16", "save it as UTF-8");
            }
            Ok(_) => self.fail(
                Declaration,
                "CLAUDE.md does not import fable/active.md",
                self.reinstall(),
            ),
            Err(error) => self.fail(Declaration, format!("{error:#}"), "make it a readable file"),
        }
    }

    pub(super) fn selector(&mut self) {
        let on = switch::is_on(self.folders);
        let link = self.folders.root.join(pieces::SELECTOR);
        let state = if on { "on" } else { "off" };
        if !link.exists() {
            let problem = if link.is_symlink() { "a dangling link" } else { "missing" };
            self.fail(Declaration, format!("fable/active.md is {problem}"), self.reinstall());
        } else if switch::link_agrees(self.folders, on) {
            self.pass(Declaration, format!("fable/active.md -> {}", switch::instructions_for(on)));
        } else {
            self.fail(
                Declaration,
                format!(
                    "the switch is {state}, but fable/active.md does not lead to {}",
                    switch::instructions_for(on)
                ),
                format!("run `fable {state}`"),
            );
        }
    }

    pub(super) fn role(&mut self, name: &str, role: &str) {
        let path = self.folders.root.join(name);
        let in_project = || {
            agents::project_folders(self.folders, &self.cwd.to_string_lossy())
                .into_iter()
                .flat_map(|folder| agents::in_folder(&folder))
        };
        // A plugin's roles have a prefix, so nothing can shadow them.
        let shadow = name
            .starts_with("agents/")
            .then(|| in_project().find(|agent| same_name(&agent.name, role)))
            .flatten();
        if path.is_symlink() && !path.exists() {
            let fix = if self.record.links.contains(name) {
                self.reinstall()
            } else {
                format!("delete it, then {}", self.reinstall())
            };
            return self.fail(Roles, format!("{name} is a dangling link"), fix);
        }
        let Some(bytes) = files::read(&path).ok().flatten() else {
            return self.fail(Roles, format!("{name} is missing"), self.reinstall());
        };
        match (agents::read(&path).filter(|agent| same_name(&agent.name, role)), shadow) {
            _ if crate::sys::content::is_utf16(&bytes) => {
                self.fail(Roles, format!("{name} is saved as UTF-16"), "save it as UTF-8");
            }
            (None, _) => self.fail(
                Roles,
                format!("{name} does not define {role}"),
                format!("start its frontmatter on line 1 with `---`, and give it `name: {role}`"),
            ),
            (_, Some(shadow)) => self.fail(
                Roles,
                format!("{role} is shadowed by {}", shadow.file.display()),
                "rename or remove the project's agent",
            ),
            (Some(own), _) if own.model.is_empty() => self.fail(
                Roles,
                format!("{name} pins no model, so it inherits the main one"),
                format!("run `fable roles set {role} --model MODEL`"),
            ),
            (Some(own), _) => {
                let model = settings::with_family(own.model, &self.cwd.to_string_lossy());
                let effort = if own.effort.is_empty() {
                    own.effort
                } else {
                    format!(", effort {}", own.effort)
                };
                let prefix = if name.starts_with("agents/") { "" } else { "fable:" };
                let label = model::label(&model);
                self.pass(Roles, format!("{prefix}{role}: {label}{effort}"));
                match Tier::of(&model) {
                    None => self.notes.push(format!(
                        "{role}'s model, {label}, is of no family that fable knows; check its spelling"
                    )),
                    Some(Tier::Top) if role == "executor" => self.notes.push(format!(
                        "the executor runs on {label}, so no delegate is moved to a cheaper model"
                    )),
                    Some(_) => {}
                }
            }
        }
    }

    pub(super) fn status_line(&mut self) {
        if statusline::registered(
            &settings::read(&self.folders.root.join("settings.json"))["statusLine"]["command"],
        )
        .is_none()
        {
            self.notes.push(
                "the status line no longer shows fable; `fable install --statusline` puts it back"
                    .to_owned(),
            );
        }
    }

    /// What can silence the gate, or make it pointless, from outside fable's own pieces.
    pub(super) fn claude_surroundings(&mut self) {
        let layers = Settings::load(self.folders, self.cwd);
        self.ask_the_client();
        self.overrides(&layers);
        let users = &layers.0[layers.0.len() - 1].0;
        let users_hooks = handlers(users);
        let setting = |pointer: &str| layers.setting(pointer);
        let status_line =
            setting("/statusLine/command").and_then(|(command, _)| statusline::registered(command));
        if self.config.quota.strict_above.is_some()
            && status_line.is_none()
            && self.config.quota.named != crate::config::Preset::Auto
        {
            self.fail(Enforcement, "quota.strict_above is set, but Claude Code keeps only the status line up to date with its quota", "run `fable install --statusline`");
        }
        if let Some((Value::Bool(true), file)) = setting("/disableAllHooks") {
            self.fail(Enforcement, format!("disableAllHooks is set in {file}"), "remove that key");
        }
        if let Some((_, file)) =
            setting("/env/FABLE").filter(|(value, _)| value.as_str().is_some_and(switch::means_off))
        {
            self.fail(
                Enforcement,
                format!("FABLE is set under env in {file}, which turns every session off"),
                "remove that key",
            );
        }
        let is_typed = [
            ("/model", Value::is_string as fn(&Value) -> bool),
            ("/env", Value::is_object),
            ("/permissions", Value::is_object),
            ("/statusLine", Value::is_object),
        ];
        for (pointer, _) in is_typed.iter().filter(|(pointer, is_right)| {
            users.pointer(pointer).is_some_and(|value| !is_right(value))
        }) {
            self.fail(
                Enforcement,
                format!("settings.json: \"{}\" has the wrong type", &pointer[1..]),
                "correct it; it can make the client skip the file",
            );
        }
        if users_hooks.iter().any(|(_, handler)| legacy::is_python_gate(handler)) {
            self.fail(
                Enforcement,
                "the Python gate is still registered in settings.json",
                "take it out of that file",
            );
        }
        if self.folders.root.join(pieces::PLUGIN_HOOKS).exists() {
            if users_hooks.iter().any(|(_, handler)| is_ours(handler, &self.record.programs)) {
                self.fail(
                    Enforcement,
                    "fable is set up both as a plugin and in settings.json",
                    "run `fable uninstall`, then install it one way",
                );
            } else if let Some((Value::Bool(false), file)) =
                setting("/enabledPlugins/fable@skills-dir")
            {
                self.fail(
                    Enforcement,
                    format!("the plugin is disabled in {file}"),
                    "run `claude plugin enable fable@skills-dir`",
                );
            }
        }
        let main = crate::sys::env::variable("ANTHROPIC_MODEL")
            .or_else(|| Some(setting("/model")?.0.as_str()?.to_owned()));
        let cwd = self.cwd.to_string_lossy();
        let main = settings::with_family(main.unwrap_or_default(), &cwd);
        if Tier::of(&main).is_none()
            && !matches!(main.as_str(), "" | "default" | "best" | "opusplan")
        {
            self.notes.push(format!(
                "your main model, {main}, is of no family that fable knows, so no delegate is moved off it; \
                 ANTHROPIC_DEFAULT_FABLE_MODEL, or its kin, tells fable what it is"
            ));
        }
        let executor = agents::find_role(self.folders, &cwd, "executor").unwrap_or_default();
        self.compare_models(&main, &settings::with_family(executor.model, &cwd));
    }

    pub(super) fn compare_models(&mut self, main: &str, executor: &str) {
        if Tier::of(main).is_some() && Tier::of(executor) >= Tier::of(main) {
            self.notes.push(format!(
                "the executor ({}) is no cheaper than your main model ({}), so delegating to it \
                 saves nothing",
                model::label(executor),
                model::label(main)
            ));
        }
    }
}
