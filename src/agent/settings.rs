//! The `[agent]` and `[mcp]` sections of the config, beside the ones that every host shares.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::host::{self, Folders, Host};
use crate::store;
use crate::sys::files;
use crate::ui::text;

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

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub base_url: Option<String>,
    pub solo: bool,
    pub max_cost: Option<f64>,
    pub max_tokens: Option<u32>,
    pub context_window: Option<u64>,
    /// These two are in seconds.
    pub command_timeout: u64,
    pub idle_timeout: u64,
    pub save_sessions: bool,
    pub keep_days: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            base_url: None,
            solo: false,
            max_cost: None,
            max_tokens: None,
            context_window: None,
            command_timeout: 120,
            idle_timeout: 300,
            save_sessions: true,
            keep_days: 30,
        }
    }
}

/// What a project may choose.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct ProjectOptions {
    solo: Option<bool>,
    context_window: Option<u64>,
    command_timeout: Option<u64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Server {
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub url: String,
    pub headers: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
struct Sections<T> {
    #[serde(default)]
    agent: T,
    #[serde(default, alias = "mcpServers")]
    mcp: BTreeMap<String, Server>,
}

fn read<T: Default + for<'de> Deserialize<'de>>(file: &Path) -> Result<T> {
    let Some(source) = files::read_text(file)? else { return Ok(T::default()) };
    if file.extension().is_some_and(|extension| extension == "json") {
        return serde_json::from_str(&source).with_context(|| file.display().to_string());
    }
    toml::from_str(&source).map_err(|error| {
        let line = text::line_of(&source, error.span().map_or(0, |span| span.start));
        anyhow!("{}:{line}: {}", file.display(), error.message())
    })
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
        let own: Sections<Options> = read(&file)?;
        own.agent.max_cost.map(check_cost).transpose().context("agent.max_cost")?;
        let mut settings = Self {
            warnings: config.problems.iter().map(ToString::to_string).collect(),
            options: own.agent,
            servers: own.mcp,
            project_servers: BTreeMap::new(),
            folders,
            cwd,
            project,
            config,
        };
        let shared = PathBuf::from(&settings.project).join(".mcp.json");
        let ours = settings.config.project.as_ref().map(|top| top.join(".fable/fable.toml"));
        for file in [Some(shared), ours].into_iter().flatten() {
            match read(&file) {
                Ok(sections) => settings.take_from_project(sections),
                Err(error) => settings
                    .warnings
                    .push(format!("{error:#}; this file's agent and MCP settings are ignored")),
            }
        }
        Ok(settings)
    }

    fn take_from_project(&mut self, sections: Sections<ProjectOptions>) {
        let (chosen, options) = (sections.agent, &mut self.options);
        options.solo = chosen.solo.unwrap_or(options.solo);
        options.context_window = chosen.context_window.or(options.context_window);
        options.command_timeout = chosen.command_timeout.unwrap_or(options.command_timeout);
        self.project_servers.extend(sections.mcp);
    }
}
