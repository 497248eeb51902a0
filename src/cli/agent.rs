use std::ffi::OsString;
use std::process::Command;

use anyhow::{Context, Result};

use crate::sys::{env, process};

const PROGRAM: &str = "fable-agent";

pub fn run(arguments: &[OsString]) -> Result<u8> {
    let beside = env::current_program()?.with_file_name(env::program_file(PROGRAM));
    let program = Some(beside).filter(|file| file.is_file()).or_else(|| process::locate(PROGRAM));
    let program = program.context(
        "fable-agent is not installed; install again with --agent, as in `./install --agent`",
    )?;
    process::hand_over(Command::new(&program).args(arguments))
        .with_context(|| format!("cannot start {}", program.display()))
}
