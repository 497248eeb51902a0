//! Comparing paths as text. Nothing here looks at the disk.
//!
//! Inside fable a path has forward slashes on every system. On Windows it starts as `C:/` does.

use std::borrow::Cow;
use std::path::Path;

const WINDOWS: bool = cfg!(windows);

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':'] | [letter, b':', b'/', ..] if letter.is_ascii_alphabetic())
}

pub fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || (WINDOWS && has_drive(path))
}

/// A path from outside, in our own spelling.
pub fn tidy(path: &str) -> Cow<'_, str> {
    if WINDOWS { from_windows(path).into() } else { path.into() }
}

pub fn text(path: &Path) -> String {
    tidy(&path.to_string_lossy()).into_owned()
}

/// Takes backslashes for separators, and a drive in Windows' spelling or in Git Bash's.
pub fn from_windows(path: &str) -> String {
    let path = path.replace('\\', "/");
    let path = path
        .strip_prefix("//?/UNC")
        .map_or_else(|| path.trim_start_matches("//?/").to_owned(), |share| format!("/{share}"));
    match path.as_bytes() {
        // As a `file://` address spells it.
        [b'/', ..] if has_drive(&path[1..]) => from_windows(&path[1..]),
        _ if !WINDOWS => drive_as_folder(&path),
        [b'/', letter] | [b'/', letter, b'/', ..] if letter.is_ascii_alphabetic() => {
            format!("{}:/{}", path[1..2].to_uppercase(), path.get(3..).unwrap_or_default())
        }
        _ if has_drive(&path) => path[..1].to_uppercase() + &path[1..],
        _ => path,
    }
}

/// `C:/a` as Git Bash spells it: `/c/a`.
pub fn drive_as_folder(path: &str) -> String {
    if has_drive(path) {
        format!("/{}{}", path[..1].to_lowercase(), &path[2..])
    } else {
        path.to_owned()
    }
}

/// The rest of `path` below `folder`; empty for the folder itself.
pub fn below<'p>(folder: &str, path: &'p str) -> Option<&'p str> {
    let top = folder.trim_end_matches('/');
    let (start, rest) = path.split_at_checked(top.len())?;
    if folder.is_empty() || !(start == top || (WINDOWS && start.eq_ignore_ascii_case(top))) {
        return None;
    }
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

pub fn is_within(folder: &str, path: &str) -> bool {
    below(folder, path).is_some()
}

/// The rest of a path that starts at `~`, with its slash.
pub fn after_tilde(path: &str) -> Option<&str> {
    path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn file_name(path: &str) -> &str {
    let path = path.trim_end_matches('/');
    path.rsplit('/').next().unwrap_or(path)
}

pub fn join(folder: &str, path: &str) -> String {
    let path = tidy(path);
    if is_absolute(&path) || folder.is_empty() {
        path.into_owned()
    } else {
        format!("{}/{path}", folder.trim_end_matches('/'))
    }
}

/// Removes `.`, `..` and doubled slashes. A `..` stays after a part that is not `one_folder`.
pub fn normalize_where(path: &str, one_folder: fn(&str) -> bool) -> String {
    let root_length = match path.as_bytes() {
        _ if WINDOWS && has_drive(path) => path.len().min(3),
        [b'/', b'/', ..] if WINDOWS => 2,
        _ => usize::from(path.starts_with('/')),
    };
    let ((root, path), mut parts) = (path.split_at(root_length), Vec::<&str>::new());
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_none_or(|last| one_folder(last)) => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("{root}{}", parts.join("/"))
}

pub fn normalize(path: &str) -> String {
    normalize_where(path, |_| true)
}

/// Of an absolute path.
pub fn parent(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some((drive, _)) if WINDOWS && drive.len() == 2 && has_drive(drive) => &path[..3],
        Some((parent, _)) if !parent.is_empty() => parent,
        _ if WINDOWS && has_drive(path) => path,
        _ => "/",
    }
}
