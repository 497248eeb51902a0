use std::io::{IsTerminal, Read, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::print;
use crate::host::{Folders, Host};
use crate::launcher::{self, Caller, Launcher};
use crate::ui::text;

#[derive(Args)]
#[command(after_help = "Example:\n  echo 'Run the tests and report failures.' | fable role runner")]
pub struct Arguments {
    /// executor, deep-reasoner, runner, or one of your own
    #[arg(required_unless_present = "request")]
    name: Option<String>,
    /// The folder to work in [default: this one]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Grant the request that an earlier role returned
    #[arg(long = "continue", value_name = "ID", conflicts_with_all = ["name", "cwd"])]
    request: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let folders = Folders::of(Host::Codex)?;
    let launcher = || {
        Launcher::new(
            &folders,
            Caller::at_terminal()?,
            vec![crate::sys::process::stop_on_signals()?],
            Box::new(|line| {
                if std::io::stderr().is_terminal() {
                    _ = writeln!(std::io::stderr(), "{line}");
                }
            }),
        )
    };
    let report = if let Some(role) = &arguments.name {
        ensure!(
            !std::io::stdin().is_terminal(),
            "give the task on standard input, as in: echo 'Run the tests.' | fable role runner"
        );
        let mut task = Vec::new();
        std::io::stdin().take(launcher::LONGEST_TASK as u64 + 4).read_to_end(&mut task)?;
        launcher()?.delegate(
            role,
            crate::sys::content::decode(&task).into_owned(),
            arguments.cwd.as_deref(),
        )?
    } else {
        launcher()?.continue_request(arguments.request.as_deref().unwrap_or_default())?
    };
    print(&(text::printable_lines(&report) + "\n"))
}
