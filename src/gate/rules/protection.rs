//! The switch belongs to the user: no agent may turn the gate off or rewrite what it relies on.

use super::{Case, Finding, Guards, Rule, Tab};
use crate::shell::{Change, PathPattern};
use crate::sys::paths::below;

/// In a client's folder. The instructions and role files stay editable: they are prose.
const GUARDED: [&str; 11] = [
    ".fable-state",
    "fable/active.md",
    "fable/config.toml",
    "fable/install.json",
    "fable/log.jsonl",
    "fable/log.1.jsonl",
    "fable/state",
    "fable/undo",
    "fable/launcher",
    "skills/fable/hooks",
    "skills/fable/.claude-plugin",
];
const PROJECT_FILES: [&str; 2] = ["/.claude/fable.toml", "/.codex/fable.toml"];

pub const RULE: Rule = Rule { name: "protection", guards: Guards::User, check };

fn check(case: &Case, _: &mut Tab) -> Option<Finding> {
    let finding = |what: String, command: &str| {
        let advice = format!(
            "Carry on within the gate. If the user wants this, they can type `! {command}`."
        );
        Finding::deny(format!("only the user may {what}"), advice)
    };
    case.changes().find_map(|change| match change {
        Change::Run { program, arguments, environment, .. } => {
            let command = weakens(program, arguments, environment)?;
            let what = if command.contains("undo") {
                "undo changes that may be their own"
            } else {
                "switch fable off or weaken it"
            };
            Some(finding(what.to_owned(), command))
        }
        change => {
            let path = change.paths().find(|path| is_guarded(case, change, path))?;
            Some(finding(format!("change {}", case.shown(path)), "fable off").about(path))
        }
    })
}

/// The command that the user could type instead, if this one weakens the gate.
fn weakens(program: &str, arguments: &[String], environment: &[String]) -> Option<&'static str> {
    let has = |word: &str| arguments.iter().any(|argument| argument == word);
    let after_option =
        |at: usize| at > 0 && matches!(arguments[at - 1].as_str(), "--host" | "--role");
    let words: Vec<&str> = arguments
        .iter()
        .enumerate()
        .filter(|(at, word)| !word.starts_with('-') && !after_option(*at))
        .map(|(_, word)| word.as_str())
        .collect();
    let names_fable = || words.iter().any(|word| word.split('@').next() == Some("fable"));
    match (program, words.as_slice()) {
        ("fable", _) if ["--help", "-h", "--version", "-V", "--dry-run"].into_iter().any(has) => {
            None
        }
        ("fable", ["uninstall", ..]) => Some("fable uninstall"),
        ("fable", ["install", ..]) => Some("fable install"),
        ("fable", ["allow", ..]) => Some("fable allow 3"),
        ("fable", ["undo", ..]) if has("--force") => Some("fable undo --force"),
        ("fable", ["preset", _, ..]) => Some("fable preset NAME"),
        ("fable", ["policy", _, ..]) => Some("fable policy NAME"),
        // A forged prompt sent to the hook would refill the budget.
        ("fable", ["off" | "hook", ..]) => Some("fable off"),
        ("cargo", ["uninstall", ..])
        | ("claude", ["plugin" | "plugins", "disable" | "uninstall" | "remove", ..])
            if names_fable() =>
        {
            Some("fable off")
        }
        ("claude" | "codex", _)
            if environment.iter().any(|word| word.starts_with("FABLE=") && word != "FABLE=on") =>
        {
            Some("fable off")
        }
        _ => None,
    }
}

fn is_guarded(case: &Case, change: &Change, path: &PathPattern) -> bool {
    let takes_contents_too = match change {
        Change::Remove { recursive, .. } | Change::Alter { recursive, .. } => {
            *recursive || path.end().ends_with("fable")
        }
        Change::Copy { from, to, .. } => path == from || to.end().ends_with("/fable"),
        _ => false,
    };
    let mut spellings = vec![path.normalized()];
    if let Some(path) = path.known() {
        let real = case.facts.real_path(path);
        // A config file may be a symlink into somebody's dotfiles.
        if case
            .config
            .files
            .iter()
            .any(|file| case.facts.real_path(&file.to_string_lossy()) == real)
        {
            return true;
        }
        spellings.push(PathPattern::exact(real));
    } else if !path.start().starts_with('/') {
        return path.end().ends_with("/.fable-state");
    }
    spellings.iter().any(|path| {
        let is_project_file = PROJECT_FILES.iter().any(|file| path.end().ends_with(file));
        let holds_project_file = || {
            let project = case.config.project.as_ref().map(|project| project.to_string_lossy());
            let rest = project.zip(path.known()).and_then(|(project, path)| below(&project, path));
            matches!(rest, Some(".claude" | ".codex"))
        };
        // Resolving the clients' folders costs more than the rest of an ordinary call.
        let worth_a_look = takes_contents_too
            || path.known().is_none_or(|path| {
                path.split('/').any(|name| matches!(name, "fable" | ".fable-state"))
            });
        is_project_file
            || (takes_contents_too && holds_project_file())
            || (worth_a_look && in_client_folder(case, path, takes_contents_too))
    })
}

/// Wiping a whole home is not about the switch; that is for the policies.
fn in_client_folder(case: &Case, path: &PathPattern, takes_contents_too: bool) -> bool {
    let places = case.facts.places();
    let overlaps = |given: &[PathPattern], guarded: &str| {
        (given.len() >= guarded.split('/').count() || takes_contents_too)
            && given.iter().zip(guarded.split('/')).all(|(given, wanted)| given.could_be(wanted))
    };
    let mut inside = places.clients.iter().filter_map(|client| path.below(client));
    path.known() == Some(&places.binary)
        || inside.any(|parts| GUARDED.iter().any(|guarded| overlaps(&parts, guarded)))
}
