//! What each running role is doing now, for `fable status`.

use std::fs::{File, OpenOptions};
use std::path::PathBuf;

use crate::host::Folders;
use crate::sys::lock;
use crate::sys::{clock, files};

const FOLDER: &str = "launcher/running";

/// Its file is locked while it lives, so a killed launcher's line is known to be stale.
pub struct Running(PathBuf, Option<File>);

impl Running {
    pub fn start(folders: &Folders) -> Self {
        let path = folders.generated(FOLDER).join(clock::unique_name());
        let file =
            files::open_private(&path, OpenOptions::new().read(true).write(true).create(true));
        Self(path, file.ok().filter(|file| lock::try_acquire(file, true)))
    }

    pub fn say(&self, line: &str) {
        _ = std::fs::write(&self.0, line);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.1.take();
        _ = files::remove(&self.0);
    }
}

pub fn lines(folders: &Folders) -> Vec<String> {
    let is_live =
        |path: &PathBuf| File::open(path).is_ok_and(|file| !lock::try_acquire(&file, false));
    let paths = files::entries(&folders.own(FOLDER)).map(|entry| entry.path());
    paths.filter(is_live).filter_map(|path| files::read_text(&path).ok()?).collect()
}
