//! Package and environment managers that run a program for the caller.

use super::{Call, Machine, canonical_name};
use crate::shell::is_among;

/// Among another program's words, these are hardly ever meant as anything but a program.
const UNMISTAKABLE: &str = "sed gsed sd perl ruby python node sh bash zsh awk gawk git";

/// The options of `run` and `exec` that take a value, over all the managers.
const RUN_GRAMMAR: &str = "+ p= n= e= c= w= C= with= python= project= directory= extra= group= package= name= \
    env-file= call= command= workspace= prefix= filter= spec= from= index= only-group= with-requirements= \
    environment= manifest-path= cwd= gemfile= node= npm= yarn= using=";

/// No list of wrappers is ever whole, so any program may be one: `opam exec -- …`, `strace -f sed -i …`.
pub fn perhaps(machine: &mut Machine, call: &Call) -> String {
    let words = call.arguments;
    let is_program = |word: &str| is_among(UNMISTAKABLE, canonical_name(word));
    let start = match words.iter().position(|word| word == "--") {
        _ if call.reads => None,
        Some(dashes) if call.starts_with_any("exec shell") => Some(dashes + 1),
        _ if words.len() > 1 && is_program(&words[0]) => Some(0),
        _ => words.windows(2).position(|pair| {
            (pair[1].starts_with('-') || pair[1] == "apply") && is_program(&pair[0])
        }),
    };
    if let Some(start) = start {
        // In `highlight --syntax python -`, the input is no program.
        let may_be_value =
            start > 0 && words[start - 1].starts_with('-') && words[start - 1] != "--";
        machine.run_program(&words[start..], if may_be_value { "" } else { call.input });
    }
    call.unknown_output()
}

/// `rustup run TOOLCHAIN …`; the other compilers and checkers of its row run nothing.
pub fn rustup(machine: &mut Machine, call: &Call) -> String {
    if call.name == "rustup" && call.operand(0) == "run" {
        return machine.run_program(call.operands_from(2), call.input);
    }
    call.unknown_output()
}

/// `npx tsx@latest …`.
pub fn package(machine: &mut Machine, call: &Call) -> String {
    if call.operands.is_empty()
        && let Some(text) = call.value("c call command")
    {
        return machine.run_shell(text, &[], call.input);
    }
    let Some((package, arguments)) = call.operands.split_first() else { return String::new() };
    machine.run_program(&[&[program_of(package).to_owned()], arguments].concat(), call.input)
}

/// `pkgx +sd +node@20 sd …`: the packages come before the program.
pub fn pkgx(machine: &mut Machine, call: &Call) -> String {
    let is_own = |word: &&String| word.starts_with(['+', '-']) || *word == "run" || *word == "x";
    let words = call.operands_from(call.operands.iter().take_while(is_own).count());
    package(machine, &Call::parse(call.name, "+", words, call.input))
}

fn program_of(package: &str) -> &str {
    let package = package.trim_start_matches("npm:");
    let version = package.rfind('@').filter(|at| *at > 0 && !package[*at..].contains('/'));
    match version.map_or(package, |at| &package[..at]) {
        "gnused" => "sed",
        // hatch's `ENVIRONMENT:PROGRAM`.
        name if name.ends_with(":python") => "python",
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
    } else if call.starts_with_any("tool:run") {
        return run_subcommand(machine, &call.subcommand("+"));
    } else if is_for_node && call.starts_with_any("run test start") {
        return call.unknown_output();
    } else if !call.starts_with_any("run exec dlx x") {
        return perhaps(machine, call);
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
    match call.arguments.iter().position(|word| word == "--") {
        Some(dashes) if runs => machine.run_program(&call.arguments[dashes + 1..], call.input),
        _ => run_subcommand(machine, call),
    }
}

/// `direnv exec FOLDER …`, `nix develop -c …` and `nix run nixpkgs#gnused -- …`.
pub fn in_environment(machine: &mut Machine, call: &Call) -> String {
    if let Some(at) = call.operands.iter().position(|word| word.contains('#'))
        && call.operands[..at].iter().any(|word| word == "run")
    {
        let package = call.operand(at).rsplit('#').next().unwrap_or_default();
        let program = [program_of(package).to_owned()];
        return machine.run_program(&[&program, call.operands_from(at + 1)].concat(), call.input);
    }
    let flag = call.arguments.iter().position(|word| word == "-c" || word == "--command");
    let start = if call.operand(0) == "exec" { Some(2) } else { flag.map(|flag| flag + 1) };
    let command = start.and_then(|start| call.arguments.get(start..));
    machine.run_program(command.unwrap_or_default(), call.input)
}

/// `hyperfine 'A' 'B'`: each operand is a command line.
pub fn each_line(machine: &mut Machine, call: &Call) -> String {
    for line in call.operands.iter().filter(|line| line.contains(' ')) {
        machine.run_shell(line, &[], "");
    }
    call.unknown_output()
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
