//! The files that a diff or a Codex patch names. Paths are as the text gives them.

use super::{Change, Means, Text, Typed};

/// One header of a `*** Begin Patch` text, such as `*** Update File: a`, and the lines below it.
pub struct Section<'p> {
    pub verb: &'p str,
    pub path: &'p str,
    pub lines: Vec<&'p str>,
}

impl Section<'_> {
    fn has_hunks(&self) -> bool {
        matches!(self.verb, "Update File" | "Move to")
    }

    /// The lines that start with a sign, without it.
    fn marked(&self, sign: char) -> String {
        let lines = self.lines.iter().filter_map(|line| self.unpadded(line).strip_prefix(sign));
        lines.flat_map(|line| [line, "\n"]).collect()
    }

    /// Headers may be padded, but in an update a leading space marks a line of context.
    fn unpadded<'l>(&self, line: &'l str) -> &'l str {
        if self.has_hunks() { line.trim_end() } else { line.trim() }
    }
}

/// It refuses nothing: the hook must see the files of a patch that Codex may well accept. The first
/// section has no verb, and holds what stands before any header.
pub fn sections(patch: &str) -> Vec<Section<'_>> {
    let mut sections = Vec::new();
    let mut present = Section { verb: "", path: "", lines: Vec::new() };
    for line in patch.lines() {
        match present.unpadded(line).strip_prefix("*** ").and_then(|rest| rest.split_once(": ")) {
            Some((verb, path)) => {
                sections.push(present);
                present = Section { verb, path: path.trim(), lines: Vec::new() };
            }
            None => present.lines.push(line),
        }
    }
    sections.push(present);
    sections
}

/// The changes in a `*** Begin Patch` text, and what it types into each file.
pub fn codex_changes(patch: &str) -> (Vec<Change<String>>, Vec<Typed>) {
    let mut changes = Vec::new();
    let mut typed = Vec::<Typed>::new();
    for section in sections(patch) {
        let path = section.path.to_owned();
        match section.verb {
            "Add File" | "Update File" => {
                let old = section.has_hunks().then(|| section.marked('-'));
                typed.push(Typed { path: path.clone(), old, new: section.marked('+') });
                changes.push(Change::Write { path, means: Means::EditTool });
            }
            "Delete File" => changes.push(Change::Remove { path, recursive: false }),
            "Move to" => {
                if let Some(file) = typed.last_mut() {
                    file.path.clone_from(&path);
                    file.old.get_or_insert_default().push_str(&section.marked('-'));
                    file.new += &section.marked('+');
                }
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
