//! Has Claude Code fetch its own figures. fable opens no connection, and never sees the login.
//!
//! Asking too often gets an account blocked from the endpoint for hours, and the client does not
//! hold back by itself. So all sessions share one stamp, and failed attempts count.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::Week;
use crate::host::Folders;
use crate::host::claude::usage::{self, Usage};
use crate::store::quota;
use crate::sys::clock::{self, HOUR};
use crate::sys::{env, files, lock, process};
use crate::ui::text;

const STAMP: &str = "state/.week-asked";
/// A file, so that a client which outlasts the wait still has somewhere to write. It is the lock too.
const ANSWER: &str = "state/.week-answer";
const AFTER_SUCCESS: u64 = 600;
const AFTER_FAILURE: u64 = HOUR;

#[derive(Clone, Copy)]
pub struct Wait(Duration);

impl Wait {
    /// `/fable week` must answer within the hook's timeout.
    pub const FOR_A_PERSON: Self = Self(Duration::from_secs(8));
    pub const IN_BACKGROUND: Self = Self(Duration::from_mins(1));
}

#[derive(Default, Serialize, Deserialize)]
struct Stamp {
    at: u64,
    has_failed: bool,
}

pub(super) fn is_stale(week: &Week) -> bool {
    week.fable.is_none_or(|figure| week.now >= figure.reading.time + AFTER_SUCCESS)
}

pub(super) fn ask(folders: &Folders, wait: Wait) -> Result<Usage> {
    let client = client().context("`claude` is not on the PATH")?;
    let path = folders.generated(ANSWER);
    let answer = files::open_private(&path, OpenOptions::new().write(true).create(true))?;
    ensure!(lock::try_acquire(&answer, false), "it is being asked already");
    let now = clock::now();
    let last: Stamp = quota::load(folders, STAMP).unwrap_or_default();
    let pause = if last.has_failed { AFTER_FAILURE } else { AFTER_SUCCESS };
    if now.abs_diff(last.at) < pause {
        let left = text::duration((pause - now.abs_diff(last.at)) as f64);
        bail!("it was asked lately, and may be asked again in {left}");
    }
    quota::save(folders, STAMP, &Stamp { at: now, has_failed: true })?;
    answer.set_len(0)?;
    let mut command = Command::new(client);
    // Away from any project, whose settings have no say in this.
    command.args(usage::ASK_ARGUMENTS.split(' ')).current_dir(folders.own("state"));
    for name in ["CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", folders.host.session_variable] {
        command.env_remove(name);
    }
    // A handle of its own, which does not carry the lock.
    let output = OpenOptions::new().append(true).open(&path)?;
    command.stdin(Stdio::piped()).stdout(output).stderr(Stdio::null());
    let mut child = process::apart(&mut command).spawn().context("it could not be started")?;
    _ = child.stdin.take().map(|mut input| writeln!(input, "{}", usage::ASK));
    // It is never killed: it may be renewing the login, with a token that works only once.
    let started = Instant::now();
    while child.try_wait()?.is_none() {
        ensure!(started.elapsed() < wait.0, "it has not answered yet");
        std::thread::sleep(Duration::from_millis(20));
    }
    _ = lock::release(&answer);
    let stored = usage::stored(folders, clock::now());
    // The client answers from its own file while that is under a minute old.
    let is_fresh = stored.fable.or(stored.all_models).is_some_and(|one| one.time + 60 >= now);
    let output = files::read_text(&path)?.unwrap_or_default();
    let usage = if is_fresh { Some(stored) } else { usage::answered(&output, clock::now()) };
    let usage = usage.context("it gave none")?;
    quota::save(folders, STAMP, &Stamp { at: now, has_failed: false })?;
    Ok(usage)
}

/// On Linux, a hook can find the running client when it is not on the `PATH`.
fn client() -> Option<PathBuf> {
    let running = || std::fs::read_link(format!("/proc/{}/exe", env::variable("CLAUDE_PID")?)).ok();
    process::locate("claude").or_else(running)
}

/// Starts `fable week` in the background, and does not wait for it.
pub fn start_update(may_ask: bool) -> Result<()> {
    let mut command = Command::new(env::current_program()?);
    let work = if may_ask { "refresh" } else { "estimate" };
    command.args(["week", "--host", "claude", "--background", work]);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    process::apart(&mut command).spawn().context("cannot start the week's update")?;
    Ok(())
}
