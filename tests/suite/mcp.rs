use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout};

use serde_json::{Value, json};

use crate::roles::{HANG, assert_grandchild_ends, reply, request_id, with_client};
use crate::support::{Home, eventually, json_fixture};

struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
    meta: Value,
}

impl Client {
    fn connect(home: &Home) -> Self {
        let mut server = home.command(&home.binary).arg("mcp").spawn().unwrap();
        let meta = json_fixture("fixtures/codex/payloads/mcp-tools-call.json")["params"]["_meta"]
            .to_string()
            .replace("/home/user", home.path.to_str().unwrap());
        let mut client = Self {
            replies: BufReader::new(server.stdout.take().unwrap()),
            server,
            meta: serde_json::from_str(&meta).unwrap(),
        };
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "test", "version": "0" } });
        assert!(
            client.ask("initialize", &hello)["capabilities"]["experimental"]
                ["codex/sandbox-state-meta"]
                .is_object()
        );
        client.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        client
    }

    fn send(&mut self, message: &Value) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: &Value) -> Value {
        self.send(&json!({ "jsonrpc": "2.0", "id": fastrand::u32(..), "method": method, "params": params }));
        let messages = (&mut self.replies)
            .lines()
            .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        messages.into_iter().find(|message| message["method"] != "notifications/progress").unwrap()
            ["result"]
            .clone()
    }

    fn call(&mut self, name: &str, arguments: &Value) -> Result<String, String> {
        let result = self.ask(
            "tools/call",
            &json!({ "name": name, "arguments": arguments, "_meta": self.meta }),
        );
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }

    fn delegate(&mut self, cwd: &str) -> Result<String, String> {
        self.call("delegate", &json!({ "role": "executor", "task": reply("done", &json!({ "role": "runner", "task": ":" })), "cwd": cwd }))
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.server.stdin.take();
        self.server.wait().unwrap();
    }
}

#[test]
fn the_root_delegates_and_only_that_root_continues() {
    let home = with_client("");
    let mut client = Client::connect(&home);
    assert_eq!(client.ask("tools/list", &json!({}))["tools"].as_array().unwrap().len(), 2);
    let id = json!({ "id": request_id(&client.delegate(".").unwrap()) });
    assert!(
        home.read("~/arguments").contains("network_access=false")
            && home.read("~/environment").contains("FABLE_ROLE_TURN=01a2")
    );
    let mut stranger = Client::connect(&home);
    stranger.meta["x-codex-turn-metadata"]["thread_id"] = json!("another");
    assert!(stranger.call("continue_request", &id).unwrap_err().contains("another root"));
    stranger.meta["x-codex-turn-metadata"]["thread_id"] = json!("child-thread");
    assert!(stranger.delegate(".").unwrap_err().contains("cannot launch"));
    client.call("continue_request", &id).unwrap();
    assert!(client.call("continue_request", &id).unwrap_err().contains("already used"));
}

#[test]
fn a_child_never_gets_more_rights_than_its_caller() {
    let home = with_client("");
    home.put(".git/HEAD", "");
    home.link("way-out", &home.path);
    let mut client = Client::connect(&home);
    for outside in ["..", "way-out", ".git", "/"] {
        assert!(
            client.delegate(outside).unwrap_err().contains("outside the caller's workspace"),
            "{outside}"
        );
    }
    client.meta["x-codex-turn-metadata"]["sandbox_mode"] = json!("read-only");
    client.delegate(".").unwrap();
    assert!(home.read("~/arguments").contains("-s\nread-only"));
    client.meta = json!({});
    assert!(client.delegate(".").unwrap_err().contains("does not say who is calling"));
}

#[test]
fn cancelling_a_call_or_hanging_up_stops_the_child() {
    for cancels in [true, false] {
        let home = with_client("");
        let mut client = Client::connect(&home);
        client.send(&json!({ "jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": { "name": "delegate", "arguments": { "role": "runner", "task": HANG }, "_meta": client.meta } }));
        eventually(|| home.has("~/pid"));
        if cancels {
            client.send(&json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 7 } }));
        } else {
            client.server.stdin.take();
        }
        assert_grandchild_ends(&home);
    }
}

#[test]
fn a_follow_up_must_name_its_childs_role_and_root() {
    let home = with_client("");
    let mut client = Client::connect(&home);
    assert!(client.delegate(".").unwrap().contains("follow_up: child-thread"));
    let again = |role: &str| json!({ "role": role, "task": ":", "follow_up": "child-thread" });
    assert!(client.call("delegate", &again("runner")).unwrap_err().contains("is the executor"));
    let mut stranger = Client::connect(&home);
    stranger.meta["x-codex-turn-metadata"]["thread_id"] = json!("another");
    assert!(stranger.call("delegate", &again("executor")).unwrap_err().contains("another root"));
    assert_eq!(home.read("~/runs"), "run\n");
    client.call("delegate", &again("Executor")).unwrap();
    assert!(home.read("~/arguments").contains("resume\nchild-thread"));
}
