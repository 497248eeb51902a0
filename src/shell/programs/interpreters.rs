//! Programs that run source text given on the command line or on standard input.
//! A script file from before the command is not followed: that is what generators and formatters are.

use super::{Call, Machine};
use crate::shell::partial::{self, DOWNLOAD};
use crate::shell::script::{self, Language};
use crate::shell::{Means, Nature};

pub fn only_looks(call: &Call) -> bool {
    let flag = if call.name.starts_with("py") { "-V" } else { "-v" };
    let only_checks = (call.name == "node" && call.has("c check") && !call.has("r require import"))
        || (call.value("m") == Some("json.tool") && call.operands.len() < 2)
        || (call.value("m") == Some("pip")
            && call.starts_with_any("list show freeze")
            && !call.operands.iter().any(|one| one.starts_with("--log")));
    only_checks || matches!(call.arguments, [only] if only == flag)
}

/// The source that a program gets without `-c` or `-e`, unless that is a file on disk.
fn piped_source(machine: &mut Machine, call: &Call) -> Option<String> {
    match call.operand(0) {
        "" | "-" | "/dev/stdin" => Some(call.input.to_owned()),
        path if path.starts_with("/dev/fd/") => Some(machine.read(path)),
        // A script that this very command has typed.
        path => Some(machine.peek(path)).filter(|text| !text.starts_with(partial::is_gap)),
    }
}

/// Follows a file that this very command has typed and now runs by its path, as its `#!` line says.
pub fn typed_script(
    machine: &mut Machine,
    path: &str,
    arguments: &[String],
    input: &str,
) -> Option<String> {
    if !path.contains('/') {
        return None;
    }
    let text = machine.peek(path);
    if text.starts_with(partial::is_gap) {
        return None;
    }
    let first_line = text.lines().next().and_then(|line| line.strip_prefix("#!"));
    let mut words: Vec<String> =
        first_line.unwrap_or("sh").split_whitespace().map(str::to_owned).collect();
    words.push(path.to_owned());
    words.extend_from_slice(arguments);
    machine.starts(path, arguments, Nature::Other);
    Some(machine.run_program(&words, input))
}

fn follow(
    machine: &mut Machine,
    call: &Call,
    language: Language,
    inline: Option<String>,
) -> String {
    // Node counts the `-` among a script's arguments.
    let skipped = usize::from(language != Language::JavaScript);
    let (source, arguments, input) = match inline {
        Some(source) => (source, call.operands_from(0), call.input),
        None => (piped_source(machine, call).unwrap_or_default(), call.operands_from(skipped), ""),
    };
    if !source.is_empty() {
        machine.retypes();
    }
    if source.starts_with(DOWNLOAD) {
        machine.runs_download();
    }
    machine.subshell(|machine| {
        script::follow(language, &source, arguments, input, machine);
        call.unknown_output()
    })
}

pub fn python(machine: &mut Machine, call: &Call) -> String {
    if let Some(runner @ ("uv" | "pipx" | "poetry" | "pipenv" | "pdm" | "hatch")) = call.value("m")
    {
        return machine
            .run_program(&[&[runner.to_owned()], call.operands_from(0)].concat(), call.input);
    } else if call.has("m") {
        return call.unknown_output();
    }
    follow(machine, call, Language::Python, call.value("c").map(str::to_owned))
}

pub fn node(machine: &mut Machine, call: &Call) -> String {
    match (call.name, call.operand(0)) {
        ("bun" | "deno", "x") => return super::runners::run_subcommand(machine, call),
        ("deno", "run") if call.operands.iter().any(|word| word.starts_with("npm:")) => {
            return super::runners::package(machine, &call.subcommand("+"));
        }
        ("bun", "exec") => return machine.run_shell(call.operand(1), &[], call.input),
        ("deno", "task") if call.operand(1) == "--eval" => {
            return machine.run_shell(call.operand(2), &[], call.input);
        }
        // With no script of that name, bun runs the program.
        ("bun", "run") => drop(super::runners::perhaps(machine, &call.subcommand("+"))),
        _ => {}
    }
    let given = call.value("e eval print").map(str::to_owned);
    // `node -p CODE` and `deno eval CODE` leave the source among the operands.
    let at = usize::from(call.operand(0) == "eval");
    if given.is_none() && (call.has("p") || at == 1) {
        let rest = Call::parse(call.name, "+", call.operands_from(at + 1), call.input);
        return follow(machine, &rest, Language::JavaScript, Some(call.operand(at).to_owned()));
    }
    if call.has("c check") {
        return call.unknown_output();
    } else if call.operand(0) == "run" && matches!(call.name, "deno" | "bun") {
        return follow(machine, &call.subcommand("+"), Language::JavaScript, None);
    }
    follow(machine, call, Language::JavaScript, given)
}

pub fn perl_or_ruby(machine: &mut Machine, call: &Call) -> String {
    let (language, options) =
        if call.name == "perl" { (Language::Perl, "e E") } else { (Language::Ruby, "e") };
    if call.has("c") {
        return call.unknown_output();
    }
    let inline = call.has(options).then(|| call.values(options).collect::<Vec<_>>().join("\n"));
    if call.has("i") {
        // Under `-s`, words such as `-name=value` set variables.
        let files = call
            .operands_from(usize::from(inline.is_none()))
            .iter()
            .skip_while(|word| call.has("s") && word.starts_with('-'));
        files.for_each(|path| machine.write(path, Means::InPlace));
    }
    follow(machine, call, language, inline)
}

pub fn shell(machine: &mut Machine, call: &Call) -> String {
    if call.has("n") {
        return String::new();
    }
    let (source, arguments, input) = if call.has("c") {
        (Some(call.operand(0).to_owned()), call.operands_from(1).to_vec(), call.input)
    } else if call.has("s") {
        (Some(call.input.to_owned()), [&[call.name.to_owned()], call.operands_from(0)].concat(), "")
    } else {
        (piped_source(machine, call), call.operands.clone(), "")
    };
    // A gap in the text could hold any commands at all.
    if source.as_deref().is_none_or(|source| {
        source.is_empty() || !partial::is_known(&source.replace(partial::MEMBER, ""))
    }) {
        machine.starts(call.name, call.arguments, Nature::Other);
    }
    source.map_or_else(
        || call.unknown_output(),
        |source| machine.run_shell(&source, &arguments, input),
    )
}

pub fn source(machine: &mut Machine, call: &Call) -> String {
    piped_source(machine, call)
        .map_or_else(|| call.unknown_output(), |source| machine.run_text(&source))
}

pub fn powershell(machine: &mut Machine, call: &Call) -> String {
    let is_command = |word: &String| word.len() > 1 && "-command".starts_with(&word.to_lowercase());
    let text = match call.arguments.iter().position(is_command) {
        Some(at) if call.arguments[at + 1..] != ["-"] => call.arguments[at + 1..].join(" "),
        _ => call.input.to_owned(),
    };
    if text.starts_with(partial::DOWNLOAD) {
        machine.runs_download();
    }
    if text.is_empty() || !partial::is_known(&text) {
        machine.starts(call.name, call.arguments, Nature::Other);
    }
    machine.subshell(|machine| crate::shell::powershell::run(machine, &text))
        + &call.unknown_output()
}

/// Windows' old shell redirects and chains much as bash does. Git Bash spells its option `//c`.
pub fn cmd(machine: &mut Machine, call: &Call) -> String {
    let mut words = call
        .arguments
        .iter()
        .skip_while(|word| !word.trim_start_matches('/').eq_ignore_ascii_case("c"));
    words.next();
    let line = words.cloned().collect::<Vec<_>>().join(" ").replace('\\', "/");
    machine.run_shell(&line.replace(['(', ')', '\'', '`', '#'], "_"), &[], call.input)
}
