//! A project's MCP servers are programs from whoever wrote the project, so the user must agree.

use std::path::PathBuf;

use anyhow::Result;

use crate::agent::settings::Settings;
use crate::sys::{content, files};

fn file(settings: &Settings) -> PathBuf {
    settings.folders.own("trusted").join(content::fingerprint(settings.project.as_bytes()))
}

/// Any change to a server takes the trust away.
fn fingerprint(settings: &Settings) -> String {
    content::fingerprint(&serde_json::to_vec(&settings.project_servers).unwrap_or_default())
}

pub fn is_granted(settings: &Settings) -> bool {
    settings.project_servers.is_empty()
        || files::read_text(&file(settings))
            .is_ok_and(|stored| stored == Some(fingerprint(settings)))
}

pub fn grant(settings: &Settings) -> Result<()> {
    files::put_file(&file(settings), fingerprint(settings).as_bytes(), Some(files::PRIVATE))
}

/// All that would be trusted, a line for each server.
pub fn description(settings: &Settings) -> Vec<String> {
    let servers = settings.project_servers.iter().map(|(name, server)| {
        let settings =
            server.env.iter().chain(&server.headers).map(|(name, value)| format!("{name}={value}"));
        let words =
            settings.chain([server.url.clone(), server.command.clone()]).chain(server.args.clone());
        format!("{name}: {}", words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "))
    });
    servers.collect()
}
