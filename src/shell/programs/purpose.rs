//! Tells a command that wraps work up from one that does more of it.

use super::Call;
use crate::shell::{Purpose, is_among};

const GLUE: &str = "echo printf true false : test [ pwd date mktemp env timeout";
/// Glue too, when they are fed by a pipe or a here-document.
const FILTERS: &str = "cat head tail wc grep sort uniq cut tr sed awk tee column less jq";

pub fn of(call: &Call) -> Purpose {
    let wraps_up = match call.name {
        "git" => git_wraps_up(&call.subcommand("")),
        "gh" => call.starts_with_any("pr:create"),
        "glab" => call.starts_with_any("mr:create"),
        // As for a delegate in the background.
        "sleep" => true,
        name if is_among(GLUE, name) => return Purpose::Glue,
        name if is_among(FILTERS, name) && !call.input.is_empty() => return Purpose::Glue,
        _ => false,
    };
    if wraps_up { Purpose::WrapUp } else { Purpose::Work }
}

fn git_wraps_up(call: &Call) -> bool {
    match call.name {
        // A pull request needs a branch.
        "checkout" => call.has("b"),
        "switch" => call.has("c create"),
        name => is_among("status diff log add commit push branch rev-parse remote", name),
    }
}
