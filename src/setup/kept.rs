//! Instructions and roles that an install has left alone, although fable ships other ones.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::host::Folders;
use crate::host::claude::agents;
use crate::roles::{self, Role};
use crate::sys::{clock, files, lock};

pub struct Kept {
    pub file: PathBuf,
    pub present: String,
    /// With the model and effort that the user has chosen.
    pub shipped: String,
}

pub fn differing(folders: &Folders) -> Vec<Kept> {
    let places = super::roles::agent_folders(folders);
    let of_role = |role: &'static Role| {
        places.iter().map(move |place| (place.join(format!("{}.md", role.name)), role.definition))
    };
    let candidates = [(folders.own("fable.md"), folders.host.instructions)]
        .into_iter()
        .chain(roles::CORE.iter().flat_map(of_role));
    let mut seen = BTreeSet::new();
    let compare =
        |(file, shipped): (PathBuf, &str)| {
            let present = files::read_text(&file).ok()??.replace("\r\n", "\n");
            let agent = agents::parse(&present).unwrap_or_default();
            let mut shipped = shipped.to_owned();
            for (key, value) in [("model", agent.model), ("effort", agent.effort)] {
                if let Some(chosen) =
                    value.and_then(|value| super::roles::with_field(&shipped, key, &value).ok())
                {
                    shipped = chosen;
                }
            }
            (present.trim() != shipped.trim() && seen.insert(files::real_path(&file)))
                .then_some(Kept { file, present, shipped })
        };
    candidates.filter_map(compare).collect()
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
    let backup = folders.own(&format!("backups/{name}.{}", clock::unique_name()));
    files::replace(&backup, &std::fs::read(file)?)?;
    Ok(backup)
}
