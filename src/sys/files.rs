//! Reading and replacing files without losing any.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};

/// No settings, config, instruction or role file is anywhere near this size.
const LARGEST_TEXT: u64 = 8 << 20;
/// Linux gives up on a chain of symlinks at the same length.
const MOST_LINKS: usize = 40;

pub const PRIVATE: u32 = 0o600;
/// On a case-insensitive disk, only the system knows the one true spelling of a path.
pub const SPELLING_VARIES: bool = cfg!(target_os = "macos");

pub fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// A small file's bytes, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    let read = || -> Result<Option<Vec<u8>>> {
        // Without this flag, opening a named pipe would wait for a writer.
        let mut file = match OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path)
        {
            Err(error) if is_missing(&error) => return Ok(None),
            file => file?,
        };
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            bail!("it is not a regular file");
        } else if metadata.len() > LARGEST_TEXT {
            bail!("it is larger than {} MB", LARGEST_TEXT >> 20);
        }
        Ok(Some(read_rest(&mut file, metadata.len())?))
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Reads to the end. Through `take`, the standard library skips two system calls that ask the size.
pub fn read_rest(file: &mut File, expected: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(usize::try_from(expected).unwrap_or(0) + 64);
    file.take(u64::MAX).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The last `most` bytes of a file of any size.
pub fn read_end(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    let mut file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    let length = file.metadata()?.len();
    file.seek(SeekFrom::Start(length.saturating_sub(most)))?;
    let mut bytes = Vec::with_capacity(usize::try_from(length.min(most)).unwrap_or(0) + 1);
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The text of a file that will not be written back.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    Ok(read(path)?.map(|bytes| super::content::decode(&bytes).into_owned()))
}

/// The path with every symlink resolved. Unlike `fs::canonicalize`, the file need not exist.
pub fn real_path(path: &Path) -> PathBuf {
    let mut real = PathBuf::new();
    let mut rest = path.to_owned();
    for _ in 0..MOST_LINKS {
        let mut components = rest.components();
        let mut redirect = None;
        while let Some(component) = components.next() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = real.pop(),
                Component::Normal(name) => {
                    real.push(name);
                    if let Ok(target) = fs::read_link(&real) {
                        real.pop();
                        redirect = Some(target.join(components.as_path()));
                        break;
                    }
                }
                root => real.push(root),
            }
        }
        match redirect {
            Some(redirect) => rest = redirect,
            None if SPELLING_VARIES => return fs::canonicalize(&real).unwrap_or(real),
            None => return real,
        }
    }
    path.to_owned()
}

pub fn real_text(path: &Path) -> String {
    super::paths::text(&real_path(path))
}

/// The file or link that stands where one of a path's folders should be.
pub fn blocking_ancestor(path: &Path) -> Option<&Path> {
    path.ancestors()
        .skip(1)
        .filter(|folder| folder.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir()))
        .last()
}

/// Opens a file that only the user can read, making its folders if they are missing.
pub fn open_private(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    let options = options.mode(PRIVATE).custom_flags(libc::O_NONBLOCK);
    match (options.open(path), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            options.open(path)
        }
        (result, _) => result,
    }
}

/// Replaces the contents of a file, or of the file that a symlink leads to, all at once.
/// It keeps its owner and its mode.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let real = real_path(path);
    let mode = fs::metadata(&real).ok().map(|old| old.mode());
    put_file(&real, bytes, mode)
}

/// Puts a file at `path` all at once, in place of whatever file or link is there.
pub fn put_file(path: &Path, bytes: &[u8], mode: Option<u32>) -> Result<()> {
    swap_in(path, |draft| {
        let mut file = OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(mode.map_or(0o666, |_| PRIVATE))
            .open(draft)?;
        file.write_all(bytes)?;
        if let Ok(old) = fs::symlink_metadata(path) {
            // Only root can give a file away, and for anyone else there is nothing to keep.
            _ = std::os::unix::fs::fchown(&file, Some(old.uid()), Some(old.gid()));
        }
        if let Some(mode) = mode {
            file.set_permissions(Permissions::from_mode(mode & 0o7777))?;
        }
        file.sync_all()
    })
}

pub fn put_link(path: &Path, target: &Path) -> Result<()> {
    swap_in(path, |draft| std::os::unix::fs::symlink(target, draft))
}

/// The draft's name is fixed, so that a rerun clears what a killed run left. Callers hold a lock.
fn draft_of(path: &Path) -> PathBuf {
    let name = super::content::fingerprint(path.file_name().unwrap_or_default().as_encoded_bytes());
    path.with_file_name(format!(".{}-{}.tmp", env!("CARGO_PKG_NAME"), &name[..12]))
}

fn swap_in(path: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let draft = draft_of(path);
    _ = fs::remove_file(&draft);
    let result = path
        .parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| write(&draft))
        .and_then(|()| fs::rename(&draft, path));
    if result.is_err() {
        _ = fs::remove_file(&draft);
    }
    result.with_context(|| format!("cannot write {}", path.display()))
}

/// Clears what a killed write to `path` left beside it.
pub fn remove_draft(path: &Path) {
    _ = fs::remove_file(draft_of(path));
}

/// Removes a file or link, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    remove_draft(path);
    match fs::remove_file(path) {
        Err(error) if !is_missing(&error) => {
            Err(error).with_context(|| format!("cannot remove {}", path.display()))
        }
        _ => Ok(()),
    }
}

/// The entries of a folder; none if it cannot be read.
pub fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// When a file was last written, in seconds since 1970.
pub fn modified(path: &Path) -> Option<u64> {
    fs::symlink_metadata(path)
        .and_then(|metadata| metadata.modified())
        .ok()
        .map(super::clock::seconds)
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

/// Differs after any change to a file, without the file being read.
#[derive(Clone, Copy, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Stamp {
    pub inode: u64,
    /// In nanoseconds. Unlike the time of writing, no program can set it.
    pub changed: u64,
    written: i64,
    size: u64,
}

impl Stamp {
    pub fn of(metadata: &fs::Metadata) -> Self {
        let time = |seconds: i64, rest: i64| seconds.wrapping_mul(1_000_000_000).wrapping_add(rest);
        let changed = time(metadata.ctime(), metadata.ctime_nsec()).cast_unsigned();
        Self {
            inode: metadata.ino(),
            changed,
            written: time(metadata.mtime(), metadata.mtime_nsec()),
            size: metadata.len(),
        }
    }
}

/// Rewrites a file where it is, so that its other names follow. A kill can leave it half-written.
pub fn rewrite(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let rewrite = || {
        let mut file = OpenOptions::new().write(true).truncate(true).open(path)?;
        file.write_all(bytes)?;
        file.set_permissions(Permissions::from_mode(mode))?;
        file.sync_all()
    };
    rewrite().with_context(|| format!("cannot write {}", path.display()))
}

/// Writes over the start of a file, in one system call.
pub fn overwrite(file: &File, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, 0)
}

/// By its mode too, which root could ignore.
pub fn is_read_only(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| metadata.permissions().readonly())
        || rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_err()
}

/// The file of that name in a folder, in any letter case.
#[cfg(feature = "agent")]
pub fn named_in(folder: &Path, name: &str) -> Option<PathBuf> {
    let alike = entries(folder).filter(|entry| entry.file_name().eq_ignore_ascii_case(name));
    alike.map(|entry| entry.path()).min_by_key(|path| !path.ends_with(name))
}
