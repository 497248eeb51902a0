use crate::support::Home;

const CONFIG: &str = "~/.codex/config.toml";
const INSTALL: [&str; 3] = ["--host", "codex", "--no-native-agents"];

#[test]
fn config_and_hooks_come_back_byte_for_byte() {
    let configs = [
        "",
        "model = \"old\"",
        "model = 'old'\n[agents.foo]\ndescription=\"x\"\n",
        "model = 'old'\n\n[mcp_servers.fable]\ncommand = 'by-hand'\nargs = ['mcp']\n",
        "\u{FEFF}# mine\r\nmodel = 'old'   # why\r\n\r\n[mcp_servers.other]\r\ncommand = \
         \"x\"\r\n# the end\r\n",
        "model = 'old'\n[agents]\nenabled = true # on\nmax = 2\n[features]\nmulti_agent_v2 = \
         true\n",
        "model = 'old'\nagents.max = 2\nmcp_servers = { other = { command = \"x\" } }\n",
    ];
    for (config, model) in
        configs.into_iter().flat_map(|config| [(config, "'old'"), (config, "'new'")])
    {
        let home = Home::new();
        home.put(CONFIG, config.replace("'old'", model));
        home.put("~/.codex/hooks.json", "{ \"hooks\": { \"Stop\": [] } }");
        let expected = home.tree("~/");
        home.put(CONFIG, config);
        let home = home.install(&INSTALL);
        let installed: toml_edit::DocumentMut =
            home.read(CONFIG).trim_start_matches('\u{FEFF}').parse().unwrap();
        assert_eq!(installed["mcp_servers"]["fable"]["command"].as_str(), home.binary.to_str());
        assert_eq!(installed["agents"]["enabled"].as_bool(), Some(false));
        home.run(&["install", "--host", "codex"]).succeeds().says("already installed");
        home.put(CONFIG, home.read(CONFIG).replace("'old'", model));
        home.run(&["uninstall", "--host", "codex"]).succeeds();
        assert_eq!(home.tree("~/"), expected, "{config}");
    }
}

#[test]
fn it_says_what_is_left_to_do_and_forwards_provider_keys() {
    let home = Home::new();
    home.put(CONFIG, "[model_providers.router]\nenv_key = \"ROUTER_KEY\"\n");
    home.run(&["install", "--host", "codex"]).succeeds().says("trust").says("restart");
    assert!(
        home.read(CONFIG).matches("ROUTER_KEY").count() == 2
            && !home.read(CONFIG).contains("[agents]")
    );
    for name in ["no_proxy", "DBUS_SESSION_BUS_ADDRESS", "AWS_PROFILE"] {
        assert!(home.read(CONFIG).contains(&format!("\"{name}\"")), "{name}");
    }
    home.put(CONFIG, home.read(CONFIG) + "\n[hooks.state.x]\ntrusted_hash = \"1\"\n");
    home.run(&["uninstall"]).succeeds();
    assert_eq!(
        home.read(CONFIG),
        "[model_providers.router]\nenv_key = \"ROUTER_KEY\"\n\n[hooks.state.x]\ntrusted_hash = \
         \"1\"\n"
    );
}

#[test]
fn a_broken_config_or_a_namesake_server_changes_nothing() {
    for (config, cause) in [
        ("a = 1\nb = = 2", "line 2"),
        ("[mcp_servers.fable]\ncommand = \"theirs\"", "some other server"),
    ] {
        let home = Home::new();
        home.put(CONFIG, config);
        let before = home.tree("~/");
        home.run(&["install", "--host", "codex"]).fails().says(cause);
        assert_eq!(home.tree("~/"), before);
    }
}

#[test]
fn the_switch_covers_every_host_unless_narrowed() {
    let mut home = Home::installed(&[]).install(&INSTALL);
    let config = home.read(CONFIG);
    let switches = |home: &Home| {
        ["~/.claude/.fable-state", "~/.codex/.fable-state"].map(|name| home.read(name))
    };
    home.run(&["off", "--host", "codex"]).succeeds();
    assert_eq!(switches(&home), ["on\n", "off\n"]);
    home.run(&["off"]).succeeds().says("Claude Code and Codex");
    assert_eq!(
        (switches(&home), home.read(CONFIG)),
        (["off\n", "off\n"].map(String::from), config)
    );
    home.set("PATH", "/nowhere");
    home.run(&["status"]).fails().says("for Claude Code").says("`codex` client is not on PATH");
    home.run(&["status", "--host", "claude"]).succeeds().omits("Codex");
}

#[test]
fn a_hand_made_launcher_and_header_variables_are_noticed() {
    let home = Home::new();
    home.put(
        "~/.codex/AGENTS.md",
        "# Mine\nDelegate with ~/.codex/orchestration/bin/codex-role.\n",
    );
    home.put(CONFIG, "[model_providers.p]\nenv_http_headers = { X-Org = 'MY_ORG' }\n");
    home.run(&["install", "--host", "codex"]).succeeds().says("AGENTS.md:2 mentions `codex-role`");
    home.run(&["status"]).says("contradicts");
    assert_eq!(home.read(CONFIG).matches("MY_ORG").count(), 2);
}

#[test]
fn status_knows_which_clients_are_too_old() {
    let mut home = Home::installed(&INSTALL);
    home.set("PATH", format!("{}:/usr/bin:/bin", home.at("~/bin").display()));
    home.put_program("~/bin/codex", "#!/bin/sh\necho codex-cli 0.150.0");
    home.run(&["status"]).fails().says("needs 0.153");
}

#[test]
fn a_first_install_leaves_one_step_unless_fable_was_switched_off() {
    let ending = |home: &Home| {
        let said = home.run(&["install", "--host", "codex"]).succeeds().stdout;
        said[said.find("Installed for").unwrap()..].to_owned()
    };
    let home = Home::new();
    assert!(ending(&home).contains("One step is left: restart Codex and trust"));
    assert_eq!(home.read("~/.codex/.fable-state"), "on\n");
    let home = Home::installed(&[]);
    home.run(&["off"]).succeeds();
    assert!(ending(&home).contains("run `fable on`"));
}
