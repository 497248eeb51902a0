//! Getting a key from OpenRouter, by OAuth with PKCE.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reqwest::{Method, Url};
use serde_json::json;
use sha2::{Digest, Sha256};
use tiny_http::{Response, Server};
use tokio_util::sync::CancellationToken;

use super::{Provider, keys};
use crate::host::Folders;
use crate::sys::env;
use crate::sys::lock::Hold;

/// As long as a code lasts.
const PATIENCE: Duration = Duration::from_mins(10);

pub struct Login {
    /// The page for the user to open.
    pub address: Url,
    verifier: String,
    /// The listener that the browser comes back to, and its one valid path.
    callback: Option<(Server, String)>,
}

fn random_word() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("no random numbers: {error}"))?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}

impl Login {
    /// Over SSH, a browser could not come back to this machine.
    pub fn is_remote() -> bool {
        env::variable("SSH_CONNECTION").is_some() && env::variable("BROWSER").is_none()
    }

    /// With `by_paste`, the page shows a code instead of coming back, which works over SSH.
    pub fn begin(provider: &Provider, by_paste: bool) -> Result<Self> {
        let verifier = random_word()?;
        let mut address = Url::parse(&format!("{}/auth", provider.origin))?;
        let callback = if by_paste {
            address.query_pairs_mut().append_pair("key_label", "fable-agent");
            None
        } else {
            let server = Server::http("127.0.0.1:0")
                .map_err(|error| anyhow!("cannot listen for the browser: {error}"))?;
            let port = server.server_addr().to_ip().context("no port to listen on")?.port();
            let path = format!("/callback/{}", random_word()?);
            address
                .query_pairs_mut()
                .append_pair("callback_url", &format!("http://localhost:{port}{path}"));
            Some((server, path))
        };
        address
            .query_pairs_mut()
            .append_pair("code_challenge", &URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier)))
            .append_pair("code_challenge_method", "S256");
        Ok(Self { address, verifier, callback })
    }

    /// Opens the browser, and waits for it to bring the code.
    pub fn await_browser(&self, cancel: &CancellationToken) -> Result<String> {
        let (server, path) = self.callback.as_ref().context("this login is by paste")?;
        // The address is on the screen too, for where there is no browser to open.
        _ = match env::variable("BROWSER") {
            Some(browser) => open::with_detached(self.address.as_str(), browser),
            None => open::that_detached(self.address.as_str()),
        };
        let start = Instant::now();
        while start.elapsed() < PATIENCE && !cancel.is_cancelled() {
            let Some(request) = server.recv_timeout(Duration::from_millis(200))? else { continue };
            let visited = Url::parse(&format!("http://localhost{}", request.url())).ok();
            let Some(visited) = visited.filter(|url| url.path() == path) else {
                _ = request.respond(Response::empty(404));
                continue;
            };
            _ = request.respond(Response::from_string(
                "You can close this page, and go back to fable-agent.",
            ));
            let code = visited.query_pairs().find(|(name, _)| name == "code");
            return Ok(code.context("the login was declined")?.1.into_owned());
        }
        bail!("the browser did not come back; `fable-agent login --paste` works without it")
    }

    pub async fn exchange(&self, provider: &Provider, code: &str) -> Result<String> {
        let body = json!({ "code": code.trim(), "code_verifier": self.verifier, "code_challenge_method": "S256" });
        let request = provider.anonymous(Method::POST, "/auth/keys")?.json(&body);
        let answer = provider
            .fetch(request)
            .await
            .context("the code was not accepted; it works once, for ten minutes")?;
        Ok(answer["key"].as_str().context("the server's answer has no key")?.to_owned())
    }
}

impl Provider {
    /// Stores a key, unless the server refuses it.
    pub async fn adopt_key(&self, folders: &Folders, key: &str) -> Result<()> {
        let key = key.trim();
        anyhow::ensure!(
            !key.is_empty() && key.chars().all(|c| c.is_ascii_graphic()),
            "that is not a key"
        );
        let answer = self
            .anonymous(Method::GET, "/key")?
            .bearer_auth(key)
            .timeout(super::SHORT_WAIT)
            .send()
            .await;
        // Other servers have no such check.
        if answer.is_ok_and(|answer| matches!(answer.status().as_u16(), 401 | 403)) {
            bail!("{} does not accept this key, so it was not stored", self.origin);
        }
        keys::set(folders, &self.origin, Some(key))?;
        let mut credentials = self.credentials.hold();
        credentials.key = Some(key.to_owned());
        credentials.secrets = credentials.secrets.and([("key", key)]);
        Ok(())
    }
}
