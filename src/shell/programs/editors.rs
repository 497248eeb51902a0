//! In-place editors and patch tools, other than sed and the scripting languages.

use super::listing::{files_under, glob_of_type};
use super::{Call, Machine};
use crate::shell::partial::{self, MEMBER, OUTPUT};
use crate::shell::{Change, Means, Nature, patch};

fn edit(machine: &mut Machine, files: &[String]) {
    files.iter().for_each(|path| machine.write(path, Means::InPlace));
}

pub fn awk(machine: &mut Machine, call: &Call) -> String {
    let inline = !call.has("f file e source E");
    let source = if inline { call.operand(0) } else { call.value("e source").unwrap_or_default() };
    let (settings, files): (Vec<String>, Vec<String>) = call
        .operands_from(usize::from(inline))
        .iter()
        .cloned()
        .partition(|word| word.contains('='));
    if call.values("i include").any(|library| library.starts_with("inplace")) {
        edit(machine, &files);
    }
    let settings = call
        .values("v assign")
        .chain(settings.iter().map(String::as_str))
        .filter_map(|word| word.split_once('='));
    let variables = settings.chain(files.first().map(|file| ("FILENAME", file.as_str())));
    machine.spend(source.len());
    let findings = crate::shell::script::awk::examine(
        source,
        variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
    );
    findings.written.iter().for_each(|path| machine.write(path, Means::Direct));
    if findings.runs_commands || source.starts_with(partial::is_gap) {
        machine.starts(call.name, &[], Nature::Other);
    }
    super::printing::tidied_list(call, source)
}

pub fn sd(machine: &mut Machine, call: &Call) -> String {
    if !call.has("p preview") {
        edit(machine, call.operands_from(2));
    }
    call.unknown_output()
}

pub fn yq(machine: &mut Machine, call: &Call) -> String {
    if call.has("i inplace in-place") {
        edit(machine, &call.operands[call.operands.len().saturating_sub(1)..]);
    }
    call.unknown_output()
}

/// ed, ex and vim write only if their commands say so, and then perhaps to another file.
pub fn line_editor(machine: &mut Machine, call: &Call) -> String {
    let (pluses, files): (Vec<&String>, Vec<&String>) =
        call.operands.iter().filter(|word| *word != "-").partition(|word| word.starts_with('+'));
    let commands =
        call.values("c cmd").chain(pluses.iter().map(|word| &word[1..])).chain(call.input.lines());
    let mut saves = call.has("S") || call.input.contains(OUTPUT);
    machine.spend(call.input.len());
    for command in commands.flat_map(|command| command.split('|')) {
        let command =
            command.trim_start_matches(|c: char| c.is_ascii_digit() || " :%,$".contains(c));
        let command = ["argdo ", "bufdo ", "silent "]
            .iter()
            .fold(command, |command, prefix| command.trim_start_matches(prefix));
        let (verb, target) = command.trim_end().split_once(' ').unwrap_or((command.trim_end(), ""));
        if matches!(
            verb.trim_end_matches('!'),
            "w" | "W"
                | "wq"
                | "x"
                | "xa"
                | "wa"
                | "wqa"
                | "write"
                | "update"
                | "up"
                | "saveas"
                | "wall"
        ) {
            saves |= target.is_empty();
            if !target.contains(' ') {
                machine.write(target, Means::Direct);
            }
        }
    }
    if saves {
        files.iter().for_each(|path| machine.write(path, Means::InPlace));
    }
    call.unknown_output()
}

pub fn ast_grep(machine: &mut Machine, call: &Call) -> String {
    if call.has("U update-all") {
        let paths = call.operands_from(usize::from(call.starts_with_any("run scan")));
        let globs: Vec<String> = call.values("l lang").map(glob_of_type).collect();
        edit(machine, &files_under(machine, paths, &globs));
    }
    call.unknown_output()
}

pub fn fastmod(machine: &mut Machine, call: &Call) -> String {
    if call.has("accept-all") {
        let endings = call
            .values("e extensions")
            .flat_map(|list| list.split(','))
            .map(|one| format!("*.{one}"));
        let globs: Vec<String> = endings.chain(call.values("g glob").map(str::to_owned)).collect();
        let folders: Vec<String> = call.values("d dir").map(str::to_owned).collect();
        edit(machine, &files_under(machine, &[call.operands_from(2), &folders].concat(), &globs));
    }
    call.unknown_output()
}

/// What follows its two templates are the endings of the files to change.
pub fn comby(machine: &mut Machine, call: &Call) -> String {
    if call.has("i in-place") {
        let endings = call.operands_from(2).iter().flat_map(|list| list.split(','));
        let globs: Vec<String> =
            endings.map(|ending| format!("*{}", partial::file_name(ending))).collect();
        let folders: Vec<String> = call.values("d directory").map(str::to_owned).collect();
        edit(machine, &files_under(machine, &folders, &globs));
    }
    call.unknown_output()
}

pub fn patch(machine: &mut Machine, call: &Call) -> String {
    if call.has("dry-run C check") {
        return call.unknown_output();
    }
    machine.subshell(|machine| {
        let source = call
            .value("i input")
            .or(call.operands.get(1).map(String::as_str))
            .filter(|path| *path != "-");
        let diff = source.map_or_else(|| call.input.to_owned(), |path| machine.read(path));
        call.values("d directory").for_each(|folder| machine.change_folder(folder));
        match call.value("o output").or(call.operands.first().map(String::as_str)) {
            Some("-") => {}
            Some(target) => machine.write(target, Means::InPlace),
            None => apply_diff(
                machine,
                &diff,
                call.value("p strip").and_then(|count| count.parse().ok()).unwrap_or(0),
                |_| true,
            ),
        }
        call.unknown_output()
    })
}

/// A diff that is not all in view is an edit of a list that cannot be known.
pub fn apply_diff(
    machine: &mut Machine,
    diff: &str,
    strip: usize,
    selected: impl Fn(&str) -> bool,
) {
    let mut changes = patch::diff_changes(diff, strip);
    if diff.starts_with(super::git::OWN_DIFF) && !diff.contains("\n@@") {
        let paths = changes.iter().flat_map(Change::paths).filter(|path| selected(path));
        return paths.for_each(|path| machine.write(path, Means::Unauthored));
    } else if (changes.is_empty() && !diff.is_empty())
        || diff.lines().any(|line| line.starts_with(partial::is_gap))
    {
        changes.push(Change::Write { path: MEMBER.to_string(), means: Means::InPlace });
    }
    for change in changes.iter().filter(|change| change.paths().any(|path| selected(path))) {
        machine.apply(change);
    }
}

pub fn codex_patch(machine: &mut Machine, call: &Call) -> String {
    let text = call.arguments.first().map_or(call.input, String::as_str);
    let (changes, typed) = patch::codex_changes(text);
    changes.iter().for_each(|change| machine.apply(change));
    typed.iter().for_each(|typed| machine.note_typed(typed));
    call.unknown_output()
}
