//! The one way from an event to a decision, for the hook and for whatever plays the hook's part.

mod briefing;
mod facts;
mod machine;

use std::cell::OnceCell;
use std::path::Path;
use std::sync::Arc;

pub use facts::Inquiry;
pub use machine::{Machine, ThisMachine};

use crate::config::Config;
use crate::gate::event::{Event, Moment};
use crate::gate::{self, Decision, Verdict};
use crate::host::Folders;
use crate::store::log::{self, Entry};
use crate::store::session::{self, Sessions};
use crate::store::{self, switch};
use crate::sys::clock;
use crate::undo::{capture, journal, targets};

pub struct Context {
    pub folders: Folders,
    pub machine: Arc<dyn Machine>,
    pub sessions: Sessions,
    /// Unless it is given, it is read when first needed: with the switch off, it never is.
    pub config: OnceCell<Config>,
    pub now: u64,
    pub is_on: bool,
    /// Whether the log and the checkpoints are written.
    pub keeps_records: bool,
}

impl Context {
    /// For a real session, now.
    pub fn live(folders: Folders) -> Self {
        Self {
            sessions: Sessions::on_disk(&folders),
            is_on: switch::is_active(&folders),
            keeps_records: true,
            ..Self::imagined(folders)
        }
    }

    /// For a session that is only played. The switch counts as on, and nothing is stored.
    pub fn imagined(folders: Folders) -> Self {
        Self {
            folders,
            machine: Arc::new(ThisMachine),
            sessions: Sessions::in_memory(),
            config: OnceCell::new(),
            now: clock::now(),
            is_on: true,
            keeps_records: false,
        }
    }

    fn config(&self, cwd: &str) -> &Config {
        self.config.get_or_init(|| store::config::load(&self.folders, Path::new(cwd)))
    }
}

pub fn handle(event: &Event, context: &Context) -> Decision {
    let (inquiry, folders) = (Inquiry::new(context, event), &context.folders);
    let mut decision = Decision::default();
    // A session that outlives an uninstall must not bring fable's folder back.
    let briefs = || {
        event.caller.role.is_none()
            && (context.is_on || folders.switch().exists() || folders.own("").exists())
    };
    match &event.moment {
        Moment::Prompt { typed, transcript } if briefs() => {
            briefing::prompt(&inquiry, typed.as_deref(), transcript, &mut decision);
            tidy(&inquiry);
        }
        Moment::SessionStart { fresh } if briefs() => {
            briefing::session_start(&inquiry, *fresh, &mut decision);
        }
        Moment::BeforeTool(_) if context.is_on => decision = before_tool(&inquiry),
        Moment::AfterTool if context.is_on && context.keeps_records => {
            let state = context.sessions.peek(&event.session).unwrap_or_default();
            decision.survive("undo", capture::after_tool(folders, event, &state));
        }
        _ => {}
    }
    if context.is_on && context.keeps_records {
        record(folders, event, &decision);
    }
    decision
}

fn before_tool(inquiry: &Inquiry) -> Decision {
    let (context, event, config) = (inquiry.context, inquiry.event, inquiry.config());
    let (mut decision, turn) = gate::judge(event, config, inquiry);
    let saves = context.keeps_records
        && config.undo.enabled
        && decision.verdict() != Verdict::Deny
        && targets::any(&decision.analysis);
    let committed = inquiry.take_session(saves).map(|session| {
        let mut session = session?;
        if let Some(turn) = turn {
            session.state.turn = turn;
        }
        Ok((session.began_turn(), session.save()?))
    });
    if let Some((began_turn, state)) = decision.survive("state", committed.transpose()).flatten() {
        if saves {
            let targets = targets::of(&decision.analysis, inquiry);
            decision.survive(
                "undo",
                capture::before_tool(&context.folders, event, &config.undo, &state, targets),
            );
        }
        if began_turn {
            tidy(inquiry);
        }
    }
    if let Some(why) = decision.analysis.incomplete.filter(|_| decision.verdict() < Verdict::Ask) {
        decision.faults.push(("shell-write", why.to_owned()));
    }
    decision
}

fn tidy(inquiry: &Inquiry) {
    let context = inquiry.context;
    if context.keeps_records && session::sweep_if_due(&context.folders, context.now) {
        journal::prune(&context.folders, &inquiry.config().undo);
    }
}

fn record(folders: &Folders, event: &Event, decision: &Decision) {
    for (part, why) in &decision.faults {
        log::fail_open(folders, &event.session, part, why);
    }
    for finding in decision.findings.iter().filter(|finding| finding.verdict > Verdict::Pass) {
        let entry = Entry {
            file: finding.file.clone(),
            detail: finding.file.is_none().then(|| finding.reason.clone()),
            role: Some(event.caller.name().into()),
            ..Entry::new(finding.verdict.name(), &event.session, finding.rule)
        };
        log::append(folders, entry);
    }
}
