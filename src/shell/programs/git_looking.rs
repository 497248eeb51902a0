//! git prints files that its words do not name. This works out how to ask git which those are.

use super::{Call, Machine};
use crate::shell::{Change, GitPrint, Reading, Search, is_among, partial};

/// These print no file's text, short of showing patches. An alias or an extension may print any.
const SILENT: &str = "add am apply bisect branch check-attr check-ignore checkout cherry cherry-pick \
    clean clone commit config count-objects describe fetch for-each-ref fsck gc hash-object help init lfs \
    ls-files ls-remote ls-tree merge merge-base mv name-rev notes pull push rebase remote reset restore rev-list \
    rev-parse revert rm shortlog show-branch show-ref sparse-checkout stash status submodule switch symbolic-ref \
    tag update-index update-ref var version worktree";
const PATCHES: &str = "p u U W c patch unified function-context patch-with-stat patch-with-raw word-diff \
    word-diff-regex color-words cc dd remerge-diff diff-merges binary check";
const SUMMARIES: &str = "s no-patch stat numstat shortstat dirstat summary compact-summary raw name-only name-status quiet";

/// A subcommand's options, by whether they decide which files are printed or only how.
struct Options {
    grammar: &'static str,
    choosing: &'static str,
    styling: &'static str,
    /// These have it print names in place of text.
    listing: &'static str,
}

const OF_DIFFS: Options = Options {
    grammar: "n= S= G= L= U? M? 1# 2# 3# 4# 5# 6# 7# 8# 9# max-count= skip= since= until= after= before= \
        author= grep= diff-filter= output=",
    choosing: "1 2 3 4 5 6 7 8 9 n S G i m c u r cc cached staged merge-base max-count skip since until after \
        before author grep all branches follow first-parent no-merges merges diff-filter root include-untracked",
    styling: "p patch U unified W function-context w b M R a text color no-color word-diff color-words graph \
        oneline format pretty date decorate abbrev-commit reverse stat numstat summary check exit-code output \
        no-ext-diff no-prefix binary minimal patience histogram ignore-all-space ignore-space-change",
    listing: "--name-status -r -z --format= --no-relative",
};

const OF_GREP: Options = Options {
    grammar: "e= f= m= A= B= C=",
    choosing: "e i w v a I E F G P cached ignore-case word-regexp extended-regexp fixed-strings perl-regexp",
    styling: "n r h H o m p W A B C line-number color no-color heading break full-name untracked",
    listing: "-l -z --full-name --no-color",
};

pub fn note(machine: &mut Machine, git: &Call) {
    machine.subshell(|machine| {
        git.values("C").for_each(|folder| machine.change_folder(folder));
        let options = if git.operand(0) == "grep" { &OF_GREP } else { &OF_DIFFS };
        let call = git.subcommand(options.grammar);
        if (call.name == "diff" && call.has("no-index"))
            || (call.name == "add" && call.has("f force"))
        {
            // Ignored files are in reach of these.
            let search = Reading::Search(Search { prints_text: true, ..Search::default() });
            call.operands.iter().for_each(|path| machine.note_look(path, search.clone()));
        } else if let Some(print) = print_of(machine, &call, options) {
            let is_elsewhere = git.has("git-dir work-tree");
            machine.note_look(".", Reading::Git(if is_elsewhere { GitPrint::Any } else { print }));
        }
        String::new()
    });
}

/// Other programs that show a git repository's changes.
pub fn note_client(machine: &mut Machine, call: &Call) {
    let prints = match call.name {
        "gh" => call.starts_with_any("pr:diff"),
        "jj" => call.starts_with_any("diff show interdiff file:show") || call.has("p patch"),
        _ => false,
    };
    if prints && !call.has("s summary stat name-only") {
        machine.note_look(".", Reading::Git(GitPrint::Any));
    }
}

fn print_of(machine: &Machine, call: &Call, options: &Options) -> Option<GitPrint> {
    let is_log = is_among("log whatchanged reflog", call.name)
        || (call.name == "stash" && call.operand(0) == "list");
    let is_diff = is_among("diff show diff-tree diff-index diff-files", call.name)
        || (call.name == "stash" && call.operand(0) == "show");
    let has = |grammar, names| Call::parse(call.name, grammar, call.arguments, "").has(names);
    let prints = match call.name {
        "blame" | "annotate" if !partial::is_known(&call.operands.concat()) => true,
        "blame" | "annotate" => return Some(GitPrint::Named(call.operands.clone())),
        "log" if call.has("L") => {
            return Some(GitPrint::Named(call.values("L").map(str::to_owned).collect()));
        }
        _ if is_log => call.has(PATCHES),
        _ if is_diff => call.has(PATCHES) || !call.has(SUMMARIES),
        "grep" => !call.has("l L c q name-only files-with-matches count quiet"),
        "cat-file" => !call.has("t s e batch-check"),
        "status" => call.has("v verbose"),
        "commit" => has("m= F= C= c=", "p v patch verbose interactive"),
        "add" | "checkout" | "reset" | "restore" | "stash" => {
            has("m= b= B= s=", "p i patch interactive")
        }
        name => !name.is_empty() && !is_among(SILENT, name),
    };
    if !prints {
        return None;
    }
    let is_askable = is_log || is_diff || is_among("grep cat-file", call.name);
    let asked = if is_askable { question(machine, call, options) } else { None };
    Some(asked.unwrap_or(GitPrint::Any))
}

/// `None` if git's answer now might leave out something that the command will print.
fn question(machine: &Machine, call: &Call, options: &Options) -> Option<GitPrint> {
    let mut adds_first = false;
    let mut changed_first = Vec::new();
    for effect in machine.effects() {
        match &effect.change {
            Change::Run { program, arguments, .. } if program == "git" => {
                if arguments.first()? != "add" {
                    return None;
                }
                adds_first = true;
            }
            Change::Run { program, arguments, .. } if program == "export" => {
                if arguments.iter().any(|setting| setting.starts_with("GIT_")) {
                    return None;
                }
            }
            Change::Remove { recursive: true, .. } | Change::Copy { moved: true, .. } => {
                return None;
            }
            change => {
                for path in change.paths() {
                    changed_first.push(path.known()?.to_owned());
                }
            }
        }
    }
    if !call.arguments.iter().all(|word| partial::is_known(word)) {
        return None;
    }
    let (action, operands) = call.operands.split_at(usize::from(call.name == "stash"));
    let mut words = [&[call.name.to_owned()], action].concat();
    words.extend(options.listing.split(' ').map(str::to_owned));
    for (name, value) in &call.options {
        // To `stash show` alone, `-u` means untracked files.
        if is_among(options.styling, name) || (*name == "u" && call.name != "stash") {
            continue;
        }
        if !is_among(options.choosing, name) {
            return None;
        }
        words.extend(match (name.len(), value.is_empty()) {
            (1, _) if options.grammar.split(' ').any(|rule| rule == format!("{name}=")) => {
                vec![format!("-{name}"), (*value).to_owned()]
            }
            (1, _) => vec![format!("-{name}{value}")],
            (_, true) => vec![format!("--{name}")],
            (_, false) => vec![format!("--{name}={value}")],
        });
    }
    let paths: Vec<String> =
        call.arguments.iter().skip_while(|word| *word != "--").cloned().collect();
    let before_paths = operands.len().checked_sub(paths.len().saturating_sub(1))?;
    let revisions = operands[..before_paths].to_vec();
    Some(GitPrint::Listed { words, revisions, paths, adds_first, changed_first })
}
