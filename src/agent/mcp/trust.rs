//! A project's MCP servers and models are chosen by whoever wrote it, so the user must agree.

use std::path::PathBuf;

use anyhow::Result;

use crate::agent::settings::Settings;
use crate::sys::{content, files};

fn file(settings: &Settings) -> PathBuf {
    settings.folders.own("trusted").join(content::fingerprint(settings.project.as_bytes()))
}

/// Any change to a server or a model takes the trust away.
fn fingerprint(settings: &Settings) -> String {
    let mut trusted = serde_json::to_vec(&settings.project_servers).unwrap_or_default();
    trusted.extend(models(settings).flat_map(String::into_bytes));
    content::fingerprint(&trusted)
}

fn models(settings: &Settings) -> impl Iterator<Item = String> {
    settings.config.offered.roles.iter().map(|(name, keys)| {
        let chosen = [&keys.model, &keys.effort].into_iter().flatten().cloned();
        format!("the role {name}: {}", chosen.collect::<Vec<_>>().join(", "))
    })
}

pub fn is_granted(settings: &Settings) -> bool {
    description(settings).is_empty()
        || files::read_text(&file(settings))
            .is_ok_and(|stored| stored == Some(fingerprint(settings)))
}

pub fn grant(settings: &Settings) -> Result<()> {
    settings.folders.generated("trusted");
    files::put_file(&file(settings), fingerprint(settings).as_bytes(), Some(files::PRIVATE))
}

/// All that would be trusted, a line for each server and role.
pub fn description(settings: &Settings) -> Vec<String> {
    let servers = settings.project_servers.iter().map(|(name, server)| {
        let settings =
            server.env.iter().chain(&server.headers).map(|(name, value)| format!("{name}={value}"));
        let words =
            settings.chain([server.url.clone(), server.command.clone()]).chain(server.args.clone());
        format!("{name}: {}", words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "))
    });
    servers.chain(models(settings)).collect()
}
