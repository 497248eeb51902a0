//! Claude Code's tools.

pub mod agent_tool;
pub mod agents;
pub mod settings;
pub mod usage;

use super::{Payload, Traits};
use crate::gate::event::{Action, Client, Delegate, Edit, Event, Moment, Workflow};
use crate::shell::is_among;
use crate::sys::env::variable;

pub static TRAITS: Traits = Traits {
    key: "claude",
    title: "Claude Code",
    flag: "",
    dot_folder: ".claude",
    home_folder: ".claude",
    folder_variable: "CLAUDE_CONFIG_DIR",
    session_variable: "CLAUDE_CODE_SESSION_ID",
    instructions: include_str!("../../../fable/fable.md"),
    hooks: include_str!("../../../hooks/hooks.json"),
    is_hooked: true,
    imports_instructions: true,
    has_agent_files: true,
    reports_batches: true,
    trusts_by_position: false,
    after_install: "start a new Claude Code session",
    client: Client {
        program: "claude",
        can_ask: true,
        explains_denials: true,
        has_permissions: true,
        edit_tools: "Edit or Write",
        patches: false,
        delegate_call: "call Agent with subagent_type",
    },
};

const LOOKING_TOOLS: &str = "Read Grep Glob LSP WebFetch WebSearch ListMcpResourcesTool \
                             ReadMcpResourceTool ReadMcpResourceDirTool";
/// How the answer starts to a call that did not run.
const DECLINED: [&str; 5] = [
    "PreToolUse:",
    "Claude requested permissions",
    "The user doesn't want to",
    "Permission to use ",
    "Permission for this ",
];
/// One of these is in the answer to a hand-over that has reached an agent.
const REACHED: [&str; 4] = ["agentId", "agent_id", r#"success\":true"#, r#"success":true"#];

pub fn action(tool: &str, input: &Payload) -> Action {
    let replacement = |edit: &Payload| {
        (
            Some(edit.text("old_string").unwrap_or_default()),
            edit.text("new_string").unwrap_or_default(),
        )
    };
    let edit = |key: &str, parts: Vec<_>| {
        Some(Action::Edit(Edit::of(&input.text(key).or_else(|| input.text("file_path"))?, parts)))
    };
    let action = match tool {
        "Write" => edit("file_path", vec![(None, input.text("content").unwrap_or_default())]),
        "Edit" => edit("file_path", vec![replacement(input)]),
        "MultiEdit" => edit("file_path", input.list("edits").iter().map(replacement).collect()),
        "NotebookEdit" => edit(
            "notebook_path",
            vec![(Some(String::new()), input.text("new_source").unwrap_or_default())],
        ),
        "Read" => Some(input.text("file_path").map_or(Action::Look, Action::Read)),
        _ if is_among(LOOKING_TOOLS, tool) => Some(Action::Look),
        "Bash" | "Monitor" => input.text("command").map(Action::bash),
        "Agent" => Some(Action::Delegate(Delegate {
            agent_type: input.text("subagent_type"),
            model: input.text("model"),
            effort: input.text("effort"),
        })),
        "TodoWrite" | "TaskCreate" | "ExitPlanMode" => Some(Action::Plan),
        // A timer's prompt would count as the user's own.
        "CronCreate" | "ScheduleWakeup" => input
            .text("prompt")
            .and_then(|prompt| Some(Action::bash(format!("fable {}", command_words(&prompt)?)))),
        "SendMessage" => Some(Action::FollowUp),
        // The client prefers them in this order.
        "Workflow" => (input.text("scriptPath").map(Workflow::File))
            .or_else(|| input.text("script").map(Workflow::Script))
            .or_else(|| input.text("name").map(Workflow::Named))
            .map(Action::Workflow),
        "PowerShell" => input.text("command").map(Action::powershell),
        _ if tool.starts_with("mcp__") => Some(super::mcp::action(tool, input)),
        _ => None,
    };
    action.unwrap_or(Action::Other)
}

/// The words after `/fable`, if a line is that command.
pub fn command_words(line: &str) -> Option<&str> {
    let line = line.trim();
    let (name, words) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    matches!(name, "/fable" | "/fable:fable").then_some(words)
}

/// The same, if the payload is that command's expansion.
pub fn typed_command(payload: &Payload) -> Option<String> {
    if !payload.starts_with("hook_event_name", "UserPromptExpansion") {
        return None;
    }
    command_words(&format!("/{}", payload.text("command_name")?))?;
    Some(payload.text("command_args").unwrap_or_default())
}

/// The calls of a `PostToolBatch` that ran, less any hand-over that came to nothing.
pub fn batch(payload: &Payload) -> Vec<Action> {
    let ran = |call: &Payload| {
        if is_declined(call) {
            return None;
        }
        let action =
            action(&call.text("tool_name").unwrap_or_default(), &call.object("tool_input"));
        let is_in_vain = action.hands_work_over()
            && call
                .raw("tool_response")
                .is_some_and(|answer| !REACHED.iter().any(|mark| answer.contains(mark)));
        (!is_in_vain).then_some(action)
    };
    payload.list("tool_calls").iter().filter_map(ran).collect()
}

fn is_declined(call: &Payload) -> bool {
    DECLINED.iter().any(|start| call.starts_with("tool_response", start))
}

pub fn complete(event: &mut Event, payload: &Payload) {
    event.is_attended = is_attended();
    if matches!(event.moment, Moment::TurnEnd { .. }) {
        event.is_shown = payload.text("hook_event_name").as_deref() == Some("Stop");
        event.limit_hit = usage::limit_hit(payload);
    }
    event.caller.model =
        event.caller.model.take().map(|model| settings::with_family(model, &event.cwd));
    if let Some(role) = teammates_role(event, payload) {
        event.caller.role = Some(role);
    }
    for call in payload.list("tool_calls") {
        event.lacks_executor |= agent_tool::is_refused_in(&call);
        let Some(id) = call.text("tool_use_id") else { continue };
        if is_declined(&call) || call.starts_with("tool_response", "<tool_use_error>") {
            event.declined.push(id.clone());
        }
        if !is_among(LOOKING_TOOLS, &call.text("tool_name").unwrap_or_default()) {
            event.batch_ids.push(id);
        }
    }
}

/// One in the lead's process has its name for a type. One in a pane has no ids at all.
fn teammates_role(event: &Event, payload: &Payload) -> Option<String> {
    let is_of_tools =
        matches!(event.moment, Moment::BeforeTool(_) | Moment::AfterTool | Moment::RoundTrip(_));
    match &event.caller.id {
        Some(id) if id.contains('-') => agents::meta_in(&event.transcript, id).role,
        None if is_of_tools && event.prompt_id.is_none() => payload
            .text("agent_type")
            .or_else(|| agents::is_teammate(&event.transcript).then(|| "teammate".to_owned())),
        _ => None,
    }
}

/// False under `claude -p` and the SDKs.
pub fn is_attended() -> bool {
    variable("CLAUDE_CODE_SESSION_ATTENDED").as_deref() != Some("0")
}
