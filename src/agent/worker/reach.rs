//! Which files a call may look at unasked: those of the project that do not look like secrets.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;

use super::{Worker, git_reach};
use crate::agent::session::shelf;
use crate::engine::ThisMachine;
use crate::gate::event::Resource;
use crate::shell::{self, CommandLine, GitPrint, Look, PathPattern, Reading, Search, World};
use crate::sys::paths::{self, is_absolute, is_within};
use crate::sys::secrets::is_secret_file;
use crate::sys::{env, files, process};

/// One question names no more of a search's files.
const MOST_NAMED: usize = 3;

impl Worker<'_> {
    /// A path as the model and the user are shown it.
    pub fn shown(&self, path: &str) -> String {
        let below = paths::below(&self.crew.settings.cwd, path);
        below.filter(|rest| !rest.is_empty()).unwrap_or(path).to_owned()
    }

    /// Outside the project, and neither this session's own output nor part of a skill.
    pub(super) fn is_foreign(&self, path: &str) -> bool {
        let crew = self.crew;
        let path = files::real_text(Path::new(path));
        if is_within(&crew.settings.project, &path)
            || is_within(&crew.settings.cwd, &path)
            || path.starts_with("/dev/")
        {
            return false;
        }
        let outputs = shelf::output_folder(&crew.settings.folders, &crew.session_id());
        let instructions = crew.instructions();
        let skills = instructions.skills.values().filter_map(|skill| skill.file.parent());
        !skills.chain([outputs.as_path()]).any(|folder| is_within(&files::real_text(folder), &path))
    }

    /// By its name alone. The folders above the project say nothing of the files in it.
    pub fn is_secret(&self, path: &str) -> bool {
        is_secret_file(paths::below(&self.crew.settings.project, path).unwrap_or(path))
    }

    /// By its own name, or by that of the file that it leads to.
    pub(super) fn leads_to_secret(&self, path: &str) -> bool {
        self.is_secret(&paths::normalize(path))
            || self.is_secret(&files::real_text(Path::new(path)))
    }

    pub(super) fn needs_to_look_at(&self, path: &str) -> Vec<Resource> {
        let mut needs = Vec::new();
        if Path::new(path).is_file() && self.leads_to_secret(path) {
            needs.push(Resource::Secret(path.to_owned()));
        }
        if self.is_foreign(path) {
            needs.push(Resource::Path(files::real_text(Path::new(path))));
        }
        needs
    }

    pub(super) fn needs_to_run(&self, command: &CommandLine) -> BTreeSet<Resource> {
        let world: Arc<dyn World> = Arc::new(ThisMachine);
        let mut needs = BTreeSet::new();
        let mut done = Vec::new();
        for Look { path, reading } in shell::looks(command, &self.crew.settings.cwd, &world) {
            let place = path.known_folder();
            let is_there = Path::new(place).exists();
            if is_there && self.is_foreign(place) {
                if reading == Reading::Printed || process::locate(place).is_none() {
                    needs.insert(Resource::Path(files::real_text(Path::new(place))));
                }
                // It asks anyway, and a walk out there has no bounds.
                if Path::new(place).is_dir() {
                    continue;
                }
            }
            if is_there {
                self.works_at(&files::real_text(Path::new(place)));
            }
            match (path.known(), &reading) {
                (_, Reading::Name) => {}
                (_, Reading::Git(_)) if self.reads_secrets_freely() => {}
                (folder, Reading::Git(print)) => {
                    let secrets = match folder {
                        Some(folder) if is_there => git_reach::secrets_printed(folder, print),
                        _ => git_reach::secrets_printed(&self.crew.settings.cwd, &GitPrint::Any),
                    };
                    needs.extend(secrets.into_iter().take(MOST_NAMED).map(Resource::Secret));
                }
                (Some(file), _) if !Path::new(file).is_dir() => {
                    if is_there && self.leads_to_secret(file) {
                        needs.insert(Resource::Secret(file.to_owned()));
                    }
                }
                (Some(_), Reading::Printed | Reading::Opened) => {}
                (None, Reading::Opened) if !path.is_list() => {}
                _ if done.contains(&(path.clone(), reading.clone())) => {}
                _ => {
                    let any_file = Search { prints_text: true, ..Search::default() };
                    let search =
                        if let Reading::Search(search) = &reading { search } else { &any_file };
                    needs.extend(self.needs_to_search(&path, search));
                    done.push((path.clone(), reading.clone()));
                }
            }
        }
        needs
    }

    /// Walks as the command would, up to the first few secrets and links that lead out.
    fn needs_to_search(&self, sought: &PathPattern, search: &Search) -> Vec<Resource> {
        let folder = sought.known_folder();
        let top = if is_absolute(folder) { folder } else { &self.crew.settings.cwd };
        let mut walker = WalkBuilder::new(top);
        walker.standard_filters(search.skips_ignored).hidden(search.skips_hidden);
        walker.git_global(search.skips_ignored && env::home().is_some());
        walker.follow_links(search.follows_links).sort_by_file_name(Ord::cmp);
        walker.filter_entry(|entry| entry.file_name() != ".git");
        let mut globs = OverrideBuilder::new(top);
        if search.globs.iter().all(|glob| globs.add(glob).is_ok())
            && let Ok(globs) = globs.build()
        {
            walker.overrides(globs);
        }
        let mut needs = Vec::new();
        for entry in walker.build().flatten() {
            let path = paths::text(entry.path());
            let is_link = entry.path_is_symlink();
            if is_link && search.follows_links && self.is_foreign(&path) {
                needs.push(Resource::Path(files::real_text(entry.path())));
                break;
            }
            // A program opens each name that it is handed, be that a link.
            let is_reached = match sought.known() {
                Some(_) => !is_link || search.follows_links,
                None => sought.name().could_be(&paths::file_name(&path).to_lowercase()),
            };
            if search.prints_text && is_reached && (is_link || self.is_secret(&path)) {
                let is_data =
                    entry.path().is_file() && !(is_link && process::locate(&path).is_some());
                let of_file = if is_data { self.needs_to_look_at(&path) } else { Vec::new() };
                if !of_file.is_empty() && may_match(search, entry.path()) {
                    needs.extend(of_file);
                }
            }
            if needs.len() >= MOST_NAMED || self.cancel.is_cancelled() {
                break;
            }
        }
        needs
    }
}

/// Otherwise `grep -r` would ask in every project that has a `.env`.
fn may_match(search: &Search, file: &Path) -> bool {
    let Some(words) = &search.words else { return true };
    let Ok(Some(text)) = files::read_text(file) else { return true };
    let text = text.to_lowercase();
    words.iter().any(|word| text.contains(word))
}
