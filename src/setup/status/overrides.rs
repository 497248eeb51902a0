//! What Claude Code's settings and environment do to the gate and the roles.

use std::process::Command;

use serde_json::Value;

use super::Examiner;
use super::Layer::{Enforcement, Roles};
use crate::gate::model::{self, Tier};
use crate::host::claude::agents;
use crate::host::claude::settings::{self, Settings};
use crate::roles;
use crate::sys::process;
use crate::ui::text;

impl Examiner<'_> {
    /// The client drops a whole file for one invalid value, and only it knows its own schema.
    pub(super) fn ask_the_client(&mut self) {
        let doctor = process::locate("claude").map(|client| {
            let mut command = Command::new(client);
            command
                .arg("doctor")
                .current_dir(self.cwd)
                .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
            process::output(&mut command, &[])
        });
        let Some(Ok(output)) = doctor else {
            return self.notes.push(
                "`claude doctor` could not be run, so the client has not vouched for your settings"
                    .to_owned(),
            );
        };
        let report = String::from_utf8_lossy(&output.stdout);
        let section = report
            .lines()
            .skip_while(|line| line.trim() != "Invalid settings")
            .take_while(|line| !line.is_empty());
        for problem in section.filter_map(|line| line.strip_prefix("- ")) {
            let detail =
                format!("the client finds a setting invalid: {}", text::printable(problem));
            if problem.starts_with(&*self.folders.root.join("settings.json").to_string_lossy()) {
                self.fail(
                    Enforcement,
                    detail,
                    "correct it; it can make the client skip the whole file, hooks included",
                );
            } else {
                self.notes.push(detail);
            }
        }
    }

    pub(super) fn overrides(&mut self, layers: &Settings) {
        if let Some((Value::Bool(true), file)) = layers
            .setting("/allowManagedHooksOnly")
            .filter(|(_, file)| file.to_string().contains("managed-settings"))
        {
            self.fail(
                Enforcement,
                format!("allowManagedHooksOnly is set in {file}"),
                "ask its administrator to register fable's hooks there",
            );
        }
        for (rule, file) in layers.items("/permissions/deny") {
            let target = ["Agent", "Task"].iter().find_map(|tool| rule.strip_prefix(tool));
            let name =
                target.map(|rest| rest.trim_matches(['(', ')']).trim_start_matches("fable:"));
            if name.is_some_and(|name| {
                matches!(name, "" | "*")
                    || roles::core_names().iter().any(|role| roles::same_name(role, name))
            }) {
                self.fail(
                    Roles,
                    format!(
                        "permissions.deny has {} in {}, so work cannot be handed over",
                        text::printable(rule),
                        file.display()
                    ),
                    "remove that rule",
                );
            }
        }
        if let Some((effort, place)) = layers
            .variable("CLAUDE_CODE_EFFORT_LEVEL")
            .filter(|(effort, _)| !matches!(effort.as_str(), "auto" | "unset"))
        {
            self.fail(Roles, format!("CLAUDE_CODE_EFFORT_LEVEL is {effort} in {place}, which overrides every role's effort"), "unset it, and use /effort for the main agent");
        }
        self.models(layers);
    }

    fn models(&mut self, layers: &Settings) {
        let cwd = self.cwd.to_string_lossy();
        let model_of = |role| Tier::of(&agents::role(self.folders, &cwd, role).model);
        let mut tiers: Vec<Tier> = roles::core_names().into_iter().filter_map(model_of).collect();
        let executor = model_of(roles::EXECUTOR);
        tiers.sort();
        tiers.dedup();
        for tier in tiers {
            let name = settings::variable_for(tier);
            if let Some((model, place)) = layers
                .variable(&name)
                .filter(|(model, _)| Tier::of(model) > executor.max(Some(tier)))
            {
                self.fail(
                    Roles,
                    format!(
                        "{name} is {model} in {place}, so the roles on {} run on that",
                        model::label(tier.alias())
                    ),
                    "unset it",
                );
            }
            let is_listed =
                layers.items("/availableModels").any(|(model, _)| Tier::of(model) == Some(tier));
            if !is_listed && let Some((_, file)) = layers.setting("/availableModels") {
                self.fail(Roles, format!("availableModels in {file} lacks {}, so the roles on it fall back to the main model", model::label(tier.alias())), format!("add \"{}\" to that list", tier.alias()));
            }
        }
        if let Some((_, place)) = layers.variable("CLAUDE_CODE_SUBAGENT_MODEL_FORCE") {
            let model = layers
                .variable("CLAUDE_CODE_SUBAGENT_MODEL")
                .map(|(model, _)| model)
                .filter(|model| model != "inherit");
            let detail = format!(
                "CLAUDE_CODE_SUBAGENT_MODEL_FORCE is set in {place}, so every role runs on {}",
                model.as_deref().unwrap_or("the main model")
            );
            if model.is_none_or(|model| Tier::of(&model) > executor) {
                self.fail(Roles, detail, "unset it");
            } else {
                self.notes.push(detail);
            }
        }
    }
}
