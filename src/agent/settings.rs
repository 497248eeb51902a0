//! The config as fable-agent uses it, with what a project may add once it is trusted.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::mcp::trust;
pub use crate::config::Server;
use crate::config::{Config, Options};
use crate::host::{self, Folders, Host};
use crate::store;
use crate::sys::files;

pub struct Settings {
    pub folders: Folders,
    pub cwd: String,
    pub project: String,
    pub config: Config,
    pub options: Options,
    pub servers: BTreeMap<String, Server>,
    /// These start only once the user trusts them.
    pub project_servers: BTreeMap<String, Server>,
    /// What is wrong with the project's files. Those cannot loosen anything, so work goes on.
    pub warnings: Vec<String>,
}

#[derive(Deserialize)]
struct SharedFile {
    #[serde(default, alias = "mcpServers")]
    mcp: BTreeMap<String, Server>,
}

/// The servers that a project lists for every client.
fn shared_servers(project: &str) -> Result<BTreeMap<String, Server>> {
    let file = Path::new(project).join(".mcp.json");
    let Some(text) = files::read_text(&file)? else { return Ok(BTreeMap::new()) };
    let shared: SharedFile =
        serde_json::from_str(&text).with_context(|| file.display().to_string())?;
    Ok(shared.mcp)
}

pub fn check_cost(amount: f64) -> Result<f64> {
    ensure!(amount.is_finite() && amount >= 0.0, "a cost limit is a number of dollars from 0 up");
    Ok(amount)
}

impl Settings {
    pub fn load(cwd: &Path) -> Result<Self> {
        ensure!(cwd.is_dir(), "{} is not a folder", cwd.display());
        let cwd = files::real_text(cwd);
        let project = host::project_of(&cwd);
        let folders = Folders { started_in: Some(project.clone()), ..Folders::of(Host::Agent)? };
        let config = store::config::load(&folders, Path::new(&cwd));
        let file = folders.own("config.toml");
        // A mistyped policy or role must not give way to a default unseen.
        if let Some(problem) = config.problems.iter().find(|problem| problem.file == file) {
            bail!("{problem}");
        }
        for key in ["model", "messages", "stream"] {
            ensure!(!config.agent.request.contains_key(key), "agent.request cannot set `{key}`");
        }
        let mut warnings: Vec<String> = config.problems.iter().map(ToString::to_string).collect();
        let mut project_servers = shared_servers(&project).unwrap_or_else(|error| {
            warnings.push(format!("{error:#}; its MCP servers are ignored"));
            BTreeMap::new()
        });
        project_servers.extend(config.offered.mcp.clone());
        let mut settings = Self {
            options: config.agent.clone(),
            servers: config.mcp.clone(),
            project_servers,
            warnings,
            folders,
            cwd,
            project,
            config,
        };
        settings.take_projects_models();
        Ok(settings)
    }

    fn take_projects_models(&mut self) {
        if self.config.offered.roles.is_empty() {
            return;
        }
        if !trust::is_granted(self) {
            self.warnings.push(
                "the models in this project's .fable/fable.toml are not used until you trust it, with `fable-agent trust`"
                    .to_owned(),
            );
            return;
        }
        for (name, offered) in self.config.offered.roles.clone() {
            if offered.model.is_some() {
                self.config
                    .sources
                    .insert(format!("roles.{name}.model"), ".fable/fable.toml".into());
            }
            let keys = self.config.roles.entry(name).or_default();
            keys.model = offered.model.or(keys.model.take());
            keys.effort = offered.effort.or(keys.effort.take());
        }
    }
}
