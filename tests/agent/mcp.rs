use std::io::{Read, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::Home;
use crate::support::provider::*;
use crate::support::pty::Pty;
use crate::{has, results};

fn hello() -> Value {
    json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} }, "serverInfo": { "name": "s", "version": "1" } })
}

fn listing(names: &[&str]) -> Value {
    let tool = |name| json!({ "name": name, "inputSchema": { "type": "object" } });
    json!({ "tools": names.iter().map(tool).collect::<Vec<_>>() })
}

/// `answer` gives the result of a method, or null for one that it lacks.
fn server(answer: impl Fn(&str, &Value) -> Value + Send + Sync + 'static) -> Provider {
    Provider::serving(move |request| {
        let id = &request.body["id"];
        let method = request.body["method"].as_str().unwrap_or_default();
        let reply = match answer(method, &request.body["params"]) {
            _ if id.is_null() => return raw(202, "text/plain", &""),
            Value::Null => {
                json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32601, "message": "no" } })
            }
            result => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
        };
        raw(200, "application/json", &reply)
    })
}

fn using(server: &Provider, provider: &Provider) -> Home {
    let home = Home::served_by(provider);
    home.configure_agent(&format!("[mcp.s]\nurl = '{}/mcp'\n", server.origin));
    home
}

#[test]
fn a_choice_at_the_top_of_a_schema_is_flattened() {
    let server = server(|method, _| match method {
        "initialize" => hello(),
        _ => json!({ "tools": [{ "name": "t", "inputSchema": {
            "anyOf": [{ "properties": { "a": { "type": "array" } }, "required": ["a"] }, { "$ref": "#/$defs/B" }],
            "$defs": { "B": { "properties": { "b": { "type": "string" } }, "required": ["b"] } },
        } }] }),
    });
    let provider = Provider::scripted([]);
    using(&server, &provider).turn("");
    let tools = provider.requests()[0].body["tools"].clone();
    let schema = &tools.as_array().unwrap().last().unwrap()["function"]["parameters"];
    assert!(schema["anyOf"].is_null() && schema["type"] == "object");
    assert_eq!(schema["description"], "Give a; or b.");
    assert_eq!(
        schema["properties"],
        json!({ "a": { "type": "array", "items": {} }, "b": { "type": "string" } })
    );
}

#[test]
fn a_server_of_the_newest_revision_alone_gives_its_structured_content_once() {
    let server = server(|method, params| {
        let result = match method {
            "server/discover" => {
                json!({ "supportedVersions": ["2026-07-28"], "capabilities": { "tools": {} } })
            }
            "tools/list" => listing(&["t"]),
            "tools/call" => json!({
                "content": [{ "type": "text", "text": params["arguments"]["say"] }],
                "structuredContent": { "rows": [1] },
            }),
            _ => return Value::Null,
        };
        crate::support::merged(
            result,
            &json!({ "resultType": "complete", "ttlMs": 0, "cacheScope": "private" }),
        )
    });
    let mut home = using(&server, &Provider::scripted([]));
    let made = ["1 row.", "{ \"rows\": [1] }"].map(|say| ("mcp__s__t", json!({ "say": say })));
    assert_eq!(
        results(&mut home, "--approval auto", &made),
        ["1 row.\n{\"rows\":[1]}", "{ \"rows\": [1] }"]
    );
}

#[test]
fn a_tool_that_a_call_unlocks_is_offered_at_once_and_any_other_at_the_next_turn() {
    static IS_GROWN: AtomicBool = AtomicBool::new(false);
    let names = Mutex::new(vec!["unlock"]);
    let server = server(move |method, _| match method {
        "initialize" => hello(),
        "tools/list" if IS_GROWN.load(Ordering::Relaxed) => listing(&["later"]),
        "tools/list" => listing(&names.lock().unwrap()),
        "tools/call" => {
            names.lock().unwrap().push("more");
            json!({ "content": [] })
        }
        _ => Value::Null,
    });
    let provider = Provider::scripted([call("mcp__s__unlock", json!({})), says("Unlocked.")]);
    let home = using(&server, &provider);
    let pty = Pty::open(home.agent_command(&["--approval", "auto"]));
    pty.shows("Ask for").send("one\r").shows("Unlocked.");
    IS_GROWN.store(true, Ordering::Relaxed);
    pty.send("two\r").shows("done");
    let offered = |request: &Request| {
        let names = request.tools().into_iter().filter_map(|name| name.strip_prefix("mcp__s__"));
        names.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        provider.requests().iter().map(offered).collect::<Vec<_>>(),
        ["unlock", "more unlock", "later"]
    );
}

/// It notes each start, and dies in a call of `die`.
fn put_mortal_server(home: &Home, more: &str) {
    let script = format!(
        r#"echo x >> starts
while read -r line; do
  [[ $line =~ \"id\":([0-9]+) ]] || continue
  case $line in
    *'"initialize"'*) result='{}' ;;
    *tools/list*) result='{}' ;;
    *'"die"'*) exit ;;
    *) result='{{"content":[{{"type":"text","text":"alive"}}]}}' ;;
  esac
  echo '{{"jsonrpc":"2.0","id":'"${{BASH_REMATCH[1]}}"',"result":'"$result}}"
done"#,
        hello(),
        listing(&["die", "ping"])
    );
    home.put("server.sh", script);
    home.configure_agent(&format!("[mcp.s]\ncommand = 'bash'\nargs = ['server.sh']\n{more}"));
}

#[test]
fn a_server_that_dies_is_started_again_but_the_call_is_not_repeated() {
    let mut home = Home::new();
    put_mortal_server(&home, "");
    let made = [("mcp__s__die", json!({})), ("mcp__s__ping", json!({}))];
    let results = results(&mut home, "--approval auto", &made);
    has(&results[0], "stopped before it answered");
    assert_eq!(results[1], "alive");
    assert_eq!(home.read("starts"), "x\nx\n");
}

#[test]
fn a_server_that_is_off_or_of_another_type_does_not_start() {
    let provider = Provider::scripted([]);
    let home = Home::served_by(&provider);
    for (line, said) in [
        ("enabled = false", ""),
        ("disabled = true", ""),
        ("type = 'ws'", "its type is `ws`"),
        ("type = 'http'", "no url"),
    ] {
        put_mortal_server(&home, line);
        home.turn("").says(said);
        assert!(!home.has("starts"), "{line}");
    }
    put_mortal_server(&home, "type = 'stdio'\nurl = 'unused'");
    home.turn("");
    assert!(home.has("starts"));
}

#[test]
fn a_server_of_type_sse_is_spoken_to_in_the_older_way() {
    let listener = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let mut home = Home::new();
    home.configure_agent(&format!(
        "[mcp.s]\ntype = 'sse'\nurl = 'http://{}/sse'",
        listener.server_addr()
    ));
    std::thread::spawn(move || {
        let mut events = listener.recv().unwrap().into_writer();
        let head =
            "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n";
        write!(events, "{head}: hello\r\n\r\nevent: endpoint\r\ndata: /post?id=1\r\n\r\n").unwrap();
        events.flush().unwrap();
        for mut request in listener.incoming_requests() {
            let mut body = String::new();
            Read::read_to_string(request.as_reader(), &mut body).unwrap();
            let body: Value = serde_json::from_str(&body).unwrap();
            let text = request.url().to_owned();
            request.respond(tiny_http::Response::empty(202)).unwrap();
            let result = match body["method"].as_str().unwrap() {
                "initialize" => hello(),
                "tools/list" => listing(&["t"]),
                "tools/call" => json!({ "content": [{ "type": "text", "text": text }] }),
                _ => continue,
            };
            let reply = json!({ "jsonrpc": "2.0", "id": body["id"], "result": result });
            write!(events, "event: message\ndata: {reply}\n\n").unwrap();
            events.flush().unwrap();
        }
    });
    assert_eq!(results(&mut home, "--approval auto", &[("mcp__s__t", json!({}))]), ["/post?id=1"]);
}
