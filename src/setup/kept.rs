//! Instructions and roles that an install has left alone, although fable ships other ones.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::host::Folders;
use crate::roles::{self, Role};
use crate::sys::{clock, files, lock};

pub struct Kept {
    pub file: PathBuf,
    pub present: String,
    /// With the model and effort that the user has chosen.
    pub shipped: String,
}

pub fn differing(folders: &Folders) -> Vec<Kept> {
    let mut candidates = vec![(folders.own("fable.md"), folders.host.instructions)];
    for role in &roles::CORE {
        let files = super::roles::agent_folders(folders)
            .map(|place| place.join(format!("{}.md", role.name)));
        candidates.extend(files.map(|file| (file, role.definition)));
    }
    let mut kept: Vec<Kept> = Vec::new();
    for (file, shipped) in candidates {
        let Ok(Some(present)) = files::read_text(&file) else { continue };
        let present = present.replace("\r\n", "\n");
        let own = Role::defined_by(&present).unwrap_or_default();
        let mut shipped = shipped.to_owned();
        for (key, value) in [("model", own.model), ("effort", own.effort)] {
            if !value.is_empty() {
                shipped = roles::with_field(&shipped, key, &value).unwrap_or(shipped);
            }
        }
        let is_seen = kept.iter().any(|one| files::real_path(&one.file) == files::real_path(&file));
        if present.trim() != shipped.trim() && !is_seen {
            kept.push(Kept { file, present, shipped });
        }
    }
    kept
}

/// Returns the backup. The file stays the user's own, so that an uninstall leaves no link to it dangling.
pub fn adopt(folders: &Folders, kept: &Kept) -> Result<PathBuf> {
    let _lock = lock::folder(&folders.root)?;
    let backup = back_up(folders, &kept.file)?;
    files::replace(&kept.file, kept.shipped.as_bytes())?;
    Ok(backup)
}

pub(super) fn back_up(folders: &Folders, file: &Path) -> Result<PathBuf> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let backup = folders.generated(&format!("backups/{name}.{}", clock::unique_name()));
    files::replace(&backup, &std::fs::read(file)?)?;
    Ok(backup)
}
