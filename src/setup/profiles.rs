//! Other profiles of a client, whose settings may be symlinks to the same file.

use std::path::{Path, PathBuf};

use crate::host::Folders;
use crate::sys::{env, files};

/// Another folder with fable installed, in which `name` is this one's file. Nothing lists a user's
/// profiles, so they are sought beside this one, beside the file and in the home folder.
pub fn sharing(folders: &Folders, name: &str) -> Option<PathBuf> {
    let root = files::real_path(&folders.root);
    let file = files::real_path(&folders.root.join(name));
    let home = PathBuf::from(env::home().unwrap_or_default());
    let near = [folders.root.parent(), file.parent().and_then(Path::parent)];
    let parents =
        near.into_iter().flatten().map(Path::to_owned).chain([home.join(".config"), home]);
    let has_own_install = |other: &PathBuf| {
        let record = other.join("fable/install.json");
        record.exists()
            && !files::real_path(&record).starts_with(files::real_path(&root.join("fable")))
    };
    parents
        .flat_map(|parent| files::entries(&parent).map(|entry| entry.path()))
        .filter(has_own_install)
        .find(|other| files::real_path(&other.join(name)) == file)
}
