//! Claude Code's tools.

pub mod agents;

use super::Payload;
use crate::gate::event::Action;
use crate::shell::{Change, Means};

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
