use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use serde_json::{Map, Value};

use super::{HostChoice, Listing, current_folder, load_config, print, print_json, say};
use crate::host::claude::agents;
use crate::host::{Folders, Host};
use crate::roles::{self, Access, Role};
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
    let (target, file) = match &arguments.change {
        None => return list(&arguments.listing),
        Some(Change::Set(target @ Target { name, choice, host })) => {
            (target, setup::roles::set(&host.folders()?, name, choice)?)
        }
        Some(Change::Add { target: target @ Target { name, choice, host }, description }) => {
            (target, setup::roles::add(&host.folders()?, name, choice, description.as_deref())?)
        }
        Some(Change::Remove { name, host }) => {
            let backup = setup::roles::remove(&host.folders()?, name)?;
            return say(&format!(
                "Removed {name}. The earlier file is kept as {}.",
                super::tidy(&backup)
            ));
        }
    };
    let folders = target.host.folders()?;
    if let Some(doubt) = target.choice.doubt(&folders) {
        say(&doubt)?;
    }
    say(&format!(
        "Saved in {}; it holds by {}'s next session.",
        super::tidy(&file),
        folders.host.title
    ))
}

const COLUMNS: [&str; 6] = ["role", "model", "effort", "policy", "host", "tools"];

fn rows(folders: &Folders) -> Result<Vec<Vec<String>>> {
    let config = load_config(folders)?;
    let cwd = current_folder()?.to_string_lossy().into_owned();
    let all: Vec<Role> = match folders.host {
        Host::Claude => {
            let shipped =
                roles::all().filter_map(|role| agents::find_role(folders, &cwd, role.name));
            let own = agents::in_folder(&folders.root.join("agents"));
            shipped.chain(own.filter(|role| roles::named(&role.name).is_none())).collect()
        }
        Host::Codex => config.all_roles(),
        Host::Agent => config.role(roles::MAIN).into_iter().chain(config.all_roles()).collect(),
    };
    let row = |role: Role| {
        let effort = if role.effort.is_empty() { "default" } else { &role.effort };
        let model = role.pinned_model().unwrap_or("inherit");
        let policy = config.policy.of(&role.name).name();
        let tools = tools(folders.host, &role);
        [&role.name, model, effort, policy, folders.host.key, &tools].map(str::to_owned).into()
    };
    Ok(all.into_iter().map(row).collect())
}

fn tools(host: Host, role: &Role) -> String {
    match (host, &role.tools, role.access) {
        (Host::Claude, Some(tools), _) => tools.join(", "),
        (Host::Claude, None, _) if role.denied_tools.is_empty() => "all".to_owned(),
        (Host::Claude, None, _) => format!("all but {}", role.denied_tools.join(", ")),
        (_, _, Access::Edits) => "workspace-write".to_owned(),
        (_, _, Access::Runs) => "workspace-write, no patches".to_owned(),
        (_, _, Access::Reads) => "read-only".to_owned(),
    }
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
