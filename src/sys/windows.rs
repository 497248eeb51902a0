//! What Windows does its own way. `unix.rs` has the same functions.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Seek, Write};
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::process::Command;

use windows_sys::Win32::Foundation::{ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_DELETE_ON_CLOSE, LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx,
    UnlockFile,
};
use windows_sys::Win32::System::IO::OVERLAPPED;

use super::{clock, env, process};

/// A new file takes its folder's access list, which in a profile is the user's alone.
pub fn open(path: &Path, options: &mut OpenOptions, _: u32) -> io::Result<File> {
    // A handle that can only append cannot be locked.
    options.read(true).open(path)
}

pub fn make_private_folders(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)
}

pub fn keep_owner(_: &File, _: &fs::Metadata) {}

/// Only undo makes one here, to put back a link that the user had.
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    if link.with_file_name(target).is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    }
}

pub fn mode_of(metadata: &fs::Metadata) -> u32 {
    if metadata.permissions().readonly() { 0o444 } else { 0o644 }
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = fs::metadata(path)?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    fs::set_permissions(path, permissions)
}

/// The standard library does not give a file's number here.
pub fn is_same_file(one: &fs::Metadata, other: &fs::Metadata) -> bool {
    let marks = |file: &fs::Metadata| (file.creation_time(), file.last_write_time(), file.len());
    marks(one) == marks(other)
}

pub fn shared_inode(_: &fs::Metadata) -> Option<u64> {
    None
}

pub fn overwrite(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    file.rewind()?;
    file.write_all(bytes)
}

pub fn identity_and_times(metadata: &fs::Metadata) -> (u64, u64, i64) {
    let written = metadata.modified().map_or(0, clock::nanoseconds);
    (metadata.creation_time(), written, written.cast_signed())
}

pub fn may_write(path: &Path) -> bool {
    path.exists()
}

fn busy_if(error: io::Error, code: u32) -> TryLockError {
    // A file that is on its way out also denies access.
    let is_busy = error.raw_os_error() == Some(code.cast_signed())
        || error.kind() == io::ErrorKind::PermissionDenied;
    if is_busy { TryLockError::WouldBlock } else { TryLockError::Error(error) }
}

/// A lock here keeps even readers out, so it is put on a byte far past the file's end.
const LOCKED_BYTE_HIGH: u32 = 1 << 30;

#[expect(unsafe_code)]
pub fn release(file: &File) -> io::Result<()> {
    // SAFETY: the handle is open.
    let is_done = unsafe { UnlockFile(file.as_raw_handle(), 0, LOCKED_BYTE_HIGH, 1, 0) } != 0;
    if is_done { Ok(()) } else { Err(io::Error::last_os_error()) }
}

#[expect(unsafe_code)]
pub fn try_lock(file: &File, is_shared: bool) -> Result<(), TryLockError> {
    let mut place = OVERLAPPED::default();
    place.Anonymous.Anonymous.OffsetHigh = LOCKED_BYTE_HIGH;
    let flags = LOCKFILE_FAIL_IMMEDIATELY | if is_shared { 0 } else { LOCKFILE_EXCLUSIVE_LOCK };
    // SAFETY: the handle is open, and the call is over before `place` goes.
    if unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &raw mut place) } == 0 {
        return Err(busy_if(io::Error::last_os_error(), ERROR_LOCK_VIOLATION));
    }
    Ok(())
}

/// A folder cannot be locked, so this holds a file in it that goes when it is closed.
pub fn try_lock_folder(path: &Path) -> Result<File, TryLockError> {
    let mut options = OpenOptions::new();
    options.write(true).create(true).share_mode(0).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    options.open(path.join(".fable-lock")).map_err(|error| busy_if(error, ERROR_SHARING_VIOLATION))
}

/// Git's. The `bash` on `PATH` is usually WSL's, which sees other files.
pub fn bash() -> Option<PathBuf> {
    let beside_git = || {
        process::locate("git")?
            .ancestors()
            .map(|top| top.join("bin/bash.exe"))
            .find(|file| file.is_file())
    };
    env::variable("CLAUDE_CODE_GIT_BASH_PATH").map(PathBuf::from).or_else(beside_git)
}

pub fn stopping_signals() -> impl Iterator<Item = std::ffi::c_int> {
    [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM].into_iter()
}

#[cfg(feature = "agent")]
pub fn on_signal(react: impl Fn() + Send + 'static) -> anyhow::Result<()> {
    let flag = process::stop_on_signals()?;
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(std::time::Duration::from_millis(250));
            if flag.swap(false, std::sync::atomic::Ordering::Relaxed) {
                react();
            }
        }
    });
    Ok(())
}

/// A process cannot become another here, so this one waits, and leaves Ctrl-C to that.
pub fn hand_over(command: &mut Command) -> io::Result<u8> {
    _ = process::stop_on_signals();
    Ok(command.status()?.code().and_then(|code| code.try_into().ok()).unwrap_or(1))
}

/// Keeps a program out of reach of what ends its parent, such as Ctrl-C or a hook's timeout.
#[expect(unsafe_code, reason = "the standard library hands every inheritable handle to a child")]
pub fn apart(command: &mut Command) -> &mut Command {
    use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
    use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW};

    // A child that held our output open would keep the client waiting for its end.
    for handle in [io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        // SAFETY: the call only clears a flag, and fails harmlessly on a handle that is not open.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    let flags = CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW;
    std::os::windows::process::CommandExt::creation_flags(command, flags)
}
