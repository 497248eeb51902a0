//! Starting or reaching one MCP server.

use std::collections::HashMap;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::RoleClient;
use rmcp::model::Tool;
use rmcp::service::{RunningService, ServiceExt};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};

use crate::agent::provider::{client_for, keys, web_address};
use crate::agent::settings::Server;
use crate::sys::{env, process};

const PATIENCE: Duration = Duration::from_secs(30);

pub type Service = RunningService<RoleClient, ()>;

/// Fills in `${NAME}` and `${NAME:-default}`, as `.mcp.json` has them. Our own keys are never given out.
fn expanded(text: &str) -> Result<String> {
    let Some((before, (inner, after))) =
        text.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    else {
        return Ok(text.to_owned());
    };
    let (name, default) = inner
        .split_once(":-")
        .map_or((inner, None), |(name, default)| (name, Some(default.to_owned())));
    ensure!(!keys::VARIABLES.contains(&name), "{name} is not given to any server");
    let value = env::variable(name).or(default).with_context(|| format!("{name} is not set"))?;
    Ok(format!("{before}{value}{}", expanded(after)?))
}

pub async fn connect(server: Server, cwd: String) -> Result<(Service, Vec<Tool>)> {
    let work = async {
        let service = if server.url.is_empty() {
            over_stdio(&server, &cwd).await?
        } else {
            over_http(&server).await?
        };
        let tools = service.list_all_tools().await?;
        Ok((service, tools))
    };
    tokio::time::timeout(PATIENCE, work)
        .await
        .ok()
        .context("it did not answer within 30 seconds")?
}

async fn over_stdio(server: &Server, cwd: &str) -> Result<Service> {
    ensure!(!server.command.is_empty(), "it has neither a command nor a url");
    let program = expanded(&server.command)?;
    let mut command = tokio::process::Command::new(
        process::locate(&program).unwrap_or_else(|| program.clone().into()),
    );
    command.current_dir(cwd).kill_on_drop(true);
    for argument in &server.args {
        command.arg(expanded(argument)?);
    }
    keys::VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
    for (name, value) in &server.env {
        command.env(name, expanded(value)?);
    }
    let child =
        TokioChildProcess::builder(command).stderr(Stdio::null()).process_tree_cleanup(true);
    let (transport, _) = child.spawn().with_context(|| format!("cannot start {program}"))?;
    ().serve(transport)
        .await
        .with_context(|| format!("{program} does not speak MCP; run it yourself to see why"))
}

async fn over_http(server: &Server) -> Result<Service> {
    let (url, mut headers) = (web_address(&expanded(&server.url)?)?, HashMap::new());
    for (name, value) in &server.headers {
        headers.insert(HeaderName::try_from(name)?, HeaderValue::try_from(expanded(value)?)?);
    }
    let config =
        StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
    let transport = StreamableHttpClientTransport::with_client(client_for(&url).build()?, config);
    // The library's message starts with lines of type names.
    ().serve(transport).await.map_err(|error| {
        let words = error.to_string();
        anyhow::anyhow!(
            "{} does not answer as an MCP server: {}",
            url.origin().ascii_serialization(),
            words.rsplit("] error: ").next().unwrap_or(&words)
        )
    })
}
