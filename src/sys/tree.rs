//! Stopping a child together with everything that it started.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

const GRACE: Duration = Duration::from_secs(1);

/// Gives the child a session of its own, away from the terminal. On Linux it also adopts its orphans,
/// so that they can be found, and is told if the thread that started it is killed outright.
#[expect(unsafe_code)]
pub fn spawn(command: &mut Command) -> std::io::Result<Child> {
    // SAFETY: between fork and exec this makes only system calls that neither allocate nor lock.
    unsafe {
        command.pre_exec(|| {
            rustix::process::setsid()?;
            #[cfg(target_os = "linux")]
            {
                rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
                rustix::process::set_parent_process_death_signal(Some(Signal::TERM))?;
            }
            Ok(())
        });
    }
    command.spawn()
}

/// Codex runs each command in a session of its own, so signalling the group would miss them.
pub fn stop(child: &mut Child) {
    let root = Pid::from_child(child);
    let mut members = family(vec![root]);
    signal(&members, Signal::TERM);
    let start = Instant::now();
    while start.elapsed() < GRACE && matches!(child.try_wait(), Ok(None)) {
        std::thread::sleep(Duration::from_millis(10));
    }
    members = family(members);
    signal(&members, Signal::KILL);
    _ = child.wait();
}

fn signal(members: &[Pid], signal: Signal) {
    for member in members {
        // A group that a member leads may hold orphans, whom no walk by parent would find.
        _ = kill_process_group(*member, signal);
        _ = kill_process(*member, signal);
    }
}

/// `members` and all their descendants.
fn family(mut members: Vec<Pid>) -> Vec<Pid> {
    let processes = parents();
    let mut next = 0;
    while let Some(member) = members.get(next).map(|member| member.as_raw_pid()) {
        let children = processes
            .iter()
            .filter(|(_, parent)| *parent == member)
            .filter_map(|(id, _)| Pid::from_raw(*id));
        let new: Vec<Pid> = children.filter(|child| !members.contains(child)).collect();
        members.extend(new);
        next += 1;
    }
    members
}

/// Each process's id and its parent's.
fn parents() -> Vec<(i32, i32)> {
    if cfg!(target_os = "linux") {
        let pair = |entry: std::fs::DirEntry| {
            let id = entry.file_name().to_str()?.parse().ok()?;
            let stat = std::fs::read(entry.path().join("stat")).ok()?;
            Some((
                id,
                String::from_utf8_lossy(&stat)
                    .rsplit_once(')')?
                    .1
                    .split_whitespace()
                    .nth(1)?
                    .parse()
                    .ok()?,
            ))
        };
        return crate::sys::files::entries("/proc".as_ref()).filter_map(pair).collect();
    }
    let listing = Command::new("ps")
        .args(["-A", "-o", "pid=", "-o", "ppid="])
        .output()
        .map(|output| output.stdout)
        .unwrap_or_default();
    let numbers: Vec<i32> = String::from_utf8_lossy(&listing)
        .split_whitespace()
        .filter_map(|number| number.parse().ok())
        .collect();
    numbers.as_chunks().0.iter().map(|[id, parent]| (*id, *parent)).collect()
}
