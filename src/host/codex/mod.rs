//! Codex's tools, and how a role that fable launched is told from a root.

use serde_json::Value;

use super::{Folders, Payload, Traits};
use crate::gate::event::{Action, Client, Edit, Event, Moment};
use crate::shell::{CommandLine, Dialect, patch};
use crate::sys::env::{IS_WINDOWS, variable};
use crate::sys::files;

/// The launcher sets these for a child, whose payloads otherwise look like a root's.
pub const ROLE_VARIABLE: &str = "FABLE_ROLE";
pub const ROLE_SESSION_VARIABLE: &str = "FABLE_ROLE_SESSION";
pub const ROLE_TASK_VARIABLE: &str = "FABLE_ROLE_TASK";
pub const ROLE_TURN_VARIABLE: &str = "FABLE_ROLE_TURN";

pub static TRAITS: Traits = Traits {
    key: "codex",
    title: "Codex",
    flag: " --host codex",
    dot_folder: ".codex",
    home_folder: ".codex",
    folder_variable: "CODEX_HOME",
    session_variable: "CODEX_THREAD_ID",
    instructions: include_str!("../../../fable/codex.md"),
    hooks: include_str!("../../../hooks/codex.json"),
    is_hooked: true,
    imports_instructions: false,
    has_agent_files: false,
    reports_batches: false,
    trusts_by_position: true,
    after_install: "restart Codex and trust fable's hooks in /hooks, or it skips them silently",
    client: Client {
        program: "codex",
        can_ask: false,
        explains_denials: false,
        has_permissions: true,
        edit_tools: "apply_patch",
        patches: true,
        delegate_call: "call the fable server's delegate tool with role",
    },
};

pub fn action(tool: &str, input: &Payload) -> Action {
    match (tool, input.text("command")) {
        // Codex calls every shell that.
        ("Bash", Some(text)) => {
            let usual = if IS_WINDOWS { Dialect::PowerShell } else { Dialect::Bash };
            Action::Shell(CommandLine { dialect: Dialect::shown_by(&text).unwrap_or(usual), text })
        }
        ("apply_patch", Some(text)) => {
            let (changes, typed) = patch::codex_changes(&text);
            Action::Edit(Edit { changes, typed, patch: Some(text), is_foreign: false })
        }
        ("update_plan", _) => Action::Plan,
        ("view_image" | "list_mcp_resources" | "read_mcp_resource", _) => Action::Look,
        _ if tool.starts_with("mcp__fable__") => Action::Launch(input.text("role")),
        _ if tool.ends_with("spawn_agent") && !tool.starts_with("mcp__") => Action::NativeSpawn,
        _ if tool.starts_with("mcp__") => super::mcp::action(tool, input),
        _ => Action::Other,
    }
}

/// Whether the user has switched off the server that has the delegate tool.
pub fn is_server_off(folders: &Folders) -> bool {
    let text = files::read_text(&folders.root.join("config.toml")).ok().flatten();
    let config: Value = toml::from_str(&text.unwrap_or_default()).unwrap_or_default();
    config["mcp_servers"]["fable"]["enabled"] == false
}

/// How the launcher's answers start when trying again would not help.
pub const FAILURES: [&str; 4] = [
    "fable: the executor failed",
    "fable: the executor hit the usage limit",
    "fable: the `codex` client is not on PATH",
    "fable: the call does not say who is calling",
];

/// A child's calls belong to its root's session and turn.
pub fn identify(event: &mut Event, payload: &Payload) {
    // A native child has a turn id of its own, which must not restart the root's turn.
    event.prompt_id = if event.caller.is_main() { payload.text("turn_id") } else { None };
    if let Some(role) = variable(ROLE_VARIABLE) {
        if matches!(event.moment, Moment::SessionStart { .. }) {
            event.moment = Moment::AgentStart;
        }
        event.caller.role = Some(role);
        event.caller.id = Some(event.session.clone());
        event.caller.task = variable(ROLE_TASK_VARIABLE);
        if let Some(session) = variable(ROLE_SESSION_VARIABLE) {
            event.session = session;
            event.prompt_id = variable(ROLE_TURN_VARIABLE);
        }
    }
}
