//! Starting or reaching one MCP server.

use std::process::Stdio;

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Url};
use rmcp::RoleClient;
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};

use super::sse;
use crate::agent::provider::{client_for, keys, web_address};
use crate::agent::settings::Server;
use crate::sys::{env, process};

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

/// The older handshake is tried first: a newer server is bound to refuse it cleanly, while an older
/// one may hang or die on the newer.
pub async fn connect(server: &Server, cwd: &str) -> Result<Service> {
    let refusal = match attempt(server, cwd, ClientLifecycleMode::Initialize).await? {
        Ok(service) => return Ok(service),
        Err(refusal) => plainly(&refusal),
    };
    let newer = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
    attempt(server, cwd, newer).await?.map_err(|_| {
        let advice = if server.url.is_empty() { "; run it yourself to see why" } else { "" };
        anyhow!("it does not answer as an MCP server: {refusal}{advice}")
    })
}

/// The library's message starts with lines of type names, and may end with an address that holds a token.
pub fn plainly(error: &impl ToString) -> String {
    let words = error.to_string();
    let words = words.rsplit("] error: ").next().unwrap_or_default();
    words.split(" for url").next().unwrap_or_default().to_owned()
}

/// The inner error is the handshake's.
async fn attempt(
    server: &Server,
    cwd: &str,
    handshake: ClientLifecycleMode,
) -> Result<Result<Service, ClientInitializeError>> {
    let usual = if server.url.is_empty() { "stdio" } else { "http" };
    let kind = server.kind.as_deref().unwrap_or(usual);
    Ok(match kind.to_lowercase().replace(['-', '_'], "").as_str() {
        "stdio" => ().serve_with_lifecycle(child(server, cwd)?, handshake).await,
        "http" | "streamablehttp" => {
            let (client, url) = client(server)?;
            let config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
            let transport = StreamableHttpClientTransport::with_client(client, config);
            ().serve_with_lifecycle(transport, handshake).await
        }
        "sse" => {
            let (client, url) = client(server)?;
            ().serve_with_lifecycle(sse::open(client, url).await?, handshake).await
        }
        _ => bail!("its type is `{kind}`; use stdio, http or sse"),
    })
}

fn child(server: &Server, cwd: &str) -> Result<TokioChildProcess> {
    ensure!(!server.command.is_empty(), "it has no command");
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
    Ok(transport)
}

fn client(server: &Server) -> Result<(Client, Url)> {
    ensure!(!server.url.is_empty(), "it has no url");
    let url = web_address(&expanded(&server.url)?)?;
    let mut headers = HeaderMap::new();
    for (name, value) in &server.headers {
        headers.insert(HeaderName::try_from(name)?, HeaderValue::try_from(expanded(value)?)?);
    }
    Ok((client_for(&url).default_headers(headers).build()?, url))
}
