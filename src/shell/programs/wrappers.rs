//! Programs that start another program.

use super::printing::contents;
use super::{Call, Machine};
use crate::shell::{Nature, partial};

pub fn plain(machine: &mut Machine, call: &Call) -> String {
    if call.name == "command" && call.has("v V") {
        return super::printing::which(machine, call);
    }
    machine.run_program(&call.operands, call.input)
}

/// `timeout 5 …` and `flock FILE …`.
pub fn after_one_operand(machine: &mut Machine, call: &Call) -> String {
    match call.operands_from(1) {
        [option, text] if option == "-c" => machine.run_shell(text, &[], call.input),
        command => machine.run_program(command, call.input),
    }
}

/// `env` and `sudo`, which take `A=b` words and a folder.
pub fn env(machine: &mut Machine, call: &Call) -> String {
    let split = call.value("S split-string").and_then(shlex::split).unwrap_or_default();
    let words = [&split, call.operands_from(usize::from(call.operand(0) == "-"))].concat();
    let (settings, command) =
        words.split_at(words.iter().take_while(|word| word.contains('=')).count());
    machine.subshell(|machine| {
        call.values(if call.name == "env" { "C chdir" } else { "D chdir" })
            .for_each(|folder| machine.change_folder(folder));
        machine.with_environment(settings, |machine| {
            if command.is_empty() && call.name != "env" {
                machine.run_shell(call.input, &[], "")
            } else {
                machine.run_program(command, call.input)
            }
        })
    })
}

pub fn command_option(machine: &mut Machine, call: &Call) -> String {
    machine.run_shell(call.value("c command").unwrap_or(call.input), &[], "")
}

pub fn shell_text(machine: &mut Machine, call: &Call) -> String {
    let text =
        if call.name == "trap" { call.operand(0).to_owned() } else { call.operands.join(" ") };
    machine.run_shell(&text, &[], "")
}

/// Given one word, wsl hands it to the Linux shell as a command line.
pub fn wsl(machine: &mut Machine, call: &Call) -> String {
    match call.operands_from(usize::from(call.operand(0) == machine.variable("HOME"))) {
        [flag, words @ ..] if flag == "-e" || flag == "--" => {
            machine.run_program(words, call.input)
        }
        [text] if text.contains(' ') => machine.run_shell(text, &[], call.input),
        words => machine.run_program(words, call.input),
    }
}

/// With no arguments and something on its input, fable is the hook.
pub fn fable(machine: &mut Machine, call: &Call) -> String {
    if call.arguments.is_empty() && !call.input.is_empty() {
        machine.starts(call.name, &["hook".to_owned()], Nature::Other);
    } else if call.operand(0) == "undo" && !call.input.is_empty() && !call.has("y yes") {
        // Piped answers would answer the second question too.
        machine.starts(call.name, &["undo", "--force"].map(String::from), Nature::Other);
    }
    call.unknown_output()
}

pub fn systemctl(machine: &mut Machine, call: &Call) -> String {
    if call.starts_with_any("poweroff reboot halt kexec") {
        machine.starts(call.name, call.arguments, Nature::Destructive("stops the machine"));
    }
    call.unknown_output()
}

pub fn xargs(machine: &mut Machine, call: &Call) -> String {
    let placeholder =
        call.value("I J i replace").map(|text| if text.is_empty() { "{}" } else { text });
    let by_line = placeholder.is_some() || call.has("0 null d delimiter");
    let files: Vec<String> = call.values("a arg-file").map(str::to_owned).collect();
    let text = contents(machine, &files, call.input);
    let mut items = machine.items(&text, if by_line { &['\n', '\0'] } else { &['\n', ' ', '\t'] });
    if items.is_empty() {
        items.push(partial::unknown());
    }
    if call.operands.is_empty() {
        return items.join(" ");
    }
    if let Some(placeholder) = placeholder {
        return for_each(machine, &call.operands, placeholder, &items);
    }
    let batch =
        call.value("n L max-args").and_then(|count| count.parse().ok()).filter(|count| *count > 0);
    let reserve = machine.reserve();
    items
        .chunks(batch.unwrap_or(items.len()))
        .map_while(|batch| {
            machine
                .may_repeat(reserve)
                .then(|| machine.run_program(&[&call.operands, batch].concat(), ""))
        })
        .collect()
}

pub fn parallel(machine: &mut Machine, call: &Call) -> String {
    let mut halves = call.operands.splitn(2, |word| word == ":::");
    let command = with_placeholder(halves.next().unwrap_or_default());
    let items =
        halves.next().map_or_else(|| machine.items(call.input, &['\n', '\0']), <[String]>::to_vec);
    let as_shell = ["sh".to_owned(), "-c".to_owned(), command.join(" ")];
    for_each(machine, if command[0].contains(' ') { &as_shell } else { &command }, "{}", &items)
}

/// The command with `{}` at its end, unless it has one.
pub fn with_placeholder(command: &[String]) -> Vec<String> {
    let missing = !command.iter().any(|word| word.contains("{}"));
    command.iter().cloned().chain(missing.then(|| "{}".to_owned())).collect()
}

/// Follows `command` once for each item, put in place of `placeholder`.
pub fn for_each(
    machine: &mut Machine,
    command: &[String],
    placeholder: &str,
    items: &[String],
) -> String {
    let mut output = String::new();
    let reserve = machine.reserve();
    for item in items {
        if !machine.may_repeat(reserve)
            || !machine.spend(
                command
                    .iter()
                    .map(|word| word.len() + word.matches(placeholder).count() * item.len())
                    .sum(),
            )
        {
            break;
        }
        machine.note_listed(item);
        let words: Vec<String> =
            command.iter().map(|word| word.replace(placeholder, item)).collect();
        output += &machine.run_program(&words, "");
    }
    output
}
