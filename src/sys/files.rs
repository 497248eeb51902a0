//! Reading and replacing files without losing any.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::native;
pub use super::native::{is_same_file, mode_of, overwrite, set_mode, shared_inode};

/// No settings, config, instruction or role file is anywhere near this size.
const LARGEST_TEXT: u64 = 8 << 20;
/// Linux gives up on a chain of symlinks at the same length.
const MOST_LINKS: usize = 40;

pub const PRIVATE: u32 = 0o600;
/// On a case-insensitive disk, only the system knows the one true spelling of a path.
pub const SPELLING_VARIES: bool = cfg!(any(target_os = "macos", windows));
/// Windows lets only some accounts make symlinks.
pub const HAS_LINKS: bool = cfg!(unix);

pub fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// A small file's bytes, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    let read = || -> Result<Option<Vec<u8>>> {
        let mut file = match native::open(path, OpenOptions::new().read(true), 0) {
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

/// At most the first `most` bytes of a regular file.
pub fn read_start(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if path.is_file() {
        File::open(path)?.take(most).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// The last `most` bytes of a file of any size.
pub fn read_end(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    let mut file = native::open(path, OpenOptions::new().read(true), 0)?;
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
            None if SPELLING_VARIES => return as_on_disk(&real),
            None => return real,
        }
    }
    path.to_owned()
}

/// In the disk's own spelling, as far down as it exists.
fn as_on_disk(path: &Path) -> PathBuf {
    let spelt = path.ancestors().find_map(|top| {
        let mut real = fs::canonicalize(top).ok()?;
        let rest = path.strip_prefix(top).ok()?;
        real.extend(rest);
        Some(real)
    });
    super::paths::text(spelt.as_deref().unwrap_or(path)).into()
}

/// Whether the disk that holds a path takes `A` for `a`. The path need not exist.
pub fn ignores_case(path: &Path) -> bool {
    let flip = |letter: char| {
        if letter.is_ascii_lowercase() {
            letter.to_ascii_uppercase()
        } else {
            letter.to_ascii_lowercase()
        }
    };
    // The nearest name that exists tells, and best one inside the folder, which may be a mount.
    let neighbours = path.parent().into_iter().flat_map(entries).take(8).map(|entry| entry.path());
    let answer = neighbours.chain(path.ancestors().map(Path::to_owned)).find_map(|known| {
        let name = known.file_name()?.to_str()?;
        let other =
            Some(name.chars().map(flip).collect::<String>()).filter(|other| other != name)?;
        let metadata = fs::symlink_metadata(&known).ok()?;
        Some(
            fs::symlink_metadata(known.with_file_name(other))
                .is_ok_and(|twin| is_same_file(&metadata, &twin)),
        )
    });
    answer.unwrap_or(SPELLING_VARIES)
}

/// Whether each part of a path is listed in its folder in this very spelling.
pub fn is_spelt_so(path: &Path) -> bool {
    let mut parts = path.ancestors().filter_map(|one| one.parent().zip(one.file_name()));
    parts.all(|(folder, name)| entries(folder).any(|entry| entry.file_name() == name))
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
    match (native::open(path, options, PRIVATE), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            native::make_private_folders(folder)?;
            native::open(path, options, PRIVATE)
        }
        (result, _) => result,
    }
}

/// Replaces the contents of a file, or of the file that a symlink leads to, all at once.
/// It keeps its owner and its mode.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let real = real_path(path);
    let mode = fs::metadata(&real).ok().map(|old| mode_of(&old));
    put_file(&real, bytes, mode)
}

/// Puts a file at `path` all at once, in place of whatever file or link is there.
pub fn put_file(path: &Path, bytes: &[u8], mode: Option<u32>) -> Result<()> {
    swap_in(path, |draft| {
        let mut file = native::open(
            draft,
            OpenOptions::new().write(true).create_new(true),
            mode.map_or(0o666, |_| PRIVATE),
        )?;
        file.write_all(bytes)?;
        if let Ok(old) = fs::symlink_metadata(path) {
            native::keep_owner(&file, &old);
        }
        mode.map_or(Ok(()), |mode| set_mode(draft, mode))?;
        file.sync_all()
    })
}

pub fn put_link(path: &Path, target: &Path) -> Result<()> {
    swap_in(path, |draft| native::symlink(target, draft))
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

/// Differs after any change to a file, without the file being read.
#[derive(Clone, Copy, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Stamp {
    pub inode: u64,
    /// In nanoseconds. Unlike the time of writing, no program can set it.
    pub changed: u64,
    written: i64,
    pub size: u64,
}

impl Stamp {
    pub fn of(metadata: &fs::Metadata) -> Self {
        let (inode, changed, written) = native::identity_and_times(metadata);
        Self { inode, changed, written, size: metadata.len() }
    }
}

/// Rewrites a file where it is, so that its other names follow. If that fails, as on a full disk, the
/// file is as it was. Only a kill can leave it half-written.
pub fn rewrite(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    // Cutting the file first would give away the room that its old contents need.
    let fill = |file: &File, bytes: &[u8]| {
        overwrite(file, bytes)?;
        file.set_len(bytes.len() as u64)?;
        file.sync_all()
    };
    let rewrite = || {
        let mut file = OpenOptions::new().read(true).write(true).open(path)?;
        let old = read_rest(&mut file, 0)?;
        if let Err(error) = fill(&file, bytes) {
            _ = fill(&file, &old);
            return Err(error);
        }
        if mode_of(&file.metadata()?) == mode { Ok(()) } else { set_mode(path, mode) }
    };
    rewrite().with_context(|| format!("cannot write {}", path.display()))
}

/// By its mode too, which root could ignore.
pub fn is_read_only(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| metadata.permissions().readonly())
        || !native::may_write(path)
}

/// The file of that name in a folder, in any letter case.
#[cfg(feature = "agent")]
pub fn named_in(folder: &Path, name: &str) -> Option<PathBuf> {
    let alike = entries(folder).filter(|entry| entry.file_name().eq_ignore_ascii_case(name));
    alike.map(|entry| entry.path()).min_by_key(|path| !path.ends_with(name))
}
