//! fable-agent, as one more host of the engine. It has no hooks: its loop makes the events itself.

use super::Traits;
use crate::gate::event::Client;

pub static TRAITS: Traits = Traits {
    key: "agent",
    title: "fable-agent",
    flag: " --host agent",
    dot_folder: ".fable",
    home_folder: ".config",
    folder_variable: "XDG_CONFIG_HOME",
    session_variable: "FABLE_AGENT_SESSION",
    instructions: "",
    hooks: "",
    is_hooked: false,
    imports_instructions: true,
    has_agent_files: false,
    reports_batches: true,
    trusts_by_position: false,
    after_install: "",
    client: Client {
        program: "fable-agent",
        can_ask: true,
        explains_denials: true,
        has_permissions: false,
        edit_tools: "edit or write",
        patches: false,
        delegate_call: "call delegate with role",
    },
};
