//! The commands that people type: arguments and printing, one file each.

mod adopt;
mod agent;
mod allow;
mod changes;
mod checkpoints;
mod config;
mod diff;
mod explain;
mod filters;
mod install;
mod log;
mod man;
mod pause;
mod policy;
mod preset;
mod replay;
mod report;
mod role;
mod roles;
mod status;
mod switch;
mod undo;
mod week;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::config::{Config, Problem};
use crate::hook;
use crate::host::{Folders, Host};
use crate::session;
use crate::setup;
use crate::store;
use crate::sys::env;
use crate::ui::console::{confirmed, print, print_json, say};
use crate::ui::screen::{BAD, paint};
use crate::ui::text;

const EXAMPLES: &str = "\
Examples:
  fable replay                        see what it would have saved you
  fable install --on                  set it up and switch it on
  fable status                        check that every piece works
  fable explain 'sed -i s/a/b/ x.py'  ask the gate about a command
  fable report --since 30d            see where the tokens went
  fable undo                          take back the last turn";

/// Keeps an expensive main model planning while cheaper models type
#[derive(Parser)]
#[command(name = "fable", bin_name = "fable", version, after_help = EXAMPLES)]
#[command(arg_required_else_help = true, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// See whether your weekly limit will last, and what would make it
    Week(week::Arguments),
    /// Switch the gate and its instructions on
    On(HostChoice),
    /// Switch them off
    Off(HostChoice),
    /// Show the switch and check each installed piece (exit 1 if one fails)
    #[command(alias = "verify")]
    Status(status::Arguments),
    /// Set fable up in Claude Code or Codex; safe to repeat
    Install(install::Install),
    /// Remove what fable wrote, and nothing else
    Uninstall(install::Uninstall),
    /// Show how your instructions and roles differ from the shipped ones, and adopt those
    Adopt(adopt::Arguments),
    /// Let one or N more files or calls past the limits, within the next hour
    Allow(allow::Arguments),
    /// Lift the limits in this session alone; undo, policies and protection go on
    Pause(HostChoice),
    /// Bring a paused session's limits back
    Resume(HostChoice),
    /// Show what the gate makes of a command or an edit, without running it
    Explain(explain::Arguments),
    /// Show the settings in effect, or set one
    Config(config::Arguments),
    /// Show the presets, or choose one: auto, classic, saver or strict
    Preset(preset::Arguments),
    /// Show or set the approval policy of a role
    Policy(policy::Arguments),
    /// List the roles, or set, add or remove one
    Roles(roles::Arguments),
    /// Show what the gate did, its fail-opens and role runs
    Log(log::Arguments),
    /// Show where the tokens went, by role and model
    Report(report::Arguments),
    /// Play your own history through each preset, and see what it would have saved
    Replay(replay::Arguments),
    /// List this project's recent turns and the files that they changed
    Checkpoints(Listing),
    /// Show what has changed since before a turn
    Diff(diff::Arguments),
    /// Take back a turn's edits, and those of all later turns
    Undo(undo::Arguments),
    /// Run fable-agent, the coding agent for OpenRouter models
    #[command(disable_help_flag = true)]
    Agent {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<std::ffi::OsString>,
    },
    /// Run a Codex role on the task given on standard input
    Role(role::Arguments),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
    /// For the client: answer one hook payload on standard input
    Hook(HostChoice),
    /// For Claude Code: print the status-line segment
    Statusline {
        /// A status-line command of your own, whose output comes first
        #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
        wrap: Option<String>,
    },
    /// For Codex: serve the delegate tool over MCP
    Mcp,
}

#[derive(Args)]
struct HostChoice {
    /// Only this client
    #[arg(long, ignore_case = true)]
    host: Option<Host>,
}

impl HostChoice {
    /// The client named, or else every one that is installed.
    fn every_client(&self) -> Result<Vec<Folders>> {
        let mut all = setup::installed_hosts(self.host)?;
        let own = self.folders()?;
        if all.iter().all(|other| other.root != own.root) {
            all.push(own);
        }
        Ok(all)
    }

    fn store(&self, section: &str, key: &str, value: &str) -> Result<Vec<Folders>> {
        let all = self.every_client()?;
        all.iter().try_for_each(|folders| setup::config::store(folders, section, key, value))?;
        Ok(all)
    }

    /// For commands about one session: the one that we run inside, or else the project's latest.
    fn session(&self, command: &str) -> Result<(Folders, String)> {
        let hosts = Folders::all(self.host)?;
        let cwd = current_folder()?;
        let inside =
            hosts.iter().rev().find_map(|folders| Some((folders, folders.host.current_session()?)));
        let latest = || {
            let each = hosts.iter().filter_map(|folders| {
                Some((folders, session::latest_in(folders, &cwd.to_string_lossy())?))
            });
            each.max_by_key(|(_, (time, _))| *time).map(|(folders, (_, id))| (folders, id))
        };
        let (folders, id) = inside.or_else(latest).with_context(|| {
            format!(
                "no session has been active in this folder; type `/fable {command}` in the session \
                 itself, or in Codex `! fable {command}`"
            )
        })?;
        let is_in_use = store::switch::is_on(folders) || setup::is_installed(folders);
        anyhow::ensure!(is_in_use, not_installed(Some(folders.host)));
        Ok((folders.clone(), id))
    }

    /// For commands about one client: the one named, the one that we run inside, or the one installed.
    fn folders(&self) -> Result<Folders> {
        let inside = Host::ALL.into_iter().rfind(|host| host.current_session().is_some());
        match self.host.or(inside) {
            Some(host) => Folders::of(host),
            None => setup::installed_hosts(None)?
                .into_iter()
                .next()
                .map_or_else(|| Folders::of(Host::Claude), Ok),
        }
    }
}

#[derive(Args)]
struct Listing {
    #[command(flatten)]
    host: HostChoice,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

const GROUPS: [(&str, &str); 4] = [
    ("Every day", "week status preset allow pause resume undo report"),
    ("Looking closer", "log explain replay checkpoints diff"),
    ("Setting up", "install uninstall on off config roles policy adopt"),
    ("Other", "agent role completions man hook statusline mcp"),
];

/// Clap has headings for options, but not for commands.
fn grouped(fable: clap::Command) -> clap::Command {
    let line =
        |name: &str| Some(format!("  {name:<12} {}\n", fable.find_subcommand(name)?.get_about()?));
    let group = |(heading, names): (&str, &str)| {
        format!("{heading}:\n{}", names.split(' ').filter_map(line).collect::<String>())
    };
    let commands = GROUPS.map(group).join("\n");
    fable.help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{commands}\nOptions:\n{{options}}{{after-help}}"))
}

/// Every failure exits 1. Clap's own 2 would make a client block the tool call.
pub fn run() -> u8 {
    let outcome = match grouped(Cli::command())
        .try_get_matches()
        .and_then(|matches| Cli::from_arg_matches(&matches))
    {
        Ok(cli) => dispatch(cli.command),
        Err(error) => {
            _ = error.print();
            Ok(exit_code(!error.use_stderr()))
        }
    };
    outcome.unwrap_or_else(|error| {
        _ = writeln!(
            anstream::stderr(),
            "{} {}",
            paint(BAD, "fable:"),
            text::printable_lines(&format!("{error:#}"))
        );
        1
    })
}

fn dispatch(command: Command) -> Result<u8> {
    match command {
        Command::Status(arguments) => return status::run(&arguments),
        Command::Config(arguments) => return config::run(&arguments),
        Command::Undo(arguments) => return undo::run(&arguments),
        Command::Agent { arguments } => return agent::run(&arguments),
        Command::Hook(choice) => return Ok(hook::run(choice.host)),
        Command::Statusline { wrap } => return Ok(hook::statusline::run(wrap.as_deref())),
        Command::Week(arguments) => week::run(&arguments),
        Command::On(choice) => switch::run(&choice, true),
        Command::Off(choice) => switch::run(&choice, false),
        Command::Install(arguments) => install::install(&arguments),
        Command::Uninstall(arguments) => install::uninstall(&arguments),
        Command::Adopt(arguments) => adopt::run(&arguments),
        Command::Allow(arguments) => allow::run(&arguments),
        Command::Pause(choice) => pause::run(&choice, true),
        Command::Resume(choice) => pause::run(&choice, false),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Preset(arguments) => preset::run(&arguments),
        Command::Policy(arguments) => policy::run(&arguments),
        Command::Roles(arguments) => roles::run(&arguments),
        Command::Log(arguments) => log::run(&arguments),
        Command::Report(arguments) => report::run(&arguments),
        Command::Replay(arguments) => replay::run(&arguments),
        Command::Checkpoints(arguments) => checkpoints::run(&arguments),
        Command::Diff(arguments) => diff::run(&arguments),
        Command::Role(arguments) => role::run(&arguments),
        Command::Mcp => crate::launcher::mcp::serve(Folders::of(Host::Codex)?),
        Command::Completions { shell } => generated(|text| {
            clap_complete::generate(shell, &mut Cli::command(), "fable", text);
            Ok(())
        }),
        Command::Man => generated(|text| man::render(Cli::command(), text)),
    }?;
    Ok(0)
}

fn generated(generate: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> Result<()> {
    let mut text = Vec::new();
    generate(&mut text)?;
    print(&String::from_utf8_lossy(&text))
}

fn exit_code(success: bool) -> u8 {
    u8::from(!success)
}

/// For commands that show settings: a skipped key would otherwise look like a choice.
fn load_config(folders: &Folders) -> Result<Config> {
    let config = store::config::load(folders, &current_folder()?);
    _ = write!(anstream::stderr(), "{}", problem_lines(&config));
    Ok(config)
}

fn problem_lines(config: &Config) -> String {
    let line = |problem: &Problem| {
        format!("{} {}\n", paint(BAD, "problem:"), text::printable(&problem.to_string()))
    };
    config.problems.iter().map(line).collect()
}

fn not_installed(host: Option<Host>) -> String {
    if host.is_some_and(|host| !host.is_hooked) {
        return "fable-agent has the gate built in, with no install and no switch; its --solo lifts the limits".to_owned();
    }
    format!("not installed yet; run `fable install{}` first", host.map_or("", |host| host.flag))
}

fn current_folder() -> Result<PathBuf> {
    env::current_folder().context("cannot find the current folder")
}

/// A path with `~` for the home folder.
fn tidy(path: &Path) -> String {
    let below_home = env::home().and_then(|home| path.strip_prefix(home).ok());
    below_home.map_or_else(
        || crate::sys::paths::text(path),
        |rest| format!("~/{}", crate::sys::paths::text(rest)),
    )
}
