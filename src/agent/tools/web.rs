//! Searching the web, and reading a page of it.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::Url;
use serde::Deserialize;
use serde_json::json;

use super::{Job, output};
use crate::agent::events::Subject;
use crate::agent::message::Message;
use crate::agent::provider::{Request, client_for, header, read_body, web_address};
use crate::gate::event::{Action, Resource};
use crate::roles::RUNNER;
use crate::sys::content;

const LARGEST_PAGE: usize = 5 << 20;
const MOST_REDIRECTS: usize = 5;
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
struct Query {
    query: String,
}

/// The cheapest role's model reads the results, so that the caller pays only for a summary.
pub fn search(job: &Job) -> Result<String> {
    let Query { query } = job.arguments()?;
    job.authorize(
        vec![Action::Uses(Resource::Network)],
        &Subject::new(&query, "web searches".to_owned()),
    )?;
    let (worker, key) = (job.worker, job.worker.routing_key() + "-search");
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
struct Page {
    url: String,
}

pub fn fetch(job: &Job) -> Result<String> {
    let mut url = web_address(&job.arguments::<Page>()?.url)?;
    let mut approved = None;
    for _ in 0..=MOST_REDIRECTS {
        // A yes to one site is no yes to wherever it leads.
        if approved.replace(url.origin()) != Some(url.origin()) {
            let kind = format!("pages of {}", url.origin().ascii_serialization());
            job.authorize(
                vec![Action::Uses(Resource::Network)],
                &Subject::new(url.as_str(), kind),
            )?;
        }
        match job.worker.crew.wait(&job.worker.cancel, get(&url))?? {
            Answer::Moved(next) => url = web_address(url.join(&next)?.as_str())?,
            Answer::Text(text) => return output::keep_ends(job, &text),
        }
    }
    bail!("{url} redirects more than {MOST_REDIRECTS} times")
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
    if let Some(next) = header(&response, "location").filter(|_| response.status().is_redirection())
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
