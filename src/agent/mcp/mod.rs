//! The user's MCP servers, and their tools.

mod connect;
pub mod trust;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rmcp::model::CallToolRequestParams;
use rmcp::{Peer, RoleClient};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use connect::Service;

use crate::agent::crew::Crew;
use crate::agent::events::Subject;
use crate::agent::tools::{Job, ends_of};
use crate::gate::event::{Action, Resource};
use crate::host::{self, Payload};
use crate::sys::content;
use crate::sys::lock::Hold;

const LONGEST_NAME: usize = 64;

/// They start at the first turn, once.
#[derive(Default)]
pub struct Servers(Mutex<Option<Started>>);

#[derive(Default)]
struct Started {
    services: Vec<Service>,
    tools: Arc<Vec<Tool>>,
    states: Vec<String>,
}

pub struct Tool {
    /// As the model knows it.
    pub name: String,
    pub description: String,
    pub parameters: Value,
    pub is_read_only: bool,
    own_name: String,
    peer: Peer<RoleClient>,
}

impl Tool {
    fn new(server: &str, tool: rmcp::model::Tool, peer: Peer<RoleClient>) -> Self {
        let full = format!("mcp__{server}__{}", tool.name);
        let mut name = full.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        if name != full || name.len() > LONGEST_NAME {
            name = format!("{name:.57}_{:.6}", content::fingerprint(full.as_bytes()));
        }
        Self {
            name,
            description: tool.description.unwrap_or_default().into_owned(),
            parameters: (*tool.input_schema).clone().into(),
            is_read_only: tool.annotations.and_then(|hints| hints.read_only_hint) == Some(true),
            own_name: tool.name.into_owned(),
            peer,
        }
    }

    pub fn edits_files(&self) -> bool {
        host::mcp::is_edit_tool(&self.own_name)
    }
}

impl Servers {
    pub fn tools(&self, crew: &Crew, cancel: &CancellationToken) -> Result<Arc<Vec<Tool>>> {
        let mut started = self.0.hold();
        if let Some(started) = &*started {
            return Ok(started.tools.clone());
        }
        Ok(started.insert(start(crew, cancel)?).tools.clone())
    }

    /// A line for each server.
    pub fn states(&self, crew: &Crew, cancel: &CancellationToken) -> Result<Vec<String>> {
        self.tools(crew, cancel)?;
        Ok(self.0.hold().iter().flat_map(|started| started.states.clone()).collect())
    }

    pub fn call(&self, job: &Job) -> Result<String> {
        let (worker, call) = (job.worker, job.call);
        let tools = self.tools(worker.crew, &worker.cancel)?;
        let tool =
            tools.iter().find(|tool| tool.name == call.name).context("its server has stopped")?;
        let actions = vec![
            host::mcp::action(&tool.own_name, &Payload::parse(&call.arguments)?),
            Action::Uses(Resource::McpTool),
        ];
        job.authorize(
            actions,
            &Subject::new(
                &format!("{} {}", call.name, call.arguments),
                format!("calls of {}", call.name),
            ),
        )?;
        let request = CallToolRequestParams::new(tool.own_name.clone())
            .with_arguments(serde_json::from_str(&call.arguments)?);
        let seconds = worker.crew.settings.options.command_timeout;
        let answer = worker.crew.wait(&worker.cancel, async {
            tokio::time::timeout(Duration::from_secs(seconds), tool.peer.call_tool(request)).await
        });
        worker.after_change(call);
        let answer = serde_json::to_value(
            answer?
                .ok()
                .with_context(|| format!("the server did not answer within {seconds} s"))??,
        )?;
        let parts = answer["content"].as_array().into_iter().flatten().map(|part| {
            let text = part["text"]
                .as_str()
                .or(part["resource"]["text"].as_str())
                .or(part["uri"].as_str());
            text.map_or_else(
                || format!("[a part of type {} is left out]", part["type"]),
                str::to_owned,
            )
        });
        let mut text = parts.collect::<Vec<_>>().join("\n");
        if text.is_empty() {
            text = answer
                .get("structuredContent")
                .map_or_else(|| "(no output)".to_owned(), Value::to_string);
        }
        ensure!(answer["isError"] != true, "{}", ends_of(&text, 4000));
        Ok(text)
    }

    pub fn stop(&self, crew: &Crew) {
        for service in self.0.hold().take().into_iter().flat_map(|started| started.services) {
            _ = crew.wait(&CancellationToken::new(), async {
                tokio::time::timeout(Duration::from_secs(5), service.cancel()).await
            });
        }
    }
}

fn start(crew: &Crew, cancel: &CancellationToken) -> Result<Started> {
    let (settings, mut started, mut tools) = (&crew.settings, Started::default(), Vec::new());
    let mut wanted = settings.servers.clone();
    if settings.project_servers.is_empty() || trust::is_granted(settings) {
        wanted.extend(settings.project_servers.clone());
    } else {
        let names = settings.project_servers.keys().cloned().collect::<Vec<_>>().join(", ");
        let way = if crew.is_attended { "/mcp" } else { "`fable-agent trust`" };
        crew.notice(format!(
            "this project's MCP servers ({names}) do not start until you trust them, with {way}"
        ));
        started.states.push(format!("{names}: not trusted"));
    }
    let connect_all = async {
        let tasks =
            wanted.values().map(|server| connect::connect(server.clone(), settings.cwd.clone()));
        let mut results = Vec::new();
        for task in tasks.map(tokio::spawn).collect::<Vec<_>>() {
            results.push(task.await.unwrap_or_else(|crash| Err(crash.into())));
        }
        results
    };
    for (name, result) in wanted.keys().zip(crew.wait(cancel, connect_all)?) {
        match result {
            Ok((service, offered)) => {
                started
                    .states
                    .push(format!("{name}: {}", crate::ui::text::count(offered.len(), "tool")));
                tools.extend(
                    offered.into_iter().map(|tool| Tool::new(name, tool, service.peer().clone())),
                );
                started.services.push(service);
            }
            Err(error) => {
                crew.notice(format!("the MCP server {name} is left out: {error:#}"));
                started.states.push(format!("{name}: {error:#}"));
            }
        }
    }
    // A server may list them in any order, and another order would lose the cache.
    tools.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(Started { tools: tools.into(), ..started })
}
