use serde_json::json;

use crate::support::Home;
use crate::support::provider::*;
use crate::{has, results};

#[test]
fn instructions_skills_and_memory_reach_the_model() {
    let made = [
        ("skill", json!({ "name": "deploy" })),
        ("memory", json!({ "add": "Tests need a database." })),
    ];
    let provider = Provider::scripted([calls(&made)]);
    let home = Home::served_by(&provider);
    home.put(".git/HEAD", "");
    home.put("AGENTS.md", "\u{FEFF}Top rule.\r\n");
    home.put("CLAUDE.md", "Shadowed.");
    home.put("sub/claude.md", "Lower rule.");
    home.put(
        "~/.claude/skills/deploy/SKILL.md",
        "---\r\nname: deploy\r\ndescription: Ships it\r\n---\r\nThe steps.",
    );
    home.turn("--cwd sub --approval auto");
    has(&provider.results()[0], "The steps.");
    home.turn("--cwd sub");
    let system = provider.requests()[2].messages()[0].to_string();
    assert!(system.find("Top rule.").unwrap() < system.find("Lower rule.").unwrap());
    ["deploy: Ships it", "Tests need a database."].iter().for_each(|part| has(&system, part));
    assert!(!system.contains("Shadowed.") && !system.contains("The steps."));
}

#[test]
fn an_mcp_server_over_http_is_called_under_the_policy() {
    let server = Provider::serving(|request| {
        let result = match request.body["method"].as_str() {
            Some("initialize") => {
                json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} }, "serverInfo": { "name": "s", "version": "1" } })
            }
            Some("tools/list") => {
                json!({ "tools": [{ "name": "echo", "inputSchema": { "type": "object" } }] })
            }
            Some("tools/call") => {
                json!({ "content": [{ "type": "text", "text": request.body["params"]["arguments"]["say"] }] })
            }
            _ => return raw(202, "text/plain", &""),
        };
        raw(
            200,
            "application/json",
            &json!({ "jsonrpc": "2.0", "id": request.body["id"], "result": result }),
        )
    });
    let mut home = Home::new();
    home.set("TOKEN", "its-own");
    home.configure_agent(&format!(
        "[mcp.web]\nurl = \"{}/mcp\"\nheaders = {{ x-token = \"${{TOKEN}}\" }}\n",
        server.origin
    ));
    let made = [("mcp__web__echo", json!({ "say": "hello" }))];
    has(&results(&mut home, "", &made)[0], "needs approval");
    assert_eq!(results(&mut home, "--approval auto", &made), ["hello"]);
    assert!(
        server
            .all_requests()
            .iter()
            .all(|request| request.head.contains("its-own") && !request.head.contains(KEY))
    );
}

#[test]
fn a_projects_mcp_servers_start_only_while_they_are_trusted() {
    let provider = Provider::scripted([]);
    let home = Home::served_by(&provider);
    let offer = |more: &str| {
        home.put(".mcp.json", json!({ "mcpServers": { "own": { "command": home.binary, "args": ["mcp"], "env": { "A": more } } } }).to_string());
    };
    offer("one");
    home.turn("").says("fable-agent trust");
    home.agent(&["trust"]).fails().says("A=one");
    home.agent(&["trust", "--yes"]).succeeds();
    home.turn("").omits("trust");
    offer("two");
    home.turn("").says("fable-agent trust");
    let offered: Vec<bool> = provider
        .requests()
        .iter()
        .map(|request| request.tools().contains(&"mcp__own__delegate"))
        .collect();
    assert_eq!(offered, [false, true, false]);
}

#[test]
fn imports_are_followed_but_never_to_a_secret_or_out_of_the_project() {
    let provider = Provider::scripted([]);
    let home = Home::served_by(&provider);
    home.put("~/.config/fable/AGENTS.md", "@~/mine.md");
    home.put("~/mine.md", "RULE-own");
    home.put("~/private.md", "LEAK");
    home.put(".env", "LEAK");
    home.put("quoted.md", "LEAK");
    home.put("CLAUDE.md", "See @docs/my_rules.md, and ask @kim.\r\n@.env @~/private.md @gone.md\n`@quoted.md`\n```\n@quoted.md\n```");
    home.put("docs/my_rules.md", "RULE-first @../CLAUDE.md\n- @규칙\\ 2.txt");
    home.put("docs/규칙 2.txt", "RULE-second");
    home.put(".claude/CLAUDE.md", "RULE-tucked @../docs/my_rules.md");
    home.turn("").says("like a secret").says("out of the project").says("gone.md").omits("kim");
    let system = provider.requests()[0].messages()[0].to_string();
    for rule in ["own", "first", "second", "tucked"] {
        assert_eq!(system.matches(&format!("RULE-{rule}")).count(), 1, "{rule} in {system}");
    }
    assert!(!system.contains("LEAK"));
}

#[test]
fn a_subfolders_instructions_are_appended_once_when_work_reaches_it() {
    let read = |path: &str| call("read", json!({ "path": path }));
    let provider = Provider::scripted([read("a/b/x"), read("a/y"), says("one"), read("a/y")]);
    let home = Home::served_by(&provider);
    for (name, text) in [
        ("AGENTS.md", "RULE-top"),
        ("a/AGENTS.md", "RULE-a"),
        ("a/b/CLAUDE.md", "RULE-b"),
        ("c/AGENTS.md", "RULE-c"),
        ("a/b/x", "x"),
        ("a/y", "y"),
    ] {
        home.put(name, text);
    }
    home.turn("");
    home.turn("--continue");
    let requests = provider.requests();
    assert!(requests.windows(2).all(|pair| pair[1].messages().starts_with(pair[0].messages())));
    let times = |request: &Request| {
        ["top", "a", "b", "c"]
            .map(|rule| request.body.to_string().matches(&format!("RULE-{rule}")).count())
    };
    assert_eq!(
        [0, 1, 4].map(|at| times(&requests[at])),
        [[1, 0, 0, 0], [1, 1, 1, 0], [1, 1, 1, 0]]
    );
}

#[test]
fn an_edit_or_a_command_in_a_subfolder_brings_its_instructions_too() {
    let mut home = Home::new();
    home.put("a/AGENTS.md", "RULE-a");
    home.put("a/x.txt", "x");
    for made in [
        ("write", json!({ "path": "a/new/y.txt", "content": "y" })),
        ("bash", json!({ "command": "cat a/x.txt" })),
        ("bash", json!({ "command": "cd a && touch z.txt" })),
    ] {
        has(&results(&mut home, "--solo --approval auto", &[made])[0], "RULE-a");
    }
}
