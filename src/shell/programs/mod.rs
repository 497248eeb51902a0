//! What programs do with their arguments. `table` has one row for each; the other files hold the
//! behaviours that rows share or that need more than a row.

mod archives;
mod call;
mod copying;
mod editors;
mod git;
mod git_looking;
mod git_settings;
mod interpreters;
mod listing;
mod looking;
mod printing;
mod purpose;
mod runners;
mod sed;
mod table;
mod wrappers;

use super::bash::eval::Machine;
use super::{Nature, Purpose};
use crate::shell::partial;
use call::Call;

pub struct Program {
    /// Separated by spaces, as are all the lists in a row.
    names: &'static str,
    /// The options that take a value; see [`Call::parse`].
    grammar: &'static str,
    access: Access,
    /// Records the program's changes to files, and returns what it prints.
    follow: fn(&mut Machine, &Call) -> String,
}

/// Whether a call changes anything besides the files that `follow` records.
#[derive(Clone, Copy)]
enum Access {
    Reads,
    /// Reads, unless one of these options is given.
    ReadsUnless(&'static str),
    /// Reads if its operands start with one of these subcommands, in which `:` joins two words.
    ReadsFor(&'static str),
    ReadsIf(fn(&Call) -> bool),
    Changes,
    /// Harms the machine in the way described if the test holds, and otherwise changes things.
    DestroysIf(fn(&Call) -> bool, &'static str),
}

/// Follows one program and returns what it prints.
pub fn run(machine: &mut Machine, program: &str, arguments: &[String], input: &str) -> String {
    if let Some(output) = interpreters::typed_script(machine, program, arguments, input) {
        return output;
    }
    let name = canonical_name(program);
    let row = table::find(name);
    let mut call = Call::parse(name, row.grammar, arguments, input);
    // `./ls` is somebody's script, whatever it is called.
    let is_system_program = !program.contains('/')
        || matches!(
            partial::parent(program),
            "/bin" | "/usr/bin" | "/usr/local/bin" | "/opt/homebrew/bin"
        );
    machine.serves(if is_system_program { purpose::of(&call) } else { Purpose::Work });
    let asks_about_itself = match arguments {
        [only] if only == "--version" => partial::is_known(program),
        [only] if only == "--help" => !row.names.is_empty(),
        _ => false,
    };
    if asks_about_itself && is_system_program {
        return call.unknown_output();
    }
    call.reads = match row.access {
        Access::Reads => true,
        Access::ReadsUnless(options) => !call.has(options),
        Access::ReadsFor(subcommands) => call.starts_with_any(subcommands),
        Access::ReadsIf(test) => test(&call),
        Access::Changes | Access::DestroysIf(..) => false,
    };
    match row.access {
        _ if is_system_program && call.reads => {}
        Access::DestroysIf(test, harm) if test(&call) => {
            machine.starts(name, arguments, Nature::Destructive(harm));
        }
        _ => machine.starts(name, arguments, Nature::Other),
    }
    if table::retypes(name) {
        machine.retypes();
    }
    if machine.notes_looks() {
        looking::note(machine, &call);
        if looking::is_grep(name) {
            // It prints only the lines that match, which is noted already.
            return machine.without_looks(|machine| (row.follow)(machine, &call));
        }
    }
    (row.follow)(machine, &call)
}

/// `/usr/bin/python3.12` is `python`, and `mkfs.ext4` is `mkfs`.
fn canonical_name(program: &str) -> &str {
    let name = partial::file_name(program).rsplit('\\').next().unwrap_or_default();
    let name = name.strip_suffix(".exe").unwrap_or(name);
    let versioned = |family: &&str| {
        name.strip_prefix(*family)
            .is_some_and(|rest| rest.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.'))
    };
    let family = ["python", "pypy", "perl", "ruby", "pip"].into_iter().find(versioned);
    family.unwrap_or(if name.starts_with("mkfs.") || name.starts_with("newfs_") {
        "mkfs"
    } else {
        name
    })
}
