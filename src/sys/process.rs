//! Asking another program a short question, without waiting for ever.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::native;
#[cfg(feature = "agent")]
pub use super::native::on_signal;
pub use super::native::{apart, hand_over};

/// What the shell reader needs of a thread that it runs on.
#[cfg(feature = "agent")]
pub const STACK: usize = 8 << 20;
pub const PATIENCE: Duration = Duration::from_secs(15);

/// The file that a shell would run for `program`.
pub fn locate(program: &str) -> Option<PathBuf> {
    which::which_all(program).ok()?.find(|path| path.is_absolute())
}

/// A flag that a stopping signal sets.
pub fn stop_on_signals() -> Result<Arc<AtomicBool>> {
    let flag = Arc::new(AtomicBool::new(false));
    for signal in native::stopping_signals() {
        signal_hook::flag::register(signal, flag.clone())?;
    }
    Ok(flag)
}

/// A program by its name. Windows would by itself find only an `.exe`, and npm installs a `.cmd`.
pub fn named(program: &str) -> Command {
    Command::new(cfg!(windows).then(|| locate(program)).flatten().unwrap_or_else(|| program.into()))
}

/// A command line, for the shell in which Claude Code runs its own.
pub fn shell(line: &str) -> Command {
    if cfg!(unix) { bash_like("/bin/sh".into(), line) } else { best_shell(line) }
}

/// Whether [`best_shell`] is PowerShell, as it is on Windows without Git Bash.
pub fn lacks_bash() -> bool {
    cfg!(windows) && native::bash().is_none()
}

/// A command line as a model writes it.
pub fn best_shell(line: &str) -> Command {
    native::bash().map_or_else(|| powershell(line), |bash| bash_like(bash, line))
}

pub fn powershell(line: &str) -> Command {
    let mut command = Command::new(locate("pwsh").unwrap_or_else(|| "powershell".into()));
    command.args(["-NoProfile", "-NonInteractive", "-Command"]);
    command.arg(format!("[Console]::OutputEncoding = [Text.UTF8Encoding]::new(); {line}"));
    command
}

fn bash_like(program: PathBuf, line: &str) -> Command {
    let mut command = Command::new(program);
    if cfg!(windows) {
        // Git Bash reads its arguments by rules of its own, which halve backslashes.
        command.env("FABLE_LINE", line).args(["-c", r#"eval "$FABLE_LINE""#]);
    } else {
        command.args(["-c", line]);
    }
    command
}

pub fn piped(command: &mut Command) -> &mut Command {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped())
}

/// Writes on a thread, since a child may not read until its own output has been read.
pub fn feed(child: &mut Child, input: Vec<u8>) {
    if let Some(mut stdin) = child.stdin.take() {
        std::thread::spawn(move || stdin.write_all(&input));
    }
}

/// Reads on a thread, so that the caller can give up on a pipe that a grandchild keeps open.
pub fn drain(pipe: Option<impl Read + Send + 'static>) -> mpsc::Receiver<Vec<u8>> {
    drain_end(pipe, 64 << 20)
}

/// The same, keeping the last `most` bytes and at most as many before them.
pub fn drain_end(pipe: Option<impl Read + Send + 'static>, most: usize) -> mpsc::Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        if let Some(mut pipe) = pipe {
            while pipe.by_ref().take(most as u64).read_to_end(&mut bytes).is_ok_and(|n| n == most) {
                bytes.drain(..bytes.len() - most);
            }
        }
        sender.send(bytes)
    });
    receiver
}

pub fn output(command: &mut Command, input: &[u8]) -> Result<Output> {
    let mut child = piped(command).spawn()?;
    feed(&mut child, input.to_vec());
    let stdout = drain(child.stdout.take());
    let stderr = drain(child.stderr.take());
    let start = Instant::now();
    // Its output ends with it, nearly always, so there is no need to poll meanwhile.
    let mut early = stdout.recv_timeout(Duration::from_millis(500)).ok();
    while start.elapsed() < PATIENCE {
        if let Some(status) = child.try_wait()? {
            let collect = |pipe: &mpsc::Receiver<Vec<u8>>| {
                pipe.recv_timeout(Duration::from_secs(2)).unwrap_or_default()
            };
            let stdout = early.take().unwrap_or_else(|| collect(&stdout));
            return Ok(Output { status, stdout, stderr: collect(&stderr) });
        }
        std::thread::sleep(Duration::from_micros(if early.is_some() { 100 } else { 2000 }));
    }
    child.kill()?;
    child.wait()?;
    bail!("it did not answer within {} seconds", PATIENCE.as_secs())
}
