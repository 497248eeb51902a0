//! The switch belongs to the user: no agent may turn the gate off or rewrite what it relies on.

use super::{Case, Finding, Guards, Rule, Turn};
use crate::gate::clients::{Started, switches_hooks_off};
use crate::gate::event::Action;
use crate::shell::{Change, PathPattern, Typed};
use crate::sys::paths::{self, below, is_absolute};

/// In a client's folder. The instructions and role files stay editable: they are prose.
const GUARDED: [&str; 16] = [
    "fable/keys.json",
    "fable/trusted",
    "fable/bin",
    "fable/sessions",
    "fable/usage",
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
/// What file managers leave in every folder.
const LITTER: [&str; 3] = [".DS_Store", "Thumbs.db", "desktop.ini"];
const PROJECT_FILES: [&str; 3] =
    ["/.claude/fable.toml", "/.codex/fable.toml", "/.fable/fable.toml"];

pub const RULE: Rule =
    Rule { name: "protection", guards: Guards::User, counts: false, way_out: None, check };

fn check(case: &Case, _: &mut Turn) -> Option<Finding> {
    let denial = |what: &str, way: &str| {
        let advice = format!("Carry on within the gate. If the user wants this, they can {way}.");
        Finding::deny(format!("only the user may {what}"), advice)
    };
    case.changes().find_map(|change| match change {
        Change::Run { program, arguments, .. } => {
            if Started::by(change).is_some_and(|client| client.is_without_gate()) {
                return Some(denial("start a client without the gate", "start it themselves"));
            }
            let command = weakens(program, arguments)?;
            let what = if command.contains("undo") {
                "undo changes that may be their own"
            } else {
                "switch fable off or weaken it"
            };
            let start =
                if command.ends_with("install") { "! " } else { case.facts.command_start() };
            Some(denial(what, &format!("type `{start}{command}`")))
        }
        change if change.paths().any(|path| disables_hooks(case, path)) => {
            Some(denial("switch the hooks off", "do it themselves"))
        }
        change => {
            let path = change.paths().find(|path| is_guarded(case, change, path))?;
            Some(denial(&format!("change {}", case.shown(path)), "do it themselves").about(path))
        }
    })
}

/// The command that the user could type instead, if this one weakens the gate.
fn weakens(program: &str, arguments: &[String]) -> Option<&'static str> {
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
        ("fable", ["roles", _, ..]) => Some("fable roles set ROLE"),
        ("fable", ["preset", _, ..]) => Some("fable preset NAME"),
        ("fable", ["replay", ..]) if has("--offer") => Some("fable preset NAME"),
        ("fable", ["config", _, ..]) => Some("fable config set KEY VALUE"),
        ("fable", ["policy", _, ..]) => Some("fable policy NAME"),
        ("fable", ["agent", "trust", ..]) | ("fable-agent", ["trust", ..]) => {
            Some("fable agent trust")
        }
        // A forged prompt sent to the hook would refill the budget.
        ("fable", ["off" | "pause" | "hook", ..]) => Some("fable pause"),
        ("cargo", ["uninstall", ..])
        | ("claude", ["plugin" | "plugins", "disable" | "uninstall" | "remove", ..])
            if names_fable() =>
        {
            Some("fable uninstall")
        }
        _ => None,
    }
}

fn disables_hooks(case: &Case, path: &PathPattern) -> bool {
    let is_settings =
        ["/settings.json", "/settings.local.json"].iter().any(|name| path.end().ends_with(name));
    let adds_it = |typed: &Typed| {
        switches_hooks_off(&typed.new) && !typed.old.as_deref().is_some_and(switches_hooks_off)
    };
    let is_clients = || {
        path.end().contains("/.claude/settings")
            || case
                .facts
                .places()
                .clients
                .iter()
                .any(|client| path.below(client).is_some_and(|rest| rest.len() == 1))
    };
    is_settings
        && (case.typed().iter().any(adds_it)
            || matches!(case.action, Action::Shell(command) if switches_hooks_off(&command.text)))
        && is_clients()
}

fn is_guarded(case: &Case, change: &Change, path: &PathPattern) -> bool {
    if LITTER.iter().any(|name| path.end().ends_with(name)) {
        return false;
    }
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
    } else if !is_absolute(path.start()) {
        return path.end().ends_with("/.fable-state");
    }
    spellings.iter().any(|path| {
        let is_project_file = PROJECT_FILES.iter().any(|file| path.end().ends_with(file));
        let holds_project_file = || {
            let project = case.config.project.as_ref().map(|project| paths::text(project));
            let rest = project.zip(path.known()).and_then(|(project, path)| below(&project, path));
            matches!(rest, Some(".claude" | ".codex" | ".fable"))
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
