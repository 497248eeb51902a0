use anyhow::{Result, ensure};
use serde_json::{Map, Value};

use super::{Listing, current_folder, load_config, print, print_json};
use crate::host::Host;
use crate::host::claude::agents;
use crate::roles::{self, Access, Role};
use crate::ui::screen;

const COLUMNS: [&str; 5] = ["role", "model", "effort", "policy", "tools"];

pub(super) fn run(arguments: &Listing) -> Result<()> {
    let (folders, cwd) = (arguments.host.folders()?, current_folder()?);
    let config = load_config(&folders)?;
    let row = |role: &Role| {
        let (name, model, effort, tools) = match folders.host {
            Host::Codex => {
                let choice = config.codex_role(role.name)?;
                let tools = match role.access {
                    Access::Edits => "workspace-write",
                    Access::Runs => "workspace-write, no patches",
                    Access::Reads => "read-only",
                };
                (role.name.to_owned(), choice.model, choice.effort, tools.to_owned())
            }
            Host::Claude => {
                let agent = agents::find_role(&folders, &cwd.to_string_lossy(), role.name)?;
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
        Some(vec![name, model, effort, config.policy.of(role.name).name().to_owned(), tools])
    };
    let mut rows: Vec<Vec<String>> = roles::all().filter_map(row).collect();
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
    rows.insert(0, COLUMNS.map(String::from).to_vec());
    print(&screen::table(&rows))
}
