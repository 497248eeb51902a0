//! fable's entries in Codex's `config.toml`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use toml_edit::{Array, DocumentMut, Item, Table};

use super::toml_text::{edit, keep_comments_above, parse, set, table};

/// An MCP server inherits only the variables that its entry names. A role needs these to reach a
/// model: through a proxy, with a login in the system's keyring, or on Bedrock.
const FORWARDED: &str = "CODEX_HOME CODEX_API_KEY OPENAI_API_KEY OPENAI_BASE_URL FABLE FABLE_ROLE \
    HTTPS_PROXY HTTP_PROXY ALL_PROXY NO_PROXY https_proxy http_proxy all_proxy no_proxy \
    SSL_CERT_FILE SSL_CERT_DIR CODEX_CA_CERTIFICATE CODEX_ACCESS_TOKEN CODEX_SQLITE_HOME \
    CODEX_OSS_BASE_URL CODEX_OSS_PORT OPENAI_ORGANIZATION OPENAI_PROJECT \
    DBUS_SESSION_BUS_ADDRESS XDG_RUNTIME_DIR AWS_PROFILE AWS_REGION AWS_DEFAULT_REGION \
    AWS_BEARER_TOKEN_BEDROCK AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN \
    AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE AWS_CA_BUNDLE AWS_ENDPOINT_URL AWS_ROLE_ARN \
    AWS_ROLE_SESSION_NAME AWS_WEB_IDENTITY_TOKEN_FILE AWS_CONTAINER_CREDENTIALS_RELATIVE_URI \
    AWS_CONTAINER_CREDENTIALS_FULL_URI AWS_CONTAINER_AUTHORIZATION_TOKEN \
    AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE";

pub fn lookup<'d>(document: &'d DocumentMut, dotted: &str) -> Option<&'d Item> {
    dotted.split('.').try_fold(document.as_item(), |item, key| item.get(key))
}

pub fn strings(item: Option<&Item>) -> Vec<String> {
    item.and_then(Item::as_array)
        .into_iter()
        .flatten()
        .filter_map(|value| value.as_str().map(str::to_owned))
        .collect()
}

pub fn has_our_server(document: &DocumentMut) -> bool {
    strings(lookup(document, "mcp_servers.fable.args")) == ["mcp"]
}

/// The variables that the server's entry should forward and does not, provider keys included.
pub fn missing_variables(document: &DocumentMut) -> Vec<String> {
    let providers = lookup(document, "model_providers")
        .and_then(Item::as_table_like)
        .into_iter()
        .flat_map(|providers| providers.iter());
    let keys = providers.flat_map(|(_, provider)| {
        let headers = provider
            .get("env_http_headers")
            .and_then(Item::as_table_like)
            .into_iter()
            .flat_map(|headers| headers.iter());
        headers.map(|(_, name)| name).chain(provider.get("env_key")).filter_map(Item::as_str)
    });
    let mut seen = strings(lookup(document, "mcp_servers.fable.env_vars"));
    let present = seen.len();
    for name in FORWARDED.split(' ').chain(keys) {
        if !seen.iter().any(|one| one == name) {
            seen.push(name.to_owned());
        }
    }
    seen.split_off(present)
}

pub fn add_server(text: &str, program: &str) -> Result<String> {
    edit(text, |document| {
        ensure!(
            lookup(document, "mcp_servers.fable").is_none() || has_our_server(document),
            "[mcp_servers.fable] is some other server; rename it"
        );
        let missing = missing_variables(document);
        let server = table(table(document.as_table_mut(), "mcp_servers")?, "fable")?;
        if server.get("command").and_then(Item::as_str) != Some(program) {
            set(server, "command", program);
        }
        let defaults: [(&str, toml_edit::Value); 6] = [
            ("args", Array::from_iter(["mcp"]).into()),
            // Otherwise it is refused wherever Codex may not ask.
            ("default_tools_approval_mode", "approve".into()),
            // Otherwise it is hidden from the tool list, and a call yields after 30 seconds.
            ("omit_tools_from", Array::from_iter(["deferred", "code_mode"]).into()),
            ("tool_timeout_sec", 3600.into()),
            ("supports_parallel_tool_calls", true.into()),
            ("env_vars", Array::new().into()),
        ];
        for (key, value) in defaults {
            if !server.contains_key(key) {
                set(server, key, value);
            }
        }
        if let Some(names) = server.get_mut("env_vars").and_then(Item::as_array_mut) {
            names.extend(&missing);
        }
        Ok(())
    })
}

pub fn remove_server(text: &str, original: &str) -> Result<String> {
    edit(text, |document| match lookup(&parse(original)?, "mcp_servers.fable") {
        _ if !has_our_server(document) => Ok(()),
        // The user had written this entry by hand.
        Some(theirs) => {
            document["mcp_servers"]["fable"] = theirs.clone();
            Ok(())
        }
        None => remove(document, "mcp_servers.fable", original),
    })
}

/// Removes `section.key`, and the section too if that empties one that `original` did not have.
fn remove(document: &mut DocumentMut, dotted: &str, original: &str) -> Result<()> {
    let (section, key) = dotted.split_once('.').unwrap_or_default();
    let parent = table(document.as_table_mut(), section)?;
    let mut removed = vec![parent.remove(key)];
    let original = parse(original)?;
    if parent.is_empty() && !original.contains_key(section) {
        removed.push(document.remove(section));
    } else if original.get(section).and_then(Item::as_table).is_some_and(Table::is_implicit)
        && let Some(table) = document[section].as_table_mut()
    {
        // Only our key gave the section a heading.
        table.set_implicit(true);
    }
    keep_comments_above(document, &removed);
    Ok(())
}

/// The settings that leave Codex's spawn tools on. `multi_agent_v2` overrides `agents.enabled`.
pub fn native_agent_switches(document: &DocumentMut) -> Vec<&'static str> {
    let is = |key, value| lookup(document, key).and_then(Item::as_bool) == Some(value);
    let mut switches = if is("agents.enabled", false) { vec![] } else { vec!["agents.enabled"] };
    switches.extend(
        ["features.multi_agent_v2", "features.multi_agent_v2.enabled"]
            .into_iter()
            .filter(|key| is(key, true)),
    );
    switches
}

fn set_flag(document: &mut DocumentMut, dotted: &str, value: bool) -> Result<()> {
    let (sections, key) = dotted.rsplit_once('.').unwrap_or_default();
    set(
        sections
            .split('.')
            .try_fold(document.as_table_mut() as &mut dyn toml_edit::TableLike, table)?,
        key,
        value,
    );
    Ok(())
}

pub fn disable_native_agents(
    text: &str,
    overridden: &mut BTreeMap<String, Option<bool>>,
) -> Result<String> {
    edit(text, |document| {
        native_agent_switches(document).into_iter().try_for_each(|key| {
            overridden.insert(key.to_owned(), lookup(document, key).and_then(Item::as_bool));
            set_flag(document, key, false)
        })
    })
}

pub fn restore_native_agents(
    text: &str,
    original: &str,
    overridden: &BTreeMap<String, Option<bool>>,
) -> Result<String> {
    edit(text, |document| {
        overridden.iter().try_for_each(|(key, was)| match was {
            _ if lookup(document, key).and_then(Item::as_bool) != Some(false) => Ok(()),
            Some(was) => set_flag(document, key, *was),
            None => remove(document, key, original),
        })
    })
}
