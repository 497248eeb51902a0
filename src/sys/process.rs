//! Asking another program a short question, without waiting for ever.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

pub const PATIENCE: Duration = Duration::from_secs(15);

/// The file that a shell would run for `program`.
pub fn locate(program: &str) -> Option<PathBuf> {
    which::which_all(program).ok()?.find(|path| path.is_absolute())
}

/// Ctrl-C, a request to terminate, and a hang-up, which under `nohup` is meant to change nothing.
fn stopping_signals() -> impl Iterator<Item = libc::c_int> {
    let hang_up = Some(libc::SIGHUP).filter(|one| !is_ignored(*one));
    [libc::SIGINT, libc::SIGTERM].into_iter().chain(hang_up)
}

/// A flag that a stopping signal sets.
pub fn stop_on_signals() -> Result<Arc<AtomicBool>> {
    let flag = Arc::new(AtomicBool::new(false));
    for signal in stopping_signals() {
        signal_hook::flag::register(signal, flag.clone())?;
    }
    Ok(flag)
}

/// Calls `react` on a thread of its own at each stopping signal.
#[cfg(feature = "agent")]
pub fn on_signal(react: impl Fn() + Send + 'static) -> Result<()> {
    let mut signals = signal_hook::iterator::Signals::new(stopping_signals())?;
    std::thread::spawn(move || signals.forever().for_each(|_| react()));
    Ok(())
}

#[expect(unsafe_code)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut present) == 0
            && present.sa_sigaction == libc::SIG_IGN
    }
}

/// A command line, for the system's own shell.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]);
    command
}

/// A command line as a model writes it.
#[cfg(feature = "agent")]
pub fn bash(line: &str) -> Result<Command> {
    let Some(bash) = locate("bash") else { return Ok(shell(line)) };
    let mut command = Command::new(bash);
    command.args(["-c", line]);
    Ok(command)
}

pub fn spawn_piped(command: &mut Command) -> std::io::Result<Child> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
}

/// Writes on a thread, since a child may not read until its own output has been read.
pub fn feed(child: &mut Child, input: Vec<u8>) {
    if let Some(mut stdin) = child.stdin.take() {
        std::thread::spawn(move || stdin.write_all(&input));
    }
}

/// Reads on a thread, so that the caller can give up on a pipe that a grandchild keeps open.
pub fn drain(pipe: Option<impl Read + Send + 'static>) -> mpsc::Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        _ = pipe.map(|mut pipe| pipe.read_to_end(&mut bytes));
        sender.send(bytes)
    });
    receiver
}

pub fn output(command: &mut Command, input: &[u8]) -> Result<Output> {
    let mut child = spawn_piped(command)?;
    feed(&mut child, input.to_vec());
    let (stdout, stderr) = (drain(child.stdout.take()), drain(child.stderr.take()));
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

/// Becomes another program, so that signals and the terminal are its own.
pub fn hand_over(command: &mut Command) -> std::io::Result<u8> {
    Err(std::os::unix::process::CommandExt::exec(command))
}
