//! Drives Claude Code. A conversation plays the script named by the last `[[marker]]` in its
//! prompts, one step for each request: a tool call, or a string that ends the turn.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::{Arc, Mutex, mpsc};

use serde_json::{Value, json};

use crate::api::{Api, client, last_marker, text_of, watchdog};
use crate::support::{Home, merged, seconds_ago};
use crate::terminal::Terminal;

/// In a step, this stands for the file that the client last put a long output into.
pub const SAVED_OUTPUT: &str = "SAVED_OUTPUT";

#[derive(Default)]
struct Model {
    scripts: BTreeMap<String, Vec<Value>>,
    /// Each request's script and body.
    requests: Vec<(String, Value)>,
}

impl Model {
    fn answer(&mut self, body: Value) -> Vec<Value> {
        let (mut script, mut step) = (String::new(), 0);
        // A request without tools is a side request, such as for the session's title.
        for message in body["messages"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|_| body["tools"][0].is_object())
        {
            if message["role"] == "assistant" {
                step += 1;
            } else if let Some(name) =
                last_marker(&text_of(&message["content"]), |name| self.scripts.contains_key(name))
            {
                (script, step) = (name, 0);
            }
        }
        let step = self
            .scripts
            .get(&script)
            .and_then(|steps| steps.get(step))
            .cloned()
            .unwrap_or(json!("done"));
        let history = body["messages"].to_string();
        let saved =
            history.rsplit("Full output saved to: ").next().unwrap().split('\\').next().unwrap();
        let step: Value =
            serde_json::from_str(&step.to_string().replace(SAVED_OUTPUT, saved)).unwrap();
        let id = self.requests.len();
        let (block, delta, stop) = match step.as_str() {
            Some(text) => (
                json!({ "type": "text", "text": "" }),
                json!({ "type": "text_delta", "text": text }),
                "end_turn",
            ),
            None => (
                json!({ "type": "tool_use", "id": format!("toolu_{id}"), "name": step["tool_name"], "input": {} }),
                json!({ "type": "input_json_delta", "partial_json": step["tool_input"].to_string() }),
                "tool_use",
            ),
        };
        let usage = json!({ "input_tokens": 100, "output_tokens": 1, "cache_read_input_tokens": 700, "cache_creation_input_tokens": 30 });
        let message = json!({ "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": body["model"], "content": [], "usage": usage });
        self.requests.push((script, body));
        vec![
            json!({ "type": "message_start", "message": message }),
            json!({ "type": "content_block_start", "index": 0, "content_block": block }),
            json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
            json!({ "type": "content_block_stop", "index": 0 }),
            json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": { "output_tokens": 50 } }),
            json!({ "type": "message_stop" }),
        ]
    }
}

pub struct Rig {
    pub home: Home,
    model: Arc<Mutex<Model>>,
    api: Api,
}

impl Rig {
    pub fn new(mut home: Home) -> Self {
        let model = Arc::new(Mutex::new(Model::default()));
        let shared = model.clone();
        let api = Api::serve(move |path, body| match path {
            "/v1/messages" => Ok(shared.lock().unwrap().answer(body)),
            "/v1/messages/count_tokens" => Err((200, json!({ "input_tokens": 100 }))),
            _ => Err((404, json!({}))),
        });
        // Or the client would share /tmp, and its sockets there, with real sessions.
        home.put("~/tmp/.keep", "");
        ["TMPDIR", "CLAUDE_CODE_TMPDIR", "XDG_RUNTIME_DIR"]
            .iter()
            .for_each(|name| home.set(name, home.at("~/tmp")));
        home.set("ANTHROPIC_BASE_URL", api.url());
        home.set("ANTHROPIC_API_KEY", "dummy-key");
        home.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        Self { home, model, api }
    }

    pub fn script(&self, name: &str, steps: &[Value]) {
        self.model.lock().unwrap().scripts.insert(name.to_owned(), steps.to_vec());
    }

    pub fn open(&self, arguments: &[&str]) -> Session {
        let mut command = self.home.command(client("FABLE_TEST_CLAUDE"));
        command.args(
            "-p --verbose --input-format stream-json --output-format stream-json --model fable"
                .split(' '),
        );
        command
            .args(["--permission-mode", "acceptEdits", "--allowedTools", "Bash,Workflow"])
            .args(arguments);
        let mut child = command.stderr(Stdio::inherit()).spawn().unwrap();
        Session {
            lines: BufReader::new(child.stdout.take().unwrap()).lines(),
            _watchdog: watchdog(&child),
            child,
            events: Vec::new(),
        }
    }

    /// The interactive client, ready for a prompt.
    pub fn terminal(&self, arguments: &[&str]) -> Terminal<'_> {
        let trusted =
            json!({ self.home.project.to_str().unwrap(): { "hasTrustDialogAccepted": true } });
        let settled = json!({ "hasCompletedOnboarding": true, "customApiKeyResponses": { "approved": ["dummy-key"] }, "projects": trusted });
        let has_file = self.home.has("~/.claude.json");
        let known = if has_file { self.home.json("~/.claude.json") } else { json!({}) };
        self.home.put("~/.claude.json", merged(known, &settled).to_string());
        let program = client("FABLE_TEST_CLAUDE");
        let words = [
            &program,
            "--model",
            "fable",
            "--permission-mode",
            "acceptEdits",
            "--allowedTools",
            "Bash",
        ];
        let terminal = Terminal::open(&self.home, &[&words, arguments].concat());
        terminal.shows("accept edits on");
        terminal
    }

    /// Logs in with a dummy subscription, whose week is this much used.
    pub fn subscribe(&mut self, used: f64, resets_at: u64) {
        self.home.env.remove("ANTHROPIC_API_KEY");
        self.home.set("CLAUDE_CODE_OAUTH_TOKEN", "dummy-token");
        self.api.send_header("anthropic-ratelimit-unified-status", &"allowed");
        self.api.send_header("anthropic-ratelimit-unified-7d-utilization", &used);
        self.api.send_header("anthropic-ratelimit-unified-7d-reset", &resets_at);
    }

    /// Makes a session look two hours old.
    pub fn age_transcript(&self, session: &str) {
        let mut files = self.home.tree("~/.claude/projects").into_keys();
        let name = format!(
            "~/{}",
            files.find(|name| name.ends_with(&format!("{session}.jsonl"))).unwrap()
        );
        let aged = |line: &str| {
            let mut line: Value = serde_json::from_str(line).unwrap();
            line.get_mut("timestamp").into_iter().for_each(|time| *time = json!(seconds_ago(7200)));
            line.to_string() + "\n"
        };
        self.home.put(&name, self.home.read(&name).lines().map(aged).collect::<String>());
    }

    /// One prompt in a new session, to the end of any background work. Returns the client's events.
    pub fn run(&self, prompt: &str) -> Vec<Value> {
        let mut session = self.open(&[]);
        session.say(prompt);
        session.close()
    }

    pub fn requests(&self, script: &str) -> Vec<Value> {
        self.model
            .lock()
            .unwrap()
            .requests
            .iter()
            .filter(|(name, _)| name == script)
            .map(|(_, body)| body.clone())
            .collect()
    }

    pub fn last_request(&self, script: &str) -> String {
        self.requests(script).pop().unwrap_or_else(|| panic!("{script} never ran")).to_string()
    }

    /// Asserts the model of every request that any script answered.
    #[track_caller]
    pub fn assert_models(&self, expected: &[(&str, &str)]) {
        let model = self.model.lock().unwrap();
        let seen = model
            .requests
            .iter()
            .filter(|(_, body)| body["tools"][0].is_object())
            .map(|(name, body)| (name.as_str(), body["model"].as_str().unwrap()));
        assert_eq!(
            seen.collect::<std::collections::BTreeSet<_>>(),
            expected.iter().copied().collect()
        );
    }

    /// What each of the script's tool calls returned to the model.
    pub fn results(&self, script: &str) -> Vec<String> {
        let last = self.requests(script).pop().unwrap();
        let blocks = last["messages"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|message| message["content"].as_array())
            .flatten();
        blocks
            .filter(|block| block["type"] == "tool_result")
            .map(|block| text_of(&block["content"]))
            .collect()
    }
}

pub struct Session {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    events: Vec<Value>,
    _watchdog: mpsc::Sender<()>,
}

impl Session {
    /// Sends a prompt and waits for the turn's end. Returns the session's id.
    pub fn say(&mut self, prompt: &str) -> String {
        writeln!(
            self.child.stdin.as_mut().unwrap(),
            "{}",
            json!({ "type": "user", "message": { "role": "user", "content": prompt } })
        )
        .unwrap();
        self.await_result()
    }

    pub fn await_result(&mut self) -> String {
        loop {
            let event: Value =
                serde_json::from_str(&self.lines.next().expect("the client ended early").unwrap())
                    .unwrap_or_default();
            self.events.push(event.clone());
            if event["type"] == "result" {
                return event["session_id"].as_str().unwrap().to_owned();
            }
        }
    }

    pub fn close(mut self) -> Vec<Value> {
        self.child.stdin.take();
        self.events.extend(
            self.lines
                .map_while(Result::ok)
                .filter_map(|line| serde_json::from_str::<Value>(&line).ok()),
        );
        assert!(self.child.wait().unwrap().success());
        self.events
    }
}
