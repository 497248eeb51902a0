//! File locks with a bounded wait. The system drops a lock with its process, so none goes stale.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

/// A hook holds a lock for microseconds, but on a loaded machine it may wait long for a core.
pub const HOOK_WAIT: Duration = Duration::from_secs(2);
pub const COMMAND_WAIT: Duration = Duration::from_secs(10);

pub fn acquire(file: &File, wait: Duration) -> Result<()> {
    let start = Instant::now();
    let mut pause = Duration::from_micros(100);
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(_) if start.elapsed() >= wait => bail!("another process holds its lock"),
            Err(_) => std::thread::sleep(pause),
        }
        pause = (pause * 2).min(Duration::from_millis(10));
    }
}

/// Locks a folder until the result is dropped. Locking the folder itself leaves no file behind.
pub fn folder(path: &Path) -> Result<File> {
    let lock = || -> Result<File> {
        let folder = File::open(path)?;
        acquire(&folder, COMMAND_WAIT)?;
        Ok(folder)
    };
    lock().with_context(|| format!("cannot lock {}", path.display()))
}
