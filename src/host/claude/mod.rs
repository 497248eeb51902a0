//! Claude Code's tools.

pub mod agents;

use super::{Payload, Traits};
use crate::gate::event::{Action, Client};
use crate::shell::{Change, Means};

pub static TRAITS: Traits = Traits {
    key: "claude",
    title: "Claude Code",
    flag: "",
    dot_folder: ".claude",
    folder_variable: "CLAUDE_CONFIG_DIR",
    session_variable: "CLAUDE_CODE_SESSION_ID",
    instructions: include_str!("../../../fable/fable.md"),
    hooks: include_str!("../../../hooks/hooks.json"),
    imports_instructions: true,
    has_prices: true,
    after_install: "start a new Claude Code session",
    client: Client {
        can_ask: true,
        edit_tools: "Edit or Write",
        patches: false,
        delegate_call: "call Agent with subagent_type",
    },
};

pub fn action(tool: &str, input: &Payload) -> Action {
    let action = match tool {
        "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => {
            let path = input.text("file_path").or_else(|| input.text("notebook_path"));
            path.map(|path| Action::Edit(vec![Change::Write { path, means: Means::EditTool }]))
        }
        "Bash" | "Monitor" => input.text("command").map(Action::Shell),
        "Agent" | "Task" => Some(Action::Delegate {
            agent_type: input.text("subagent_type"),
            model: input.text("model"),
        }),
        "Workflow" => input
            .text("script")
            .map(Action::Workflow)
            .or_else(|| input.text("scriptPath").map(Action::WorkflowFile)),
        _ => None,
    };
    action.unwrap_or(Action::Other)
}
