//! Package and environment managers that run a program for the caller.

use super::{Call, Machine};

/// The options of `run` and `exec` that take a value, over all the managers.
const RUN_GRAMMAR: &str = "+ p= n= e= c= w= C= with= python= project= directory= extra= group= package= name= \
    env-file= call= command= workspace= prefix= filter= spec= from= index= only-group= with-requirements= \
    environment= manifest-path= cwd= gemfile= node= npm= yarn= using=";

/// `npx tsx@latest …`.
pub fn package(machine: &mut Machine, call: &Call) -> String {
    if let Some(text) = call.value("c call command").filter(|_| call.operands.is_empty()) {
        return machine.run_shell(text, &[], call.input);
    }
    let Some((package, arguments)) = call.operands.split_first() else { return String::new() };
    machine.run_program(&[&[program_of(package).to_owned()], arguments].concat(), call.input)
}

fn program_of(package: &str) -> &str {
    let version = package.rfind('@').filter(|at| *at > 0 && !package[*at..].contains('/'));
    match version.map_or(package, |at| &package[..at]) {
        "@ast-grep/cli" => "ast-grep",
        "@anthropic-ai/claude-code" => "claude",
        // `uv run -` reads a Python program.
        "-" => "python",
        name => name,
    }
}

/// `uv run …`, `bundle exec …` and their kin. A `--` after the program is the program's own.
pub fn run_subcommand(machine: &mut Machine, call: &Call) -> String {
    let is_for_node = matches!(call.name, "npm" | "pnpm" | "yarn");
    if matches!(call.name, "pnpm" | "yarn") && call.starts_with_any("node tsx ts-node shx") {
        return machine.run_program(&call.operands, call.input);
    } else if (is_for_node && call.operand(0) == "run") || !call.starts_with_any("run exec dlx x") {
        return call.unknown_output();
    }
    let mut run = call.subcommand(RUN_GRAMMAR);
    if call.name == "npm" && run.operand(1) == "--" {
        run.operands.remove(1);
    }
    package(machine, &run)
}

/// `doppler run --project x -- …`: tools whose own words, whatever they are, end at `--`.
pub fn after_dashes(machine: &mut Machine, call: &Call) -> String {
    let runs = call.name == "dotenv" || call.starts_with_any("run exec x activate shell");
    match call.arguments.iter().position(|word| word == "--").filter(|_| runs) {
        Some(dashes) => machine.run_program(&call.arguments[dashes + 1..], call.input),
        None => run_subcommand(machine, call),
    }
}

/// `direnv exec FOLDER …` and `nix develop -c …`.
pub fn in_environment(machine: &mut Machine, call: &Call) -> String {
    let flag = call.arguments.iter().position(|word| word == "-c" || word == "--command");
    let start = if call.operand(0) == "exec" { Some(2) } else { flag.map(|flag| flag + 1) };
    let command = start.and_then(|start| call.arguments.get(start..));
    machine.run_program(command.unwrap_or_default(), call.input)
}

pub fn nix_shell(machine: &mut Machine, call: &Call) -> String {
    machine.run_shell(call.value("run command").unwrap_or_default(), &[], call.input)
}

/// rtk shortens the output of the command that follows it, or of one of its own modes.
pub fn rtk(machine: &mut Machine, call: &Call) -> String {
    if call.starts_with_any("read gain json deps smart") {
        call.operands_from(1).iter().for_each(|path| drop(machine.read(path)));
        return call.unknown_output();
    }
    let mode = usize::from(call.starts_with_any("proxy test err summary"));
    machine.run_program(call.operands_from(mode), call.input)
}
