//! Each client's payloads, replies and folders. Nothing here decides anything.

pub mod claude;
mod codex;
mod folders;
mod payload;
mod reply;

pub use codex::{ROLE_SESSION_VARIABLE, ROLE_TURN_VARIABLE, ROLE_VARIABLE};
pub use folders::{Folders, home, project_of, variable};
pub use payload::Payload;
pub use reply::Reply;

use crate::gate::event::{Caller, Event, Host, Moment};

/// Which client sent a payload, when the hook's command line does not say.
pub fn sender(payload: &Payload) -> Host {
    let from_codex = payload.text("turn_id").is_some() && payload.text("prompt_id").is_none();
    if from_codex { Host::Codex } else { Host::Claude }
}

/// The session that a command was typed in, if it was typed in one.
pub fn current_session(host: Host) -> Option<String> {
    variable(if host == Host::Codex { "CODEX_THREAD_ID" } else { "CLAUDE_CODE_SESSION_ID" })
}

pub fn event(host: Host, payload: &Payload) -> Event {
    let input = payload.object("tool_input");
    let tool = payload.text("tool_name").unwrap_or_default();
    let moment = match payload.text("hook_event_name").as_deref() {
        None | Some("PreToolUse") => Moment::BeforeTool(match host {
            Host::Claude => claude::action(&tool, &input),
            Host::Codex => codex::action(&tool, &input),
        }),
        Some("PostToolUse" | "PostToolUseFailure") => Moment::AfterTool,
        Some("UserPromptSubmit") => {
            let prompt = payload.text("prompt").unwrap_or_default();
            let first_words = prompt.split_whitespace().take(20).collect::<Vec<_>>().join(" ");
            Moment::Prompt {
                typed: (!first_words.starts_with("<task-notification>"))
                    .then(|| crate::ui::text::shorten(&first_words, 60)),
                transcript: payload.text("transcript_path").unwrap_or_default(),
            }
        }
        Some("SessionStart") => Moment::SessionStart {
            fresh: !matches!(payload.text("source").as_deref(), Some("resume" | "fork")),
        },
        Some(_) => Moment::Other,
    };
    // `agent_type` alone is the main thread under `--agent`.
    let role = payload
        .text("agent_id")
        .map(|_| payload.text("agent_type").unwrap_or_else(|| "subagent".to_owned()));
    let current_folder = || Some(std::env::current_dir().ok()?.to_string_lossy().into_owned());
    let mut event = Event {
        host,
        session: payload.text("session_id").unwrap_or_else(|| "nosession".to_owned()),
        prompt_id: payload.text("prompt_id"),
        in_background: input.is_true("run_in_background") || tool == "Monitor",
        call_id: payload.text("tool_use_id").unwrap_or_default(),
        cwd: payload
            .text("cwd")
            .filter(|cwd| cwd.starts_with('/'))
            .or_else(current_folder)
            .unwrap_or_else(|| "/".to_owned()),
        caller: Caller { role, model: payload.text("model") },
        moment,
    };
    if host == Host::Codex {
        codex::identify(&mut event, payload);
    }
    event
}
