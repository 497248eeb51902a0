use anyhow::{Result, ensure};
use clap::Args;

use super::{HostChoice, print, say, tidy};
use crate::host::{Folders, Host};
use crate::setup::{self, Node, Options, Plan};
use crate::store::switch;
use crate::ui::screen;

#[derive(Args)]
#[command(after_help = "Examples:\n  fable install --dry-run\n  fable install --statusline \
                        --specialists\n  fable install --host codex --no-native-agents")]
pub struct Install {
    /// The client to set up
    #[arg(long, default_value = "claude", ignore_case = true)]
    host: Host,
    /// Show the changes as a diff, and make none
    #[arg(long)]
    dry_run: bool,
    /// Also switch it on
    #[arg(long, overrides_with = "on")]
    on: bool,
    /// Register the hook relative to $HOME, for settings that are synced between machines
    #[arg(long)]
    portable: bool,
    /// Install as a Claude Code plugin, leaving settings.json and CLAUDE.md alone
    #[arg(long)]
    plugin: bool,
    /// Add fable's segment to Claude Code's status line, keeping what is there
    #[arg(long)]
    statusline: bool,
    /// Add five more roles: investigator, reviewer, architect, test writer and debugger
    #[arg(long)]
    specialists: bool,
    /// Also turn Codex's native agents off in its config, until uninstall
    #[arg(long)]
    no_native_agents: bool,
}

#[derive(Args)]
pub struct Uninstall {
    #[command(flatten)]
    host: HostChoice,
    /// Show the changes as a diff, and make none
    #[arg(long)]
    dry_run: bool,
    /// Also delete all that fable has stored: its copies of your files, the log and the backups
    #[arg(long)]
    purge: bool,
}

pub fn install(arguments: &Install) -> Result<()> {
    let &Install { host, dry_run, on, portable, plugin, statusline, specialists, no_native_agents } =
        arguments;
    match host {
        Host::Claude => ensure!(!no_native_agents, "--no-native-agents needs --host codex"),
        Host::Agent => anyhow::bail!(super::not_installed(Some(host))),
        Host::Codex => ensure!(
            !(plugin || statusline || specialists),
            "--plugin, --statusline and --specialists are for Claude Code only"
        ),
    }
    let folders = Folders::of(host)?;
    // Codex runs no hook until the user trusts it, so that can be the one step that is left.
    let is_off_elsewhere = |other: &Folders| other.root != folders.root && !switch::is_on(other);
    let starts_on = host.trusts_by_position
        && !folders.switch().exists()
        && !setup::installed_hosts(None)?.iter().any(is_off_elsewhere);
    let plan = setup::install(
        &folders,
        Options { loaders: !plugin, plugin, statusline, specialists, no_native_agents, portable },
        dry_run,
    )?;
    if (on || starts_on) && !dry_run {
        switch::set(&folders, true)?;
    }
    if !show(&plan, dry_run)? {
        return say(&format!("fable is already installed for {}.", host.title));
    } else if dry_run {
        return Ok(());
    }
    say(&format!("Installed for {}.", host.title))?;
    let start =
        if switch::is_on(&folders) { "One step is left:" } else { "Next: run `fable on`, then" };
    say(&format!("{start} {}.", host.after_install))
}

pub fn uninstall(arguments: &Uninstall) -> Result<()> {
    let &Uninstall { dry_run, purge, .. } = arguments;
    let folders = arguments.host.folders()?;
    ensure!(folders.host.is_hooked || purge, super::not_installed(Some(folders.host)));
    if folders.host.is_hooked {
        if !show(&setup::uninstall(&folders, dry_run)?, dry_run)? {
            say(&format!("fable is not installed for {}.", folders.host.title))?;
        } else if !dry_run {
            say(&format!("Uninstalled from {}.", folders.host.title))?;
        }
    }
    if purge {
        // A client that was uninstalled earlier still has its copies.
        let mut left = Folders::all(arguments.host.host)?;
        left.retain(|one| {
            one.root != folders.root && one.host.is_hooked && !setup::is_installed(one)
        });
        for each in left.iter().chain([&folders]) {
            for path in setup::purge(each, dry_run)? {
                let verb = if dry_run { "would remove" } else { "  removed" };
                say(&format!("{verb} {}", tidy(&path)))?;
            }
        }
    }
    if dry_run {
        return Ok(());
    }
    for other in Folders::all(None)? {
        if setup::is_installed(&other) && other.root != folders.root {
            say(&format!(
                "It is still installed for {}; `fable uninstall --host {}` removes that.",
                other.host.title, other.host.key
            ))?;
        } else if other.own("undo").exists() || other.own("log.jsonl").exists() {
            say(&format!(
                "Kept the log and undo's copies of your files in {}; `fable uninstall --purge{}` \
                 deletes them.",
                tidy(&other.own("")),
                other.host.flag
            ))?;
        }
    }
    Ok(())
}

/// Returns whether the plan changes anything.
fn show(plan: &Plan, dry_run: bool) -> Result<bool> {
    let bytes = |node: &Node| match node {
        Node::Absent => None,
        Node::File(bytes) => Some(bytes.clone()),
        Node::Link(target) => Some(format!("symlink to {}\n", target.display()).into_bytes()),
    };
    for change in plan.changes.iter().filter(|change| !change.bookkeeping) {
        let verb = match (&change.before, &change.after) {
            (Node::Absent, _) => "create",
            (_, Node::Absent) => "remove",
            _ => "update",
        };
        if !dry_run {
            say(&format!("  {verb}d {}", tidy(&change.path)))?;
        } else if verb != "update" && change.is_shipped {
            say(&format!("would {verb} {}", tidy(&change.path)))?;
        } else {
            print(&screen::diff(
                &tidy(&change.path),
                bytes(&change.before).as_deref(),
                bytes(&change.after).as_deref(),
            ))?;
        }
    }
    let root = &plan.folders.root;
    let tidied = |note: &String| note.replace(&*root.to_string_lossy(), &tidy(root));
    plan.notes.iter().try_for_each(|note| say(&format!("{}.", tidied(note))))?;
    if dry_run {
        say("Dry run: nothing was changed.")?;
    }
    Ok(!plan.changes.is_empty())
}
