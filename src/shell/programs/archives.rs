//! Archives. What they hold cannot be seen, but the folder that it lands in can.

use super::{Call, Machine};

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
    }
    call.unknown_output()
}

pub fn unzip_lists(call: &Call) -> bool {
    call.has("l p t v Z")
}

pub fn unzip(machine: &mut Machine, call: &Call) -> String {
    if !unzip_lists(call) {
        machine.fill_folder(call.value("d").unwrap_or("."));
    }
    call.unknown_output()
}
