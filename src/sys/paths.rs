//! Comparing paths as text. Nothing here looks at the disk.

use glob::{MatchOptions, Pattern};

use crate::shell::partial;

/// The rest of `path` below `folder`; empty for the folder itself.
pub fn below<'p>(folder: &str, path: &'p str) -> Option<&'p str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/')).filter(|_| !folder.is_empty())?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

pub fn is_within(folder: &str, path: &str) -> bool {
    below(folder, path).is_some()
}

/// A path as a person in `folder` would name it, safe to print.
pub fn shown_from(folder: &str, path: &str) -> String {
    let near = below(folder, path).filter(|rest| !rest.is_empty() && folder != "/").unwrap_or(path);
    let shown = partial::display(near);
    // The end of a path says more than its start.
    let cut = shown.ceil_char_boundary(shown.len().saturating_sub(160));
    crate::ui::text::printable(&if cut > 0 { format!("…{}", &shown[cut..]) } else { shown })
}

/// Matches as `.gitignore` does: a glob without a slash matches a name at any depth, and a glob
/// that matches a folder covers all that is in it.
pub fn matches_any(globs: &[String], project: &str, path: &str) -> bool {
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let inside = below(project, path);
    // Claude Code's worktrees are copies of the project, kept inside it.
    let in_worktree =
        inside.and_then(|rest| Some(rest.strip_prefix(".claude/worktrees/")?.split_once('/')?.1));
    let relative = in_worktree.or(inside).unwrap_or(path);
    globs.iter().any(|glob| {
        let glob = glob.trim_start_matches("./").trim_end_matches('/');
        let matches = |glob: &str, path: &str| {
            let folders = path.match_indices('/').map(|(slash, _)| &path[..slash]);
            Pattern::new(glob).is_ok_and(|pattern| {
                folders.chain([path]).any(|one| pattern.matches_with(one, options))
            })
        };
        match glob.strip_prefix('/') {
            Some(anchored) => matches(glob, path) || matches(anchored, relative),
            None if glob.contains('/') => matches(glob, relative),
            None => relative.split('/').any(|name| matches(glob, name)),
        }
    })
}
