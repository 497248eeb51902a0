//! Running a command, for a bounded time and with a bounded output.

use std::io::Read;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::output::Output;
use super::secret_diffs::SecretDiffs;
use super::{Intent, Job, Plan};
use crate::agent::events::Event;
use crate::agent::provider::keys;
use crate::host::Host;
use crate::shell::{CommandLine, Dialect};
use crate::sys::{process, sandbox, tree};

/// The name of the call that runs a delegate's check.
pub const CHECK: &str = "check";

const LONGEST_TIMEOUT: u64 = 3600;
/// How long output may still come from what the shell has left behind.
const LINGER: Duration = Duration::from_millis(500);
const LONGEST_LINE: usize = 1 << 20;

/// Nobody is there to close either. Git goes on with the message that it has, or stops if it has none.
const EDITORS_THAT_ACCEPT: &str = "GIT_EDITOR GIT_SEQUENCE_EDITOR";
const EDITORS: &str =
    "EDITOR VISUAL GH_EDITOR HGEDITOR JJ_EDITOR KUBE_EDITOR SUDO_EDITOR SVN_EDITOR";
const PAGERS: &str =
    "PAGER GIT_PAGER GH_PAGER MANPAGER AWS_PAGER BAT_PAGER PSQL_PAGER SYSTEMD_PAGER";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    command: String,
    #[serde(default)]
    timeout: u64,
}

pub fn prepare(job: Job<'_>) -> Result<Plan<'_>> {
    let Arguments { command: text, timeout } = job.arguments()?;
    let usual = job.worker.crew.settings.options.command_timeout;
    let seconds = if timeout == 0 { usual } else { timeout.min(LONGEST_TIMEOUT.max(usual)) };
    let dialect = if process::lacks_bash() { Dialect::PowerShell } else { Dialect::Bash };
    let intent = Intent::Command(CommandLine { text: text.clone(), dialect });
    Ok(Plan::new(intent, move || run(job, &text, seconds)))
}

fn run(job: Job, line: &str, seconds: u64) -> Result<String> {
    let worker = job.worker;
    let mut command = process::best_shell(&with_pipefail(job, line));
    command.current_dir(&worker.crew.settings.cwd);
    command.env(Host::Agent.session_variable, worker.crew.session_id());
    command.envs([("GIT_TERMINAL_PROMPT", "0"), ("NO_COLOR", "1")]);
    for (names, program) in [(EDITORS_THAT_ACCEPT, "true"), (EDITORS, "false"), (PAGERS, "cat")] {
        command.envs(names.split(' ').map(|name| (name, program)));
    }
    for name in keys::VARIABLES {
        command.env_remove(name);
    }
    let mut scratch = None;
    if worker.is_read_only && sandbox::is_available() {
        scratch = Some(tempfile::tempdir()?);
    }
    let result = std::thread::scope(|scope| {
        let (started, start) = mpsc::channel();
        let (_is_running, ended) = mpsc::channel::<()>();
        // A thread cannot leave its sandbox, and the child is told to end when that thread does.
        let writable = scratch.as_ref().map(tempfile::TempDir::path);
        scope.spawn(move || {
            _ = started.send(spawn(command, writable));
            _ = ended.recv();
        });
        let (mut child, pieces) = start.recv()?.context("cannot start the shell")?;
        follow(job, line, &mut child, &pieces, seconds).inspect_err(|_| tree::stop(&mut child))
    });
    let (output, failure) = result?;
    match failure {
        Some(failure) => bail!("{failure}\n{output}"),
        None if output.is_empty() => Ok("(no output)".to_owned()),
        None => Ok(output),
    }
}

/// Or `pytest | tail` would always pass. A check that pipes into grep has chosen grep as its judge.
fn with_pipefail(job: Job, line: &str) -> String {
    if job.call.name == CHECK && !ends_in_grep(line) && !process::lacks_bash() {
        format!("set -o pipefail; {line}")
    } else {
        line.to_owned()
    }
}

fn ends_in_grep(line: &str) -> bool {
    let Some((before, rest)) = line.rsplit_once("grep ") else { return false };
    let words = shlex::split(rest).unwrap_or_default();
    before.trim_end().ends_with('|') && !words.iter().any(|word| word.starts_with('|'))
}

fn spawn(mut command: Command, writable: Option<&Path>) -> Result<(Child, Receiver<Vec<u8>>)> {
    if let Some(folder) = writable {
        command.env("TMPDIR", folder);
        sandbox::write_only_in(folder)?;
    }
    let (mut reader, writer) = std::io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    let child = tree::spawn(&mut command)?;
    let (sender, pieces) = mpsc::sync_channel(4);
    std::thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = reader.read(&mut buffer)
            && sender.send(buffer[..length].to_vec()).is_ok()
        {}
    });
    Ok((child, pieces))
}

/// The output, and how the command failed if it did.
fn follow(
    job: Job,
    line: &str,
    child: &mut Child,
    pieces: &Receiver<Vec<u8>>,
    seconds: u64,
) -> Result<(String, Option<String>)> {
    let worker = job.worker;
    let start = Instant::now();
    let mut output = Output::new(job);
    let mut diffs = SecretDiffs::new(worker, line);
    let mut pending = Vec::new();
    let mut exited = None;
    // Whole lines, so that neither a character nor a key is split.
    let mut show = |bytes: &[u8]| {
        let text = worker.crew.hide(diffs.left_out_of(&String::from_utf8_lossy(bytes)));
        output.push(&text)?;
        worker.tell(Event::Output { id: job.call.id.clone(), text: super::ends_of(&text, 4000) });
        anyhow::Ok(())
    };
    let mut note = "";
    let failure = loop {
        let piece = pieces.recv_timeout(Duration::from_millis(20));
        if let Ok(bytes) = &piece {
            let whole = memchr::memrchr(b'\n', bytes).map(|end| pending.len() + end + 1);
            pending.extend(bytes);
            if let Some(end) = whole.or((pending.len() > LONGEST_LINE).then_some(pending.len())) {
                show(pending.drain(..end).as_slice())?;
            }
        }
        let is_closed = piece == Err(RecvTimeoutError::Disconnected);
        if let Some(status) = child.try_wait()? {
            if !is_closed && exited.get_or_insert_with(Instant::now).elapsed() < LINGER {
                continue;
            } else if !is_closed {
                tree::stop(child);
                note = "\n[fable-agent: a background process was stopped; to leave one running, redirect its output]";
            }
            break (!status.success()).then(|| {
                status.code().map_or_else(|| status.to_string(), |code| format!("exit code {code}"))
            });
        } else if job.cancel.is_cancelled() {
            tree::stop(child);
            break Some("the user interrupted this command".to_owned());
        } else if start.elapsed().as_secs() >= seconds {
            tree::stop(child);
            break Some(format!(
                "timed out after {seconds} s, and was stopped with all that it had started"
            ));
        } else if is_closed {
            std::thread::sleep((start.elapsed() / 8).min(Duration::from_millis(20)));
        }
    };
    show(&pending)?;
    Ok((output.finish() + note, failure))
}
