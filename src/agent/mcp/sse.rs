//! MCP's older transport: answers come on one stream of events, which first says where to post.
//! rmcp no longer has it, so it is carried to and from a pipe that rmcp can read.

use anyhow::{Context, Result, ensure};
use reqwest::{Client, Response, Url};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

const LARGEST_EVENT: usize = 32 << 20;

struct Events {
    response: Response,
    unread: Vec<u8>,
}

impl Events {
    /// The next event's data, on one line.
    async fn next(&mut self) -> Result<String> {
        let mut data = String::new();
        let mut searched = 0;
        loop {
            let Some(end) = memchr::memchr(b'\n', &self.unread[searched..]) else {
                searched = self.unread.len();
                ensure!(searched + data.len() < LARGEST_EVENT, "an event is larger than 32 MB");
                self.unread.extend(self.response.chunk().await?.context("its stream ended")?);
                continue;
            };
            let line: Vec<u8> = self.unread.drain(..=searched + end).collect();
            searched = 0;
            let line = String::from_utf8_lossy(&line);
            if let Some(more) = line.strip_prefix("data:") {
                data += more.trim();
            } else if line.trim().is_empty() && !data.is_empty() {
                return Ok(data);
            }
        }
    }
}

pub async fn open(client: Client, url: Url) -> Result<DuplexStream> {
    let request = client.get(url.clone()).header("accept", "text/event-stream");
    // The address may hold a token.
    let response = request.send().await.and_then(Response::error_for_status);
    let mut events =
        Events { response: response.map_err(reqwest::Error::without_url)?, unread: Vec::new() };
    let post_to = url.join(&events.next().await?)?;
    ensure!(post_to.origin() == url.origin(), "it asks for its headers to go to another site");
    let (ours, theirs) = tokio::io::duplex(1 << 16);
    let (from_us, mut to_us) = tokio::io::split(theirs);
    let receive = async move {
        while let Ok(data) = events.next().await {
            to_us.write_all((data + "\n").as_bytes()).await?;
        }
        anyhow::Ok(())
    };
    let send = async move {
        let mut lines = BufReader::new(from_us).lines();
        while let Some(line) = lines.next_line().await? {
            let post = client.post(post_to.clone()).header("content-type", "application/json");
            post.body(line).send().await?.error_for_status()?;
        }
        anyhow::Ok(())
    };
    // Either one's end closes the pipe, which is how rmcp learns of it.
    tokio::spawn(async move {
        tokio::select! { _ = receive => {}, _ = send => {} }
    });
    Ok(ours)
}
