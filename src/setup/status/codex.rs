//! The checks that are particular to Codex. Most ask the client itself.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use toml_edit::{DocumentMut, Item};

use super::Examiner;
use super::Layer::{Enforcement, Roles};
use crate::setup::codex_config::{
    has_our_server, lookup, missing_variables, native_agent_switches,
};
use crate::setup::{codex_models, hooks, legacy, toml_text};
use crate::sys::process;

/// The oldest client that has all that the roles and the report rely on.
const OLDEST: [u32; 2] = [0, 153];

impl Examiner<'_> {
    fn codex_config(&self) -> Result<DocumentMut> {
        toml_text::parse(&self.text_of("config.toml")?)
    }

    fn client(&self, arguments: &[&str]) -> Command {
        let mut command = process::named("codex");
        command.args(arguments).env("CODEX_HOME", &self.folders.root).current_dir(self.cwd);
        command
    }

    pub(super) fn mcp_server(&mut self) {
        let config = match self.codex_config() {
            Ok(config) => config,
            Err(error) => {
                return self.fail(Roles, format!("config.toml: {error:#}"), "correct the file");
            }
        };
        let missing = missing_variables(&config);
        if !has_our_server(&config) {
            self.fail(Roles, "config.toml has no MCP entry for fable", self.reinstall());
        } else if lookup(&config, "mcp_servers.fable.enabled").and_then(Item::as_bool)
            == Some(false)
        {
            self.fail(
                Roles,
                "the MCP entry for fable is disabled",
                "remove `enabled = false` from [mcp_servers.fable]",
            );
        } else if !missing.is_empty() {
            self.fail(
                Roles,
                format!("the MCP entry does not forward {}", missing.join(", ")),
                self.reinstall(),
            );
        } else if self.executable(
            lookup(&config, "mcp_servers.fable.command").and_then(Item::as_str).unwrap_or_default(),
        ) {
            self.pass(Roles, "config.toml has the MCP entry");
        }
    }

    pub(super) fn codex_surroundings(&mut self) {
        let config = self.codex_config().unwrap_or_default();
        let trusted = self.version() && {
            self.catalogue(&config);
            self.trust()
        };
        let switches = native_agent_switches(&config);
        if switches.is_empty() {
            self.pass(Enforcement, "native collaboration is off");
        } else if self.record.options.no_native_agents {
            self.fail(
                Enforcement,
                format!("native collaboration is on ({})", switches.join(", ")),
                "run `fable install --host codex --no-native-agents`",
            );
        } else if trusted {
            self.pass(Enforcement, "native collaboration is on, and the hook denies spawning");
        }
        if let Some(conflict) = legacy::hand_made_launcher(self.folders) {
            self.notes.push(conflict);
        }
        let main = lookup(&config, "model").and_then(Item::as_str).unwrap_or_default();
        self.compare_models(main, &self.config.role("executor").unwrap_or_default().model);
    }

    /// Returns whether there is a client to ask.
    fn version(&mut self) -> bool {
        let Ok(output) = process::output(&mut self.client(&["--version"]), b"") else {
            self.fail(
                Roles,
                "the `codex` client is not on PATH",
                "install it: npm install -g @openai/codex",
            );
            return false;
        };
        let version = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        let numbers: Vec<u32> =
            version.split([' ', '.']).filter_map(|part| part.parse().ok()).collect();
        if numbers.as_slice() >= OLDEST.as_slice() {
            self.pass(Roles, version);
        } else {
            self.fail(
                Roles,
                format!(
                    "the client's version is \"{version}\", and fable needs {}.{} or later",
                    OLDEST[0], OLDEST[1]
                ),
                "upgrade Codex",
            );
        }
        true
    }

    fn catalogue(&mut self, config: &DocumentMut) {
        let Some(catalogue) = codex_models::catalogue(self.folders) else {
            return self.fail(
                Roles,
                "the client did not list its models",
                "check that `codex debug models --bundled` works",
            );
        };
        for role in self.config.all_roles() {
            let name = &role.name;
            let fix = format!("run `fable roles set {name} --host codex` with --model or --effort");
            let listed = catalogue.iter().find(|model| model["slug"] == role.model);
            let efforts = || {
                listed
                    .and_then(|model| model["supported_reasoning_levels"].as_array())
                    .into_iter()
                    .flatten()
            };
            let described = format!("{name}: {}, effort {}", role.model, role.effort);
            let configured = lookup(config, "model_providers")
                .is_some_and(|providers| providers.get(&role.provider).is_some());
            match role.provider.as_str() {
                "" | "openai" if listed.is_none() => self.fail(
                    Roles,
                    format!("{name}: {} is not in the client's catalogue", role.model),
                    fix,
                ),
                "" | "openai" if efforts().all(|level| level["effort"] != role.effort) => self
                    .fail(
                        Roles,
                        format!("{name}: {} has no effort {}", role.model, role.effort),
                        fix,
                    ),
                "" | "openai" => self.pass(Roles, described),
                provider if configured || matches!(provider, "ollama" | "lmstudio") => {
                    self.pass(Roles, format!("{described}, through {provider}"));
                }
                provider => self.fail(
                    Roles,
                    format!("{name}: Codex has no [model_providers.{provider}]"),
                    fix,
                ),
            }
        }
    }

    fn trust(&mut self) -> bool {
        let listed = self.listed_hooks();
        let ours: Vec<&Value> = listed
            .iter()
            .flatten()
            .filter(|hook| hooks::is_ours(hook, &self.record.programs))
            .collect();
        let trusted = !ours.is_empty()
            && ours.iter().all(|hook| hook["trustStatus"] == "trusted" && hook["enabled"] != false);
        match &listed {
            Err(error) => self.fail(
                Enforcement,
                format!("cannot ask the client about hook trust: {error:#}"),
                "open /hooks in Codex to check",
            ),
            Ok(_) if trusted => self.pass(Enforcement, "the hooks are trusted"),
            Ok(_) => self.fail(
                Enforcement,
                "the hooks are not trusted, so Codex skips them silently",
                "start Codex, open /hooks and trust fable's hooks",
            ),
        }
        trusted
    }

    /// Only the client knows how it hashes a hook for trust.
    fn listed_hooks(&self) -> Result<Vec<Value>> {
        let mut server = self
            .client(&["app-server", "--disable", "plugins"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let (mut stdin, stdout) =
            server.stdin.take().zip(server.stdout.take()).context("it has no pipes")?;
        let (sender, replies) = mpsc::channel();
        std::thread::spawn(move || {
            BufReader::new(stdout)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        let mut ask = |id: u32, method: &str, params: Value| -> Result<Value> {
            writeln!(stdin, "{}", json!({ "id": id, "method": method, "params": params }))?;
            loop {
                let reply: Value = serde_json::from_str(
                    &replies.recv_timeout(process::PATIENCE).ok().context("it did not answer")?,
                )
                .unwrap_or_default();
                if reply["id"] == id {
                    return Ok(reply["result"].clone());
                }
            }
        };
        let listed = ask(
            1,
            "initialize",
            json!({ "clientInfo": { "name": "fable", "version": env!("CARGO_PKG_VERSION") } }),
        )
        .and_then(|_| ask(2, "hooks/list", json!({ "cwds": [self.cwd] })));
        drop(stdin);
        server.kill()?;
        server.wait()?;
        listed?["data"][0]["hooks"].as_array().cloned().context("it listed no hooks")
    }
}
