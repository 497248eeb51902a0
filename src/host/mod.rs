//! Each client's payloads, replies and folders. Nothing here decides anything.

mod agent;
pub mod claude;
pub mod codex;
mod folders;
mod generated;
pub mod mcp;
mod payload;
pub mod permissions;
pub mod quota;
pub mod reply;

pub use codex::{ROLE_SESSION_VARIABLE, ROLE_TASK_VARIABLE, ROLE_TURN_VARIABLE, ROLE_VARIABLE};
pub use folders::{Folders, project_of};
pub use generated::GENERATED;
pub use payload::{Lossy, Payload};

use crate::gate::event::{Action, Caller, Client, Event, Moment};
use crate::sys::{env, paths};

/// It cannot be compared: code asks for a trait, or matches, so that the compiler finds each place.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Host {
    Claude,
    Codex,
    Agent,
}

pub struct Traits {
    /// As `--host` spells it.
    pub key: &'static str,
    pub title: &'static str,
    /// What to add to a command to aim it at this host.
    pub flag: &'static str,
    /// The name of its folder in a project, and in the home folder.
    pub dot_folder: &'static str,
    pub home_folder: &'static str,
    pub folder_variable: &'static str,
    pub session_variable: &'static str,
    /// The main agent's instructions and the hook entries, as shipped.
    pub instructions: &'static str,
    pub hooks: &'static str,
    /// False if it calls the engine itself, and so has no install and no switch.
    pub is_hooked: bool,
    /// Whether it can load the instructions itself, through `active.md`.
    pub imports_instructions: bool,
    /// Whether its roles are agent files, and not `[roles]` in the config.
    pub has_agent_files: bool,
    /// Whether it says when a reply's calls, and the hooks after them, are all done.
    pub reports_batches: bool,
    /// Whether it forgets that a hook is trusted when that moves up its list.
    pub trusts_by_position: bool,
    /// What the user must do before an install takes effect.
    pub after_install: &'static str,
    pub client: Client,
}

impl Host {
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Agent];

    pub fn traits(self) -> &'static Traits {
        match self {
            Self::Claude => &claude::TRAITS,
            Self::Codex => &codex::TRAITS,
            Self::Agent => &agent::TRAITS,
        }
    }

    /// The session that a command was typed in, if it was typed in one.
    pub fn current_session(self) -> Option<String> {
        env::variable(self.session_variable)
    }
}

impl std::ops::Deref for Host {
    type Target = Traits;

    fn deref(&self) -> &Traits {
        self.traits()
    }
}

/// Which client sent a payload, when the hook's command line does not say.
pub fn sender(payload: &Payload) -> Host {
    let from_codex = payload.text("turn_id").is_some() && payload.text("prompt_id").is_none();
    if from_codex { Host::Codex } else { Host::Claude }
}

/// Usually one. Codex has no event for the end of a round trip, so each finished call stands for it.
pub fn events(host: Host, payload: &Payload) -> Vec<Event> {
    let tool = payload.text("tool_name").unwrap_or_default();
    let input = payload.object("tool_input");
    let action = || match host {
        Host::Claude => claude::action(&tool, &input),
        Host::Codex => codex::action(&tool, &input),
        Host::Agent => Action::Other,
    };
    let moments = match payload.text("hook_event_name").as_deref() {
        None | Some("PreToolUse") => vec![Moment::BeforeTool(action())],
        // It wrote nothing, so any change to its file is somebody else's.
        Some("PostToolUseFailure") if matches!(action(), Action::Edit(_)) => Vec::new(),
        Some("PostToolUse" | "PostToolUseFailure") => match host {
            Host::Claude | Host::Agent => vec![Moment::AfterTool],
            Host::Codex => {
                let action = action();
                let has_failed = payload.object("tool_response").get("isError") == Some(true);
                let is_in_vain = has_failed && action.hands_work_over();
                let calls = if is_in_vain { Vec::new() } else { vec![action] };
                vec![Moment::AfterTool, Moment::RoundTrip(calls)]
            }
        },
        Some("PostToolBatch") => vec![Moment::RoundTrip(claude::batch(payload))],
        Some("SubagentStart") => vec![Moment::AgentStart],
        Some("UserPromptSubmit") => match payload.text("prompt").unwrap_or_default() {
            // It never reaches the model, so it begins no turn.
            prompt if claude::command_words(&prompt).is_some() => Vec::new(),
            prompt => vec![Moment::Prompt { typed: first_words(&prompt) }],
        },
        Some("SessionStart") => vec![Moment::SessionStart {
            fresh: !matches!(payload.text("source").as_deref(), Some("resume" | "fork")),
        }],
        Some("Stop" | "StopFailure" | "Interrupt" | "SessionEnd") => {
            vec![Moment::TurnEnd {
                is_scheduled: !payload.list("session_crons").is_empty(),
                has_background_work: !payload.list("background_tasks").is_empty(),
            }]
        }
        Some(_) => Vec::new(),
    };
    let in_background = input.get("run_in_background") == Some(true) || tool == "Monitor";
    let mut events: Vec<Event> = moments.into_iter().map(|one| event(host, payload, one)).collect();
    events.iter_mut().for_each(|event| event.in_background = in_background);
    events
}

/// The start of a prompt that a person typed; `None` for a background task's notice.
pub fn first_words(prompt: &str) -> Option<String> {
    let words = prompt.split_whitespace().take(20).collect::<Vec<_>>().join(" ");
    (!words.starts_with("<task-notification>")).then(|| crate::ui::text::shorten(&words, 60))
}

fn event(host: Host, payload: &Payload, moment: Moment) -> Event {
    let id = payload.text("agent_id");
    // `agent_type` alone is the main thread under `--agent`.
    let role =
        id.as_ref().map(|_| payload.text("agent_type").unwrap_or_else(|| "subagent".to_owned()));
    let current_folder = || Some(env::current_folder().ok()?.to_string_lossy().into_owned());
    let cwd = payload
        .text("cwd")
        .map(|cwd| paths::tidy(&cwd).into_owned())
        .filter(|cwd| paths::is_absolute(cwd))
        .or_else(current_folder);
    let mut event = Event::new(&host.traits().client, cwd.as_deref().unwrap_or("/"), moment);
    event.session = payload.text("session_id").unwrap_or(event.session);
    event.prompt_id = payload.text("prompt_id");
    event.is_planning = payload.starts_with("permission_mode", "plan\"");
    event.call_id = payload.text("tool_use_id").unwrap_or_default();
    event.transcript = payload.text("transcript_path").unwrap_or_default();
    event.caller = Caller { role, model: payload.text("model"), id, task: None };
    match host {
        Host::Claude => claude::complete(&mut event, payload),
        Host::Codex => codex::identify(&mut event, payload),
        Host::Agent => {}
    }
    event
}
