//! Programs that write, copy, move and remove whole files.

use super::printing::is_input;
use super::{Call, Machine};
use crate::shell::Means;
use crate::shell::partial::{self, DOWNLOAD};

pub fn tee(machine: &mut Machine, call: &Call) -> String {
    for path in &call.operands {
        let before = if call.has("a append") { machine.peek(path) } else { String::new() };
        if let Some(position) = machine.open_for_output(path)
            && machine.is_fed_generated()
        {
            machine.mark_generated(position);
        }
        machine.fill(path, before + call.input);
    }
    call.input.to_owned()
}

pub fn operands(machine: &mut Machine, call: &Call) -> String {
    call.operands.iter().for_each(|path| machine.write(path, Means::Direct));
    String::new()
}

pub fn second_operand(machine: &mut Machine, call: &Call) -> String {
    machine.write(call.operand(1), Means::Direct);
    call.unknown_output()
}

pub fn output_option(machine: &mut Machine, call: &Call) -> String {
    call.values("o output").for_each(|path| machine.write(path, Means::Direct));
    call.unknown_output()
}

pub fn dd(machine: &mut Machine, call: &Call) -> String {
    let named = |key: &'static str| {
        call.operands.iter().filter_map(move |operand| operand.strip_prefix(key))
    };
    for path in named("of=") {
        machine.write(path, Means::Direct);
        if named("if=").all(is_input) && !call.input.is_empty() {
            machine.fill(path, call.input.to_owned());
        }
    }
    call.unknown_output()
}

pub fn copy(machine: &mut Machine, call: &Call) -> String {
    let is_rsync = call.name == "rsync";
    if is_rsync && call.has("n dry-run") {
        return String::new();
    } else if call.name.ends_with("install") && call.has("d directory") {
        return make_folders(machine, call);
    }
    let (target, sources) = match (call.value("t target-directory"), call.operands.split_last()) {
        (Some(folder), _) if !is_rsync => (format!("{folder}/."), call.operands.as_slice()),
        (_, Some((last, sources))) if sources.len() > 1 && partial::is_known(&sources.concat()) => {
            (format!("{last}/."), sources)
        }
        (_, Some((last, sources))) => (last.clone(), sources),
        (_, None) => return String::new(),
    };
    if is_rsync && target.contains(':') {
        return String::new();
    }
    if is_rsync && call.has("delete") {
        machine.remove(&partial::join(&target, &partial::MEMBER.to_string()), true);
    }
    let moved = call.name.ends_with("mv");
    for source in if moved { machine.with_whole_folders(sources) } else { sources.to_vec() } {
        // Such a source is a folder, even if the target is called `next.js`.
        if call.has("r R recursive") && partial::split_extension(&source).1.is_empty() {
            machine.know_as_folder(&source);
        }
        let contents_only = if is_rsync {
            source.ends_with('/')
        } else {
            call.has("T no-target-directory") && machine.is_folder(&source)
        };
        let target = if call.has("parents") {
            format!("{target}/{}/.", partial::parent(&source))
        } else {
            target.clone()
        };
        let source = if contents_only { partial::join(&source, ".") } else { source };
        machine.copy(&source, &target, moved);
        if is_input(&source) && !machine.is_folder(&target) {
            machine.fill(&target, call.input.to_owned());
        }
    }
    String::new()
}

pub fn remove(machine: &mut Machine, call: &Call) -> String {
    for path in machine.with_whole_folders(&call.operands) {
        machine.remove(&path, call.has("r R recursive") || call.name == "trash");
    }
    String::new()
}

pub fn make_folders(machine: &mut Machine, call: &Call) -> String {
    call.operands.iter().for_each(|path| machine.make_folder(path));
    String::new()
}

pub fn touch(machine: &mut Machine, call: &Call) -> String {
    call.operands.iter().for_each(|path| machine.create(path));
    String::new()
}

pub fn link(machine: &mut Machine, call: &Call) -> String {
    let (place, targets) = match (call.value("t target-directory"), call.operands.as_slice()) {
        (Some(folder), all) => (folder, all),
        (None, [targets @ .., last]) if !targets.is_empty() => (last.as_str(), targets),
        (None, only) => (".", only),
    };
    for target in targets {
        let into = !call.has("n T no-dereference") && machine.is_folder(place);
        machine.create(&if into {
            partial::join(place, partial::file_name(target))
        } else {
            place.to_owned()
        });
    }
    String::new()
}

pub fn alter(machine: &mut Machine, call: &Call) -> String {
    // The first operand is the mode or owner, unless that was spelt like an option: `chmod -x f`.
    let mode_is_operand = !call.has("r w x i reference");
    for path in machine.with_whole_folders(call.operands_from(usize::from(mode_is_operand))) {
        machine.alter(&path, call.has("R recursive"));
    }
    String::new()
}

pub fn download(machine: &mut Machine, call: &Call) -> String {
    let option = if call.name == "curl" { "o output" } else { "O output-document" };
    call.values(option)
        .filter(|path| *path != "-")
        .for_each(|path| machine.write(path, Means::Unauthored));
    if !call.has(option) && (call.name == "wget" || call.has("O remote-name")) {
        machine.fill_folder(call.value("P directory-prefix output-dir").unwrap_or("."));
    }
    DOWNLOAD.to_string()
}
