//! The commands that start with a slash.

#![expect(clippy::unnecessary_wraps, reason = "every command has one signature")]

use anyhow::{Result, anyhow, bail};
use clap::ValueEnum;

use super::app::App;
use super::dialog::Dialog;
use super::entry::Entry;
use super::menu::aligned;
use super::{keys, models, sessions};
use crate::agent::crew::Crew;
use crate::agent::mcp::trust;
use crate::agent::spend::dollars;
use crate::agent::worker::Worker;
use crate::config::Policy;
use crate::sys::lock::Hold;
use crate::ui::text::{percent, shorten, tokens};

type Run = fn(&mut App, &str) -> Result<()>;

pub struct Command {
    pub name: &'static str,
    takes: &'static str,
    about: &'static str,
    /// Whether it waits for a running turn to end.
    pub needs_quiet: bool,
    pub run: Run,
}

const fn at_once(
    name: &'static str,
    takes: &'static str,
    run: Run,
    about: &'static str,
) -> Command {
    Command { name, takes, about, needs_quiet: false, run }
}

const fn later(name: &'static str, takes: &'static str, run: Run, about: &'static str) -> Command {
    Command { needs_quiet: true, ..at_once(name, takes, run, about) }
}

#[rustfmt::skip]
pub static COMMANDS: [Command; 20] = [
    at_once("help", "", help, "the commands and the keys"),
    later("model", "[name]", models::model, "choose the main model, with prices"),
    later("roles", "", models::roles, "see and change each role's model"),
    later("solo", "", solo, "switch between one model and a conductor"),
    at_once("approval", "[policy]", approval, "choose what needs your yes"),
    at_once("thinking", "", thinking, "show or hide reasoning"),
    at_once("stats", "", stats, "tokens and cost, by role"),
    later("diff", "", sessions::diff, "what this session has changed"),
    later("rewind", "", sessions::rewind, "take back the conversation, the files or both"),
    later("checkpoint", "[label]", sessions::checkpoint, "name this moment, and keep it"),
    at_once("checkpoints", "", sessions::checkpoints, "the moments that you can go back to"),
    later("compact", "", compact, "replace the conversation by a brief"),
    later("clear", "", sessions::clear, "start a new session"),
    later("resume", "[id]", sessions::resume, "go on with a saved session"),
    later("sessions", "[all | rm]", sessions::list, "list or remove saved sessions"),
    at_once("config", "", config, "the settings, and their file"),
    later("tools", "", tools, "the main agent's tools"),
    later("mcp", "", mcp, "the MCP servers, and trusting this project's"),
    at_once("exit", "", leave, "leave"),
    at_once("quit", "", leave, "leave"),
];

impl Command {
    pub fn row(&self) -> Vec<String> {
        vec![format!("/{} {}", self.name, self.takes), self.about.to_owned()]
    }
}

/// The command and its words; `None` for a message, which may well start with a path.
pub fn find(text: &str) -> Result<Option<(&'static Command, &str)>> {
    let (first, words) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let Some(name) = first.strip_prefix('/').filter(|name| name.chars().all(char::is_alphabetic))
    else {
        return Ok(None);
    };
    match COMMANDS.iter().find(|command| command.name.eq_ignore_ascii_case(name)) {
        Some(command) => Ok(Some((command, words.trim()))),
        None if std::path::Path::new(first).exists() => Ok(None),
        None => bail!("there is no command {first}; /help lists them"),
    }
}

pub fn table(app: &mut App, headings: &[&str], rows: Vec<Vec<String>>) {
    if rows.is_empty() {
        return app.say("There is nothing to list yet.");
    }
    app.main.push(Entry::Report(aligned(headings, rows).join("\n")));
}

fn help(app: &mut App, _: &str) -> Result<()> {
    let names: Vec<String> = COMMANDS.iter().map(|command| format!("/{}", command.name)).collect();
    app.main.push(Entry::Report(format!(
        "Commands; type / to see what each does\n{}",
        names.join(" ")
    )));
    table(app, &["key", ""], keys::HELP.iter().map(|row| row.map(str::to_owned).into()).collect());
    Ok(())
}

fn solo(app: &mut App, _: &str) -> Result<()> {
    app.crew.mode.hold().solo ^= true;
    let is_solo = app.crew.mode.hold().solo;
    app.say(if is_solo {
        "Solo: the main model has every tool."
    } else {
        "The main model conducts, and delegates write the code."
    });
    Ok(())
}

const POLICIES: [&str; 6] = [
    "on_request\tasks before edits, and commands that are not read-only",
    "auto_edit\tedits freely; asks before such commands, the network and MCP",
    "auto\tasks only for what is outside the project",
    "on_fail\tthe same as auto",
    "never\trefuses all but reading",
    "yolo\tnever asks, and runs even dangerous commands",
];

fn approval(app: &mut App, name: &str) -> Result<()> {
    if name.is_empty() {
        let choose = |app: &mut App, row: usize| {
            approval(app, POLICIES[row].split('\t').next().unwrap_or_default())
        };
        let mut dialog = Dialog::choice("What needs your yes, in this session", &POLICIES, choose);
        dialog.menu.chosen = POLICIES
            .iter()
            .position(|row| row.starts_with(&format!("{}\t", app.crew.policy_name())))
            .unwrap_or(0);
        app.dialog = Some(dialog);
        return Ok(());
    }
    let policy = Policy::from_str(name, true)
        .map_err(|_| anyhow!("there is no policy `{name}`; /approval lists them"))?;
    app.crew.mode.hold().approval = Some(policy);
    app.crew.approved.hold().clear();
    app.say(format!("The policy is now {}.", app.crew.policy_name()));
    Ok(())
}

fn thinking(app: &mut App, _: &str) -> Result<()> {
    app.look.shows_reasoning ^= true;
    app.say(if app.look.shows_reasoning { "Reasoning is shown." } else { "Reasoning is hidden." });
    Ok(())
}

fn stats(app: &mut App, _: &str) -> Result<()> {
    let spend = app.crew.spend.hold().clone();
    let rows = spend.roles().map(|(role, spent)| {
        let cached = percent(spent.cache_read_tokens as f64 / spent.all_input().max(1) as f64);
        let model = super::delegates::short_name(&spent.model).to_owned();
        vec![
            role.clone(),
            model,
            spent.requests.to_string(),
            tokens(spent.all_input()),
            cached,
            tokens(spent.output_tokens),
            dollars(spent.cost_usd),
        ]
    });
    table(app, &["role", "model", "requests", "in", "cached", "out", "cost"], rows.collect());
    Ok(())
}

fn compact(app: &mut App, _: &str) -> Result<()> {
    app.start("compacting", Crew::compact, |app, ()| {
        app.say("The model now goes on from its brief.");
        Ok(())
    });
    Ok(())
}

fn config(app: &mut App, _: &str) -> Result<()> {
    let (crew, settings) = (&app.crew, &app.crew.settings);
    let row = |name: &str, value: &dyn ToString| vec![name.to_owned(), value.to_string()];
    let mut rows = vec![
        row("file", &settings.folders.own("config.toml").display()),
        row("server", &crew.provider.origin),
        row("session", &crew.session_id()),
    ];
    let options = serde_json::to_value(&settings.options)?;
    let options = options.as_object().into_iter().flatten();
    rows.extend(options.map(|(name, value)| {
        row(&format!("agent.{name}"), if value.is_null() { &"-" } else { value })
    }));
    table(app, &["setting", "value"], rows);
    Ok(())
}

fn tools(app: &mut App, _: &str) -> Result<()> {
    let row = |[name, about]: [&str; 2]| {
        vec![name.to_owned(), shorten(about.split(['\n', '.']).next().unwrap_or_default(), 58)]
    };
    let list = move |crew: &Crew, cancel: &_| {
        Ok(Worker::main(crew, cancel)?.kit.tools().map(row).collect())
    };
    app.start("listing the tools", list, |app, rows| {
        table(app, &["tool", ""], rows);
        Ok(())
    });
    Ok(())
}

fn mcp(app: &mut App, _: &str) -> Result<()> {
    if trust::is_granted(&app.crew.settings) {
        show_servers(app, false);
        return Ok(());
    }
    let dialog = Dialog::choice(
        "This project wants to start MCP servers",
        &["Do not start them", "Trust them, until they change"],
        |app, row| {
            show_servers(app, row == 1);
            Ok(())
        },
    );
    app.dialog = Some(dialog.with_body(trust::description(&app.crew.settings).join("\n") + "\n\n"));
    Ok(())
}

fn show_servers(app: &mut App, grants_trust: bool) {
    let states = move |crew: &Crew, cancel: &_| {
        if grants_trust {
            trust::grant(&crew.settings)?;
            crew.servers.stop(crew);
        }
        crew.servers.states(crew, cancel)
    };
    app.start("starting the MCP servers", states, |app, mut states| {
        if states.is_empty() {
            states.push("none; add an [mcp.NAME] table to the file that /config names".to_owned());
        }
        table(app, &["MCP server"], states.into_iter().map(|state| vec![state]).collect());
        Ok(())
    });
}

fn leave(app: &mut App, _: &str) -> Result<()> {
    app.is_done = true;
    Ok(())
}
