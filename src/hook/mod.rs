//! The hook: payload in, verdict out. This is the one place that fails open.

mod command;
#[cfg(feature = "fuzz")]
pub mod fuzzing;
pub mod statusline;

use std::io::{self, Read, Write};
use std::panic::{self, AssertUnwindSafe};

use anyhow::{Result, anyhow, ensure};

use crate::engine::{self, Context};
use crate::gate::{Decision, Verdict};
use crate::host::{self, Folders, Host, Payload, reply};
use crate::store::{log, switch};
use crate::sys::content::decode;

const LARGEST_PAYLOAD: u64 = 256 << 20;
/// To the client this exit code blocks the tool, so nothing else in the program may use it.
const DENY: u8 = 2;

/// Answers the payload on standard input, and returns the exit code.
pub fn run(named: Option<Host>) -> u8 {
    // A panic's own text may quote the command, which may hold a secret.
    panic::set_hook(Box::new(|_| {}));
    let mut origin = (named.unwrap_or(Host::Claude), String::new());
    let answer = panic::catch_unwind(AssertUnwindSafe(|| answer(named, &mut origin)));
    answer.unwrap_or_else(|_| Err(anyhow!("the hook panicked"))).unwrap_or_else(|error| {
        if let Some(folders) = Folders::of(origin.0).ok().filter(switch::is_active) {
            log::fail_open(&folders, &origin.1, "hook", &format!("{error:#}"));
        }
        0
    })
}

fn read_input() -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(16 << 10);
    io::stdin().lock().take(LARGEST_PAYLOAD + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= LARGEST_PAYLOAD,
        "the payload is larger than {} MB",
        LARGEST_PAYLOAD >> 20
    );
    Ok(bytes)
}

fn answer(named: Option<Host>, origin: &mut (Host, String)) -> Result<u8> {
    let bytes = read_input()?;
    let text = decode(&bytes);
    let payload = Payload::parse(&text)?;
    let host = named.unwrap_or_else(|| host::sender(&payload));
    *origin = (host, payload.text("session_id").unwrap_or_default());
    if let Some(words) = host::claude::typed_command(&payload) {
        _ = writeln!(
            io::stdout(),
            "{}",
            reply::instead_of_command(&command::answer(&words, &payload))
        );
        return Ok(0);
    }
    let context = Context::live(Folders::of(host)?);
    let mut decision = Decision::default();
    for event in host::events(host, &payload) {
        decision.absorb(engine::handle(&event, &context));
    }
    // With nobody listening, the exit code alone still carries a denial.
    if let Some(json) = reply::json(&decision, &payload)? {
        _ = io::stdout().write_all((json + "\n").as_bytes());
    }
    let Some(reason) = decision.reason_for(Verdict::Deny) else {
        return Ok(0);
    };
    _ = io::stderr().write_all((reason + "\n").as_bytes());
    Ok(DENY)
}
