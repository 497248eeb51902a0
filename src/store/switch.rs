//! The on/off switch, and the symlink that picks the instructions to go with it.

use std::path::Path;
use std::{fs, io};

use anyhow::{Result, bail};

use crate::host::Folders;
use crate::sys::{clock, files, lock};

/// Missing or unreadable means off.
pub fn is_on(folders: &Folders) -> bool {
    !folders.host.is_hooked
        || files::read_text(&folders.switch())
            .ok()
            .flatten()
            .is_some_and(|text| text.trim().eq_ignore_ascii_case("on"))
}

/// `FABLE=off` turns the gate off for the session that inherits it.
pub fn is_off_for_session() -> bool {
    crate::sys::env::variable("FABLE").is_some_and(|value| means_off(&value))
}

pub fn means_off(value: &str) -> bool {
    ["off", "0", "false"].iter().any(|off| value.trim().eq_ignore_ascii_case(off))
}

pub fn instructions_for(on: bool) -> &'static str {
    if on { "fable.md" } else { "empty.md" }
}

/// Where there are no symlinks, `active.md` imports the file that it would lead to.
pub fn import_for(on: bool) -> Vec<u8> {
    format!("@{}", instructions_for(on)).into_bytes()
}

pub fn is_import(bytes: &[u8]) -> bool {
    [true, false].into_iter().any(|on| bytes.trim_ascii() == import_for(on))
}

/// Whether `active.md` leads to the instructions that go with `on`.
pub fn link_agrees(folders: &Folders, on: bool) -> bool {
    files::real_path(&folders.own("active.md"))
        == files::real_path(&folders.own(instructions_for(on)))
        || (!files::HAS_LINKS
            && fs::read(folders.own("active.md"))
                .is_ok_and(|text| text.trim_ascii() == import_for(on)))
}

/// Writes only what differs, so that the switch's date stays that of its last change.
pub fn set(folders: &Folders, on: bool) -> Result<()> {
    let _lock = lock::folder(&folders.root)?;
    let written = write(folders, on);
    if on || !written.as_ref().is_err_and(is_disk_full) {
        return written;
    }
    // Neither step needs room: an empty switch is off, and the client skips an import that is missing.
    if is_on(folders) {
        fs::File::create(folders.switch())?;
    }
    let link = folders.own("active.md");
    if link.is_symlink() && !link_agrees(folders, false) {
        files::remove(&link)?;
    }
    Ok(())
}

fn is_disk_full(error: &anyhow::Error) -> bool {
    let kind = error.root_cause().downcast_ref::<io::Error>().map(io::Error::kind);
    matches!(kind, Some(io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded))
}

fn write(folders: &Folders, on: bool) -> Result<()> {
    if folders.host.imports_instructions && !link_agrees(folders, on) {
        let link = folders.own("active.md");
        let is_a_copy = || {
            fs::read(&link).is_ok_and(|text| is_import(&text))
                || [true, false].iter().any(|on| {
                    fs::read(&link).ok() == fs::read(folders.own(instructions_for(*on))).ok()
                })
        };
        if !link.is_symlink() && link.exists() && !is_a_copy() {
            bail!(
                "{} holds text of your own, but must be a symlink; move that text to fable.md and \
                 delete it",
                link.display()
            );
        }
        if files::HAS_LINKS {
            files::put_link(&link, Path::new(instructions_for(on)))?;
        } else {
            files::put_file(&link, &import_for(on), None)?;
        }
    }
    if is_on(folders) != on || !fs::metadata(folders.switch()).is_ok_and(|file| file.len() > 0) {
        files::replace(&folders.switch(), if on { b"on\n" } else { b"off\n" })?;
    }
    Ok(())
}

/// Whether the gate holds for a session that has this process's environment.
pub fn is_active(folders: &Folders) -> bool {
    is_on(folders) && !(folders.host.is_hooked && is_off_for_session())
}

/// What the switch's own dates say of earlier times.
pub struct Past {
    first_installed: Option<u64>,
    last_moved: Option<u64>,
    is_on: bool,
}

impl Past {
    pub fn of(folders: &Folders) -> Self {
        let last_moved = files::modified(&folders.switch());
        let created = fs::metadata(folders.own("")).and_then(|folder| folder.created()).ok();
        let first_installed = created.map(clock::seconds).into_iter().chain(last_moved).min();
        Self { first_installed, last_moved, is_on: is_on(folders) }
    }

    /// `None` between the first install and the switch's last move.
    pub fn was_on(&self, time: u64) -> Option<bool> {
        if self.last_moved.is_some_and(|moved| time >= moved) {
            Some(self.is_on)
        } else {
            self.first_installed.is_none_or(|first| time < first).then_some(false)
        }
    }
}
