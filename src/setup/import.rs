//! The one line in `CLAUDE.md` that loads the instructions.

use std::path::Path;

use crate::host::Folders;
use crate::sys::content::BOM;
use crate::sys::env;
use crate::sys::files::real_path;

const RELATIVE: &str = "@fable/active.md";

/// The client resolves an import from where `CLAUDE.md` really is, which for a symlink is elsewhere.
fn line(folders: &Folders) -> String {
    if real_path(&folders.root.join("CLAUDE.md")).parent() == Some(&real_path(&folders.root)) {
        RELATIVE.to_owned()
    } else {
        absolute_line(folders)
    }
}

fn absolute_line(folders: &Folders) -> String {
    let selector = folders.own("active.md");
    let from_home =
        env::home().and_then(|home| Some(Path::new("~").join(selector.strip_prefix(home).ok()?)));
    format!("@{}", crate::sys::paths::text(&from_home.unwrap_or(selector))).replace(' ', "\\ ")
}

/// The numbered lines outside code blocks and comments, where alone imports count, and whether one
/// of those is left open.
fn prose(text: &str) -> (Vec<(usize, &str)>, bool) {
    let mut fenced = false;
    let mut commented = false;
    let lines = text.trim_start_matches(BOM).lines().enumerate().filter(|(_, line)| {
        if commented || (!fenced && line.trim_start().starts_with("<!--")) {
            commented = !line.contains("-->");
            return false;
        }
        let is_fence = line.trim_start().starts_with("```") && line.matches("```").count() == 1;
        fenced ^= is_fence || line.trim_start().starts_with("~~~");
        !fenced
    });
    (lines.collect(), fenced || commented)
}

pub fn is_present(text: &str, folders: &Folders) -> bool {
    let base = real_path(&folders.root.join("CLAUDE.md"));
    let leads_to_selector = |word: &str| {
        let Some(folder) = word.strip_prefix('@').and_then(|path| path.strip_suffix("/active.md"))
        else {
            return false;
        };
        let folder = folder.replace('\0', " ");
        let folder = folder
            .strip_prefix('~')
            .map_or(folder.clone(), |rest| env::home().unwrap_or_default() + rest);
        real_path(&base.with_file_name(folder)) == real_path(&folders.own(""))
    };
    prose(text)
        .0
        .iter()
        .any(|(_, line)| line.replace("\\ ", "\0").split_whitespace().any(leads_to_selector))
}

pub fn add(text: &str, folders: &Folders) -> String {
    if is_present(text, folders) {
        return text.to_owned();
    }
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let (bom, body) = text.split_at(if text.starts_with(BOM) { BOM.len_utf8() } else { 0 });
    let import = line(folders) + newline;
    if prose(text).1 {
        [bom, &import, body].concat()
    } else {
        [text, if body.is_empty() || body.ends_with('\n') { "" } else { newline }, &import].concat()
    }
}

/// The absolute line may be the user's or the Python set-up's, so it goes only if ours must be that one.
pub fn remove(text: &str, folders: &Folders, is_recorded: bool) -> String {
    let prose = prose(text).0;
    let was_a_link = is_recorded && prose.iter().all(|(_, line)| line.trim_end() != RELATIVE);
    let ours = if was_a_link { absolute_line(folders) } else { line(folders) };
    let body = text.trim_start_matches(BOM);
    let mut lines: Vec<&str> = body.split_inclusive('\n').collect();
    // The relative line loads the instructions of the profile that the file really lies in.
    let beside = real_path(&folders.root.join("CLAUDE.md")).with_file_name("fable");
    let is_anothers = beside.exists() && real_path(&beside) != real_path(&folders.own(""));
    let is_ours = |(_, line): &(usize, &str)| {
        line.trim_end() == ours || (line.trim_end() == RELATIVE && !is_anothers)
    };
    for (at, _) in prose.into_iter().rev().filter(is_ours) {
        lines.remove(at);
    }
    text[..text.len() - body.len()].to_owned() + &lines.concat()
}
