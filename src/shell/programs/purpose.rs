//! Tells a command that wraps work up from one that does more of it.

use super::Call;
use crate::shell::{Purpose, is_among};

const GLUE: &str = "echo printf true false : test [ pwd date mktemp env timeout";
/// Glue too, when they are fed by a pipe or a here-document.
const FILTERS: &str = "cat head tail wc grep sort uniq cut tr sed awk tee column less jq";

pub fn of(call: &Call) -> Purpose {
    match call.name {
        "git" => of_git(&call.subcommand("")),
        "gh" | "glab" if call.starts_with_any("pr:create mr:create") => Purpose::WrapUp,
        "gh" | "glab" if call.starts_with_any("pr:view mr:view") => Purpose::Glue,
        // As for a delegate in the background.
        "sleep" => Purpose::WrapUp,
        name if is_among(GLUE, name) => Purpose::Glue,
        name if is_among(FILTERS, name) && !call.input.is_empty() => Purpose::Glue,
        _ => Purpose::Work,
    }
}

fn of_git(call: &Call) -> Purpose {
    match call.name {
        "status" | "diff" | "log" | "add" | "commit" | "push" | "branch" | "rev-parse"
        | "remote" => Purpose::WrapUp,
        // A pull request needs a branch.
        "checkout" | "switch" if call.has("b c create") => Purpose::WrapUp,
        "restore" if call.has("staged") && !call.has("worktree W") => Purpose::WrapUp,
        "show" if call.has("stat s no-patch name-only") => Purpose::Glue,
        "fetch" | "pull" | "ls-remote" | "rev-list" | "merge-base" => Purpose::Glue,
        _ => Purpose::Work,
    }
}
