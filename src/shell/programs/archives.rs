//! Archives and compressors. What an archive holds cannot be seen, but where it lands can.

use super::{Call, Machine};
use crate::shell::partial;

/// Whether one of these options is given, or its letter in the dashless style of `tar xzf`.
fn tar_mode(call: &Call, options: &'static str) -> bool {
    let letters = call.arguments.first().filter(|word| !word.starts_with('-'));
    call.has(options) || letters.is_some_and(|letters| letters.contains(&options[..1]))
}

pub fn tar_lists(call: &Call) -> bool {
    tar_mode(call, "t list")
        && !call.has("I use-compress-program to-command checkpoint-action index-file")
}

pub fn tar(machine: &mut Machine, call: &Call) -> String {
    if tar_mode(call, "x extract get") && !tar_mode(call, "O to-stdout") {
        machine.fill_folder(call.value("C directory").unwrap_or("."));
    } else if tar_mode(call, "c create") {
        let archive = call.value("f file").or_else(|| tar_mode(call, "f").then(|| call.operand(1)));
        pack_into(machine, archive.unwrap_or("-"));
    }
    call.unknown_output()
}

pub fn zip(machine: &mut Machine, call: &Call) -> String {
    pack_into(machine, call.operand(0));
    call.unknown_output()
}

/// Not recorded as a new file, or undo would delete what may be the only copy of its contents.
fn pack_into(machine: &mut Machine, archive: &str) {
    if archive != "-" && !archive.starts_with("/dev/") {
        machine.fill_folder(partial::parent(archive));
    }
}

/// Each file makes way for its packed or unpacked form.
pub fn compress(machine: &mut Machine, call: &Call) -> String {
    if call.reads || call.has("r") {
        return call.unknown_output();
    }
    let unpacks = call.name.contains("un") || call.has("d decompress");
    let ending = match call.name.trim_start_matches("un") {
        "gzip" | "gunzip" => ".gz",
        "bzip2" | "bunzip2" => ".bz2",
        "xz" => ".xz",
        _ => ".zst",
    };
    for path in call.operands.iter().filter(|path| *path != "-") {
        let result = if unpacks {
            partial::split_extension(path).0.to_owned()
        } else {
            format!("{path}{ending}")
        };
        let result = call.value("o").unwrap_or(&result);
        if call.has("k keep") || (ending == ".zst" && !call.has("rm")) {
            pack_into(machine, result);
        } else {
            machine.rename_unauthored(path, result);
        }
    }
    call.unknown_output()
}

pub fn unzip(machine: &mut Machine, call: &Call) -> String {
    if !call.reads {
        machine.fill_folder(call.value("d").unwrap_or("."));
    }
    call.unknown_output()
}
