//! A scripted stand-in for OpenRouter, on loopback.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Home, Outcome, finish, start};

pub const KEY: &str = "sk-or-dummy-0123456789";

#[derive(Clone)]
pub struct Request {
    pub path: String,
    pub head: String,
    pub size: usize,
    pub body: Value,
}

impl Request {
    pub fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().unwrap()
    }

    pub fn last(&self) -> &str {
        self.messages().last().unwrap()["content"].as_str().unwrap()
    }

    pub fn tools(&self) -> Vec<&str> {
        let tools = self.body["tools"].as_array().into_iter().flatten();
        tools.filter_map(|tool| tool["function"]["name"].as_str()).collect()
    }

    pub fn is_for(&self, model: &str) -> bool {
        self.body["model"].as_str().unwrap().contains(model)
    }
}

#[derive(Clone)]
pub struct Answer {
    pub status: u16,
    pub headers: String,
    pub body: String,
    /// The connection stays open until the client drops it.
    pub hangs: bool,
}

pub fn raw(status: u16, kind: &str, body: &impl ToString) -> Answer {
    Answer {
        status,
        headers: format!("content-type: {kind}\r\n"),
        body: body.to_string(),
        hangs: false,
    }
}

pub fn refusal(status: u16, error: &Value) -> Answer {
    let mut answer =
        raw(status, "application/json", &json!({ "error": error, "user_id": "user_private" }));
    answer.headers += "retry-after: 0\r\n";
    answer
}

pub fn chunks(chunks: &[Value]) -> Answer {
    let events: String = chunks
        .iter()
        .flat_map(|chunk| ["data: ".to_owned(), chunk.to_string(), "\n\n".to_owned()])
        .collect();
    raw(200, "text/event-stream", &format!(": OPENROUTER PROCESSING\n\n{events}"))
}

pub fn delta(delta: &Value) -> Value {
    json!({ "id": "gen-1", "choices": [{ "delta": delta }] })
}

pub fn ending(reason: &str, tokens: u32) -> Value {
    let usage = json!({ "prompt_tokens": tokens, "completion_tokens": 20, "cost": 0.01, "prompt_tokens_details": { "cached_tokens": tokens / 2 } });
    json!({ "choices": [{ "delta": {}, "finish_reason": reason }], "usage": usage })
}

pub fn says(text: &str) -> Answer {
    chunks(&[delta(&json!({ "content": text })), ending("stop", 1000)])
}

pub fn stalls(text: &str) -> Answer {
    Answer { hangs: true, ..chunks(&[delta(&json!({ "content": text }))]) }
}

/// Each call's arguments come in two pieces.
pub fn call_chunks(calls: &[(&str, Value)]) -> Vec<Value> {
    let pieces = calls.iter().enumerate().flat_map(|(index, (name, arguments))| {
        let (id, text) = (format!("call_{}", fastrand::u32(..)), arguments.to_string());
        let (first, second) = text.split_at(text.floor_char_boundary(text.len() / 2));
        [
            json!({ "index": index, "id": id, "function": { "name": name, "arguments": first } }),
            json!({ "index": index, "function": { "arguments": second } }),
        ]
    });
    pieces.map(|piece| delta(&json!({ "tool_calls": [piece] }))).collect()
}

pub fn calls(calls: &[(&str, Value)]) -> Answer {
    chunks(&[call_chunks(calls), vec![ending("tool_calls", 1000)]].concat())
}

pub fn call(name: &str, arguments: Value) -> Answer {
    calls(&[(name, arguments)])
}

pub struct Provider {
    pub origin: String,
    log: Arc<Mutex<Vec<Request>>>,
}

impl Provider {
    /// Gives these answers in order, and then says "done".
    pub fn scripted(answers: impl Into<VecDeque<Answer>>) -> Self {
        let answers = Mutex::new(answers.into());
        Self::chatting(move |_| answers.lock().unwrap().pop_front().unwrap_or_else(|| says("done")))
    }

    pub fn chatting(chat: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        Self::serving(move |request| {
            let model = |id: &str, price: &str| json!({ "id": id, "context_length": 200_000, "pricing": { "prompt": price, "completion": price } });
            let body = match request.path.trim_start_matches("/api/v1") {
                "/models" => {
                    json!({ "data": [model("~anthropic/claude-opus-latest", "0.000015"), model("vendor/cheap", "0.0000002")] })
                }
                "/auth/keys" if request.body["code"] == "the-code" => json!({ "key": KEY }),
                "/key" if request.head.contains(KEY) => json!({ "data": {} }),
                "/generation?id=gen-1" => json!({ "data": { "total_cost": 0.002 } }),
                path if path.ends_with("/chat/completions") => return chat(request),
                _ => return refusal(403, &json!({ "message": "no" })),
            };
            raw(200, "application/json", &body)
        })
    }

    pub fn serving(answer: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let provider = Self {
            origin: format!("http://{}", listener.local_addr().unwrap()),
            log: Arc::default(),
        };
        let (log, answer) = (provider.log.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (log, answer) = (log.clone(), answer.clone());
                std::thread::spawn(move || {
                    let request = read(&stream)?;
                    log.lock().unwrap().push(request.clone());
                    let Answer { status, headers, body, hangs } = answer(&request);
                    stream
                        .write_all(
                            format!(
                                "HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n{body}"
                            )
                            .as_bytes(),
                        )
                        .ok()?;
                    hangs.then(|| stream.read(&mut [0]).ok())?
                });
            }
        });
        provider
    }

    pub fn all_requests(&self) -> Vec<Request> {
        self.log.lock().unwrap().clone()
    }

    /// Those for a reply.
    pub fn requests(&self) -> Vec<Request> {
        self.all_requests()
            .into_iter()
            .filter(|request| request.body["messages"].is_array())
            .collect()
    }

    /// What the latest request says that each call gave.
    pub fn results(&self) -> Vec<String> {
        let latest = self.requests().pop().unwrap();
        let results = latest.messages().iter().filter(|message| message["role"] == "tool");
        results.map(|message| message["content"].as_str().unwrap().to_owned()).collect()
    }
}

fn read(stream: &TcpStream) -> Option<Request> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head).ok()? > 2 {}
    let length = head
        .lines()
        .find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    Some(Request {
        path: head.split(' ').nth(1)?.to_owned(),
        head,
        size: body.len(),
        body: serde_json::from_slice(&body).unwrap_or_default(),
    })
}

impl Outcome {
    /// A turn ended well. Its progress is on standard error.
    #[track_caller]
    pub fn answers(self) -> Self {
        assert_eq!(self.code, 0, "{self:#?}");
        self
    }
}

impl Home {
    pub fn served_by(provider: &Provider) -> Self {
        let mut home = Self::new();
        home.serve(provider);
        home.set("OPENROUTER_API_KEY", KEY);
        home
    }

    pub fn serve(&mut self, provider: &Provider) {
        self.set("OPENROUTER_BASE_URL", format!("{}/api/v1", provider.origin));
    }

    pub fn agent_command(&self, arguments: &[&str]) -> Command {
        let beside =
            self.binary.with_file_name(format!("fable-agent{}", std::env::consts::EXE_SUFFIX));
        let mut command = self.command(beside);
        command.args(arguments);
        command
    }

    pub fn agent(&self, arguments: &[&str]) -> Outcome {
        finish(start(&mut self.agent_command(arguments), ""))
    }

    /// A turn that must end well.
    #[track_caller]
    pub fn turn(&self, flags: &str) -> Outcome {
        self.agent(&[flags.split_whitespace().collect(), vec!["do it"]].concat()).answers()
    }

    pub fn configure_agent(&self, config: &str) {
        self.put("~/.config/fable/config.toml", config);
    }
}
