use anyhow::{Result, ensure};
use serde_json::{Map, Value};

use super::{Listing, current_folder, load_config, print, print_json};
use crate::gate::event::Host;
use crate::host::claude::agents;
use crate::roles::assets;
use crate::ui::screen;

const COLUMNS: [&str; 5] = ["role", "model", "effort", "policy", "tools"];

pub(super) fn run(arguments: &Listing) -> Result<()> {
    let (folders, cwd) = (arguments.host.folders()?, current_folder()?);
    let config = load_config(&folders)?;
    let row = |(name, _): &(&str, &str)| {
        let policy = config.policy.of(name).name().to_owned();
        if folders.host == Host::Codex {
            let role = config.codex_role(name)?;
            let tools =
                [("executor", "workspace-write"), ("runner", "workspace-write, no patches")]
                    .into_iter()
                    .find(|(role, _)| role == name);
            return Some(vec![
                (*name).to_owned(),
                role.model,
                role.effort,
                policy,
                tools.map_or("read-only", |(_, tools)| tools).to_owned(),
            ]);
        }
        let agent = agents::find_role(&folders, &cwd.to_string_lossy(), name)?;
        let tools = agent
            .tools
            .or_else(|| Some(format!("all but {}", agent.disallowed_tools?)))
            .unwrap_or_else(|| "all".to_owned());
        Some(vec![
            agent.name,
            agent.model.unwrap_or_else(|| "inherit".to_owned()),
            agent.effort.unwrap_or_else(|| "default".to_owned()),
            policy,
            tools,
        ])
    };
    let mut rows: Vec<Vec<String>> =
        assets::ROLES.iter().chain(&assets::SPECIALISTS).filter_map(row).collect();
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
