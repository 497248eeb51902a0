use anyhow::Result;
use serde_json::{Map, Value, json};

use super::{Listing, current_folder, exit_code, print, print_json, problem_lines, tidy};
use crate::config::{Config, Gate};
use crate::host::Host;
use crate::store;
use crate::ui::screen;

pub(super) fn run(arguments: &Listing) -> Result<u8> {
    let folders = arguments.host.folders()?;
    let config = store::config::load(&folders, &current_folder()?);
    let values = effective(&config, folders.host)?;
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
                format!("{key} = {}", if value.is_null() { json!("off") } else { value.clone() }),
                config.sources.get(key).map_or_else(|| unset(key, value), |file| tidy(file)),
            ]
        };
        let table = screen::table(&["setting", "from"], values.iter().map(row));
        let rest = if config.is_agents {
            "For [agent] and [mcp], type /config and /mcp in fable-agent.\n"
        } else {
            ""
        };
        print(&(table + rest + &problem_lines(&config)))?;
    }
    Ok(exit_code(config.problems.is_empty()))
}

/// Each dotted key that matters for this client, with its value.
fn effective(config: &Config, host: Host) -> Result<Vec<(String, Value)>> {
    let roles = ["default"].into_iter().chain(config.policy.keys());
    let policies: Map<_, _> =
        roles.map(|role| (role.to_owned(), json!(config.policy.of(role).name()))).collect();
    let mut sections = vec![
        ("gate".to_owned(), json!(config.gate)),
        ("policy".to_owned(), policies.into()),
        ("undo".to_owned(), json!(config.undo)),
        ("quota".to_owned(), json!(config.quota)),
    ];
    match host {
        Host::Claude => sections.push(("prices".to_owned(), serde_json::to_value(&config.prices)?)),
        Host::Agent => sections.extend(
            config
                .role(crate::roles::MAIN)
                .iter()
                .chain(&config.all_roles())
                .map(|role| (format!("roles.{}", role.name), json!(role))),
        ),
        Host::Codex => {
            sections.push(("launcher".to_owned(), json!(config.launcher)));
            sections.extend(
                config.all_roles().iter().map(|role| (format!("roles.{}", role.name), json!(role))),
            );
        }
    }
    let entries = |(section, table): &(String, Value)| {
        table
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| (format!("{section}.{key}"), value.clone()))
            .collect::<Vec<_>>()
    };
    Ok(sections.iter().flat_map(entries).collect())
}
