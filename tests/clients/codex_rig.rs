//! Drives Codex. One scripted API plays the root and all of its children.

use std::collections::{BTreeMap, VecDeque};
use std::io::{BufRead, BufReader, Write};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::api::{Api, client, finish_in_time, last_marker, text_of, watchdog};
use crate::support::{Home, Outcome, merged, start};
use crate::terminal::Terminal;

/// In a step, this stands for the request id in the latest tool result.
pub const LAST_ID: &str = "LAST_ID";
pub const CONFIG: &str = "~/codex home/config.toml";

pub fn say(text: &str) -> Value {
    json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": text }] })
}

/// These models call tools from JavaScript.
fn inner_tool(name: &str, arguments: &Value) -> Value {
    json!({ "type": "custom_tool_call", "name": "exec", "input": format!("// @exec: {{\"yield_time_ms\": 60000}}\ntext(await tools.{name}({arguments}));") })
}

pub fn shell(command: &str) -> Value {
    inner_tool("exec_command", &json!({ "cmd": command, "yield_time_ms": 30000 }))
}

pub fn add(file: &str) -> Value {
    inner_tool(
        "apply_patch",
        &json!(format!("*** Begin Patch\n*** Add File: {file}\n+x\n*** End Patch")),
    )
}

pub fn call(namespace: &str, name: &str, arguments: &Value) -> Value {
    json!({ "type": "function_call", "namespace": namespace, "name": name, "arguments": arguments.to_string() })
}

fn results_in(body: &Value) -> Vec<String> {
    body["input"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|item| item["type"].as_str().is_some_and(|kind| kind.ends_with("call_output")))
        .map(|item| text_of(&item["output"]))
        .collect()
}

#[derive(Default)]
struct Model {
    scripts: BTreeMap<String, VecDeque<Value>>,
    requests: Vec<(String, Value)>,
}

impl Model {
    fn answer(&mut self, body: Value) -> Result<Vec<Value>, (u16, Value)> {
        let prompts: String = body["input"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|item| item["role"] == "user")
            .map(|item| text_of(&item["content"]))
            .collect();
        // A request for the thread's title repeats the prompt.
        let is_for_a_title = body["text"]["format"].to_string().contains("title");
        let is_script = |name: &str| self.scripts.contains_key(name) && !is_for_a_title;
        let script = last_marker(&prompts, is_script).unwrap_or_default();
        let step = self
            .scripts
            .get_mut(&script)
            .and_then(VecDeque::pop_front)
            .unwrap_or_else(|| say("done"));
        let last_result = results_in(&body).pop().unwrap_or_default();
        let request_id = last_result
            .split([' ', ')'])
            .find(|word| {
                matches!(word.len(), 32 | 36)
                    && word.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
            })
            .unwrap_or_default();
        let step: Value =
            serde_json::from_str(&step.to_string().replace(LAST_ID, request_id)).unwrap();
        self.requests.push((script, body));
        if step["error"].is_object() {
            return Err((429, step));
        }
        let id = self.requests.len();
        let ids = if step["type"] == "message" {
            json!({ "id": format!("msg_{id}") })
        } else {
            json!({ "call_id": format!("call_{id}") })
        };
        let usage = json!({ "input_tokens": 1000, "input_tokens_details": { "cached_tokens": 400 }, "output_tokens": 50, "total_tokens": 1050 });
        Ok(vec![
            json!({ "type": "response.created", "response": { "id": format!("resp_{id}") } }),
            json!({ "type": "response.output_item.done", "item": merged(step, &ids) }),
            json!({ "type": "response.completed", "response": { "id": format!("resp_{id}"), "usage": usage } }),
        ])
    }
}

pub struct Rig {
    pub home: Home,
    model: Arc<Mutex<Model>>,
    api: Api,
}

impl Rig {
    /// Installed and on, with the hooks not yet trusted.
    pub fn new(install: &[&str]) -> Self {
        let model = Arc::new(Mutex::new(Model::default()));
        let shared = model.clone();
        let api = Api::serve(move |path, body| {
            if path.ends_with("/responses") {
                shared.lock().unwrap().answer(body)
            } else {
                Err((404, json!({})))
            }
        });
        // Not in /tmp, which every sandbox may write.
        let mut home = Home::under("/var/tmp");
        home.link("~/bin/codex", client("FABLE_TEST_CODEX"));
        home.set("PATH", format!("{}:/usr/bin:/bin", home.at("~/bin").display()));
        home.set("CODEX_HOME", home.at("~/codex home"));
        home.set("OTHER_KEY", "dummy-key");
        let provider = |name: &str| {
            format!(
                "[model_providers.{name}]\nname = \"{name}\"\nbase_url = \
                 \"{}/v1\"\nrequest_max_retries = 0\nstream_max_retries = 0\n",
                api.url()
            )
        };
        let settings = "model_provider = \"scripted\"\nmodel_reasoning_effort = \
                        \"high\"\nservice_tier = \"fast\"\napproval_policy = \
                        \"never\"\ncheck_for_update_on_startup = false\nanalytics.enabled = \
                        false\nfeatures.plugins = false\n";
        home.put(
            CONFIG,
            format!(
                "{settings}{}{}env_key = \"OTHER_KEY\"\n",
                provider("scripted"),
                provider("other")
            ),
        );
        Self { home: home.install(&[&["--host", "codex"], install].concat()), model, api }
    }

    /// Does what the user does in `/hooks`.
    pub fn trusted(self) -> Self {
        let mut server = self.home.command("codex").arg("app-server").spawn().unwrap();
        let _watchdog = watchdog(&server);
        let mut replies = BufReader::new(server.stdout.take().unwrap())
            .lines()
            .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        let mut ask = |id: u32, method: &str, params: Value| {
            writeln!(
                server.stdin.as_mut().unwrap(),
                "{}",
                json!({ "id": id, "method": method, "params": params })
            )
            .unwrap();
            replies.find(|reply| reply["id"] == id).unwrap()
        };
        ask(1, "initialize", json!({ "clientInfo": { "name": "test", "version": "0" } }));
        let listed = ask(2, "hooks/list", json!({ "cwds": [self.home.project] }));
        server.kill().unwrap();
        server.wait().unwrap();
        let trust = |hook: &Value| {
            [
                "\n[hooks.state.",
                &hook["key"].to_string(),
                "]\ntrusted_hash = ",
                &hook["currentHash"].to_string(),
                "\n",
            ]
            .concat()
        };
        let entries: String =
            listed["result"]["data"][0]["hooks"].as_array().unwrap().iter().map(trust).collect();
        self.home.put(CONFIG, self.home.read(CONFIG) + &entries);
        self
    }

    pub fn terminal(&self, arguments: &[&str]) -> Terminal<'_> {
        let project = self.home.project.display();
        let trust = format!("\n[projects.'{project}']\ntrust_level = 'trusted'\n");
        self.home.put(CONFIG, self.home.read(CONFIG) + &trust);
        let words = [&["codex", "--no-daemon", "-s", "workspace-write"], arguments].concat();
        Terminal::open(&self.home, &words)
    }

    pub fn report_week(&self, percent: u8, resets_at: u64) {
        self.api.send_header("x-codex-secondary-used-percent", &percent);
        self.api.send_header("x-codex-secondary-window-minutes", &10_080);
        self.api.send_header("x-codex-secondary-reset-at", &resets_at);
    }

    pub fn script(&self, name: &str, steps: &[Value]) {
        self.model.lock().unwrap().scripts.insert(name.to_owned(), steps.to_vec().into());
    }

    pub fn run(&self, prompt: &str, sandbox: &str) -> Outcome {
        let arguments =
            ["exec", "--json", "--skip-git-repo-check", "-m", "gpt-6.3-astra", "-s", sandbox, "-"];
        let outcome = finish_in_time(start(self.home.command("codex").args(arguments), prompt));
        assert_eq!(outcome.code, 0, "{outcome:#?}");
        outcome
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

    pub fn results(&self, script: &str) -> Vec<String> {
        results_in(&self.requests(script).pop().unwrap_or_else(|| panic!("{script} never ran")))
    }

    /// Asserts the script, model and effort of every request.
    #[track_caller]
    pub fn assert_models(&self, expected: &[(&str, &str, &str)]) {
        let model = self.model.lock().unwrap();
        let seen = model.requests.iter().map(|(name, body)| {
            (
                name.as_str(),
                body["model"].as_str().unwrap(),
                body["reasoning"]["effort"].as_str().unwrap_or_default(),
            )
        });
        assert_eq!(
            seen.collect::<std::collections::BTreeSet<_>>(),
            expected.iter().copied().collect()
        );
    }
}
