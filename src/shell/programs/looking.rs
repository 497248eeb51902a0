//! Which of a program's words may be paths, and how much of each it reads.

use super::{Call, Machine, git_looking, table};
use crate::shell::{Reading, Search, is_among, partial};

/// These show nothing of a file's text. A program that one of them starts is followed by itself.
const NAMES_ONLY: &str = "ls eza exa tree find gfind fd fdfind stat du df wc file test [ touch rm grm unlink \
    rmdir mkdir chmod chown chgrp basename dirname realpath readlink which tee sh bash zsh env xargs timeout";
const GIT_NAMES_ONLY: &str = "status check-ignore ls-files rm clean";
const PRINTS: &str = "cat tac head tail grep egrep fgrep rg sort uniq jq yq strings od hexdump";
/// Options of grep and rg with which only a line that matches, or one near it, is printed.
const PLAIN_OPTIONS: &str = "r R n i w x l c o q s h H I E F P S u e g t m A B C . recursive line-number \
    ignore-case smart-case include exclude exclude-dir color glob type hidden no-ignore no-heading untracked";

pub fn is_grep(name: &str) -> bool {
    is_among("grep egrep fgrep rg", name)
}

pub fn note(machine: &mut Machine, call: &Call) {
    let is_git = call.name == "git";
    let reading =
        if is_among(NAMES_ONLY, call.name) || (is_git && call.starts_with_any(GIT_NAMES_ONLY)) {
            Reading::Name
        } else if is_among(PRINTS, call.name) || table::retypes(call.name) {
            Reading::Printed
        } else {
            Reading::Opened
        };
    let operands = path_operands(call);
    for word in operands.iter().map(String::as_str).chain(path_options(call)) {
        if is_grep(call.name) && !partial::is_known(word) {
            machine.note_look(word, Reading::Search(grep_search(call)));
            continue;
        }
        machine.note_look(word, reading.clone());
        // As in `git show HEAD:.env`, `dd if=.env` and `curl -d @.env`.
        if let Some((name, path)) = word.rsplit_once([if is_git { ':' } else { '=' }, '@'])
            && (!path.starts_with('/') || name == "if" || name.is_empty() || name.ends_with('='))
        {
            machine.note_look(path, reading.clone());
        }
    }
    for folder in carried(call) {
        if machine.is_folder(folder) {
            // Packages ship test keys, which are nobody's secret.
            let left_out = call.values("exclude").chain(["node_modules/", "site-packages/"]);
            let globs = ["*".to_owned()].into_iter().chain(left_out.map(|one| format!("!{one}")));
            let search = Search { prints_text: true, globs: globs.collect(), ..Search::default() };
            machine.note_look(folder, Reading::Search(search));
        }
    }
    if is_git {
        git_looking::note(machine, call);
    } else {
        git_looking::note_client(machine, call);
    }
    let grep = call.subcommand("e= f= m= A= B= C=");
    if is_git && grep.name == "grep" && grep.has("no-index untracked") {
        let skips_ignored = !grep.has("no-index no-exclude-standard");
        let pathspecs = path_operands(&grep).iter().filter(|one| one.contains('*')).cloned();
        let search = Search { skips_ignored, globs: pathspecs.collect(), ..grep_search(&grep) };
        let folders: Vec<String> =
            path_operands(&grep).iter().filter(|one| !one.contains('*')).cloned().collect();
        note_search(machine, &folders, &search);
    } else if let Some(search) = search_of(call) {
        note_search(machine, operands, &search);
        // The value of an option that is not known may have been taken for the pattern.
        if search.prints_text
            && !operands.iter().any(|path| machine.is_folder(path))
            && !has_plain_options(call)
        {
            note_search(machine, &[], &search);
        }
    }
}

/// What it copies, moves or packs, and so can be read under another name.
fn carried<'c>(call: &'c Call) -> &'c [String] {
    match call.name {
        "cp" | "mv" | "rsync" => call.operands.split_last().map_or(&[], |(_, sources)| sources),
        "tar" if call.has("c create") || call.operand(0).contains('c') => &call.operands,
        "zip" => &call.operands,
        _ => &[],
    }
}

fn note_search(machine: &mut Machine, folders: &[String], search: &Search) {
    let here = [".".to_owned()];
    for folder in if folders.is_empty() { &here } else { folders } {
        machine.note_look(folder, Reading::Search(search.clone()));
    }
}

/// A slash is often only text, a pattern or a delimiter.
fn path_operands<'c>(call: &'c Call) -> &'c [String] {
    match call.name {
        "echo" | "print" | "printf" | "tr" => &[],
        "jq" => call.operands_from(1),
        "grep" | "egrep" | "fgrep" | "rg" | "ag" | "ack" | "sed" | "awk" => {
            call.operands_from(usize::from(!call.has("e f regexp file files")))
        }
        _ => &call.operands,
    }
}

fn path_options<'c>(call: &'c Call) -> Vec<&'c str> {
    match call.name {
        "echo" | "print" | "printf" | "tr" | "cut" | "sort" | "paste" | "jq" => Vec::new(),
        "grep" | "egrep" | "fgrep" | "rg" | "sed" | "awk" => call.values("f file").collect(),
        _ => {
            let options = call.options.iter().filter(|(name, _)| *name != "exclude");
            options.map(|(_, value)| *value).collect()
        }
    }
}

fn grep_search(call: &Call) -> Search {
    let only_counts = call.has("l c q files files-with-matches files-without-match count quiet");
    Search { prints_text: !only_counts, words: sought_words(call), ..Search::default() }
}

fn has_plain_options(call: &Call) -> bool {
    call.name == "diff" || call.options.iter().all(|(name, _)| is_among(PLAIN_OPTIONS, name))
}

/// The longest word of each alternative of a simple pattern.
fn sought_words(call: &Call) -> Option<Vec<String>> {
    let mut pattern = call.values("e").collect::<Vec<_>>().join("|");
    if !call.has("e") {
        call.operand(0).clone_into(&mut pattern);
    }
    for gap in [".*", ".+", "\\b", "\\s*", "\\s+", "\\s", "\\w+", "\\d+"] {
        pattern = pattern.replace(gap, " ");
    }
    let is_escape = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphanumeric());
    if !has_plain_options(call)
        || !partial::is_known(&pattern)
        || pattern.contains(['*', '?', '[', '{'])
        || pattern.split('\\').skip(1).any(is_escape)
    {
        return None;
    }
    let longest_word = |alternative: &str| {
        let words = alternative.split(|c: char| !c.is_alphanumeric() && c != '_');
        words.max_by_key(|word| word.len()).unwrap_or_default().to_lowercase()
    };
    Some(pattern.split(['|', '\n']).map(longest_word).collect())
}

fn search_of(call: &Call) -> Option<Search> {
    let follows_links = Search { follows_links: true, ..Search::default() };
    match call.name {
        "grep" | "egrep" | "fgrep" | "ggrep" | "zgrep" => {
            let follows_links = call.has("R dereference-recursive");
            let is_recursive = follows_links
                || call.has("r recursive")
                || call.arguments.iter().any(|word| word.ends_with("recurse"));
            let mut globs = Vec::new();
            for (option, glob) in &call.options {
                match *option {
                    "include" => globs.push((*glob).to_owned()),
                    // If this comes first, a file that matches no glob is searched.
                    "exclude" if globs.iter().all(|one| one.ends_with('/')) => {
                        globs.insert(0, "*".to_owned());
                        globs.push(format!("!{glob}"));
                    }
                    "exclude" => globs.push(format!("!{glob}")),
                    "exclude-dir" => globs.push(format!("!{glob}/")),
                    _ => {}
                }
            }
            is_recursive.then(|| Search { follows_links, globs, ..grep_search(call) })
        }
        "rg" | "ag" | "ack" if call.input.is_empty() || !path_operands(call).is_empty() => {
            let unrestricted = call.values("u unrestricted").count();
            Some(Search {
                follows_links: call.has("L follow") || (call.name == "ag" && call.has("f")),
                skips_ignored: call.name != "ack"
                    && unrestricted == 0
                    && !call.has("no-ignore no-ignore-vcs"),
                skips_hidden: call.name != "ack" && unrestricted < 2 && !call.has(". hidden"),
                globs: call.values("g glob").map(str::to_owned).collect(),
                ..grep_search(call)
            })
        }
        "diff" if !call.operands.is_empty() => {
            Some(Search { prints_text: !call.has("q brief"), ..follows_links })
        }
        "find" | "gfind" if call.has("L") || call.operands.iter().any(|word| word == "-follow") => {
            Some(follows_links)
        }
        "ls" | "du" | "fd" | "fdfind" if call.has("L dereference follow") => Some(follows_links),
        "tree" if call.has("l") => Some(follows_links),
        _ => None,
    }
}
