//! The one way from an event to a decision, for the hook and for whatever plays the hook's part.

mod briefing;
mod checkpoints;
mod facts;
mod handoff;
mod machine;
mod oversight;

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

pub use facts::Inquiry;
pub use machine::{BlankMachine, Machine, ThisMachine};

use crate::config::Config;
use crate::gate::event::{Event, Moment};
use crate::gate::{self, Decision, Places, Role, Verdict};
use crate::host::{Folders, Host};
use crate::store::log::{self, Entry};
use crate::store::session::{self, Question, Sessions};
use crate::store::{self, switch};
use crate::sys::clock;
use crate::transcript::tail;
use crate::undo::{self, capture};

pub struct Context {
    pub folders: Folders,
    pub machine: Arc<dyn Machine>,
    pub sessions: Sessions,
    /// Unless it is given, it is read when first needed: with the switch off, it never is.
    pub config: OnceCell<Config>,
    /// These are looked up once.
    pub roles: RefCell<BTreeMap<String, Role>>,
    pub places: OnceCell<Places>,
    pub now: u64,
    /// Stands in for what the transcript would say.
    pub latest_request: Option<tail::Request>,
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
            roles: RefCell::default(),
            places: OnceCell::new(),
            now: clock::now(),
            latest_request: None,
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
    if context.is_on && context.keeps_records && event.caller.role.is_none() {
        decision.survive("quota", note_quota(event, context));
    }
    match &event.moment {
        Moment::Prompt { typed } if briefs() => {
            if context.is_on {
                decision.absorb(gate::judge(event, inquiry.config(), &inquiry).0);
            }
            briefing::prompt(&inquiry, typed.as_deref(), &mut decision);
            tidy(&inquiry);
        }
        Moment::SessionStart { fresh } if briefs() => {
            briefing::session_start(&inquiry, *fresh, &mut decision);
        }
        // Also when fable has been switched off meanwhile.
        Moment::TurnEnd { is_scheduled, has_background_work } if briefs() => {
            let saved = context.sessions.open(&event.session).and_then(|mut session| {
                session.state.is_scheduled = *is_scheduled;
                briefing::notices(&mut session.state, &mut decision);
                session.save()
            });
            if let Some(state) = decision.survive("state", saved) {
                decision
                    .survive("undo", checkpoints::end_turn(&inquiry, &state, !has_background_work));
            }
        }
        _ if !context.is_on => {}
        Moment::BeforeTool(_) => {
            decision.absorb(judge_and_commit(&inquiry));
            briefing::launch(&inquiry, &mut decision);
        }
        Moment::AfterTool => {
            decision.survive("state", note_approval(&inquiry));
            decision.survive(
                "undo",
                checkpoints::after_calls(&inquiry, std::slice::from_ref(&event.call_id), false),
            );
        }
        Moment::RoundTrip(_) => {
            decision.survive("undo", checkpoints::after_calls(&inquiry, &event.batch_ids, true));
            if event.caller.role.is_none() {
                decision.absorb(judge_and_commit(&inquiry));
            }
        }
        Moment::AgentStart => {
            let delivered = handoff::deliver(&inquiry, &mut decision);
            decision.survive("draft", delivered);
        }
        _ => {}
    }
    if context.is_on && context.keeps_records {
        decision.survive("state", oversight::check_delegate(&inquiry));
        if let Some(config) = context.config.get() {
            decision.survive("config", store::config::remember(folders, config));
        }
        record(folders, event, &decision);
    }
    decision
}

/// Claude Code reports its quota to the status line instead.
fn note_quota(event: &Event, context: &Context) -> anyhow::Result<()> {
    let week = match (context.folders.host, &event.moment) {
        (Host::Codex, Moment::Prompt { .. } | Moment::RoundTrip(_) | Moment::TurnEnd { .. }) => {
            tail::codex_week(&event.transcript)
        }
        (Host::Codex | Host::Claude | Host::Agent, _) => None,
    };
    week.map_or(Ok(()), |(week, time)| store::quota::report(&context.folders, week, time))
}

fn judge_and_commit(inquiry: &Inquiry) -> Decision {
    let (context, event, config) = (inquiry.context, inquiry.event, inquiry.config());
    let (mut decision, turn) = gate::judge(event, config, inquiry);
    let is_main = event.caller.role.is_none() && event.prompt_id.is_some();
    let is_round_trip = matches!(event.moment, Moment::RoundTrip(_));
    let changes = context.keeps_records
        && decision.verdict() != Verdict::Deny
        && capture::may_change(event, &decision.analysis);
    let saves = changes && checkpoints::is_kept(inquiry);
    let asked = decision.findings.first().and_then(|first| {
        Some(Question {
            files: first.lets_through.clone()?,
            call: event.call_id.clone(),
            advice: first.advice.clone(),
        })
    });
    let is_pointless = is_main
        && decision.findings.iter().any(|one| one.wastes_typing)
        && gate::is_pointless(event, config, inquiry);
    let wanted = saves || (is_main && (changes || is_round_trip));
    let committed = inquiry.take_session(wanted).map(|session| {
        let mut session = session?;
        if let Some(turn) = turn {
            session.state.turn = turn;
        }
        session.state.asked = asked.or(session.state.asked.take());
        if is_pointless {
            briefing::no_cheaper_model(inquiry, &mut session.state, &mut decision);
        }
        if is_main && context.keeps_records {
            handoff::follow(inquiry, &mut session.state.handoff, &mut decision);
        }
        if is_main
            && (is_round_trip || config.quota.exceeded.is_some() || !config.problems.is_empty())
        {
            briefing::limits(inquiry, &mut session.state, &mut decision);
        }
        let root = saves.then(|| checkpoints::expect(inquiry, &mut session.state, &decision));
        Ok((session.began_turn(), root, session.save()?))
    });
    if let Some((began_turn, root, state)) =
        decision.survive("state", committed.transpose()).flatten()
    {
        if began_turn {
            decision.survive("undo", checkpoints::next_turn(inquiry, &state));
        }
        let saved = root.map(|root| checkpoints::before_tool(inquiry, &state, &root, &decision));
        decision.survive("undo", saved.transpose());
        if began_turn {
            tidy(inquiry);
        }
    }
    if let Some(why) = decision.analysis.incomplete.filter(|_| decision.verdict() < Verdict::Ask) {
        decision.faults.push(("shell-write", why.to_owned()));
    }
    decision
}

/// A call that the user was asked about has run, so its files count as granted.
fn note_approval(inquiry: &Inquiry) -> anyhow::Result<()> {
    let (context, event) = (inquiry.context, inquiry.event);
    let asked_call = || Some(&inquiry.state_found()?.asked.as_ref()?.call);
    if event.caller.role.is_some() || asked_call() != Some(&event.call_id) {
        return Ok(());
    }
    let mut session = context.sessions.open(&event.session)?;
    let (asked, turn) = (session.state.asked.take(), &mut session.state.turn);
    for file in asked.into_iter().flat_map(|asked| asked.files) {
        turn.files.retain(|known| *known != file);
        turn.files.push(file.clone());
        turn.allowed.push(file);
    }
    session.save().map(drop)
}

fn tidy(inquiry: &Inquiry) {
    let context = inquiry.context;
    if context.keeps_records && session::sweep_if_due(&context.folders, context.now) {
        undo::prune(&context.folders, &inquiry.config().undo);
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
