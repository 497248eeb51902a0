//! What a tool call fetched, by a name that advice can use.

use crate::transcript::conversation::{Subject, SubjectKind};
use crate::transcript::skim::Raw;

/// They only prepare for the command that matters.
const PREAMBLE: [&str; 8] = ["cd", "export", "source", ".", "set", "echo", "sleep", "Set-Location"];
/// Their first argument is a subcommand. That of any other program could be a secret.
const WITH_SUBCOMMANDS: [&str; 16] = [
    "git", "gh", "cargo", "go", "npm", "npx", "pnpm", "yarn", "bun", "uv", "docker", "kubectl",
    "make", "just", "mise", "dotnet",
];

pub fn of(tool: &str, input: Raw) -> Option<Subject> {
    let named = |kind, name| Some(Subject { kind, name });
    match tool {
        "Read" => named(SubjectKind::File, input.get("file_path").text()?.into_owned()),
        "Bash" | "PowerShell" => {
            named(SubjectKind::Command, program(&input.get("command").start())?)
        }
        _ => named(SubjectKind::Server, tool.strip_prefix("mcp__")?.split("__").next()?.to_owned()),
    }
}

/// A rough reading, since the shell reader would take longer than all the rest of a report.
fn program(command: &str) -> Option<String> {
    command.split(['&', '|', ';', '\n']).find_map(|part| {
        let mut words = part.split_whitespace().skip_while(|word| word.contains('='));
        let name = words.next()?.rsplit('/').next()?;
        let is_plain = |word: &str| {
            word.starts_with(char::is_alphabetic)
                && word.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
        };
        if PREAMBLE.contains(&name) || !is_plain(name) {
            return None;
        }
        Some(match words.next() {
            Some(next) if WITH_SUBCOMMANDS.contains(&name) && is_plain(next) => {
                format!("{name} {next}")
            }
            _ => name.to_owned(),
        })
    })
}
