//! The fuzzer's way in. It exists only under `cargo fuzz`, and touches no file.

use std::sync::Arc;

use crate::gate::event::{Action, Host, Moment};
use crate::host::{Payload, self};
use crate::shell::{World, self};
use crate::shell::script::workflow;

struct Nowhere;

impl World for Nowhere {
    fn variable(&self, _: &str) -> Option<String> {
        None
    }

    fn is_folder(&self, path: &str) -> bool {
        path.ends_with("src")
    }

    fn is_link(&self, path: &str) -> bool {
        path.ends_with("link")
    }

    fn names_in(&self, _: &str) -> Vec<String> {
        ["a.py", "b.md", "src"].map(String::from).to_vec()
    }
}

/// Reads the bytes as a payload, and failing that as a command.
pub fn exercise(bytes: &[u8]) {
    let world: Arc<dyn World> = Arc::new(Nowhere);
    let analyze = |command: &str| drop(shell::analyze(command, "/project", &world));
    let Ok(payload) = Payload::parse(bytes) else {
        return analyze(&String::from_utf8_lossy(bytes));
    };
    for host in Host::ALL {
        match host::event(host, &payload).moment {
            Moment::BeforeTool(Action::Shell(command)) => analyze(&command),
            Moment::BeforeTool(Action::Workflow(script)) => drop(workflow::agent_calls(&script)),
            _ => drop(payload.object("tool_input").with("model", "opus")),
        }
    }
}
