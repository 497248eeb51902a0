//! The one way from an event to a decision, for the hook and for whatever plays the hook's part.
//!
//! An event is loaded, decided and committed. Deciding changes only the session's state in memory,
//! and lists the jobs that follow; `commit` alone writes.

mod briefing;
mod checkpoints;
mod commit;
mod facts;
mod handoff;
mod machine;
mod moments;
mod oversight;
mod quota;

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

pub use facts::Inquiry;
pub use machine::{BlankMachine, Machine, ThisMachine};

use crate::config::Config;
use crate::gate::event::{Event, Moment};
use crate::gate::{Case, Decision, Places, Verdict};
use crate::host::Folders;
use crate::roles::Role;
use crate::session::{Session, State};
use crate::store::{self, switch};
use crate::sys::clock;
use crate::transcript::tail;
use crate::undo::capture;
use commit::Job;

pub struct Context {
    pub folders: Folders,
    pub machine: Arc<dyn Machine>,
    /// Unless it is given, it is read when first needed: with the switch off, it never is.
    pub config: OnceCell<Config>,
    /// These are looked up once.
    pub roles: RefCell<BTreeMap<String, Role>>,
    pub places: OnceCell<Places>,
    pub now: u64,
    /// Stands in for what the transcript would say.
    pub latest_request: Option<tail::Request>,
    pub is_on: bool,
}

impl Context {
    /// For a real session, now.
    pub fn live(folders: Folders) -> Self {
        Self { is_on: switch::is_active(&folders), ..Self::imagined(folders) }
    }

    /// For a session that is only played. The switch counts as on.
    pub fn imagined(folders: Folders) -> Self {
        Self {
            folders,
            machine: Arc::new(ThisMachine),
            config: OnceCell::new(),
            roles: RefCell::default(),
            places: OnceCell::new(),
            now: clock::now(),
            latest_request: None,
            is_on: true,
        }
    }

    fn config(&self, cwd: &str) -> &Config {
        self.config.get_or_init(|| store::config::load(&self.folders, Path::new(cwd)))
    }
}

/// The answer to an event, and what is to be done about it.
#[derive(Default)]
struct Outcome {
    decision: Decision,
    jobs: Vec<Job>,
}

/// Decides an event of a real session, and carries that out.
pub fn handle(event: &Event, context: &Context) -> Decision {
    let week = quota::load(event, context);
    let inquiry = Inquiry::new(context, event);
    // A command is analysed here, before any lock is taken.
    let case = case_of(&inquiry);
    let mut session = None;
    if needs_session(&inquiry, case.as_ref()) {
        session = Some(Session::open(&context.folders, &event.session));
    }
    let mut state = match &mut session {
        Some(Ok(session)) => Some(&mut session.state),
        _ => None,
    };
    let mut outcome = moments::decide(&inquiry, case.as_ref(), state.as_deref_mut());
    // Whatever comes with a prompt that is held may go unseen.
    if let (Some(mut week), Some(state)) = (week, state)
        && outcome.decision.verdict() != Verdict::Hold
    {
        week.tell(&inquiry, &mut state.told, &mut outcome.decision);
        outcome.jobs.push(Job::KeepWeek(week.into()));
    }
    commit::commit(&inquiry, session, outcome)
}

/// Decides an event of a session that is only played, whose state the caller holds.
pub fn rehearse(event: &Event, context: &Context, state: &mut State) -> Decision {
    let inquiry = Inquiry::new(context, event);
    moments::decide(&inquiry, case_of(&inquiry).as_ref(), Some(state)).decision
}

/// `None` if the gate has nothing to say, which spares reading the config.
fn case_of<'a>(inquiry: &'a Inquiry<'_>) -> Option<Case<'a>> {
    let is_judged = matches!(
        inquiry.event.moment,
        Moment::BeforeTool(_) | Moment::RoundTrip(_) | Moment::AgentStart | Moment::Prompt { .. }
    );
    if !is_judged || !inquiry.context.is_on {
        return None;
    }
    Some(Case::new(inquiry.event, inquiry.config(), inquiry))
}

fn needs_session(inquiry: &Inquiry, case: Option<&Case>) -> bool {
    let event = inquiry.event;
    let is_main = event.caller.is_main();
    match (&event.moment, case) {
        (Moment::Prompt { .. } | Moment::SessionStart { .. } | Moment::TurnEnd { .. }, _) => {
            // A session that outlives an uninstall must not bring fable's folder back.
            let folders = &inquiry.context.folders;
            let is_installed = || folders.switch().exists() || folders.own("").exists();
            is_main && (inquiry.context.is_on || is_installed())
        }
        (Moment::AfterTool | Moment::AgentStart, _) => inquiry.context.is_on,
        (Moment::BeforeTool(_), Some(case)) => {
            capture::may_change(event, &case.analysis)
                || case.action.hands_work_over()
                || (is_main && !case.analysis.reads.is_empty())
                || (is_main && case.config.gate.handover.is_some() && case.action.is_work())
                || oversight::is_dear_delegate(inquiry, case)
        }
        (Moment::RoundTrip(_), Some(case)) => {
            is_main || !event.batch_ids.is_empty() || oversight::is_dear_delegate(inquiry, case)
        }
        (Moment::BeforeTool(_) | Moment::RoundTrip(_), None) => false,
    }
}
