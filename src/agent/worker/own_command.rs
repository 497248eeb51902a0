//! A command that the user types after `!`. It is their own, so no policy applies.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::Worker;
use crate::agent::crew::Crew;
use crate::agent::events::{Event, MAIN_AGENT};
use crate::agent::message::Call;
use crate::agent::tools::{self, Intent, Job, Kit, Outcome, Plan};
use crate::gate::event::Resource;
use crate::roles::MAIN;
use crate::sys::clock;
use crate::sys::lock::Hold;

/// The name of its call, on the screen.
pub const OWN_COMMAND: &str = "!";
const SECONDS: u64 = 3600;

impl Crew {
    /// After a second `!`, the model is not told of it.
    pub fn run_own_command(&self, typed: &str, cancel: &CancellationToken) -> Result<()> {
        let line = typed.strip_prefix('!').unwrap_or(typed).trim();
        ensure!(!line.is_empty(), "type a command after the !");
        // With no tools, no MCP server need start.
        let worker =
            Worker::equipped(self, MAIN_AGENT, self.role(MAIN)?, 0, cancel.clone(), Kit::default());
        let id = clock::instant().to_string();
        let arguments = json!({ "command": line, "timeout": SECONDS }).to_string();
        let call = Call { id: id.clone(), arguments, ..Call::default() };
        let Plan { intent, run } =
            tools::prepare_command(Job { worker: &worker, call: &call, cancel })?;
        let name = OWN_COMMAND.to_owned();
        worker.tell(Event::Call { id: id.clone(), name, summary: line.to_owned() });
        let is_private = typed.starts_with('!');
        let is_withheld = !is_private && worker.may_print_secrets(&intent);
        let outcome = run();
        let failed = outcome.is_err();
        let result = match outcome {
            Ok(Outcome::Done(output)) => output,
            Ok(Outcome::Next(_)) => unreachable!("a command has one step"),
            Err(error) => format!("{error:#}"),
        };
        if is_withheld {
            self.notice("this may have read a secret file, so the model will not see it");
        } else if !is_private {
            let note =
                format!("[Before this message, the user ran `{line}`, which gave:]\n{result}");
            self.own_commands.hold().push(self.hide(note));
        }
        worker.tell(Event::Done { id, result, failed });
        Ok(())
    }
}

impl Worker<'_> {
    fn may_print_secrets(&self, intent: &Intent) -> bool {
        let Intent::Command(command) = intent else { return false };
        self.needs_to_run(command).iter().any(|need| match need {
            Resource::Secret(_) => true,
            // Folders outside the project are not searched for them.
            Resource::Path(path) => Path::new(path).is_dir(),
            _ => false,
        })
    }
}
