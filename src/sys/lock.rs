//! Locks. The wait for a file's is bounded, and the system drops it with its process, so none goes stale.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::native;
pub use super::native::release;

/// A hook holds a lock for microseconds, but on a loaded machine it may wait long for a core.
pub const HOOK_WAIT: Duration = Duration::from_secs(2);
pub const COMMAND_WAIT: Duration = Duration::from_secs(10);

/// A thread that has crashed must not take the others with it.
pub trait Hold<T> {
    fn hold(&self) -> MutexGuard<'_, T>;
}

impl<T> Hold<T> for Mutex<T> {
    fn hold(&self) -> MutexGuard<'_, T> {
        self.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn acquire(file: &File, wait: Duration) -> Result<()> {
    patiently(wait, || native::try_lock(file, false))
}

/// Without waiting.
pub fn try_acquire(file: &File, is_shared: bool) -> bool {
    native::try_lock(file, is_shared).is_ok()
}

/// Locks a folder until the result is dropped.
pub fn folder(path: &Path) -> Result<File> {
    patiently(COMMAND_WAIT, || native::try_lock_folder(path))
        .with_context(|| format!("cannot lock {}", path.display()))
}

fn patiently<T>(wait: Duration, attempt: impl Fn() -> Result<T, TryLockError>) -> Result<T> {
    let start = Instant::now();
    let mut pause = Duration::from_micros(100);
    loop {
        match attempt() {
            Ok(lock) => return Ok(lock),
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(_) if start.elapsed() >= wait => bail!("another process holds its lock"),
            Err(_) => std::thread::sleep(pause),
        }
        pause = (pause * 2).min(Duration::from_millis(10));
    }
}
