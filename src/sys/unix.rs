//! What Linux and macOS do their own way. `windows.rs` has the same functions.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions, TryLockError};
use std::io;
pub use std::os::unix::fs::symlink;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

/// `mode` is for a file that this makes.
pub fn open(path: &Path, options: &mut OpenOptions, mode: u32) -> io::Result<File> {
    // Without this flag, opening a named pipe would wait for a writer.
    options.mode(mode).custom_flags(libc::O_NONBLOCK).open(path)
}

pub fn make_private_folders(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

pub fn keep_owner(file: &File, old: &fs::Metadata) {
    // Only root can give a file away, and for anyone else there is nothing to keep.
    _ = std::os::unix::fs::fchown(file, Some(old.uid()), Some(old.gid()));
}

pub fn mode_of(metadata: &fs::Metadata) -> u32 {
    metadata.mode() & 0o7777
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

pub fn is_same_file(one: &fs::Metadata, other: &fs::Metadata) -> bool {
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}

/// The inode of a file that has other names too.
pub fn shared_inode(metadata: &fs::Metadata) -> Option<u64> {
    (metadata.nlink() > 1).then(|| metadata.ino())
}

/// Writes over the start of a file, in one system call.
pub fn overwrite(file: &File, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, 0)
}

/// The inode, and when the file last changed and was last written, in nanoseconds.
pub fn identity_and_times(metadata: &fs::Metadata) -> (u64, u64, i64) {
    let time = |seconds: i64, rest: i64| seconds.wrapping_mul(1_000_000_000).wrapping_add(rest);
    let changed = time(metadata.ctime(), metadata.ctime_nsec()).cast_unsigned();
    (metadata.ino(), changed, time(metadata.mtime(), metadata.mtime_nsec()))
}

pub fn may_write(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

pub fn try_lock(file: &File, is_shared: bool) -> Result<(), TryLockError> {
    if is_shared { file.try_lock_shared() } else { file.try_lock() }
}

pub fn release(file: &File) -> io::Result<()> {
    file.unlock()
}

/// Locking the folder itself leaves no file behind.
pub fn try_lock_folder(path: &Path) -> Result<File, TryLockError> {
    let folder = File::open(path).map_err(TryLockError::Error)?;
    folder.try_lock().map(|()| folder)
}

#[expect(clippy::unnecessary_wraps, reason = "Windows may have none")]
pub fn bash() -> Option<PathBuf> {
    Some(super::process::locate("bash").unwrap_or_else(|| "/bin/sh".into()))
}

/// Ctrl-C, a request to terminate, and a hang-up, which under `nohup` is meant to change nothing.
pub fn stopping_signals() -> impl Iterator<Item = libc::c_int> {
    let hang_up = Some(libc::SIGHUP).filter(|one| !is_ignored(*one));
    [libc::SIGINT, libc::SIGTERM].into_iter().chain(hang_up)
}

/// Calls `react` on a thread of its own at each stopping signal.
#[cfg(feature = "agent")]
pub fn on_signal(react: impl Fn() + Send + 'static) -> io::Result<()> {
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

/// Becomes another program, so that signals and the terminal are its own.
pub fn hand_over(command: &mut Command) -> std::io::Result<u8> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

/// Keeps a program out of reach of what ends its parent, such as Ctrl-C or a hook's timeout.
pub fn apart(command: &mut Command) -> &mut Command {
    std::os::unix::process::CommandExt::process_group(command, 0)
}
