//! The command line.

use std::io::{IsTerminal, Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, CommandFactory, Parser, Subcommand};
use tokio_util::sync::CancellationToken;

use super::crew::{Crew, Mode, new_runtime};
use super::events::Sink;
use super::provider::{Login, Model, Provider, keys};
use super::session::Session;
use super::session::shelf::{self, Saved};
use super::settings::Settings;
use super::spend::{Limit, parse_limit};
use super::{mcp, screen, script};
use crate::config::Policy;
use crate::host::{Folders, Host};
use crate::roles::MAIN;
use crate::shell::is_among;
use crate::sys::lock::Hold;
use crate::sys::{content, env, files, process};
use crate::ui::console::{confirmed, print, say};
use crate::ui::screen::table;
use crate::ui::text;

const LARGEST_INPUT: u64 = 8 << 20;
/// Other agents have these as commands.
const HABITS: &str =
    "help ? version status config resume continue auth mcp doctor undo checkpoints";
/// After one of those, these make a command of any length.
const SUBCOMMANDS: &str = "set unset get add rm remove list sessions";

/// A coding agent for OpenRouter models: the expensive one conducts, and cheaper ones type.
#[derive(Parser)]
#[command(name = "fable-agent", version, disable_help_subcommand = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    work: Work,
}

#[derive(Args)]
struct Work {
    /// What to do. Piped input joins it. With none, the full-screen interface opens
    prompt: Vec<String>,
    /// Work in this folder
    #[arg(long, value_name = "DIR", global = true)]
    cwd: Option<PathBuf>,
    /// Go on with this folder's latest session
    #[arg(short = 'c', long = "continue", conflicts_with = "resume")]
    latest: bool,
    /// Go on with the session whose id starts so
    #[arg(short, long, value_name = "ID")]
    resume: Option<String>,
    /// The main agent's model
    #[arg(short, long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    model: Option<String>,
    /// One model with every tool, which is cheaper for short jobs
    #[arg(long)]
    solo: bool,
    #[arg(long, value_name = "POLICY", ignore_case = true, hide_possible_values = true)]
    #[arg(help = "never, on_request (the default), auto_edit, auto, on_fail or yolo")]
    approval: Option<Policy>,
    /// Stop before the next request once this many dollars are spent, or `off`
    #[arg(long, value_name = "USD", value_parser = parse_limit)]
    max_cost: Option<Limit>,
    /// Any OpenAI-compatible server, in place of OpenRouter
    #[arg(long, value_name = "URL", global = true)]
    base_url: Option<String>,
    /// Print one JSON object with the result, the session and the cost
    #[arg(long)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Get a key from OpenRouter in the browser, and store it
    Login {
        /// Paste a code from a browser on another machine, as over SSH
        #[arg(long)]
        paste: bool,
        /// Store a key that you already have, read from standard input
        #[arg(long, conflicts_with = "paste")]
        key: bool,
    },
    /// Forget the stored key
    Logout,
    /// List the models that can call tools, with their prices
    Models {
        /// Only those whose name has this in it
        word: Option<String>,
    },
    /// List the saved sessions
    Sessions {
        #[command(subcommand)]
        action: Option<SessionAction>,
    },
    /// Let this project's own MCP servers start
    Trust {
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
    },
}

#[derive(Subcommand)]
enum SessionAction {
    /// Remove one
    Rm { id: String },
}

pub fn run() -> u8 {
    let outcome = match Cli::try_parse() {
        Ok(Cli { command: Some(command), work }) => manage(command, &work),
        Ok(Cli { command: None, work }) => start(&work),
        Err(error) => {
            _ = error.print();
            return error.use_stderr().into();
        }
    };
    let Err(error) = outcome else { return 0 };
    _ = writeln!(
        std::io::stderr(),
        "fable-agent: {}",
        text::printable_lines(&format!("{error:#}"))
    );
    1
}

/// Whether a prompt is more likely a mistaken command, which must not be billed.
fn looks_like_a_command(prompt: &[String]) -> bool {
    let first = match prompt {
        [first] | [first, _] => first.to_lowercase(),
        [first, second, ..] if is_among(SUBCOMMANDS, second) => first.to_lowercase(),
        _ => return false,
    };
    let is_near =
        |command: &clap::Command| strsim::damerau_levenshtein(command.get_name(), &first) <= 1;
    is_among(HABITS, &first)
        || Cli::command().get_subcommands().any(is_near)
        || first.strip_prefix('/').is_some_and(screen::is_command)
}

/// clap's own `help` command would also take `fable-agent help me fix this`.
fn help_asked_for(prompt: &[String]) -> Option<clap::Command> {
    match prompt {
        [help] if help == "help" => Some(Cli::command()),
        [help, topic] if help == "help" => Cli::command().find_subcommand(topic).cloned(),
        _ => None,
    }
}

fn start(work: &Work) -> Result<()> {
    if !env::arguments().any(|argument| argument == "--") {
        if let Some(mut command) = help_asked_for(&work.prompt) {
            return Ok(command.print_help()?);
        }
        let is_resuming = work.latest || work.resume.is_some();
        if !is_resuming && looks_like_a_command(&work.prompt) {
            let words = work.prompt.join(" ");
            bail!(
                "there is no command `{words}`; `fable-agent help` lists them, and `fable-agent -- {words}` sends it to the model"
            );
        }
    }
    let is_piped = !std::io::stdin().is_terminal();
    if work.prompt.is_empty() && !is_piped && !work.json && std::io::stdout().is_terminal() {
        return screen::run(|sink| work.crew(true, sink));
    }
    let typed = work.prompt.join(" ");
    let prepare = |sink| {
        let input = if is_piped { piped_input()? } else { Vec::new() };
        let piped = content::decode(&input).into_owned();
        ensure!(
            !typed.trim().is_empty() || !piped.trim().is_empty(),
            "there is no prompt; give one, or run fable-agent in a terminal"
        );
        Ok((work.crew(false, sink)?, piped))
    };
    script::run(&typed, prepare, work.json)
}

fn piped_input() -> Result<Vec<u8>> {
    let reading = process::drain(Some(std::io::stdin().take(LARGEST_INPUT + 1)));
    let input = reading.recv_timeout(Duration::from_secs(3)).or_else(|_| {
        _ = writeln!(
            std::io::stderr(),
            "fable-agent: waiting for standard input to end; if there is none, add </dev/null"
        );
        reading.recv()
    })?;
    ensure!(
        input.len() as u64 <= LARGEST_INPUT,
        "the piped input is larger than 8 MB; name the file in the prompt instead"
    );
    Ok(input)
}

impl Work {
    fn folder(&self) -> Result<PathBuf> {
        let here = env::current_folder().context("cannot find the current folder")?;
        Ok(self.cwd.as_ref().map_or_else(|| here.clone(), |given| here.join(given)))
    }

    fn provider(&self, settings: &Settings) -> Result<Provider> {
        let base_url = self.base_url.as_ref().or(settings.options.base_url.as_ref());
        Provider::new(
            &settings.folders,
            base_url.map(String::as_str),
            settings.options.idle_timeout,
        )
    }

    fn crew(&self, is_attended: bool, sink: Sink) -> Result<Crew> {
        let folders = Folders::of(Host::Agent)?;
        let mut folder = self.folder()?;
        let mut id =
            self.resume.as_ref().map(|prefix| shelf::find(&folders, prefix)).transpose()?;
        if self.latest {
            let here = files::real_text(&folder);
            let latest = shelf::list(&folders).into_iter().find(|saved| saved.cwd == here);
            id = Some(latest.with_context(|| format!("there is no saved session in {here}"))?.id);
        }
        let mut settings = Settings::load(&folder)?;
        let session = id.map(|id| Session::open(&settings, &id)).transpose()?;
        // A conversation is about the files where it began.
        if let Some(cwd) = session
            .as_ref()
            .and_then(Session::cwd)
            .filter(|cwd| self.cwd.is_none() && *cwd != settings.cwd)
        {
            folder = cwd.into();
            settings = Settings::load(&folder)
                .context("the session's folder is gone; --cwd names another")?;
        }
        let options = &settings.options;
        let mode = Mode {
            solo: options.solo,
            approval: self.approval,
            max_cost: self.max_cost.map_or(options.max_cost, |limit| limit.0),
            ..Mode::default()
        };
        let provider = self.provider(&settings)?;
        let crew = Crew::new(settings, provider, mode, is_attended, sink);
        if let Some(session) = session {
            crew.resume(session);
        }
        let mut mode = crew.mode.hold();
        mode.solo |= self.solo;
        mode.models.extend(self.model.clone().map(|model| (MAIN.to_owned(), model)));
        drop(mode);
        if crew.loses_cache() {
            crew.try_models(&CancellationToken::new());
        }
        if let Some(warning) = crew.cache_warning() {
            crew.notice(warning);
        }
        crew.settings.warnings.iter().for_each(|warning| crew.notice(warning));
        Ok(crew)
    }
}

fn manage(command: Command, work: &Work) -> Result<()> {
    let is_for_a_turn = work.latest
        || work.solo
        || work.json
        || work.resume.is_some()
        || work.model.is_some()
        || work.approval.is_some()
        || work.max_cost.is_some();
    ensure!(!is_for_a_turn, "of the options before a command, only --cwd and --base-url apply");
    let settings = Settings::load(&work.folder()?)?;
    let folders = &settings.folders;
    match command {
        Command::Login { paste, key } => login(&work.provider(&settings)?, folders, paste, key),
        Command::Logout => {
            let origin = work.provider(&settings)?.origin;
            let was_stored = keys::set(folders, &origin, None)?;
            say(&if was_stored {
                format!("Forgot the key for {origin}. It stays valid until you revoke it there.")
            } else {
                format!("No key is stored for {origin}.")
            })
        }
        Command::Models { word } => {
            let models = new_runtime()?.block_on(work.provider(&settings)?.models())?;
            let rows = Model::matching(&models, &word.unwrap_or_default());
            let rows = rows.into_iter().map(Model::row);
            print_rows(&Model::HEADINGS, rows.collect(), "No such model can call tools.")
        }
        Command::Sessions { action: None } => print_rows(
            &Saved::HEADINGS,
            shelf::list(folders).iter().map(Saved::row).collect(),
            "There are no saved sessions.",
        ),
        Command::Sessions { action: Some(SessionAction::Rm { id }) } => {
            let id = shelf::find(folders, &id)?;
            shelf::remove(folders, &id)?;
            say(&format!("Removed session {id}."))
        }
        Command::Trust { yes } => {
            let offered = mcp::trust::description(&settings);
            ensure!(!offered.is_empty(), "this project names no MCP server and no model");
            offered.iter().try_for_each(|line| say(line))?;
            ensure!(
                yes || confirmed("Use these whenever fable-agent runs here?", true)?,
                "nothing was changed"
            );
            mcp::trust::grant(&settings)?;
            say("Trusted, until the project changes them.")
        }
    }
}

fn print_rows(headings: &[&str], rows: Vec<Vec<String>>, if_none: &str) -> Result<()> {
    if rows.is_empty() {
        return say(if_none);
    }
    print(&table(headings, rows))
}

fn login(provider: &Provider, folders: &Folders, paste: bool, has_key: bool) -> Result<()> {
    let read = |what: &str| -> Result<String> {
        print(&format!("Paste the {what}: "))?;
        let line =
            std::io::stdin().lines().next().transpose()?.filter(|line| !line.trim().is_empty());
        line.with_context(|| format!("no {what} was given"))
    };
    let runtime = new_runtime()?;
    let key = if has_key {
        read("key")?
    } else {
        let by_paste = paste || Login::is_remote();
        let login = Login::begin(provider, by_paste)?;
        say(&format!("Open this page to log in: {}", login.address))?;
        let code =
            if by_paste { read("code")? } else { login.await_browser(&CancellationToken::new())? };
        runtime.block_on(login.exchange(provider, &code))?
    };
    runtime.block_on(provider.adopt_key(folders, &key))?;
    say(&format!("Logged in to {}.", provider.origin))
}
