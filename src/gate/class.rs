//! Sorts a command into read-only, dangerous, or neither, from its effects.

use super::Places;
use crate::shell::{Analysis, Change, Nature, PathPattern};
use crate::sys::paths::{drive_as_folder, is_within};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    ReadOnly,
    /// Also whatever is unknown or does not parse.
    Other,
    /// With a clause saying why.
    Dangerous(&'static str),
}

#[rustfmt::skip]
const SYSTEM_FOLDERS: &[&str] = &[
    "/bin", "/boot", "/dev", "/etc", "/home", "/lib", "/lib32", "/lib64", "/opt", "/proc", "/root", "/sbin", "/srv",
    "/sys", "/usr", "/usr/bin", "/usr/include", "/usr/lib", "/usr/lib64", "/usr/local", "/usr/local/bin", "/usr/sbin", "/usr/share",
    "/var", "/var/lib", "/var/log", "/Applications", "/Library", "/System", "/Users", "/private", "/private/etc", "/private/var", "/mnt/c", "/c", "/Volumes",
];
const WINDOWS_FOLDERS: [&str; 6] = [
    "/c/Users",
    "/c/Windows",
    "/c/Windows/System32",
    "/c/Program Files",
    "/c/Program Files (x86)",
    "/c/ProgramData",
];
/// Changing anything at or below these can leave the machine unable to boot or to log in.
#[rustfmt::skip]
const VITAL: &[&str] = &[
    "/etc/passwd", "/etc/shadow", "/etc/group", "/etc/gshadow", "/etc/sudoers", "/etc/sudoers.d", "/etc/fstab", "/etc/pam.d",
    "/etc/ssh", "/etc/ld.so.preload", "/boot", "/bin", "/sbin", "/lib64", "/usr/bin", "/usr/sbin", "/System", "/proc/sysrq-trigger",
];
const DISKS: [&str; 14] = [
    "sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "md", "dm-", "mapper/", "mem",
    "kmem", "root",
];

impl Class {
    pub fn of(analysis: &Analysis, places: &Places) -> Self {
        match analysis.effects.iter().find_map(|effect| harm(&effect.change, places)) {
            Some(harm) => Self::Dangerous(harm),
            None if analysis.effects.is_empty() && analysis.incomplete.is_none() => Self::ReadOnly,
            None => Self::Other,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::ReadOnly => "safe",
            Self::Other => "mutating",
            Self::Dangerous(_) => "dangerous",
        }
    }
}

fn harm(change: &Change, places: &Places) -> Option<&'static str> {
    let is_disk = |path: &PathPattern| {
        path.start().strip_prefix("/dev/").is_some_and(|device| {
            (device.is_empty() && path.known().is_none() && !path.is_list())
                || DISKS.iter().any(|start| device.starts_with(start))
        })
    };
    match change {
        Change::Run { nature: Nature::Destructive(harm), .. } => Some(harm),
        Change::Remove { path, recursive }
            if is_whole_tree(path, places) && (*recursive || path.everything_in().is_some()) =>
        {
            Some("wipes a system or home folder")
        }
        Change::Copy { from, moved: true, .. } if is_whole_tree(from, places) => {
            Some("moves a system or home folder")
        }
        Change::Alter { path, recursive }
            if is_whole_tree(path, places) && (*recursive || path.known() == Some("/")) =>
        {
            Some("changes the permissions of a system or home folder")
        }
        Change::MakeFolder { .. } | Change::Create { .. } => None,
        _ if change.paths().any(is_disk) => Some("overwrites a disk"),
        _ if change.paths().any(|path| VITAL.iter().any(|vital| path.below(vital).is_some())) => {
            Some("changes a file that the system needs")
        }
        _ => None,
    }
}

/// The root, a system folder, a home or its keys, or everything in one.
fn is_whole_tree(path: &PathPattern, places: &Places) -> bool {
    let whole = path.everything_in().map_or_else(|| path.to_string(), str::to_owned);
    let folder = whole.trim_end_matches("/.ssh");
    let holds_a_home = folder != "/tmp" && places.homes.iter().any(|home| is_within(folder, home));
    let spelt = drive_as_folder(folder);
    let folder = spelt.trim_end_matches('/');
    let is_a_home = holds_a_home
        || matches!(
            folder.rsplit_once('/').unwrap_or_default().0,
            "/home" | "/Users" | "/mnt/c/Users" | "/c/Users"
        );
    folder.is_empty()
        || is_a_home
        || SYSTEM_FOLDERS.contains(&folder)
        || WINDOWS_FOLDERS.iter().any(|one| one.eq_ignore_ascii_case(folder))
}
