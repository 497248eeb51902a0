//! Who is at work, on which model, and at what cost.

use std::collections::BTreeMap;
use std::time::Instant;

use ratatui::text::{Line, Span};

use super::footer::countdown;
use super::lines::{ACCENT, BOLD, DIM, Lines, PLAIN, clipped, span};
use super::transcript::Transcript;
use crate::agent::events::{AgentId, Event};
use crate::agent::spend::{dollars, sum};

const MOST_LINES: usize = 5;

#[derive(Default)]
pub struct Delegates {
    all: BTreeMap<AgentId, Delegate>,
    /// The one whose conversation is on the screen.
    pub opened: Option<AgentId>,
}

#[derive(Default)]
struct Delegate {
    role: String,
    model: String,
    action: String,
    /// When its failed request is made again.
    retry_at: Option<Instant>,
    cost: Option<f64>,
    is_running: bool,
    transcript: Transcript,
}

/// Without the vendor, for a line that has little room.
pub fn short_name(model: &str) -> &str {
    model.rsplit('/').next().unwrap_or(model)
}

impl Delegates {
    pub fn apply(&mut self, agent: AgentId, event: Event) {
        let one = self.all.entry(agent).or_default();
        match &event {
            Event::Started { role, model, .. } => {
                one.role.clone_from(role);
                one.model.clone_from(model);
                one.is_running = true;
            }
            Event::Finished { failure } => {
                one.is_running = false;
                one.action = failure.clone().unwrap_or_else(|| "finished".to_owned());
            }
            Event::Requesting => "thinking".clone_into(&mut one.action),
            Event::Retrying(pause) => {
                one.retry_at = Some(Instant::now() + *pause);
            }
            Event::Text(_) => "writing".clone_into(&mut one.action),
            Event::Notice(text) => one.action.clone_from(text),
            Event::Call { name, summary, .. } => one.action = format!("{name} {summary}"),
            Event::Billed { cost, .. } => one.cost = sum([one.cost, *cost]),
            _ => {}
        }
        one.transcript.apply(event);
    }

    /// Those at work first, then the rest from the latest, and then back to the main agent.
    pub fn open_next(&mut self) {
        let with = |is_running: bool| {
            self.all.iter().filter(move |(_, one)| one.is_running == is_running).map(|(id, _)| *id)
        };
        let mut order = with(true).chain(with(false).rev());
        if self.opened.is_some() {
            order.find(|id| Some(*id) == self.opened);
        }
        self.opened = order.next();
    }

    /// A message as a follow-up for the one that is open, if any.
    pub fn addressed(&self, text: String) -> String {
        match self.opened.and_then(|id| self.all.get_key_value(&id)) {
            Some((id, one)) => format!("@{}:{id} {text}", one.role),
            None => text,
        }
    }

    pub fn transcript(&mut self) -> Option<&mut Transcript> {
        Some(&mut self.all.get_mut(&self.opened?)?.transcript)
    }

    pub fn lines(&self, width: usize) -> Lines {
        let mut shown: Vec<_> = self
            .all
            .iter()
            .filter(|(id, one)| one.is_running || self.opened == Some(**id))
            .collect();
        shown.sort_by_key(|(id, _)| self.opened != Some(**id));
        let more = shown.split_off(shown.len().min(MOST_LINES)).len();
        let line = |(id, one): (&AgentId, &Delegate)| {
            let cost = one.cost.map(|cost| dollars(Some(cost)) + "  ").unwrap_or_default();
            let mut line = Line::from(vec![
                Span::styled(if self.opened == Some(*id) { "▸ " } else { "  " }, ACCENT),
                span(&format!("{} {id}  ", one.role), BOLD),
                span(&format!("{}  {cost}", short_name(&one.model)), PLAIN),
            ]);
            let action = match countdown(one.retry_at) {
                Some(countdown) if one.is_running => countdown,
                _ => one.action.clone(),
            };
            line.push_span(clipped(&action, DIM, width.saturating_sub(line.width())));
            line
        };
        shown
            .into_iter()
            .map(line)
            .chain((more > 0).then(|| Line::styled(format!("  and {more} more"), DIM)))
            .collect()
    }
}
