//! Keeps any command from hanging the hook or overflowing its stack.
//!
//! The parser recurses without a dependable bound, and an overflow aborts the process, which
//! `catch_unwind` cannot see. Ordinary commands are analysed in place. The rest go to a thread whose
//! stack grows with the input, under a deadline; starting it would cost every call a third more.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::bash::eval::Machine;
use super::{Analysis, CommandLine, World};

const LONGEST_COMMAND: usize = 2 << 20;
/// The allowance ends nearly every attempt long before this. An unoptimised build is many times
/// slower, and its verdicts must not depend on how busy the machine is.
const DEADLINE: Duration = Duration::from_secs(if cfg!(debug_assertions) { 300 } else { 3 });

/// What one attempt may use.
#[derive(Clone, Copy)]
pub struct Allowance {
    /// Roughly, bytes of text that may be built or scanned.
    pub work: usize,
    longest_text: usize,
    most_openers: usize,
    most_substitutions: usize,
    /// The hook has no use for them.
    pub notes_looks: bool,
    /// Whether `cd` fails where no folder is known to be. An earlier program may have made one.
    pub cd_may_fail: bool,
}

const IN_PLACE: Allowance = Allowance {
    work: 600_000,
    longest_text: 16 << 10,
    most_openers: 1000,
    most_substitutions: 16,
    notes_looks: false,
    cd_may_fail: false,
};

impl Allowance {
    fn on_thread(self, length: usize) -> Self {
        let longest_text = length.max(64 << 10);
        Self {
            work: 16_000_000 + 128 * length,
            longest_text,
            most_openers: longest_text,
            most_substitutions: usize::MAX,
            ..self
        }
    }

    /// Whether the stack is deep enough to parse `text`, be it the command or text that it builds.
    pub fn can_parse(&self, text: &str) -> bool {
        let openers = || text.bytes().filter(|byte| b"([{!~-".contains(byte)).count();
        let substitutions = || {
            text.as_bytes()
                .windows(2)
                .filter(|pair| matches!(pair, [b'$' | b'<' | b'>', b'(']))
                .count()
        };
        text.len() <= self.longest_text
            && openers() <= self.most_openers
            && substitutions() <= self.most_substitutions
    }
}

pub const TOO_COMPLEX: &str = "the command is too complex to follow to its end";

pub fn analyze(command: &CommandLine, folder: &str, world: &Arc<dyn World>) -> Analysis {
    follow(command, folder, world, IN_PLACE)
}

/// The files and folders that a command may look at.
#[cfg(feature = "agent")]
pub fn looks(command: &CommandLine, folder: &str, world: &Arc<dyn World>) -> Vec<super::Look> {
    let looks = |cd_may_fail| {
        follow(command, folder, world, Allowance { notes_looks: true, cd_may_fail, ..IN_PLACE })
            .looks
    };
    let mut found = looks(false);
    if command.text.contains("cd") || command.text.contains("pushd") {
        found.extend(looks(true));
    }
    found
}

fn follow(
    command: &CommandLine,
    folder: &str,
    world: &Arc<dyn World>,
    first: Allowance,
) -> Analysis {
    if command.text.len() > LONGEST_COMMAND {
        return gave_up("the command is longer than 2 MB");
    }
    let analysis = attempt(command, folder, world.as_ref(), first);
    if analysis.incomplete != Some(TOO_COMPLEX) {
        return analysis;
    }
    let allowance = first.on_thread(command.text.len());
    // Address space only: pages are touched as far as the parser really recurses.
    let stack = (32 << 20) + 1536 * allowance.longest_text;
    let (sender, receiver) = mpsc::channel();
    let command = command.to_owned();
    let folder = folder.to_owned();
    let world = world.clone();
    let work = move || _ = sender.send(attempt(&command, &folder, world.as_ref(), allowance));
    if std::thread::Builder::new().stack_size(stack).spawn(work).is_err() {
        return gave_up("there is not enough memory to parse the command");
    }
    receiver.recv_timeout(DEADLINE).unwrap_or_else(|_| gave_up("parsing the command took too long"))
}

/// A panic makes the command unknown, not the call: a policy that the user chose must still hold.
fn attempt(
    command: &CommandLine,
    folder: &str,
    world: &dyn World,
    allowance: Allowance,
) -> Analysis {
    let run = AssertUnwindSafe(|| Machine::new(folder, world, allowance).analyze(command));
    catch_unwind(run).unwrap_or_else(|_| gave_up(PANICKED))
}

const PANICKED: &str = "the shell analysis failed on this command";

fn gave_up(reason: &'static str) -> Analysis {
    Analysis { incomplete: Some(reason), ..Analysis::default() }
}
