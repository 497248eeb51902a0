//! The Fable week in Claude Code, with a dummy login and a stand-in for the usage endpoint.
//!
//! Linux only, since elsewhere the client keeps its login outside the home folder.

#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::json;

use crate::api::client;
use crate::claude_rig::Rig;
use crate::support::{Home, eventually, fixture, now, write};

/// The endpoint lasts as long as the child is kept.
fn subscribed(percent: u8) -> (Rig, Child) {
    let mut rig = Rig::new(Home::installed(&["--statusline"]));
    let home = &mut rig.home;
    let reset = jiff::Timestamp::from_second((now() + 3 * 86_400).cast_signed()).unwrap();
    let scope = json!({ "model": { "id": null, "display_name": "Fable" }, "surface": null });
    let row = |kind: &str, percent: u8, scope| {
        json!({ "kind": kind, "group": "weekly", "percent": percent, "severity": "normal",
            "resets_at": reset, "scope": scope, "is_active": false })
    };
    let limits = [row("weekly_all", 41, json!(null)), row("weekly_scoped", percent, scope)];
    let usage =
        json!({ "seven_day": { "utilization": 41.0, "resets_at": reset }, "limits": limits });
    home.put("~/endpoint/usage.json", usage.to_string());
    let mut command = home.command(client("FABLE_TEST_PYTHON"));
    command.arg(fixture("clients/usage_endpoint.py")).arg(home.at("~/endpoint"));
    let mut endpoint = command.stderr(Stdio::null()).spawn().unwrap();
    let port = BufReader::new(endpoint.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    home.env.remove("ANTHROPIC_API_KEY");
    home.env.remove("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC");
    home.set("DISABLE_AUTOUPDATER", "1");
    home.set("HTTPS_PROXY", format!("http://127.0.0.1:{port}"));
    home.set("NO_PROXY", "127.0.0.1");
    home.set("NODE_EXTRA_CA_CERTS", home.at("~/endpoint/certificate.pem"));
    home.link("~/bin/claude", client("FABLE_TEST_CLAUDE"));
    home.set("PATH", format!("{}:/usr/bin:/bin", home.at("~/bin").display()));
    let login = json!({ "accessToken": "dummy-token", "refreshToken": "dummy-token", "subscriptionType": "max",
        "expiresAt": (now() + 86_400) * 1000, "scopes": ["user:inference", "user:profile"] });
    home.put("~/.claude/.credentials.json", json!({ "claudeAiOauth": login }).to_string());
    let id = "00000000-0000-4000-8000-000000000001";
    let account =
        json!({ "accountUuid": id, "organizationUuid": id, "emailAddress": "me@example.invalid" });
    home.put("~/.claude.json", json!({ "oauthAccount": account }).to_string());
    (rig, endpoint)
}

#[test]
fn the_client_fetches_the_figure_with_no_model_request() {
    let (rig, _endpoint) = subscribed(73);
    let week = rig.home.run(&["week", "--json"]).succeeds().json();
    assert_eq!([&week["fable"]["used"], &week["all_models"]["used"]], [73.0, 41.0]);
    rig.home.run(&["week"]).succeeds().says("Fable week runs out");
    assert_eq!(rig.home.read("~/endpoint/asked"), "asked\n");
    assert!(rig.requests("").is_empty() && !rig.home.has("~/.claude/projects"));
}

#[test]
fn auto_gets_its_figure_in_the_background_and_tightens_at_the_next_prompt() {
    let (rig, _endpoint) = subscribed(73);
    rig.home.run(&["preset", "auto"]).succeeds();
    rig.script("main", &[write("a.py")]);
    rig.script("later", &[write("b.py")]);
    let terminal = rig.terminal(&[]);
    terminal.enter("[[main]] go");
    eventually(|| rig.home.has("a.py") && rig.home.has("~/.claude/fable/state/.week-estimate"));
    terminal.enter("[[later]] go");
    terminal.shows("auto is now strict: the Fable week is 73% used");
    terminal.shows("Fable week 73%, runs out in");
    eventually(|| rig.home.logged() == ["deny budget"]);
    terminal.enter("/fable week");
    terminal.shows("an even pace");
    println!("{}", terminal.screen());
}
