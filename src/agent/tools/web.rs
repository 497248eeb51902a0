//! Searching the web, and reading a page of it.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::Url;
use serde::Deserialize;
use serde_json::json;

use super::{Intent, Job, Outcome, Plan, output};
use crate::agent::events::Subject;
use crate::agent::message::Message;
use crate::agent::provider::{Request, client_for, header, read_body, web_address};
use crate::gate::event::Resource;
use crate::roles::RUNNER;
use crate::sys::content;

const LARGEST_PAGE: usize = 5 << 20;
const MOST_REDIRECTS: usize = 5;
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Query {
    query: String,
}

pub fn search(job: Job<'_>) -> Result<Plan<'_>> {
    let Query { query } = job.arguments()?;
    let subject = Subject::new(&query, "web searches".to_owned());
    Ok(Plan::new(Intent::Use(Resource::Network, subject), move || have_searched(job, query)))
}

/// The cheapest role's model reads the results, so that the caller pays only for a summary.
fn have_searched(job: Job, query: String) -> Result<String> {
    let worker = job.worker;
    let key = worker.routing_key() + "-search";
    let runner = worker.crew.role(RUNNER)?;
    let request = Request {
        model: &runner.model,
        effort: &runner.effort,
        system: "Search the web. Answer in under 300 words, with the address of each source.",
        tools: &[json!({ "type": "openrouter:web_search" })],
        messages: &[Message::User { content: query }.into()],
        waits_long: false,
        ..worker.request(&key)
    };
    let found = worker.ask(&request, &drop)?;
    let sources: std::collections::BTreeSet<String> = found.sources.into_iter().collect();
    Ok(sources.iter().fold(found.reply.content, |text, source| text + "\n- " + source))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Page {
    url: String,
}

pub fn fetch(job: Job<'_>) -> Result<Plan<'_>> {
    let Page { url } = job.arguments()?;
    Ok(visit(job, web_address(&url)?, 0))
}

/// A yes to one site is no yes to wherever it leads, so each site has a plan of its own.
fn visit(job: Job<'_>, mut url: Url, redirects: usize) -> Plan<'_> {
    let site = url.origin();
    let subject = Subject::new(url.as_str(), format!("pages of {}", site.ascii_serialization()));
    let run = move || {
        for redirects in redirects..=MOST_REDIRECTS {
            if url.origin() != site {
                return Ok(Outcome::Next(visit(job, url, redirects)));
            }
            match job.worker.crew.wait(job.cancel, get(&url))?? {
                Answer::Moved(next) => url = web_address(url.join(&next)?.as_str())?,
                Answer::Text(text) => return output::keep_ends(job, &text).map(Outcome::Done),
            }
        }
        bail!("{url} redirects more than {MOST_REDIRECTS} times")
    };
    Plan { intent: Intent::Use(Resource::Network, subject), run: Box::new(run) }
}

enum Answer {
    Moved(String),
    Text(String),
}

/// Where cloud machines hand out their credentials.
fn is_link_local(address: &SocketAddr) -> bool {
    match address.ip().to_canonical() {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local() || ip.segments()[..2] == [0xfd00, 0xec2],
    }
}

async fn get(url: &Url) -> Result<Answer> {
    let mut client = client_for(url).timeout(PATIENCE);
    // Behind a proxy, only that can look a name up.
    if let Ok(addresses) = url.socket_addrs(|| None) {
        ensure!(
            !addresses.iter().any(is_link_local),
            "{url} is a link-local address, which is never fetched"
        );
        client = client.resolve_to_addrs(url.host_str().unwrap_or_default(), &addresses);
    }
    let response = client
        .build()?
        .get(url.clone())
        .send()
        .await
        .with_context(|| format!("cannot fetch {url}"))?;
    if response.status().is_redirection()
        && let Some(next) = header(&response, "location")
    {
        return Ok(Answer::Moved(next));
    }
    ensure!(response.status().is_success(), "{url} answered {}", response.status());
    let kind = header(&response, "content-type").unwrap_or_default().to_lowercase();
    let charset = kind
        .split_once("charset=")
        .and_then(|(_, name)| encoding_rs::Encoding::for_label(name.trim_matches('"').as_bytes()));
    let body = read_body(response, LARGEST_PAGE).await?;
    let text = charset.map_or_else(|| content::decode(&body), |charset| charset.decode(&body).0);
    ensure!(!text.contains('\0'), "{url} is not text, but {kind}");
    Ok(Answer::Text(if kind.contains("html") {
        html2text::from_read(text.as_bytes(), 200)?
    } else {
        text.into_owned()
    }))
}
