//! The user's MCP servers, and their tools.

mod connect;
mod link;
mod result;
mod schema;
mod sse;
pub mod trust;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use rmcp::model::CallToolRequestParams;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use link::Link;

use crate::agent::crew::Crew;
use crate::agent::message::Call;
use crate::agent::settings::Server;
use crate::agent::tools::{Intent, Job, Plan, keep_ends};
use crate::agent::worker::Worker;
use crate::host;
use crate::sys::content;
use crate::sys::lock::Hold;

const LONGEST_NAME: usize = 64;

/// They start at the first turn.
#[derive(Default)]
pub struct Servers {
    links: Mutex<BTreeMap<String, Arc<Link>>>,
    tools: Mutex<Option<Arc<Vec<Tool>>>>,
}

pub struct Tool {
    /// As the model knows it.
    pub name: String,
    pub description: String,
    pub parameters: Value,
    pub is_read_only: bool,
    own_name: String,
    link: Arc<Link>,
}

impl Tool {
    fn new(tool: rmcp::model::Tool, link: Arc<Link>) -> Self {
        let full = format!("mcp__{}__{}", link.name, tool.name);
        let mut name = full.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        if name != full || name.len() > LONGEST_NAME {
            name = format!("{name:.57}_{:.6}", content::fingerprint(full.as_bytes()));
        }
        Self {
            name,
            description: tool.description.unwrap_or_default().into_owned(),
            parameters: schema::acceptable(&tool.input_schema),
            is_read_only: tool.annotations.and_then(|hints| hints.read_only_hint) == Some(true),
            own_name: tool.name.into_owned(),
            link,
        }
    }

    pub fn edits_files(&self) -> bool {
        host::mcp::is_edit_tool(&self.own_name)
    }

    fn run(&self, worker: &Worker, arguments: &str) -> Result<String> {
        let request = CallToolRequestParams::new(self.own_name.clone())
            .with_arguments(serde_json::from_str(arguments)?);
        let seconds = worker.crew.settings.options.command_timeout;
        let answer = worker.crew.wait(&worker.cancel, self.link.call(request, seconds))??;
        result::text_of(&serde_json::to_value(answer)?, worker)
    }
}

impl Servers {
    pub fn tools(&self, crew: &Crew, cancel: &CancellationToken) -> Result<Arc<Vec<Tool>>> {
        if self.tools.hold().is_none() {
            self.refresh(crew, cancel)?;
        }
        Ok(self.tools.hold().clone().unwrap_or_default())
    }

    /// Before a turn: starts those that are not running, and takes up any change to their tools.
    pub fn refresh(&self, crew: &Crew, cancel: &CancellationToken) -> Result<()> {
        let mut links = self.wanted(crew);
        // Waiting for one of these again would hold up every turn.
        links.retain(|link| !link.has_never_worked());
        self.list(crew, &links, cancel)
    }

    /// A call may itself unlock more tools, which the model then expects to have.
    pub fn refresh_after(&self, worker: &Worker, calls: &[Call]) -> Result<bool> {
        let tools = self.tools(worker.crew, &worker.cancel)?;
        let called = tools.iter().filter(|tool| calls.iter().any(|call| call.name == tool.name));
        let mut links: Vec<Arc<Link>> = called.map(|tool| tool.link.clone()).collect();
        links.dedup_by(|one, other| one.name == other.name);
        if links.is_empty() {
            return Ok(false);
        }
        let offered = || links.iter().map(|link| link.tools()).collect::<Vec<_>>();
        let before = offered();
        self.list(worker.crew, &links, &worker.cancel)?;
        Ok(offered() != before)
    }

    /// A line for each server, after another try at those that failed.
    pub fn states(&self, crew: &Crew, cancel: &CancellationToken) -> Result<Vec<String>> {
        self.list(crew, &self.wanted(crew), cancel)?;
        let mut all = crew.settings.project_servers.clone();
        all.extend(crew.settings.servers.clone());
        let links = self.links.hold();
        let state = |(name, server): (String, Server)| match links.get(&name) {
            Some(link) => format!("{name}: {}", crew.hide(link.state())),
            None if server.is_enabled() => format!("{name}: not trusted"),
            None => format!("{name}: disabled"),
        };
        Ok(all.into_iter().map(state).collect())
    }

    fn wanted(&self, crew: &Crew) -> Vec<Arc<Link>> {
        let settings = &crew.settings;
        let mut projects = settings.project_servers.clone();
        // The user's own entry wins, so that it can turn a project's server off.
        projects.retain(|name, server| server.is_enabled() && !settings.servers.contains_key(name));
        if !projects.is_empty() && !trust::is_granted(settings) {
            let names = std::mem::take(&mut projects).into_keys().collect::<Vec<_>>().join(", ");
            let way = if crew.is_attended { "/mcp" } else { "`fable-agent trust`" };
            crew.notice_once("untrusted", format!(
                "this project's MCP servers ({names}) do not start until you trust them, with {way}"
            ));
        }
        let mut links = self.links.hold();
        for (name, server) in projects.iter().chain(&settings.servers) {
            if server.is_enabled() && !links.contains_key(name) {
                links.insert(name.clone(), Link::new(name, server, &settings.cwd).into());
            }
        }
        links.values().cloned().collect()
    }

    fn list(&self, crew: &Crew, links: &[Arc<Link>], cancel: &CancellationToken) -> Result<()> {
        crew.wait(cancel, async {
            let list = |link: Arc<Link>| tokio::spawn(async move { link.list().await });
            let tasks: Vec<_> = links.iter().cloned().map(list).collect();
            for (link, task) in links.iter().zip(tasks) {
                if let Err(error) = task.await.unwrap_or_else(|crash| Err(crash.into())) {
                    let fate = if link.has_never_worked() { "is left out" } else { "is failing" };
                    crew.notice(format!("the MCP server {} {fate}: {error:#}", link.name));
                }
            }
        })?;
        let mut tools = Vec::new();
        for link in self.links.hold().values() {
            tools.extend(link.tools().into_iter().map(|tool| Tool::new(tool, link.clone())));
        }
        // A server may list them in any order, and another order would lose the cache.
        tools.sort_by(|one, other| one.name.cmp(&other.name));
        // A name that comes twice fails the whole request.
        tools.dedup_by(|one, other| one.name == other.name);
        *self.tools.hold() = Some(tools.into());
        Ok(())
    }

    pub fn prepare<'j>(&self, job: Job<'j>) -> Result<Plan<'j>> {
        let tools = self.tools(job.worker.crew, job.cancel)?;
        let at = tools.iter().position(|tool| tool.name == job.call.name);
        let at = at.context("its server no longer offers it")?;
        let intent = Intent::Mcp(tools[at].own_name.clone());
        Ok(Plan::new(intent, move || {
            keep_ends(job, &tools[at].run(job.worker, &job.call.arguments)?)
        }))
    }

    pub fn stop(&self, crew: &Crew) {
        for link in std::mem::take(&mut *self.links.hold()).into_values() {
            _ = crew.wait(&CancellationToken::new(), link.stop());
        }
    }
}
