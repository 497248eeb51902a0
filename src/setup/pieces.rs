//! The one list of what an install consists of.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::hooks::{self, Program};
use super::plan::{Node, Plan};
use super::{codex_config, import, json, legacy, profiles, statusline, toml_text};
use crate::host::{Folders, Host};
use crate::roles::{CORE, SPECIALISTS};
use crate::store::switch;
use crate::sys::content::fingerprint;
use crate::sys::files;

/// Once asked for, an option stays until an uninstall.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// The usual route: entries in the client's own files.
    pub loaders: bool,
    pub plugin: bool,
    pub portable: bool,
    pub statusline: bool,
    pub specialists: bool,
    pub no_native_agents: bool,
}

impl Options {
    pub(super) fn with(self, more: Self) -> Self {
        Self {
            loaders: self.loaders || more.loaders,
            plugin: self.plugin || more.plugin,
            portable: self.portable || more.portable,
            statusline: self.statusline || more.statusline,
            specialists: self.specialists || more.specialists,
            no_native_agents: self.no_native_agents || more.no_native_agents,
        }
    }
}

/// Names are relative to the client's folder.
pub enum Piece {
    /// A file that fable ships, and upgrades for as long as the user has not edited it.
    Shipped {
        name: String,
        text: String,
    },
    /// The file that defines a role, or the link by which the client finds it.
    Role {
        name: String,
        role: &'static str,
        content: Node,
    },
    /// `active.md`, which follows the switch.
    Selector,
    Import,
    /// A plugin's hooks, in a file of fable's own.
    PluginHooks(serde_json::Value),
    Hooks {
        name: &'static str,
        registration: serde_json::Value,
    },
    StatusLine(String),
    McpServer(String),
    NativeAgentsOff,
}

pub const SELECTOR: &str = "fable/active.md";
pub const PLUGIN_HOOKS: &str = "skills/fable/hooks/hooks.json";

/// In the order of installing: what is loaded comes before what loads it.
pub fn list(folders: &Folders, options: Options, program: &Program) -> Result<Vec<Piece>> {
    let shipped =
        |name: &str, text: &str| Piece::Shipped { name: name.to_owned(), text: text.to_owned() };
    let registration = hooks::registration(folders.host, program)?;
    let mut pieces = vec![
        shipped("fable/config.toml", include_str!("../../fable/config.toml")),
        shipped("fable/fable.md", folders.host.instructions),
    ];
    match folders.host {
        Host::Claude => pieces.extend([
            shipped("fable/empty.md", include_str!("../../fable/empty.md")),
            Piece::Selector,
            shipped(Folders::COMMAND, include_str!("../../fable/command.md")),
        ]),
        Host::Agent => return Ok(Vec::new()),
        Host::Codex => {
            pieces.push(Piece::McpServer(program.path.clone()));
            pieces.extend(options.no_native_agents.then_some(Piece::NativeAgentsOff));
            pieces.push(Piece::Hooks { name: "hooks.json", registration });
            return Ok(pieces);
        }
    }
    let specialists: &[_] = if options.specialists { &SPECIALISTS } else { &[] };
    let roles = || CORE.iter().chain(specialists).map(|role| (role.name, role.definition));
    if options.plugin {
        let file = |(role, text): (&'static str, &str)| Piece::Role {
            name: format!("skills/fable/agents/{role}.md"),
            role,
            content: Node::File(text.as_bytes().to_vec()),
        };
        pieces.extend(roles().map(file));
        pieces.extend([
            Piece::PluginHooks(registration.clone()),
            shipped(
                "skills/fable/.claude-plugin/plugin.json",
                include_str!("../../.claude-plugin/plugin.json"),
            ),
        ]);
    }
    if options.loaders {
        let base = way_to_roles(folders);
        for (role, text) in roles() {
            let content = if files::HAS_LINKS {
                pieces.push(shipped(&format!("fable/agents/{role}.md"), text));
                Node::Link(base.join(format!("{role}.md")))
            } else {
                Node::File(text.as_bytes().to_vec())
            };
            pieces.push(Piece::Role { name: format!("agents/{role}.md"), role, content });
        }
        pieces.extend([Piece::Import, Piece::Hooks { name: "settings.json", registration }]);
    }
    pieces.extend(options.statusline.then(|| Piece::StatusLine(program.in_shell())));
    Ok(pieces)
}

/// From where the client's agents folder really is. Relative, so that synced links hold in any home.
fn way_to_roles(folders: &Folders) -> PathBuf {
    let from = files::real_path(&folders.root.join("agents"));
    let to = files::real_path(&folders.root).join("fable/agents");
    let shared = from.iter().zip(&to).take_while(|(one, other)| one == other).count();
    let shared = shared.min(to.iter().count() - 2);
    from.iter().skip(shared).map(|_| "..".as_ref()).chain(to.iter().skip(shared)).collect()
}

impl Piece {
    pub(super) fn install(&self, plan: &mut Plan) -> Result<()> {
        match self {
            Self::Shipped { name, text } => {
                place(plan, name, Node::File(text.clone().into_bytes()))
            }
            Self::Role { name, content, .. } => place(plan, name, content.clone()),
            Self::PluginHooks(registration) => {
                place(plan, PLUGIN_HOOKS, Node::File(format!("{registration:#}\n").into_bytes()))
            }
            Self::Selector => {
                let on = switch::is_on(&plan.folders);
                let path = plan.path(SELECTOR);
                let link = if files::HAS_LINKS {
                    Node::Link(switch::instructions_for(on).into())
                } else {
                    Node::File(switch::import_for(on))
                };
                if path.is_symlink() && !switch::link_agrees(&plan.folders, on) {
                    plan.set(&path, link)
                } else if path.is_symlink() {
                    Ok(())
                } else {
                    place(plan, SELECTOR, link)
                }
            }
            Self::Import => {
                plan.edit("CLAUDE.md", |text, plan| Ok(import::add(text, &plan.folders)))
            }
            Self::Hooks { name, registration } => {
                plan.edit(name, |text, plan| hooks::register(text, registration, plan))
            }
            Self::StatusLine(program) => {
                plan.edit("settings.json", |text, _| statusline::register(text, program))
            }
            Self::McpServer(program) => {
                plan.edit("config.toml", |text, _| codex_config::add_server(text, program))
            }
            Self::NativeAgentsOff => plan.edit("config.toml", |text, plan| {
                codex_config::disable_native_agents(text, &mut plan.record.overridden)
            }),
        }
    }

    /// The file through which another profile may be using this piece.
    fn shared_through(&self, plan: &Plan) -> Option<&str> {
        match self {
            Self::Hooks { name, .. } => Some(name),
            Self::StatusLine(_) => Some("settings.json"),
            Self::McpServer(_) | Self::NativeAgentsOff => Some("config.toml"),
            Self::PluginHooks(_) => Some(PLUGIN_HOOKS),
            Self::Role { name, .. } => Some(name),
            Self::Shipped { name, .. } => {
                let link = name.strip_prefix("fable/").unwrap_or(name);
                let real = |name| files::real_path(&plan.path(name));
                (real(link) == real(name)).then_some(link)
            }
            Self::Selector | Self::Import => None,
        }
    }

    pub(super) fn uninstall(&self, plan: &mut Plan) -> Result<()> {
        if let Some(name) = self.shared_through(plan)
            && let Some(other) = profiles::sharing(&plan.folders, name)
        {
            let top = name.split('/').next().unwrap_or(name);
            let note =
                format!("Kept fable in {top}, which the install in {} shares", other.display());
            if !plan.notes.contains(&note) {
                plan.notes.push(note);
            }
            return Ok(());
        }
        match self {
            Self::Shipped { name, .. } | Self::Role { name, .. } => take_away(plan, name),
            Self::PluginHooks(_) => take_away(plan, PLUGIN_HOOKS),
            Self::Selector => take_away(plan, SELECTOR),
            Self::Import
                if plan.record.version > 0 && !plan.record.edited.contains_key("CLAUDE.md") =>
            {
                Ok(())
            }
            Self::Import => plan.revert(
                "CLAUDE.md",
                |text, _, plan| Ok(import::remove(text, &plan.folders, plan.record.version > 0)),
                |one, other| one.trim_end() == other.trim_end(),
            ),
            Self::Hooks { name, .. } => plan.revert(name, hooks::unregister, json::same),
            Self::StatusLine(_) => plan.revert(
                "settings.json",
                |text, original, _| statusline::unregister(text, original),
                json::same,
            ),
            Self::McpServer(_) => plan.revert(
                "config.toml",
                |text, original, _| codex_config::remove_server(text, original),
                toml_text::same,
            ),
            Self::NativeAgentsOff => {
                let restore = |text: &str, original: &str, plan: &mut Plan| {
                    codex_config::restore_native_agents(text, original, &plan.record.overridden)
                };
                plan.revert("config.toml", restore, toml_text::same)
            }
        }
    }
}

fn is_ours(plan: &Plan, name: &str, node: &Node) -> bool {
    match node {
        Node::Absent => true,
        Node::File(bytes) if name == SELECTOR => switch::is_import(bytes),
        Node::File(bytes) => plan
            .record
            .files
            .get(name)
            .is_some_and(|versions| versions.contains(&fingerprint(bytes))),
        Node::Link(target) => {
            let ours = name == SELECTOR
                || target.parent().is_some_and(|folder| folder.ends_with("fable/agents"));
            ours && plan.record.links.contains(name)
        }
    }
}

fn place(plan: &mut Plan, name: &str, content: Node) -> Result<()> {
    let path = plan.path(name);
    let present = Node::at(&path)?;
    // Our very link, dangling, has outlived its record, unless it is the Python gate's.
    let is_left_over = present == content && !path.exists() && !legacy::will_come_back(plan);
    if !is_ours(plan, name, &present) && !is_left_over {
        let leads_there = |target: &Path| {
            path.parent().is_some_and(|folder| {
                files::real_path(&folder.join(target)) == files::real_path(&path)
            })
        };
        if present != content && !matches!(&content, Node::Link(target) if leads_there(target)) {
            plan.notes.push(format!("Kept your {}", path.display()));
        }
        return Ok(());
    }
    match &content {
        Node::File(bytes) => {
            _ = plan.record.files.entry(name.to_owned()).or_default().insert(fingerprint(bytes));
        }
        _ => _ = plan.record.links.insert(name.to_owned()),
    }
    plan.set(&path, content)
}

fn take_away(plan: &mut Plan, name: &str) -> Result<()> {
    let path = plan.path(name);
    let present = Node::at(&path)?;
    if is_ours(plan, name, &present) {
        if present == Node::Absent || !is_still_needed(plan, name) {
            return plan.remove(&path);
        }
        plan.notes.push(format!("Kept {}, which your earlier set-up now uses", path.display()));
        return Ok(());
    }
    if plan.record.files.contains_key(name) || plan.record.links.contains(name) {
        plan.notes.push(format!("Kept {}, which you have edited", path.display()));
    }
    Ok(())
}

/// Someone who deleted an old file to get ours has made the old set-up depend on it.
fn is_still_needed(plan: &Plan, name: &str) -> bool {
    const OF_PYTHON_GATE: [&str; 5] = [
        "fable/fable.md",
        "fable/empty.md",
        SELECTOR,
        "fable/agents/executor.md",
        "agents/executor.md",
    ];
    let link =
        name.strip_prefix("fable/").filter(|name| name.starts_with("agents/")).unwrap_or(SELECTOR);
    let has_users_link = name != link
        && Node::at(&plan.path(link)).is_ok_and(|node| !is_ours(plan, link, &node))
        && files::real_path(&plan.path(link)) == files::real_path(&plan.path(name));
    has_users_link || (OF_PYTHON_GATE.contains(&name) && legacy::will_come_back(plan))
}
