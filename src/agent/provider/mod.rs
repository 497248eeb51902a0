//! Talks to OpenRouter, or to any server with OpenAI's chat API.

mod dialect;
mod ending;
mod failure;
mod json;
pub mod keys;
mod login;
mod models;
mod request;
mod stream;
mod usage;
mod wire;

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::{Client, ClientBuilder, Method, RequestBuilder, Response, Url};
use serde_json::Value;

pub use dialect::Dialect;
pub use ending::Ending;
pub use failure::{Failure, Kind};
pub use login::Login;
pub use models::Model;
pub use request::Request;
pub use stream::Assembly;
pub use usage::Usage;

use crate::agent::events::Event;
use crate::agent::secrets::Secrets;
use crate::config::Server;
use crate::host::Folders;
use crate::sys::env;
use crate::sys::lock::Hold;

const OPENROUTER: &str = "https://openrouter.ai/api/v1";
const SHORT_WAIT: Duration = Duration::from_secs(20);
const LARGEST_ANSWER: usize = 32 << 20;

pub struct Provider {
    base: String,
    host: String,
    pub origin: String,
    pub is_openrouter: bool,
    credentials: Mutex<Credentials>,
    /// By model, as its latest reply was asked for.
    dialects: Mutex<BTreeMap<String, Dialect>>,
    idle_timeout: Duration,
    client: OnceLock<Client>,
}

struct Credentials {
    key: Option<String>,
    secrets: Secrets,
}

/// Sets up only what an address needs: loading the system's certificates costs more than a turn.
pub fn client_for(url: &Url) -> ClientBuilder {
    #[expect(
        deprecated,
        reason = "the other provider is a long C build, and hard to cross-compile"
    )]
    let cryptography = rustls::crypto::ring::default_provider();
    _ = cryptography.install_default();
    let mut builder = Client::builder()
        .user_agent(concat!("fable-agent/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(SHORT_WAIT)
        .redirect(reqwest::redirect::Policy::none());
    if url.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
        builder = builder.no_proxy();
    }
    builder
}

pub fn web_address(text: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.with_context(|| format!("`{text}` is not an http or https address"))
}

pub async fn read_body(mut response: Response, most: usize) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(bytes) = response.chunk().await? {
        body.extend(bytes);
        ensure!(body.len() <= most, "the answer is larger than {} MB", most >> 20);
    }
    Ok(body)
}

impl Provider {
    pub fn new(folders: &Folders, base_url: Option<&str>, idle_timeout: u64) -> Result<Self> {
        let openrouter = env::variable("OPENROUTER_BASE_URL");
        let openrouter = web_address(openrouter.as_deref().unwrap_or(OPENROUTER))?;
        let url = base_url.map_or_else(|| Ok(openrouter.clone()), web_address)?;
        let is_openrouter = url.origin() == openrouter.origin();
        let origin = url.origin().ascii_serialization();
        let stored = keys::stored(folders)?;
        let given =
            env::variable(if is_openrouter { keys::FOR_OPENROUTER } else { keys::FOR_OTHERS });
        let key = given.map(|key| key.trim().to_owned()).or_else(|| stored.get(&origin).cloned());
        let base = url.as_str().trim_end_matches('/').trim_end_matches("/chat/completions");
        Ok(Self {
            base: base.to_owned(),
            host: url.host_str().unwrap_or_default().to_owned(),
            dialects: Mutex::default(),
            origin,
            is_openrouter,
            credentials: Mutex::new(Credentials {
                key,
                secrets: Secrets::new(stored.into_values()),
            }),
            idle_timeout: Duration::from_secs(idle_timeout.max(1)),
            client: OnceLock::new(),
        })
    }

    pub fn needs_login(&self) -> bool {
        self.is_openrouter && self.credentials.hold().key.is_none()
    }

    /// Hides the tokens that servers' settings spell out.
    pub fn hide_those_of<'s>(&self, servers: impl Iterator<Item = &'s Server>) {
        let secrets = &mut self.credentials.hold().secrets;
        let pairs = servers.flat_map(|server| server.env.iter().chain(&server.headers));
        *secrets = secrets.and(pairs.map(|(name, value)| (name.as_str(), value.as_str())));
    }

    pub fn secrets(&self) -> Secrets {
        self.credentials.hold().secrets.clone()
    }

    /// A proxy in front of OpenRouter shows in its path or its models' names. Guessing wrongly that
    /// it is none would leave Claude uncached, at many times the cost.
    pub fn speaks_openrouter(&self, model: &str) -> bool {
        self.is_openrouter
            || self.base.ends_with("/api/v1")
            || model.trim_start_matches('~').starts_with("anthropic/")
    }

    pub fn dialect(&self, model: &str) -> Dialect {
        let kept = self.dialects.hold().get(model).copied();
        kept.unwrap_or_else(|| Dialect::of(&self.host, model, self.speaks_openrouter(model)))
    }

    /// So that a refusal is met only once.
    pub fn keep_dialect(&self, model: &str, dialect: Dialect) {
        self.dialects.hold().insert(model.to_owned(), dialect);
    }

    fn anonymous(&self, method: Method, path: &str) -> Result<RequestBuilder> {
        let url = Url::parse(&format!("{}{path}", self.base))?;
        if let Some(client) = self.client.get() {
            return Ok(client.request(method, url));
        }
        let client = client_for(&url).read_timeout(self.idle_timeout).build()?;
        Ok(self.client.get_or_init(|| client).request(method, url))
    }

    fn signed(&self, method: Method, path: &str) -> Result<RequestBuilder> {
        let request = self.anonymous(method, path)?;
        Ok(self.credentials.hold().key.iter().fold(request, RequestBuilder::bearer_auth))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let response = request.send().await.map_err(|error| self.lost(error))?;
        if response.status().is_success() {
            return Ok(response);
        }
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        let body = read_body(response, LARGEST_ANSWER).await.unwrap_or_default();
        let body = self.secrets().hide(String::from_utf8_lossy(&body).into_owned());
        Err(Failure::reported(Some(status), &headers, &body))
    }

    fn lost(&self, error: reqwest::Error) -> Failure {
        let is_slow = error.is_timeout();
        let is_unreachable = error.is_connect();
        let kind = if error.is_builder() { Kind::Final } else { Kind::Passing };
        let cause = anyhow::Error::from(error).root_cause().to_string();
        let message = if is_unreachable {
            format!("cannot reach {}: {cause}", self.origin)
        } else if is_slow {
            format!("{} has gone silent", self.origin)
        } else {
            format!("the connection to {} failed: {cause}", self.origin)
        };
        Failure::new(kind, message)
    }

    async fn fetch(&self, request: RequestBuilder) -> Result<Value> {
        let body = read_body(self.send(request.timeout(SHORT_WAIT)).await?, LARGEST_ANSWER).await?;
        serde_json::from_slice(&body).context("the server's answer is not JSON")
    }

    async fn get(&self, path: &str) -> Result<Value> {
        self.fetch(self.signed(Method::GET, path)?).await
    }

    /// One attempt. What has arrived stays in `assembly`, also if this fails or is dropped.
    pub async fn stream(
        &self,
        request: &Request<'_>,
        dialect: Dialect,
        assembly: &mut Assembly,
        show: &dyn Fn(Event),
    ) -> Result<(), Failure> {
        let post = self.signed(Method::POST, "/chat/completions");
        let post = post.map_err(|error| Failure::new(Kind::Final, format!("{error:#}")))?;
        let body = request.body(dialect);
        let mut response =
            self.send(post.header("content-type", "application/json").body(body)).await?;
        request.model.clone_into(&mut assembly.reply.model);
        assembly.generation = header(&response, "x-generation-id");
        let is_json = header(&response, "content-type").is_some_and(|kind| kind.contains("json"));
        let mut whole = Vec::new();
        while !assembly.is_over {
            let Some(bytes) = response.chunk().await.map_err(|error| self.lost(error))? else {
                break;
            };
            assembly.feed(&bytes, show)?;
            if is_json {
                whole.extend(bytes);
            }
        }
        if matches!(whole.trim_ascii_start(), [b'{' | b'[', ..]) {
            assembly.chunk(&String::from_utf8_lossy(&whole), show)?;
        }
        assembly.close(show)
    }

    /// What a stream that ended early was billed.
    pub async fn generation(&self, id: &str) -> Result<Usage> {
        let id = percent_encoding::utf8_percent_encode(id, percent_encoding::NON_ALPHANUMERIC)
            .to_string();
        let answer = self.get(&format!("/generation?id={}", id.replace("%2D", "-"))).await?;
        let usage = Usage::of_generation(&answer["data"]);
        ensure!(usage.cost.is_some(), "the server gave no cost");
        Ok(usage)
    }
}

pub fn header(response: &Response, name: &str) -> Option<String> {
    Some(response.headers().get(name)?.to_str().ok()?.to_owned())
}
