//! The commands that show how things stand.

use std::collections::BTreeMap;

use anyhow::Result;

use super::commands::Invocation;
use super::delegates::short_name;
use super::dialog::Dialog;
use super::event::{AppEvent, AppEvents, Work};
use crate::agent::crew::Crew;
use crate::agent::events::MAIN_AGENT;
use crate::agent::mcp::trust;
use crate::agent::message::Message;
use crate::agent::session::{Record, Session};
use crate::agent::spend::dollars;
use crate::agent::worker::Worker;
use crate::roles::MAIN;
use crate::sys::clock;
use crate::sys::lock::Hold;
use crate::ui::text::{count, duration, percent, shorten, tokens};

/// Like the cost, this counts what a rewind took back too.
#[derive(Default)]
struct Activity {
    /// In seconds, each from its prompt to its last reply.
    turns: Vec<u64>,
    calls_by_role: BTreeMap<String, usize>,
}

impl Activity {
    fn of(session: &Session) -> Self {
        let mut activity = Self::default();
        let mut roles = BTreeMap::from([(MAIN_AGENT, MAIN)]);
        let mut began = 0;
        let mut billed: u64 = 0;
        for record in &session.records {
            match record {
                Record::Turn { at, .. } => {
                    began = at / clock::SECOND;
                    activity.turns.push(0);
                }
                Record::Charge(charge) => billed = charge.time,
                Record::Delegated { delegate, role, .. } => _ = roles.insert(*delegate, role),
                Record::Message { agent, message } => {
                    if let Message::Assistant(reply) = &**message
                        && let Some(&role) = roles.get(agent)
                    {
                        *activity.calls_by_role.entry(role.to_owned()).or_default() +=
                            reply.calls.len();
                        if let Some(seconds) = activity.turns.last_mut() {
                            *seconds = billed.saturating_sub(began);
                        }
                    }
                }
                _ => {}
            }
        }
        activity
    }
}

pub fn stats(crew: &Crew) -> AppEvents {
    let activity = Activity::of(&crew.session.hold());
    let spend = crew.spend.hold().clone();
    let rows = spend.roles().map(|(role, spent)| {
        vec![
            role.clone(),
            shorten(short_name(&spent.model), 20),
            spent.requests.to_string(),
            activity.calls_by_role.get(role).unwrap_or(&0).to_string(),
            tokens(spent.all_input()),
            percent(spent.cache_read_tokens as f64 / spent.all_input().max(1) as f64),
            tokens(spent.output_tokens),
            dollars(spent.cost_usd),
        ]
    });
    let headings = ["role", "model", "requests", "calls", "in", "cached", "out", "cost"];
    let elapsed = match activity.turns.iter().sum::<u64>() {
        seconds @ ..120 => format!("{seconds}s"),
        seconds => duration(seconds as f64),
    };
    let totals = format!(
        "{elapsed} elapsed in {}, with {}.",
        count(activity.turns.len(), "turn"),
        count(activity.calls_by_role.values().sum(), "tool call")
    );
    vec![AppEvent::table(&headings, rows.collect()), AppEvent::say(totals)]
}

pub fn config(asked: &Invocation) -> Result<AppEvents> {
    let crew = asked.crew;
    let row = |name: &str, value: &dyn ToString| vec![name.to_owned(), value.to_string()];
    let mut rows = vec![
        row("file", &crew.settings.folders.own("config.toml").display()),
        row("server", &crew.provider.origin),
        row("session", &crew.session_id()),
    ];
    let options = serde_json::to_value(&crew.settings.options)?;
    for (name, value) in options.as_object().into_iter().flatten() {
        rows.push(row(&format!("agent.{name}"), if value.is_null() { &"-" } else { value }));
    }
    Ok(vec![AppEvent::table(&["setting", "value"], rows)])
}

pub fn tools() -> AppEvents {
    let row = |[name, about]: [&str; 2]| {
        vec![name.to_owned(), shorten(about.split(['\n', '.']).next().unwrap_or_default(), 58)]
    };
    vec![AppEvent::Start(Work::short("listing the tools", move |crew, cancel| {
        let rows = Worker::main(crew, cancel)?.kit.tools().map(row).collect();
        Ok(vec![AppEvent::table(&["tool", ""], rows)])
    }))]
}

pub fn mcp(crew: &Crew) -> AppEvents {
    if crew.settings.project_servers.is_empty() || trust::is_granted(&crew.settings) {
        return servers();
    }
    let dialog = Dialog::choice(
        "This project wants to start MCP servers",
        &["Do not start them", "Trust them, until they change"],
        |crew, row| {
            if row == 1 {
                trust::grant(&crew.settings)?;
            }
            Ok(servers())
        },
    );
    vec![AppEvent::Open(dialog.with_body(trust::description(&crew.settings).join("\n") + "\n\n"))]
}

fn servers() -> AppEvents {
    vec![AppEvent::Start(Work::short("starting the MCP servers", |crew, cancel| {
        let mut states = crew.servers.states(crew, cancel)?;
        if states.is_empty() {
            states.push("none; `fable config set mcp.NAME.command PROGRAM` adds one".to_owned());
        }
        let rows = states.into_iter().map(|state| vec![state]).collect();
        Ok(vec![AppEvent::table(&["MCP server"], rows)])
    }))]
}
