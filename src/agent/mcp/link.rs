//! One MCP server for as long as fable-agent runs, however often it has to be started.

use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rmcp::model::{CallToolRequestParams, CallToolResult, Tool};
use rmcp::{Peer, RoleClient, ServiceError};

use super::connect::{Service, connect, plainly};
use crate::agent::settings::Server;
use crate::sys::lock::Hold;
use crate::ui::text::count;

const PATIENCE: Duration = Duration::from_secs(30);
/// A turn must not wait long for a list that it already has.
const PATIENCE_FOR_NEWS: Duration = Duration::from_secs(5);

pub struct Link {
    pub name: String,
    server: Server,
    cwd: String,
    service: tokio::sync::Mutex<Option<Service>>,
    /// `None` until it has answered. They outlast the server, so that its death loses no cache.
    tools: Mutex<Option<Vec<Tool>>>,
    failure: Mutex<Option<String>>,
}

impl Link {
    pub fn new(name: &str, server: &Server, cwd: &str) -> Self {
        Self {
            name: name.to_owned(),
            server: server.clone(),
            cwd: cwd.to_owned(),
            service: tokio::sync::Mutex::default(),
            tools: Mutex::default(),
            failure: Mutex::default(),
        }
    }

    pub fn tools(&self) -> Vec<Tool> {
        self.tools.hold().clone().unwrap_or_default()
    }

    pub fn has_never_worked(&self) -> bool {
        self.tools.hold().is_none() && self.failure.hold().is_some()
    }

    pub fn state(&self) -> String {
        self.failure.hold().clone().unwrap_or_else(|| count(self.tools().len(), "tool"))
    }

    /// Starts the server if it is not running.
    async fn peer(&self) -> Result<Peer<RoleClient>> {
        let mut service = self.service.lock().await;
        if let Some(running) = &*service
            && !running.peer().is_transport_closed()
        {
            return Ok(running.peer().clone());
        }
        let started = within(PATIENCE, connect(&self.server, &self.cwd)).await?;
        Ok(service.insert(started).peer().clone())
    }

    pub async fn list(&self) -> Result<()> {
        let patience = if self.tools.hold().is_some() { PATIENCE_FOR_NEWS } else { PATIENCE };
        let listing = async {
            let peer = self.peer().await?;
            peer.clear_response_cache().await;
            within(patience, async { self.noting_death(peer.list_all_tools().await).await }).await
        };
        let listed = listing.await.map(|tools| *self.tools.hold() = Some(tools));
        *self.failure.hold() = listed.as_ref().err().map(|error| format!("{error:#}"));
        listed
    }

    /// A call that the server died in is not made again, since it may have done its work.
    pub async fn call(
        &self,
        request: CallToolRequestParams,
        seconds: u64,
    ) -> Result<CallToolResult> {
        let peer = self.peer().await.context("the server had stopped, and does not start again")?;
        let calling = async { self.noting_death(peer.call_tool(request).await).await };
        within(Duration::from_secs(seconds), calling).await
    }

    async fn noting_death<T>(&self, result: Result<T, ServiceError>) -> Result<T> {
        let cause = match result {
            Err(ServiceError::TransportClosed) => {
                "the server stopped before it answered".to_owned()
            }
            Err(error @ ServiceError::TransportSend(_)) => plainly(&error),
            result => return Ok(result?),
        };
        self.stop().await;
        bail!("{cause}; the next call connects anew")
    }

    pub async fn stop(&self) {
        if let Some(service) = self.service.lock().await.take() {
            _ = tokio::time::timeout(PATIENCE_FOR_NEWS, service.cancel()).await;
        }
    }
}

async fn within<T>(patience: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    let result = tokio::time::timeout(patience, work).await.ok();
    result.with_context(|| format!("the server did not answer within {} s", patience.as_secs()))?
}
