//! The commands that start with a slash.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::entry::Entry;
use super::event::{AppEvent, AppEvents, Work};
use super::{keys, listings, models, modes, permissions, sessions};
use crate::agent::crew::Crew;
use crate::agent::events::MAIN_AGENT;
use crate::agent::message::Message;
use crate::agent::session::Record;
use crate::sys::lock::Hold;

/// All that a command is given.
pub struct Invocation<'a> {
    pub crew: &'a Crew,
    /// What follows its name.
    pub words: &'a str,
    /// The ids in the latest list of sessions that the user has seen.
    pub listed_sessions: &'a [String],
    pub shows_reasoning: bool,
}

type Run = fn(&Invocation) -> Result<AppEvents>;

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
    Command { name, takes, about, needs_quiet: true, run }
}

#[rustfmt::skip]
pub static COMMANDS: &[Command] = &[
    at_once("help", "", |_| Ok(help()), "the commands and the keys"),
    later("model", "[name]", models::model, "choose the main model, with prices"),
    later("roles", "[role [model]]", models::roles, "see and change each role's model"),
    later("effort", "[level]", modes::effort, "how hard the main model reasons"),
    later("solo", "[on | off]", modes::solo, "one model, or a conductor with delegates"),
    at_once("approval", "[policy | allow …]", permissions::approval, "what needs your yes, and what you have approved"),
    at_once("max-cost", "[dollars | off]", modes::max_cost, "see or change the cost limit"),
    at_once("thinking", "[on | off]", modes::thinking, "show or hide reasoning"),
    at_once("stats", "", |asked| Ok(listings::stats(asked.crew)), "time, calls, tokens and cost"),
    at_once("copy", "", copy, "copy the latest answer"),
    later("diff", "", sessions::diff, "what this session has changed"),
    later("rewind", "[number | name]", sessions::rewind, "take back the conversation, the files or both"),
    later("checkpoint", "[name]", sessions::checkpoint, "name this moment, and keep it"),
    at_once("checkpoints", "", |asked| Ok(sessions::checkpoints(asked.crew)), "the moments that you can go back to"),
    later("compact", "", |_| Ok(compact()), "replace the conversation by a brief"),
    later("clear", "", |asked| Ok(sessions::clear(asked.crew)), "start a new session"),
    later("resume", "[number | id]", sessions::resume, "go on with a saved session"),
    later("sessions", "[all | rm]", sessions::list, "list or remove saved sessions"),
    at_once("config", "", listings::config, "the settings, and their file"),
    later("tools", "", |_| Ok(listings::tools()), "the main agent's tools"),
    later("mcp", "", |asked| Ok(listings::mcp(asked.crew)), "the MCP servers, and trusting this project's"),
    at_once("exit", "", |_| Ok(vec![AppEvent::Leave]), "leave"),
    at_once("quit", "", |_| Ok(vec![AppEvent::Leave]), "leave"),
];

impl Command {
    pub fn row(&self) -> Vec<String> {
        vec![format!("/{} {}", self.name, self.takes), self.about.to_owned()]
    }
}

/// The command and its words; `None` for a message, which may well start with a path or a skill.
pub fn find<'t>(crew: &Crew, text: &'t str) -> Result<Option<(&'static Command, &'t str)>> {
    // Typed from habit, and not worth a request.
    let text = match text.to_lowercase().as_str() {
        "exit" | "quit" | ":q" => "/exit",
        "help" | "?" => "/help",
        _ => text,
    };
    let (first, words) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let Some(name) = first.strip_prefix('/').filter(|name| !name.contains('/')) else {
        return Ok(None);
    };
    match COMMANDS.iter().find(|command| command.name.eq_ignore_ascii_case(name)) {
        Some(command) => {
            let words = words.trim();
            ensure!(
                words.is_empty() || !command.takes.is_empty(),
                "{first} takes nothing after it, so it was not run"
            );
            Ok(Some((command, words)))
        }
        None if crew.instructions().skill(name).is_some() => Ok(None),
        None if !name.is_empty() && Path::new(first).exists() => Ok(None),
        None => bail!("there is no command {first}; /help lists them"),
    }
}

fn help() -> AppEvents {
    let names: Vec<String> = COMMANDS.iter().map(|command| format!("/{}", command.name)).collect();
    let commands = format!("Commands; type / to see what each does\n{}", names.join(" "));
    let keys = keys::HELP.iter().map(|row| row.map(str::to_owned).into()).collect();
    vec![AppEvent::Show(Entry::Report(commands)), AppEvent::table(&["key", ""], keys)]
}

fn compact() -> AppEvents {
    vec![AppEvent::Start(Work::long("compacting", |crew, cancel| {
        crew.compact(cancel)?;
        Ok(vec![AppEvent::say("The model now goes on from its brief.")])
    }))]
}

fn copy(asked: &Invocation) -> Result<AppEvents> {
    let session = asked.crew.session.hold();
    for (_, record) in session.live().into_iter().rev() {
        if let Record::Message { agent: MAIN_AGENT, message } = record
            && let Message::Assistant(reply) = &**message
            && !reply.content.trim().is_empty()
        {
            return Ok(vec![
                AppEvent::Copy(reply.content.trim().to_owned()),
                AppEvent::say("The latest answer was sent to your terminal's clipboard."),
            ]);
        }
    }
    bail!("there is no answer to copy yet")
}
