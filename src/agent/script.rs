//! One turn for a script: the answer on standard output, and progress on standard error.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::crew::Crew;
use super::events::{AgentId, Event, MAIN_AGENT, Refusal, Sink};
use super::spend::Spend;
use super::worker::CUT_OFF;
use crate::sys::lock::Hold;
use crate::sys::process;
use crate::ui::console::{print, print_json};
use crate::ui::text::{count, printable, printable_lines, shorten};

/// `prepare` also gives the piped input.
pub fn run(
    typed: &str,
    prepare: impl FnOnce(Sink) -> Result<(Crew, String)>,
    as_json: bool,
) -> Result<()> {
    let mut session = None;
    let mut spend = Spend::default();
    let mut refused = Vec::new();
    let answer = prepare(progress()).and_then(|(crew, piped)| {
        ensure!(
            !crew.provider.needs_login(),
            "there is no key; run `fable-agent login`, set OPENROUTER_API_KEY, or give --base-url"
        );
        let cancel = CancellationToken::new();
        let stop = cancel.clone();
        process::on_signal(move || stop.cancel())?;
        let answer = crew.turn(typed, &piped, &cancel);
        crew.finish();
        let id = crew.session_id();
        session = Some(id.clone());
        spend = crew.recent_spend.hold().clone();
        refused.append(&mut crew.refused.hold());
        let way_on = if crew.session.hold().is_on_disk() {
            format!("; --resume {id} goes on")
        } else {
            String::new()
        };
        note(&(spend.summary() + &way_on));
        answer.map_err(|error| anyhow::anyhow!(crew.hide(format!("{error:#}"))))
    });
    let failure = match &answer {
        Err(error) => Some(format!("{error:#}")),
        Ok(answer) if answer.ends_with(CUT_OFF) => {
            Some("the answer was cut off; raise agent.max_tokens, or have it go on".to_owned())
        }
        Ok(_) => unmade_edits(&refused),
    };
    if as_json {
        let mut object = json!({ "result": answer.as_ref().ok(), "session": session, "cost_usd": spend.total(), "roles": spend });
        object["cost_is_partial"] = spend.is_partial().into();
        object["refused"] = json!(refused);
        if let Some(failure) = &failure {
            object["error"] = failure.as_str().into();
        }
        print_json(&object)?;
    } else if let Ok(answer) = &answer {
        print(&(printable_lines(answer.replace("\r\n", "\n").trim_end()) + "\n"))?;
    }
    failure.map_or(Ok(()), |failure| Err(anyhow::anyhow!(failure)))
}

/// Whatever the model says, such a run has not done its job.
fn unmade_edits(refused: &[Refusal]) -> Option<String> {
    let edits: Vec<&Refusal> = refused.iter().filter(|refusal| refusal.is_edit).collect();
    let Refusal { reason, advice, .. } = edits.last()?;
    Some(format!("{} refused, with nobody to ask: {reason}. {advice}", count(edits.len(), "edit")))
}

fn note(line: &str) {
    _ = std::io::stderr().write_all((printable(line) + "\n").as_bytes());
}

fn progress() -> Sink {
    let names: Mutex<BTreeMap<AgentId, String>> = Mutex::default();
    Box::new(move |agent, event| {
        let mut names = names.hold();
        let line = match event {
            Event::Started { role, model, .. } => {
                names.insert(agent, format!("[{role} {agent}] "));
                format!("started on {model}")
            }
            Event::Finished { failure } => failure.unwrap_or_else(|| "finished".to_owned()),
            Event::Call { name, summary, .. } => format!("{name} {}", shorten(&summary, 200)),
            Event::Done { result, failed: true, .. } => {
                format!("  {}", shorten(result.lines().next().unwrap_or_default(), 400))
            }
            Event::Plan(steps) => steps
                .iter()
                .map(|step| format!("{} {}", step.mark(), step.step))
                .collect::<Vec<_>>()
                .join("  "),
            Event::Notice(text) if agent == MAIN_AGENT => format!("fable-agent: {text}"),
            Event::Notice(text) => text,
            _ => return,
        };
        note(&(names.get(&agent).cloned().unwrap_or_default() + &line));
    })
}
