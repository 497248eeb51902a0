//! Running a command, for a bounded time and with a bounded output.

use std::io::Read;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::Job;
use super::output::Output;
use crate::agent::events::{Event, Subject};
use crate::agent::provider::keys;
use crate::gate::event::Action;
use crate::host::Host;
use crate::sys::{process, sandbox, tree};

const LONGEST_TIMEOUT: u64 = 3600;
/// How long output may still come from what the shell has left behind.
const LINGER: Duration = Duration::from_millis(500);
const LONGEST_LINE: usize = 1 << 20;

#[derive(Deserialize)]
struct Arguments {
    command: String,
    timeout: Option<u64>,
}

pub fn run(job: &Job) -> Result<String> {
    let Arguments { command: line, timeout } = job.arguments()?;
    let (worker, settings) = (job.worker, &job.worker.crew.settings);
    let read = if process::lacks_bash() { Action::powershell } else { Action::bash };
    job.authorize(vec![read(line.clone())], &Subject::new(&line, format!("the command `{line}`")))?;
    let mut command = process::best_shell(&line);
    command.current_dir(&settings.cwd).env(Host::Agent.session_variable, worker.crew.session_id());
    command.envs([("PAGER", "cat"), ("GIT_TERMINAL_PROMPT", "0"), ("NO_COLOR", "1")]);
    keys::VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
    let scratch =
        (worker.is_read_only && sandbox::is_available()).then(tempfile::tempdir).transpose()?;
    let usual = settings.options.command_timeout;
    let seconds = timeout
        .filter(|seconds| *seconds > 0)
        .map_or(usual, |seconds| seconds.min(LONGEST_TIMEOUT.max(usual)));
    let result = std::thread::scope(|scope| {
        let ((started, start), (_is_running, ended)) = (mpsc::channel(), mpsc::channel::<()>());
        // A thread cannot leave its sandbox, and the child is told to end when that thread does.
        let writable = scratch.as_ref().map(tempfile::TempDir::path);
        scope.spawn(move || {
            _ = started.send(spawn(command, writable));
            _ = ended.recv();
        });
        let (mut child, pieces) = start.recv()?.context("cannot start the shell")?;
        follow(job, &mut child, &pieces, seconds).inspect_err(|_| tree::stop(&mut child))
    });
    worker.after_change(job.call);
    let (output, failure) = result?;
    match failure {
        Some(failure) => bail!("{failure}\n{output}"),
        None if output.is_empty() => Ok("(no output)".to_owned()),
        None => Ok(output),
    }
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
    job: &Job,
    child: &mut Child,
    pieces: &Receiver<Vec<u8>>,
    seconds: u64,
) -> Result<(String, Option<String>)> {
    let (worker, start) = (job.worker, Instant::now());
    let (mut output, mut pending, mut exited) = (Output::new(job), Vec::new(), None);
    // Whole lines, so that neither a character nor a key is split.
    let mut show = |bytes: &[u8]| {
        let text = worker.crew.hide(String::from_utf8_lossy(bytes).into_owned());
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
        } else if worker.cancel.is_cancelled() {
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
