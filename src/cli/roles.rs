use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use serde_json::{Map, Value};

use super::{HostChoice, Listing, current_folder, load_config, print, print_json, say};
use crate::host::claude::agents;
use crate::host::{Folders, Host};
use crate::roles::{self, Access};
use crate::setup;
use crate::setup::roles::Choice;
use crate::ui::screen;

#[derive(Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "Example:\n  fable roles set executor --model sonnet --effort high"
)]
pub struct Arguments {
    #[command(subcommand)]
    change: Option<Change>,
    #[command(flatten)]
    listing: Listing,
}

#[derive(Subcommand)]
enum Change {
    /// Change a role's model or effort
    Set(Target),
    /// Add a role of your own
    Add {
        #[command(flatten)]
        target: Target,
        /// When the main agent should use it
        #[arg(long)]
        description: Option<String>,
    },
    /// Remove a role of your own, keeping a backup
    Remove {
        name: String,
        #[command(flatten)]
        host: HostChoice,
    },
}

#[derive(Args)]
struct Target {
    name: String,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    host: HostChoice,
}

pub(super) fn run(arguments: &Arguments) -> Result<()> {
    let (folders, file) = match &arguments.change {
        None => return list(&arguments.listing),
        Some(Change::Set(Target { name, choice, host })) => {
            let folders = host.folders()?;
            let file = setup::roles::set(&folders, name, choice)?;
            (folders, file)
        }
        Some(Change::Add { target: Target { name, choice, host }, description }) => {
            let folders = host.folders()?;
            let file = setup::roles::add(&folders, name, choice, description.as_deref())?;
            (folders, file)
        }
        Some(Change::Remove { name, host }) => {
            let backup = setup::roles::remove(&host.folders()?, name)?;
            return say(&format!(
                "Removed {name}. The earlier file is kept as {}.",
                super::tidy(&backup)
            ));
        }
    };
    say(&format!(
        "Saved in {}; it holds from {}'s next session.",
        super::tidy(&file),
        folders.host.title
    ))
}

const COLUMNS: [&str; 6] = ["role", "model", "effort", "policy", "host", "tools"];

fn rows(folders: &Folders) -> Result<Vec<Vec<String>>> {
    let (config, cwd) = (load_config(folders)?, current_folder()?);
    let own: Vec<agents::Agent> = match folders.host {
        Host::Claude => agents::in_folder(&folders.root.join("agents"))
            .filter(|agent| roles::all().all(|role| role.name != agent.name))
            .collect(),
        Host::Codex | Host::Agent => Vec::new(),
    };
    let row = |role: &str| {
        let (name, model, effort, tools) = match folders.host {
            Host::Codex | Host::Agent => {
                let choice = config.role(role)?;
                let tools = match choice.access {
                    Access::Edits => "workspace-write",
                    Access::Runs => "workspace-write, no patches",
                    Access::Reads => "read-only",
                };
                (role.to_owned(), choice.model, choice.effort, tools.to_owned())
            }
            Host::Claude => {
                let agent = own
                    .iter()
                    .find(|agent| agent.name == role)
                    .cloned()
                    .or_else(|| agents::find_role(folders, &cwd.to_string_lossy(), role))?;
                let tools =
                    agent.tools.or_else(|| Some(format!("all but {}", agent.disallowed_tools?)));
                let or = |value: Option<String>, default: &str| {
                    value.unwrap_or_else(|| default.to_owned())
                };
                (
                    agent.name,
                    or(agent.model, "inherit"),
                    or(agent.effort, "default"),
                    or(tools, "all"),
                )
            }
        };
        Some(vec![
            name,
            model,
            effort,
            config.policy.of(role).name().to_owned(),
            folders.host.key.to_owned(),
            tools,
        ])
    };
    let configured = config
        .roles
        .keys()
        .map(String::as_str)
        .filter(|name| roles::named(name).is_none() && *name != roles::MAIN);
    let main = Some(roles::MAIN).filter(|_| !folders.host.is_hooked);
    let names = main
        .into_iter()
        .chain(roles::all().map(|role| role.name))
        .chain(own.iter().map(|agent| agent.name.as_str()))
        .chain(configured);
    Ok(names.filter_map(row).collect())
}

fn list(arguments: &Listing) -> Result<()> {
    let mut hosts = setup::installed_hosts(arguments.host.host)?;
    hosts.extend(Folders::all(arguments.host.host)?.into_iter().filter(|one| !one.host.is_hooked));
    if hosts.is_empty() {
        hosts.push(arguments.host.folders()?);
    }
    let rows = hosts.iter().map(rows).collect::<Result<Vec<_>>>()?.concat();
    ensure!(!rows.is_empty(), "no roles are installed; run `fable install`");
    if arguments.json {
        let object = |row: Vec<String>| {
            COLUMNS
                .iter()
                .map(|column| (*column).to_owned())
                .zip(row.into_iter().map(Value::from))
                .collect::<Map<_, _>>()
        };
        return print_json(&rows.into_iter().map(object).collect::<Vec<_>>());
    }
    print(&screen::table(&COLUMNS, rows))
}
