//! git: which subcommands only read, which list files, and `git apply`.

use super::editors::apply_diff;
use super::git_settings::{configure, run_alias};
use super::listing::{files_under, lines, shapes};
use super::printing::contents;
use super::{Call, Machine};
use crate::shell::bash::eval::glob_matches;
use crate::shell::partial::{self, OUTPUT, UNKNOWN};
use crate::shell::{Discard, Means, is_among, patch};

pub const GRAMMAR: &str = "+ C= c= git-dir= work-tree=";

/// Starts a diff of this branch's own work, which types nothing when it is put back. The gap in it
/// cannot be typed.
pub const OWN_DIFF: &str = "index \u{FDD0}\n";

pub fn reads(git: &Call) -> bool {
    let harmless_setting = |setting: &str| {
        setting.starts_with("color.")
            || matches!(setting.split('=').next(), Some("core.quotepath" | "core.quotePath"))
            || setting == "core.pager=cat"
    };
    let call = git.subcommand(
        "sort= format= contains= no-contains= merged= no-merged= points-at= file= f= S= G= e= m= \
         L=",
    );
    if !git.values("c").all(harmless_setting)
        || git.has("exec-path config-env")
        || call.has("output ext-diff O open-files-in-pager upload-pack")
    {
        return false;
    }
    let lists = call.operands.is_empty() || call.has("l list");
    let only = |allowed: &str| call.options.iter().all(|(option, _)| is_among(allowed, option));
    match call.name {
        "status" | "log" | "diff" | "show" | "blame" | "grep" | "ls-files" | "ls-tree"
        | "ls-remote" | "rev-parse" | "rev-list" | "describe" | "shortlog" | "cat-file"
        | "merge-base" | "name-rev" | "show-ref" | "for-each-ref" | "count-objects"
        | "check-ignore" | "check-attr" | "diff-tree" | "diff-files" | "diff-index" | "cherry"
        | "range-diff" | "whatchanged" | "show-branch" | "version" | "var" | "annotate" => true,
        "branch" => {
            lists
                && only(
                    "a r v l all remotes verbose list show-current sort format contains \
                     no-contains merged no-merged points-at color no-color",
                )
        }
        "tag" => {
            lists
                && only(
                    "l n 1 2 3 4 5 9 list sort format contains no-contains merged no-merged \
                     points-at",
                )
        }
        "remote" => call.operands.is_empty() || call.starts_with_any("show get-url"),
        "stash" | "worktree" | "notes" => call.starts_with_any("list show"),
        "submodule" => call.operands.is_empty() || call.starts_with_any("status summary"),
        "reflog" => !call.starts_with_any("expire delete drop"),
        "symbolic-ref" => call.operands.len() == 1 && !call.has("d delete"),
        "config" => {
            let asks = call.has("get get-all get-regexp l list")
                || call.starts_with_any("get list")
                || (call.operands.len() == 1 && call.operand(0).contains('.'));
            asks && only(
                "get get-all get-regexp l list global local system show-origin show-scope file f \
                 name-only bool",
            )
        }
        "apply" => !applies(&call) && !call.has("cached") || call.has("check"),
        "clean" => call.has("n dry-run"),
        _ => false,
    }
}

fn applies(call: &Call) -> bool {
    call.has("apply") || !call.has("check stat numstat summary")
}

pub fn follow(machine: &mut Machine, git: &Call) -> String {
    machine.subshell(|machine| {
        git.values("C").for_each(|folder| machine.change_folder(folder));
        for (key, value) in git.values("c").filter_map(|setting| setting.split_once('=')) {
            configure(machine, key, value);
        }
        if let Some(output) = run_alias(machine, git) {
            return output;
        }
        let call = git.subcommand("p= e= C= include= exclude= directory= whitespace= output=");
        let output = run_subcommand(machine, git, &call);
        let Some(path) = call.value("output") else { return output };
        machine.write(path, Means::Unauthored);
        if prints_a_diff(&call) {
            machine.fill(path, output);
        }
        String::new()
    })
}

fn run_subcommand(machine: &mut Machine, git: &Call, call: &Call) -> String {
    let dashes = call.arguments.iter().position(|word| word == "--");
    let after_dashes = dashes.map_or(&[][..], |at| &call.arguments[at + 1..]);
    // Without `--`, git tells paths from revisions by looking; an extension is as good a sign.
    let has_extension = |word: &&String| {
        partial::split_extension(word).1.len() > 1
            && !word.contains("..")
            && !word.contains(':')
            && word.ends_with(char::is_alphabetic)
    };
    let pathspecs = || {
        if after_dashes.is_empty() {
            call.operands.iter().filter(has_extension).cloned().collect()
        } else {
            after_dashes.to_vec()
        }
    };
    if !git.reads {
        machine.fill_folder(&changed_folder(git));
        if let Some(discard) = discarded(git) {
            machine.note_discard(discard);
        }
    }
    match call.name {
        "apply" if applies(call) && !call.has("cached") => apply(machine, call),
        "ls-files" => return lines(&matching(machine, &call.operands)),
        "grep" => {
            return lines(&matching(
                machine,
                if after_dashes.is_empty() {
                    call.operands_from(usize::from(!call.has("e")))
                } else {
                    after_dashes
                },
            ));
        }
        "diff" | "show" | "log" if call.has("name-only") => {
            return lines(&matching(machine, &pathspecs()));
        }
        // Enough of a diff to tell which files it would change.
        _ if prints_a_diff(call) => {
            let paths = pathspecs();
            let skipped = usize::from(call.name == "stash");
            let is_own = !call.has("no-index")
                && call.operands_from(skipped).iter().all(|one| {
                    is_own_revision(one)
                        || paths.contains(one)
                        || machine.is_folder(one)
                        || machine.is_file(one)
                });
            let start = if is_own { OWN_DIFF } else { "" }.to_owned();
            if paths.is_empty() {
                return start + &OUTPUT.to_string();
            }
            let files = matching(machine, &paths);
            return start
                + &files
                    .iter()
                    .flat_map(|path| ["--- a/", path, "\n+++ b/", path, "\n"])
                    .collect::<String>();
        }
        "rebase" | "filter-branch" | "difftool" | "submodule" | "bisect" => run_given(machine, git),
        "config" if !git.reads => {
            if let [.., key, value] = call.operands.as_slice()
                && key.starts_with("alias.")
            {
                configure(machine, key, value);
            }
        }
        "rev-parse" | "merge-base" | "describe" | "symbolic-ref" | "branch" | "config" => {
            return format!("{UNKNOWN}\n");
        }
        "rm" if !call.has("cached n dry-run") => {
            call.operands.iter().for_each(|path| machine.remove(path, call.has("r")));
        }
        "mv" if !call.has("n dry-run") => {
            if let Some((target, sources)) = call.operands.split_last() {
                sources.iter().for_each(|source| machine.copy(source, target, true));
            }
        }
        "checkout" if !call.has("b B") => {
            for path in &call.operands {
                let is_path = if after_dashes.is_empty() {
                    // A bare folder name may well be a branch's.
                    path == "." || path.ends_with('/') || machine.is_file(path)
                } else {
                    after_dashes.contains(path)
                };
                if is_path {
                    machine.write(path, Means::Unauthored);
                }
            }
        }
        "restore" if restores_files(call) => {
            git.subcommand("s= source=")
                .operands
                .iter()
                .for_each(|path| machine.write(path, Means::Unauthored));
        }
        _ => {}
    }
    OUTPUT.to_string()
}

fn restores_files(restore: &Call) -> bool {
    !restore.has("staged S") || restore.has("worktree W")
}

fn discarded(git: &Call) -> Option<Discard> {
    let call = git.subcommand("e= exclude= s= source= m= message=");
    let changes_in = |pathspecs| Discard { pathspecs, changed: true, ..Discard::default() };
    let every_change = || changes_in(vec![":/".to_owned()]);
    Some(match call.name {
        "clean" => Discard {
            pathspecs: call.operands.clone(),
            spared: call.values("e exclude").map(str::to_owned).collect(),
            untracked: !call.has("X"),
            ignored: call.has("x X"),
            spares_folders: !call.has("d") && call.operands.is_empty(),
            ..Discard::default()
        },
        "stash" if call.operands.is_empty() || call.starts_with_any("push save") => Discard {
            untracked: call.has("u include-untracked a all"),
            ignored: call.has("a all"),
            ..every_change()
        },
        "reset" if call.has("hard") => every_change(),
        "checkout" | "switch" if call.has("f force discard-changes") => every_change(),
        "checkout" | "restore" if restores_files(&call) && !call.operands.is_empty() => {
            changes_in(call.operands.clone())
        }
        _ => return None,
    })
}

/// The command that git is to run for each commit or submodule.
fn run_given(machine: &mut Machine, git: &Call) {
    for line in git.subcommand("x= exec= extcmd= tree-filter=").values("x exec extcmd tree-filter")
    {
        machine.run_shell(line, &[], "");
    }
    let call = git.subcommand("+");
    if call.starts_with_any("foreach run") {
        match call.subcommand("+").operands.as_slice() {
            [line] => machine.run_shell(line, &[], ""),
            words => machine.run_program(words, ""),
        };
    }
}

fn prints_a_diff(call: &Call) -> bool {
    match call.name {
        "diff" | "show" | "diff-tree" | "diff-index" | "diff-files" => true,
        "log" => call.has("p patch"),
        "stash" => call.operand(0) == "show",
        "format-patch" => call.has("stdout output"),
        _ => false,
    }
}

/// `HEAD~2`, `stash@{1}`, or a range of those. Another branch's code would be new to this one.
fn is_own_revision(word: &str) -> bool {
    word.split("..").all(|one| {
        let name = one.trim_end_matches(|c: char| c.is_ascii_digit() || "~^!@{}".contains(c));
        matches!(name, "" | "HEAD" | "stash")
    })
}

/// The folder that a call makes, or else the one that it works in.
fn changed_folder(git: &Call) -> String {
    let call = git.subcommand("b= B= o= c= j= branch= depth= origin= config= filter= reference= template= initial-branch=");
    let named = match call.name {
        "init" => call.operands.first(),
        "clone" => call.operands.get(1),
        "worktree" if call.starts_with_any("add remove") => call.operands.get(1),
        _ => None,
    };
    named.map_or(git.value("work-tree").unwrap_or("."), String::as_str).to_owned()
}

/// The shapes of the files that pathspecs select.
fn matching(machine: &Machine, pathspecs: &[String]) -> Vec<String> {
    let included = pathspecs.iter().filter(|spec| {
        !spec.starts_with(":!") && !spec.starts_with(":(exclude)") && !spec.starts_with(":^")
    });
    let (globs, paths): (Vec<String>, Vec<String>) =
        included.cloned().partition(|spec| spec.contains('*'));
    let mut found = if globs.is_empty() { Vec::new() } else { shapes(&[], &globs) };
    if globs.is_empty() || !paths.is_empty() {
        found.extend(files_under(machine, &paths, &[]));
    }
    found
}

fn apply(machine: &mut Machine, call: &Call) {
    let diff = contents(machine, &call.operands, call.input);
    call.values("directory").for_each(|folder| machine.change_folder(folder));
    if call.has("include") && patch::diff_changes(&diff, 1).is_empty() {
        let shapes = call.values("include").flat_map(partial::members_of_glob);
        return shapes.for_each(|path| machine.write(&path, Means::InPlace));
    }
    let selected = |path: &str| {
        let any = |option| call.values(option).any(|glob| glob_matches(glob, path));
        !any("exclude") && (any("include") || !call.has("include"))
    };
    apply_diff(
        machine,
        &diff,
        call.value("p").and_then(|count| count.parse().ok()).unwrap_or(1),
        selected,
    );
}
