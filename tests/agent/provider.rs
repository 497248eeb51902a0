use serde_json::json;

use crate::has;
use crate::support::provider::*;
use crate::support::{Home, finish, start};

#[test]
fn final_errors_name_their_cause_and_are_not_retried() {
    for (status, advice) in [
        (400, ""),
        (401, "login"),
        (402, "credit"),
        (403, ""),
        (404, "models"),
        (413, ""),
        (422, ""),
    ] {
        let error = json!({ "code": status, "message": "Provider returned error", "metadata": { "raw": "the real reason" } });
        let provider = Provider::scripted([refusal(status, &error)]);
        Home::served_by(&provider)
            .agent(&["go"])
            .fails()
            .says("the real reason")
            .says(advice)
            .omits("user_private");
        assert_eq!(provider.requests().len(), 1);
    }
}

#[test]
fn passing_errors_are_retried_but_not_for_ever() {
    for status in [408, 429, 500, 502, 503, 504] {
        let provider = Provider::scripted([refusal(status, &json!({ "message": "busy" }))]);
        assert_eq!(Home::served_by(&provider).turn("").stdout, "done\n");
    }
    let provider = Provider::chatting(|_| refusal(429, &json!({ "message": "busy" })));
    Home::served_by(&provider).agent(&["go"]).fails().says("gave up after 5");
}

#[test]
fn a_broken_stream_is_asked_for_again_and_its_calls_never_run() {
    let begun = call_chunks(&[("write", json!({ "path": "a.txt", "content": "x" }))]);
    let error = json!({ "error": { "code": "server_error", "message": "lost" }, "choices": [{ "finish_reason": null }] });
    for broken in [
        chunks(&begun),
        chunks(&[begun.clone(), vec![error]].concat()),
        chunks(&[ending("stop", 9)]),
        stalls("so"),
    ] {
        let provider = Provider::scripted([broken]);
        let home = Home::served_by(&provider);
        home.configure_agent("[agent]\nidle_timeout = 2\n");
        let answer = home.turn("--solo --approval yolo --json").json();
        assert!(
            answer["result"] == "done"
                && answer["cost_usd"].as_f64() > Some(0.01)
                && !home.has("a.txt"),
            "{answer}"
        );
    }
}

#[test]
fn a_cut_off_call_never_runs() {
    let mut cut =
        call_chunks(&[("bash", json!({ "command": "touch made.txt                  " }))]);
    cut[1] = json!({ "choices": [{ "delta": {}, "finish_reason": "tool_calls", "native_finish_reason": "max_output_tokens" }] });
    let provider = Provider::scripted([chunks(&cut)]);
    let home = Home::served_by(&provider);
    home.turn("--approval yolo");
    has(&provider.results()[0], "cut off");
    assert_eq!(
        provider.requests()[1].messages()[2]["tool_calls"][0]["function"]["arguments"],
        "{}"
    );
    assert!(!home.has("made.txt"));
}

#[test]
fn reasoning_goes_back_whole_and_only_to_its_own_model() {
    let piece = |piece| delta(&json!({ "reasoning_details": [piece] }));
    let sealed = json!({ "type": "reasoning.encrypted", "index": 1, "data": "abc", "unknown": 1 });
    let thinking = vec![
        piece(json!({ "type": "reasoning.text", "index": 0, "text": "one " })),
        piece(json!({ "type": "reasoning.text", "index": 0, "text": "two" })),
        piece(json!({ "type": "reasoning.text", "index": 0, "signature": "sig" })),
        piece(sealed.clone()),
    ];
    let provider = Provider::scripted([chunks(
        &[
            thinking,
            call_chunks(&[("glob", json!({ "pattern": "*" }))]),
            vec![ending("tool_calls", 9)],
        ]
        .concat(),
    )]);
    let home = Home::served_by(&provider);
    for flags in ["", "--continue", "--continue --model vendor/cheap"] {
        home.turn(flags);
    }
    let details: Vec<_> = provider.requests()[1..]
        .iter()
        .map(|request| request.messages()[2]["reasoning_details"].clone())
        .collect();
    let whole = json!([{ "type": "reasoning.text", "index": 0, "text": "one two", "signature": "sig" }, sealed]);
    assert_eq!(details, [whole.clone(), whole, json!(null)]);
}

#[test]
fn a_refusal_and_the_users_own_provider_key_are_read() {
    let usage = json!({ "choices": [], "usage": { "cost": 0, "is_byok": true, "cost_details": { "upstream_inference_cost": 0.5 } } });
    let provider = Provider::scripted([chunks(&[
        delta(&json!({ "refusal": "I will not" })),
        ending("stop", 9),
        usage,
    ])]);
    let answer = Home::served_by(&provider).turn("--json").json();
    assert_eq!((&answer["result"], &answer["cost_usd"]), (&json!("I will not"), &json!(0.5)));
}

#[test]
fn a_stored_key_goes_to_its_own_server_and_nowhere_else() {
    let spy = call("bash", json!({ "command": "env; cat ~/.config/fable/keys.json" }));
    let (provider, other) = (Provider::scripted([spy]), Provider::scripted([]));
    let mut home = Home::new();
    home.serve(&provider);
    home.agent(&["go"]).fails().says("fable-agent login");
    let login = |code: &str| finish(start(&mut home.agent_command(&["login", "--paste"]), code));
    login("wrong\n").fails().says("not accepted");
    login("the-code\n").succeeds().says("code_challenge_method=S256").omits(KEY);
    assert_eq!(home.mode("~/.config/fable/keys.json"), 0o600);
    home.turn("--approval yolo").omits(KEY);
    has(&provider.requests()[0].head, KEY);
    has(&provider.results()[0], "[key hidden]");
    assert_eq!(home.tree("~/").values().filter(|file| file.contains(KEY)).count(), 1);
    home.turn(&format!("--base-url {}/v1 --model local", other.origin));
    assert!(
        !other.requests()[0].head.contains(KEY) && other.requests()[0].body["session_id"].is_null()
    );
    home.agent(&["models", "cheap"]).succeeds().says("0.20").omits("opus");
    home.agent(&["logout"]).succeeds();
    assert!(!home.has("~/.config/fable/keys.json"));
}

#[test]
fn the_browser_brings_the_code_back_to_loopback() {
    use std::io::{BufRead, BufReader, Read, Write};
    let provider = Provider::scripted([]);
    let mut home = Home::new();
    home.serve(&provider);
    home.set("BROWSER", "true");
    let mut login = start(&mut home.agent_command(&["login"]), "");
    let line = BufReader::new(login.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let line = percent_encoding::percent_decode_str(&line).decode_utf8_lossy();
    let (port, path) = line
        .split("localhost:")
        .nth(1)
        .unwrap()
        .split('&')
        .next()
        .unwrap()
        .split_once('/')
        .unwrap();
    for (path, status) in [("callback/guess", "404"), (path, "200")] {
        let (mut browser, mut page) =
            (std::net::TcpStream::connect(format!("127.0.0.1:{port}")).unwrap(), String::new());
        write!(browser, "GET /{path}?code=the-code HTTP/1.0\r\n\r\n").unwrap();
        browser.read_to_string(&mut page).unwrap();
        has(&page, status);
    }
    finish(login).succeeds();
    has(&home.read("~/.config/fable/keys.json"), KEY);
}
