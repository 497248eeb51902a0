//! Servers other than OpenRouter, each mocked as its documentation describes it.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::has;
use crate::support::provider::*;
use crate::support::{Home, Outcome, merged};

fn run(home: &Home, provider: &Provider, flags: &[&str]) -> Outcome {
    let url = format!("{}/v1", provider.origin);
    let model: &[&str] = if flags.contains(&"-m") { &[] } else { &["-m", "local"] };
    home.agent(&[&["--solo", "--base-url", &url, "go"], model, flags].concat())
}

/// One whole call of `glob`, with these fields over its own.
fn look(more: &Value, tokens: u32) -> Vec<Value> {
    let function = json!({ "name": "glob", "arguments": r#"{"pattern":"*"}"# });
    let call = merged(json!({ "index": 0, "id": "functions.glob:0", "function": function }), more);
    vec![delta(&json!({ "tool_calls": [call] })), ending("tool_calls", tokens)]
}

#[test]
fn what_a_server_puts_on_its_message_goes_back_to_that_model_alone() {
    let signature = json!({ "google": { "thought_signature": "sig" } });
    let pieces =
        ["one ", "two"].map(|text| delta(&json!({ "reasoning_content": text, "channel": "c" })));
    let reply = [pieces.into(), look(&json!({ "extra_content": signature }), 900)].concat();
    let provider = Provider::scripted([chunks(&reply)]);
    let home = Home::new();
    run(&home, &provider, &[]).answers();
    run(&home, &provider, &["-c"]).answers();
    run(&home, &provider, &["-c", "-m", "other"]).answers();
    let requests = provider.requests();
    for request in &requests[1..3] {
        let sent = &request.messages()[2];
        assert_eq!([&sent["reasoning_content"], &sent["channel"]], ["one two", "c"]);
        assert_eq!(sent["tool_calls"][0]["extra_content"], signature);
        assert_eq!(sent["tool_calls"][0]["id"], "functions.glob:0");
    }
    let foreign = requests[3].messages();
    assert!(!foreign[2].to_string().contains("sig") && foreign[2]["reasoning_content"].is_null());
    assert_eq!(foreign[2]["tool_calls"][0]["id"], foreign[3]["tool_call_id"]);
    assert_eq!(foreign[3]["tool_call_id"].as_str().unwrap().len(), 9);
}

#[test]
fn content_may_come_as_parts_and_numbers_as_strings() {
    let thinking = json!({ "type": "thinking", "thinking": [{ "type": "text", "text": "hm" }] });
    let usage = json!({ "prompt_tokens": "900", "completion_tokens": 9.0, "cost": "0.25" });
    let provider = Provider::scripted([chunks(&[
        delta(&json!({ "content": [thinking, { "type": "text", "text": "Do not " }] })),
        delta(&json!({ "content": "delete it." })),
        json!({ "choices": [{ "finish_reason": "stop" }], "usage": usage }),
    ])]);
    let home = Home::new();
    let answer = run(&home, &provider, &["--json"]).answers().json();
    assert_eq!(answer["result"], "Do not delete it.");
    assert_eq!(answer["cost_usd"], 0.25);
    assert_eq!(answer["roles"]["main"]["input_tokens"], 900);
    run(&home, &provider, &["-c"]).answers();
    assert_eq!(provider.requests()[1].messages()[2]["content"][0], thinking);
}

#[test]
fn a_tools_arguments_are_read_as_its_schema_means_them() {
    let provider = Provider::scripted([calls(&[
        ("read", json!({ "path": "a.txt", "offset": "2", "limit": 1.0 })),
        ("plan", json!({ "steps": r#"[{"step":"1"}]"# })),
        ("glob", json!(r#"{"pattern":"a.*"}"#)),
        ("edit", json!({ "path": "a.txt", "old": "7", "new": "true", "all": "True" })),
    ])]);
    let home = Home::new();
    home.put("a.txt", "one\ntwo\n7 7\n");
    run(&home, &provider, &["--approval", "auto_edit"]).answers().says("[ ] 1");
    let results = provider.results();
    assert!(results[0].starts_with("two\n[") && results[2].contains("a.txt"), "{results:?}");
    assert_eq!(home.read("a.txt"), "one\ntwo\ntrue true\n");
}

/// Mistral's rules.
fn is_strictly_valid(request: &Request) -> bool {
    let roles: Vec<&Value> = request.messages().iter().map(|message| &message["role"]).collect();
    let calls = request.messages().iter().filter_map(|message| message["tool_calls"].as_array());
    roles.windows(2).all(|pair| pair[1] != "user" || pair[0] == "assistant" || pair[0] == "system")
        && calls.flatten().all(|call| {
            let name = call["function"]["name"].as_str().unwrap();
            call["id"].as_str().unwrap().len() == 9 && !name.is_empty() && !name.contains(' ')
        })
}

#[test]
fn the_history_is_valid_for_the_strictest_server_whatever_has_happened() {
    let named = |name: &str| json!({ "function": { "name": name, "arguments": "{" } });
    let provider = Provider::scripted([
        chunks(&look(&named(""), 900)),
        chunks(&look(&named("no such tool"), 900)),
        refusal(400, &json!({ "message": "no" })),
        chunks(&look(&json!({}), 7000)),
    ]);
    let home = Home::new();
    home.configure_agent("[agent]\ncontext_window = 8000\n");
    run(&home, &provider, &["-m", "devstral", "--max-cost", "0.02"]).fails();
    run(&home, &provider, &["-m", "devstral", "-c"]).fails();
    run(&home, &provider, &["-m", "devstral", "-c"]).answers().says("compacting");
    assert_eq!(provider.requests().len(), 6);
    for request in provider.requests() {
        assert!(is_strictly_valid(&request), "{}", request.body["messages"]);
    }
}

#[test]
fn a_field_that_the_server_refuses_is_put_another_way_from_then_on() {
    type Accepts = fn(&Value) -> bool;
    let cases: [(Value, Accepts); 7] = [
        (json!({ "message": "Use 'max_completion_tokens' instead" }), |body| {
            body["max_tokens"].is_null() && body["max_completion_tokens"] == 9000
        }),
        (json!({ "message": "tools need it off", "param": "reasoning_effort" }), |body| {
            body["reasoning_effort"] == "none"
        }),
        (json!({ "message": "Unrecognized argument: reasoning_effort" }), |body| {
            body["reasoning_effort"].is_null()
        }),
        (
            json!({ "message": { "detail": [{ "msg": "Not permitted", "loc": ["stream_options"] }] } }),
            |body| body["stream_options"].is_null(),
        ),
        (json!({ "message": "'messages.2': property 'own' is unsupported" }), |body| {
            body["messages"][2]["own"].is_null()
        }),
        (json!({ "message": "Missing `reasoning_content` field" }), |body| {
            body["messages"][2].is_null() || body["messages"][2]["reasoning_content"].is_string()
        }),
        (json!({ "message": "Tool call id must have a length of 9" }), |body| {
            body["messages"][3]["tool_call_id"].as_str().is_none_or(|id| id.len() == 9)
        }),
    ];
    for (error, accepts) in cases {
        let provider = Provider::chatting(move |request| match request.messages().len() {
            _ if !accepts(&request.body) => refusal(400, &error),
            ..6 => chunks(&[vec![delta(&json!({ "own": 1 }))], look(&json!({}), 900)].concat()),
            _ => says("done"),
        });
        let home = Home::new();
        home.configure_agent("agent.max_tokens = 9000\nroles.main.effort = 'high'\n");
        run(&home, &provider, &[]).answers();
        assert_eq!(provider.requests().len(), 4, "three replies and one refusal");
    }
}

#[test]
fn only_a_chosen_effort_goes_to_another_server_and_openais_tools_are_not_strict() {
    let provider = Provider::scripted([]);
    let home = Home::served_by(&provider);
    home.turn("--model openai/gpt-6");
    let other = Provider::scripted([]);
    run(&home, &other, &[]).answers();
    home.configure_agent("roles.main.effort = 'low'");
    run(&home, &other, &[]).answers();
    assert_eq!(provider.requests()[0].body["tools"][0]["function"]["strict"], false);
    let requests = other.requests();
    assert!(requests[0].body["reasoning_effort"].is_null());
    assert!(requests[0].body["tools"][0]["function"]["strict"].is_null());
    assert_eq!(requests[1].body["reasoning_effort"], "low");
}

#[test]
fn the_user_alone_can_add_fields_to_a_request() {
    let provider = Provider::scripted([]);
    let home = Home::served_by(&provider);
    home.run(&[
        "config",
        "set",
        "agent.request",
        "{provider={sort='price'},reasoning={exclude=true}}",
    ])
    .succeeds();
    home.put(".fable/fable.toml", "[agent.request]\nmodels = ['dear']");
    home.turn("").says("project file cannot");
    let body = &provider.requests()[0].body;
    assert_eq!(body["provider"], json!({ "sort": "price" }));
    assert_eq!(body["reasoning"], json!({ "effort": "medium", "exclude": true }));
    assert!(body["models"].is_null());
    home.configure_agent("[agent.request]\nmessages = []");
    home.agent(&["go"]).fails().says("cannot set `messages`");
}

#[test]
fn the_servers_own_message_is_shown_whatever_its_shape() {
    for body in [
        json!([{ "error": { "code": 400, "message": "the reason" } }]),
        json!({ "error": "the reason" }),
        json!({ "error": "Bad Request", "message": "the reason" }),
        json!({ "detail": [{ "msg": "the reason", "loc": ["body"] }] }),
        json!({ "errors": [{ "message": "the reason" }] }),
        json!({ "error": { "message": r#"{"error":{"message":"the reason"}}"# } }),
        json!({ "why": "the reason", "user_id": "user_private" }),
        json!("the reason"),
    ] {
        let provider = Provider::scripted([raw(400, "application/json", &body)]);
        run(&Home::new(), &provider, &[]).fails().says("the reason").omits("user_private");
    }
}

#[test]
fn a_limit_is_waited_out_past_five_attempts_but_an_empty_account_is_not() {
    for status in [429, 402] {
        let refused = AtomicUsize::new(0);
        let provider = Provider::chatting(move |_| {
            if refused.fetch_add(1, Ordering::Relaxed) == 6 {
                return says("done");
            }
            let mut answer = raw(status, "application/json", &json!({ "error": "wait" }));
            answer.headers += "retry-after: 0.1\r\n";
            answer
        });
        Home::served_by(&provider).turn("").says("trying again in 0.5 s");
    }
    let empty = json!({ "message": "Check your plan", "code": "insufficient_quota" });
    let provider = Provider::scripted([refusal(429, &empty)]);
    run(&Home::new(), &provider, &[]).fails().says("Check your plan");
}

#[test]
fn low_credit_shortens_the_longest_reply() {
    let error =
        json!({ "message": "You requested up to 65536 tokens, but can only afford 30000." });
    let provider = Provider::scripted([refusal(402, &error)]);
    Home::served_by(&provider).turn("").says("credit is low");
    assert_eq!(provider.requests()[1].body["max_tokens"], 27000);
    let provider = Provider::chatting(move |_| refusal(402, &error));
    Home::served_by(&provider).agent(&["go"]).fails().says("add credit");
    assert_eq!(provider.requests().len(), 2);
}

#[test]
fn a_reply_to_a_truncated_prompt_is_not_used_and_fails_the_run() {
    for (first, lines, second, is_dropping) in [
        (4000, 700, 4000, true),
        (3900, 700, 1500, true),
        (1200, 1500, 4096, true),
        (4096, 700, 6000, false),
        (10, 1500, 10, false),
    ] {
        let read = call_chunks(&[("read", json!({ "path": "a.txt" }))]);
        let write = call_chunks(&[("write", json!({ "path": "b.txt", "content": "b" }))]);
        let provider = Provider::scripted([
            chunks(&[read, vec![ending("tool_calls", first)]].concat()),
            chunks(&[write, vec![ending("tool_calls", second)]].concat()),
            chunks(&[delta(&json!({ "content": "done" })), ending("stop", second + 50)]),
        ]);
        let home = Home::new();
        home.put("a.txt", "some words\n".repeat(lines));
        let outcome = run(&home, &provider, &["--approval", "auto"]);
        assert_eq!(outcome.code, i32::from(is_dropping), "{first}, {second}: {outcome:#?}");
        assert_eq!(outcome.stderr.contains("OLLAMA_CONTEXT_LENGTH"), is_dropping);
        assert_eq!(home.has("b.txt"), !is_dropping);
    }
}

#[test]
fn a_count_that_falls_between_turns_is_truncation_unless_reasoning_was_dropped() {
    for (reasoning, code) in [
        (json!({}), 1),
        (json!({ "reasoning_content": "long thoughts" }), 0),
        (json!({ "extra_content": { "google": { "thought_signature": "sig" } } }), 0),
    ] {
        let reply = |tokens| {
            let said = merged(json!({ "content": "done" }), &reasoning);
            chunks(&[delta(&said), ending("stop", tokens)])
        };
        let provider = Provider::scripted([reply(3900), reply(3000)]);
        let home = Home::new();
        run(&home, &provider, &[]).answers();
        assert_eq!(run(&home, &provider, &["--continue"]).code, code);
    }
}

#[test]
fn an_aborted_reply_is_asked_for_again_and_a_strange_ending_is_reported() {
    let ends = |reason| chunks(&[delta(&json!({ "content": "The fix is" })), ending(reason, 9)]);
    for reason in ["insufficient_system_resource", "abort", "MALFORMED_FUNCTION_CALL"] {
        let provider = Provider::scripted([ends(reason)]);
        assert_eq!(Home::served_by(&provider).turn("").says(reason).stdout, "done\n");
    }
    let provider = Provider::scripted([ends("strange")]);
    Home::served_by(&provider).turn("").says("`strange`, so it may be unfinished");
}

#[test]
fn a_call_left_as_text_is_never_the_answer() {
    for text in [
        "Reading.\n<tool_call>\n<function=read>\n<parameter=path>a</parameter></function></tool_call>",
        "[TOOL_CALLS]read{\"path\": \"a\"}",
        "<｜tool▁calls▁begin｜>read",
        "I will read it.\n{\"name\": \"read\", \"arguments\": {}}\n{}",
        "<think>so</think>{\"function\": {\"name\": \"read\", \"arguments\": \"{}\"}}",
        "```json\n{\"name\": \"read\", \"arguments\": {\"path\": \"a\"}}\n```",
    ] {
        let provider = Provider::scripted([says(text)]);
        assert_eq!(Home::served_by(&provider).turn("").stdout, "done\n");
        has(provider.requests()[1].last(), "came as text");
    }
    let provider = Provider::chatting(|_| says("<function=read>"));
    Home::served_by(&provider).agent(&["go"]).fails().says("tool calls as text");
    for text in [
        "Qwen would read with `<tool_call>`.",
        r#"{"name": "Kim", "arguments": 2}"#,
        "Send:\n```json\n{\"name\": \"read\", \"arguments\": {}}\n```\nThat is all.",
    ] {
        let provider = Provider::scripted([says(text)]);
        assert_eq!(Home::served_by(&provider).turn("").stdout.trim(), text);
    }
}

#[test]
fn calls_with_neither_id_nor_index_stay_apart() {
    let read = |path: &str| json!({ "function": { "name": "read", "arguments": json!({ "path": path }).to_string() } });
    let both = delta(&json!({ "tool_calls": [read("a"), read("b")] }));
    let provider = Provider::scripted([chunks(&[both, ending("tool_calls", 900)])]);
    let home = Home::served_by(&provider);
    ["a", "b"].iter().for_each(|name| home.put(name, name));
    home.turn("");
    assert_eq!(provider.results(), ["a\n", "b\n"]);
}
