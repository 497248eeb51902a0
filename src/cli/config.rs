use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use serde_json::{Map, Value, json};

use super::{
    HostChoice, Listing, current_folder, exit_code, print, print_json, problem_lines, say, tidy,
};
use crate::config::{Config, Gate, Scope};
use crate::host::{self, Folders, Host};
use crate::setup::config::File;
use crate::store;
use crate::ui::screen;

#[derive(Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "Examples:\n  fable config set gate.limit 3\n  fable config set gate.exempt \
                  scripts/ '*.gen.ts' --project\n  fable config unset gate.limit"
)]
pub struct Arguments {
    #[command(subcommand)]
    change: Option<Change>,
    #[command(flatten)]
    listing: Listing,
}

#[derive(Subcommand)]
enum Change {
    /// Set a key, keeping the file's comments
    Set {
        #[command(flatten)]
        target: Target,
        /// Its value, or the items of a list
        #[arg(required = true, allow_negative_numbers = true)]
        value: Vec<String>,
    },
    /// Take a key out, so that its default holds
    Unset(Target),
}

#[derive(Args)]
struct Target {
    /// Such as gate.limit
    key: String,
    /// For this project alone
    #[arg(long)]
    project: bool,
    #[command(flatten)]
    host: HostChoice,
}

impl Target {
    fn files(&self) -> Result<Vec<File>> {
        let section = self.key.split('.').next().unwrap_or_default().to_lowercase();
        let clients = match (section.as_str(), self.host.host) {
            ("agent" | "mcp", None) => vec![Folders::of(Host::Agent)?],
            ("launcher", None) => vec![Folders::of(Host::Codex)?],
            ("roles", _) => vec![self.host.folders()?],
            _ => self.host.every_client()?,
        };
        let cwd = current_folder()?;
        let file = |folders: Folders| {
            if !self.project {
                return File { path: folders.own("config.toml"), scope: Scope::User, folders };
            }
            let repository = PathBuf::from(host::project_of(&cwd.to_string_lossy()));
            let nearest = store::config::load(&folders, &cwd).project;
            let top = nearest.filter(|top| top.starts_with(&repository)).unwrap_or(repository);
            let path = top.join(folders.host.dot_folder).join("fable.toml");
            File { path, scope: Scope::Project, folders }
        };
        Ok(clients.into_iter().map(file).collect())
    }

    fn set(&self, value: &[String]) -> Result<()> {
        let key = self.key.to_lowercase();
        for file in self.files()? {
            ensure!(
                !(file.folders.host.has_agent_files && key.starts_with("roles.")),
                "Claude Code's roles are agent files; use `fable roles set`, or add --host"
            );
            let written = file.set(&self.key, value)?;
            say(&format!("Set {} = {written} in {}.", self.key, tidy(&file.path)))?;
            let config = store::config::load(&file.folders, &current_folder()?);
            store::config::remember(&file.folders, &config)?;
            if let Some(other) = config.sources.get(&key).filter(|other| **other != file.path) {
                say(&format!("{} overrides it here; --project changes that.", tidy(other)))?;
            }
        }
        Ok(())
    }

    fn unset(&self) -> Result<()> {
        for file in self.files()? {
            let outcome = if file.unset(&self.key)? { "is no longer set" } else { "was not set" };
            say(&format!("{} {outcome} in {}.", self.key, tidy(&file.path)))?;
        }
        Ok(())
    }
}

pub(super) fn run(arguments: &Arguments) -> Result<u8> {
    match &arguments.change {
        None => return list(&arguments.listing),
        Some(Change::Set { target, value }) => target.set(value)?,
        Some(Change::Unset(target)) => target.unset()?,
    }
    Ok(0)
}

fn list(arguments: &Listing) -> Result<u8> {
    let folders = arguments.host.folders()?;
    let config = store::config::load(&folders, &current_folder()?);
    let values = effective(&config, folders.host);
    let classic = json!(Gate::default());
    let unset = |key: &str, value: &Value| match key.strip_prefix("gate.") {
        Some("preset") if config.quota.exceeded.is_some() => "quota.strict_above".to_owned(),
        Some("limit" | "handover") if config.is_agents => "fixed in fable-agent".to_owned(),
        Some(key) if classic[key] != *value => format!("preset {}", config.gate.preset.name()),
        _ => "default".to_owned(),
    };
    if arguments.json {
        let described = |(key, value): (String, Value)| {
            (
                key.clone(),
                json!({
                    "value": value,
                    "source": config.sources.get(&key).map_or_else(|| json!(unset(&key, &value)), |file| json!(file)),
                }),
            )
        };
        print_json(&json!({
            "values": values.into_iter().map(described).collect::<Map<_, _>>(),
            "problems": config.problems,
        }))?;
    } else {
        let row = |(key, value): &(String, Value)| {
            vec![
                match value {
                    Value::Null if key.starts_with("agent.") => format!("{key} is not set"),
                    Value::Null => format!("{key} = \"off\""),
                    value => format!("{key} = {value}"),
                },
                config.sources.get(key).map_or_else(|| unset(key, value), |file| tidy(file)),
            ]
        };
        let table = screen::table(&["setting", "from"], values.iter().map(row));
        print(&(table + &problem_lines(&config)))?;
    }
    Ok(exit_code(config.problems.is_empty()))
}

/// Each dotted key that matters for this client, with its value.
fn effective(config: &Config, host: Host) -> Vec<(String, Value)> {
    let roles = ["default"].into_iter().chain(config.policy.keys());
    let policies: Map<_, _> =
        roles.map(|role| (role.to_owned(), json!(config.policy.of(role).name()))).collect();
    let mut sections = vec![
        ("gate".to_owned(), json!(config.gate)),
        ("policy".to_owned(), policies.into()),
        ("undo".to_owned(), json!(config.undo)),
        ("quota".to_owned(), json!(config.quota)),
    ];
    let mut launched = config.all_roles();
    match host {
        Host::Claude => launched.clear(),
        Host::Codex => sections.push(("launcher".to_owned(), json!(config.launcher))),
        Host::Agent => {
            sections.push(("agent".to_owned(), json!(config.agent)));
            launched.splice(0..0, config.role(crate::roles::MAIN));
        }
    }
    sections.push(("prices".to_owned(), json!(config.prices)));
    sections.extend(launched.iter().map(|role| (format!("roles.{}", role.name), json!(role))));
    let entries = |(section, table): &(String, Value)| {
        table
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| (format!("{section}.{key}"), value.clone()))
            .collect::<Vec<_>>()
    };
    sections.iter().flat_map(entries).collect()
}
