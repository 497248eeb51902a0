//! The files that a diff or a Codex patch names. Paths are as the text gives them.

use super::{Change, Means, Text, Typed};

/// The changes in a `*** Begin Patch` text, and what it types into each file.
pub fn codex_changes(patch: &str) -> (Vec<Change<String>>, Vec<Typed>) {
    let (mut changes, mut typed) = (Vec::new(), Vec::<Typed>::new());
    let mut in_hunk = false;
    for line in patch.lines() {
        // Headers may be padded, but in an update a leading space marks a line of context.
        let header = if in_hunk { line.trim_end() } else { line.trim() };
        let Some((verb, path)) = header.strip_prefix("*** ").and_then(|rest| rest.split_once(": "))
        else {
            match (typed.last_mut(), header.split_at_checked(1)) {
                (Some(file), Some(("+", line))) => file.new.extend([line, "\n"]),
                (Some(Typed { old: Some(old), .. }), Some(("-", line))) => old.extend([line, "\n"]),
                _ => {}
            }
            continue;
        };
        let path = path.trim().to_owned();
        in_hunk = matches!(verb, "Update File" | "Move to");
        match verb {
            "Add File" | "Update File" => {
                typed.push(Typed {
                    path: path.clone(),
                    old: in_hunk.then(String::new),
                    new: String::new(),
                });
                changes.push(Change::Write { path, means: Means::EditTool });
            }
            "Delete File" => changes.push(Change::Remove { path, recursive: false }),
            "Move to" => {
                typed.last_mut().into_iter().for_each(|file| file.path.clone_from(&path));
                if let Some(Change::Write { path: from, .. }) = changes.pop() {
                    changes.push(Change::Remove { path: from, recursive: false });
                }
                changes.push(Change::Write { path, means: Means::EditTool });
            }
            _ => {}
        }
    }
    (changes, typed)
}

/// The changes in a unified or context diff, with `strip` leading folders taken off each path.
pub fn diff_changes(diff: &str, strip: usize) -> Vec<Change<String>> {
    let name = |header: &str| {
        let name = header.split('\t').next().unwrap_or(header).trim().trim_matches('"');
        let stripped = name.splitn(strip.saturating_add(1), '/').last().unwrap_or(name);
        (name != "/dev/null").then(|| stripped.to_owned())
    };
    let lines: Vec<&str> = diff.lines().collect();
    let mut changes = Vec::new();
    for pair in lines.windows(2) {
        let headers =
            |old: &str, new: &str| pair[0].strip_prefix(old).zip(pair[1].strip_prefix(new));
        if let Some((old, new)) = headers("--- ", "+++ ")
            .or_else(|| headers("*** ", "--- ").filter(|(old, _)| !old.ends_with("****")))
        {
            changes.extend(match (name(old), name(new)) {
                (_, Some(path)) => Some(Change::Write { path, means: Means::InPlace }),
                (old, None) => old.map(|path| Change::Remove { path, recursive: false }),
            });
        } else if let Some((from, to)) = headers("rename from ", "rename to ") {
            changes.push(Change::Copy {
                from: from.to_owned(),
                to: to.to_owned(),
                moved: true,
                text: Text::Old,
            });
        }
    }
    changes
}
