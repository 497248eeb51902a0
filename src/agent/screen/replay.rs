//! Puts a session on the screen, from its records.

use super::app::App;
use super::delegates::Delegates;
use super::entry::Entry;
use super::transcript::Transcript;
use crate::agent::events::{Event, MAIN_AGENT};
use crate::agent::message::Message;
use crate::agent::session::Record;
use crate::agent::tools::{self, Checklist};
use crate::agent::worker::DIRECT_CALL;
use crate::sys::lock::Hold;

pub fn show_session(app: &mut App) {
    app.main = Transcript::default();
    app.delegates = Delegates::default();
    let crew = app.crew.clone();
    app.main.push(Entry::Report(format!(
        "fable-agent {}\n{}",
        env!("CARGO_PKG_VERSION"),
        crew.settings.cwd
    )));
    let session = crew.session.hold();
    for (_, record) in session.live() {
        match record {
            Record::Turn { prompt, .. } => {
                app.input.remember(prompt);
                app.main.push(Entry::Prompt(prompt.clone()));
            }
            Record::Checkpoint { label, .. } => app.say(format!("Checkpoint: {label}")),
            Record::Compacted { agent: MAIN_AGENT, .. } => {
                app.say("The model has only a brief of what is above.");
            }
            Record::Message { agent, message } => {
                events(message).into_iter().for_each(|event| app.apply(*agent, event));
            }
            Record::Edited { agent, call, diff } => {
                app.apply(*agent, Event::Diff { id: call.clone(), diff: diff.clone() });
            }
            Record::Steered { agent, text } => app.apply(*agent, Event::Prompt(text.clone())),
            Record::Reported { agent, call, report, failed } => {
                app.apply(
                    *agent,
                    Event::Done { id: call.clone(), result: report.clone(), failed: *failed },
                );
            }
            Record::Delegated { delegate, role, task, call, .. } => {
                if call.starts_with(DIRECT_CALL) {
                    let name = tools::DELEGATE.to_owned();
                    app.main.apply(Event::Call {
                        id: call.clone(),
                        name,
                        summary: format!("{role} {task}"),
                    });
                }
                let model = crew.role(role).map(|role| role.model).unwrap_or_default();
                app.apply(
                    *delegate,
                    Event::Started { role: role.clone(), model, task: task.clone() },
                );
                app.apply(*delegate, Event::Finished { failure: None });
            }
            _ => {}
        }
    }
    app.main.settle();
    app.context = session.history(MAIN_AGENT).tokens();
}

fn events(message: &Message) -> Vec<Event> {
    match message {
        Message::User { .. } | Message::Note { .. } | Message::Image(_) => Vec::new(),
        Message::Tool { call, content, failed } => {
            vec![Event::Done { id: call.clone(), result: content.clone(), failed: *failed }]
        }
        Message::Assistant(reply) => {
            let mut events = vec![Event::Requesting];
            if !reply.reasoning.is_empty() {
                events.push(Event::Reasoning(reply.reasoning.clone()));
            }
            events.push(Event::Text(reply.content.clone()));
            events.extend(reply.calls.iter().map(|call| {
                match serde_json::from_str(&call.arguments) {
                    Ok(Checklist { steps }) if call.name == "plan" => Event::Plan(steps),
                    _ => Event::Call {
                        id: call.id.clone(),
                        name: call.name.clone(),
                        summary: tools::summary(call),
                    },
                }
            }));
            events
        }
    }
}
