//! The MCP server through which a Codex root delegates. Unlike a shell command, it runs outside the
//! root's sandbox, which is why it must work out the root's rights for itself.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonObject, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ProgressToken,
    ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler, ServiceExt};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Caller, Launcher, Progress, object_schema};
use crate::host::Folders;
use crate::store;

const POLL: Duration = Duration::from_millis(25);

struct Server {
    folders: Folders,
    /// Set when the server is ending. Each running role holds a clone.
    ending: Arc<AtomicBool>,
}

pub fn serve(folders: Folders) -> Result<()> {
    let signalled = crate::sys::process::stop_on_signals()?;
    let ending = Arc::new(AtomicBool::new(false));
    let server = Server { folders, ending: ending.clone() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let serving = async {
        anyhow::Ok(server.serve(rmcp::transport::stdio()).await?.waiting().await.map(drop)?)
    };
    let signal = async {
        while !signalled.load(Relaxed) {
            tokio::time::sleep(POLL).await;
        }
    };
    let result = runtime.block_on(async {
        tokio::select! { result = serving => result, () = signal => Ok(()) }
    });
    ending.store(true, Relaxed);
    // Waiting for the runtime itself would wait for ever on its reader of standard input.
    runtime.shutdown_background();
    while Arc::strong_count(&ending) > 1 {
        std::thread::sleep(POLL);
    }
    result
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Delegation {
    role: String,
    task: String,
    cwd: Option<PathBuf>,
    follow_up: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Continuation {
    id: String,
}

fn call(launcher: &Launcher, tool: &str, arguments: &Value) -> Result<String> {
    match tool {
        "delegate" => {
            let Delegation { role, task, cwd, follow_up } =
                Delegation::deserialize(arguments).context("bad arguments")?;
            match follow_up.filter(|id| !id.is_empty()) {
                Some(id) => launcher.follow_up(&id, &role, task),
                None => launcher.delegate(&role, task, cwd.as_deref()),
            }
        }
        "continue_request" => launcher
            .continue_request(&Continuation::deserialize(arguments).context("bad arguments")?.id),
        _ => bail!("there is no tool named {tool}"),
    }
}

fn tool(
    name: &'static str,
    description: impl Into<std::borrow::Cow<'static, str>>,
    properties: &Value,
    required: &[&str],
) -> Tool {
    let schema = object_schema(properties, required);
    Tool::new(name, description, schema.as_object().cloned().unwrap_or_default())
}

fn notifier(peer: Peer<RoleServer>, token: Option<ProgressToken>) -> Progress {
    let steps = std::cell::Cell::new(0.0);
    Box::new(move |line| {
        let Some(token) = token.clone() else { return };
        steps.set(steps.get() + 1.0);
        let peer = peer.clone();
        let note = ProgressNotificationParam::new(token, steps.get()).with_message(line);
        tokio::spawn(async move { peer.notify_progress(note).await });
    })
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let mut capabilities = ServerCapabilities::builder().enable_tools().build();
        // Declaring this makes Codex attach the caller's sandbox to each call.
        capabilities.experimental =
            Some([("codex/sandbox-state-meta".to_owned(), JsonObject::new())].into());
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("fable", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let roles = store::config::load(&self.folders, &self.folders.root).all_roles();
        let names: Vec<&String> = roles.iter().map(|role| &role.name).collect();
        let delegation = json!({
            "role": { "type": "string", "enum": names },
            "task": { "type": "string", "description": "The goal, files, constraints and check. The role sees nothing else." },
            "cwd": { "type": "string", "description": "A folder in your workspace. By default, your own." },
            "follow_up": { "type": "string", "description": "The id from an earlier report, to give that same child a further task." },
        });
        let about = "Run a task on a cheaper model and wait for its report. executor: implements, \
                     fixes, tests, reviews. deep-reasoner: designs and finds root causes, \
                     read-only. runner: wide searches and long logs.";
        let described = roles.iter().filter(|role| !role.description.is_empty());
        let about = described.fold(about.to_owned(), |about, role| {
            format!("{about} {}: {}", role.name, role.description)
        });
        Ok(ListToolsResult::with_all_items(vec![
            tool("delegate", about, &delegation, &["role", "task"]),
            tool(
                "continue_request",
                "Grant the request that a role returned with its report. Works once.",
                &json!({ "id": { "type": "string" } }),
                &["id"],
            ),
        ]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let cancelled = Arc::new(AtomicBool::new(false));
        let folders = self.folders.clone();
        let stops = vec![self.ending.clone(), cancelled.clone()];
        let meta = serde_json::to_value(&context.meta).unwrap_or_default();
        let peer = context.peer.clone();
        let token = context.meta.get_progress_token();
        let mut work = tokio::task::spawn_blocking(move || {
            let launcher = Launcher::new(
                &folders,
                Caller::from_metadata(&meta)?,
                stops,
                notifier(peer, token),
            )?;
            call(&launcher, &request.name, &request.arguments.unwrap_or_default().into())
        });
        let finished = tokio::select! {
            finished = &mut work => finished,
            () = context.ct.cancelled() => {
                cancelled.store(true, Relaxed);
                work.await
            }
        };
        Ok(match finished.map_err(anyhow::Error::from).flatten() {
            Ok(report) => CallToolResult::success(vec![ContentBlock::text(report)]),
            Err(error) => {
                CallToolResult::error(vec![ContentBlock::text(format!("fable: {error:#}"))])
            }
        }
        .into())
    }
}
