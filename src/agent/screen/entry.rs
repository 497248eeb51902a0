//! One item of a conversation, and how it looks.

use ratatui::text::{Line, Span};

use super::lines::{self, ACCENT, BAD, BOLD, DIM, GOOD, Lines, PLAIN, clipped, paragraph};
use super::markdown;
use crate::agent::events::{PlanStep, Progress};
use crate::agent::tools::DELEGATE;
use crate::agent::worker::{OWN_COMMAND, RECEIPT_START};
use crate::ui::text::count;

const LIVE_LINES: usize = 6;
const OWN_COMMAND_LINES: usize = 40;
const FOLDED_DIFF: usize = 40;
const FOLDED_REPORT: usize = 6;
const FOLDED_PROMPT: usize = 12;

pub enum Entry {
    Prompt(String),
    Reply {
        text: String,
        is_streaming: bool,
    },
    Reasoning(String),
    Call(Call),
    Plan(Vec<PlanStep>),
    Notice(String),
    Failure(String),
    /// What a command has to show. Its first line is a heading.
    Report(String),
    Diff(String),
}

#[derive(Default)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub summary: String,
    pub output: String,
    pub diff: String,
    /// `None` while it runs.
    pub failed: Option<bool>,
}

/// What the user has chosen to see, and how much room there is.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Look {
    pub width: usize,
    pub shows_reasoning: bool,
    pub is_unfolded: bool,
}

impl Entry {
    pub fn lines(&self, look: Look) -> Lines {
        let width = look.width;
        let mut lines = match self {
            Self::Prompt(text) => {
                folded(paragraph("> ", text, ACCENT.bold(), width), FOLDED_PROMPT, look)
            }
            Self::Reply { text, is_streaming } => markdown::render(text, width, *is_streaming),
            Self::Reasoning(text) if look.shows_reasoning => {
                paragraph("", text.trim(), DIM.italic(), width)
            }
            Self::Reasoning(_) => vec![Line::styled("(reasoning; Ctrl+T shows it)", DIM)],
            Self::Call(call) => call.lines(look),
            Self::Plan(steps) => steps
                .iter()
                .flat_map(|step| {
                    let style = match step.status {
                        Progress::Todo => PLAIN,
                        Progress::Doing => BOLD,
                        Progress::Done => DIM,
                    };
                    paragraph(&format!("{} ", step.mark()), &step.step, style, width)
                })
                .collect(),
            Self::Notice(text) => paragraph("· ", text, DIM, width),
            Self::Failure(text) => paragraph("! ", text, BAD, width),
            Self::Report(text) => {
                let (heading, rest) = text.split_once('\n').unwrap_or((text, ""));
                [paragraph("", heading, BOLD, width), paragraph("", rest, PLAIN, width)].concat()
            }
            Self::Diff(text) => lines::diff("", text, width),
        };
        if !lines.is_empty() {
            lines.push(Line::default());
        }
        lines
    }
}

fn fold_mark(hidden: usize) -> Line<'static> {
    Line::styled(format!("  … {hidden} more lines (Ctrl+O)"), DIM)
}

fn folded(mut lines: Lines, most: usize, look: Look) -> Lines {
    if !look.is_unfolded && lines.len() > most + 1 {
        let hidden = lines.split_off(most).len();
        lines.push(fold_mark(hidden));
    }
    lines
}

impl Call {
    /// What the delegate says, and then what it did.
    fn delegation(&self, report: &str, receipt: &str, look: Look) -> Lines {
        let facts = receipt.split_once('\n').unwrap_or_default().1;
        let facts = facts.rsplit_once(']').unwrap_or_default().0;
        [
            folded(paragraph("  ", report.trim(), DIM, look.width), FOLDED_REPORT, look),
            facts.lines().flat_map(|fact| paragraph("  │ ", fact, PLAIN, look.width)).collect(),
            folded(lines::diff("  ", &self.diff, look.width), FOLDED_DIFF, look),
        ]
        .concat()
    }

    fn lines(&self, look: Look) -> Lines {
        let (mark, style) = match self.failed {
            None => ("○ ", ACCENT),
            Some(false) => ("✓ ", GOOD),
            Some(true) => ("✗ ", BAD),
        };
        let report =
            if self.name == DELEGATE { self.output.rsplit_once(RECEIPT_START) } else { None };
        let is_folded = self.failed == Some(false)
            && self.diff.is_empty()
            && report.is_none()
            && self.name != OWN_COMMAND
            && !look.is_unfolded;
        let size = if is_folded {
            format!("  {}", count(self.output.lines().count(), "line"))
        } else {
            String::new()
        };
        let room = look.width.saturating_sub(self.name.len() + size.len() + 3);
        let summary = if look.is_unfolded {
            lines::span(&self.summary, PLAIN)
        } else {
            clipped(&self.summary, PLAIN, room)
        };
        let head =
            [lines::span(&format!("{} ", self.name), BOLD), summary, Span::styled(size, DIM)];
        let body = match self.failed {
            _ if is_folded => Vec::new(),
            _ if let Some((report, receipt)) = report => self.delegation(report, receipt, look),
            _ if !self.diff.is_empty() => {
                folded(lines::diff("  ", &self.diff, look.width), FOLDED_DIFF, look)
            }
            None => {
                let mut latest = paragraph("  ", &self.output, DIM, look.width);
                latest.split_off(latest.len().saturating_sub(LIVE_LINES))
            }
            // How it failed comes first, and why usually last.
            Some(_) => {
                let mut lines = paragraph("  ", &self.output, DIM, look.width);
                let tail = if self.name == OWN_COMMAND { OWN_COMMAND_LINES } else { LIVE_LINES };
                if !look.is_unfolded && lines.len() > tail + 3 {
                    let hidden = 2..lines.len() - tail;
                    lines.splice(hidden.clone(), [fold_mark(hidden.len())]);
                }
                lines
            }
        };
        [lines::wrap(&Span::styled(mark, style), &head, look.width), body].concat()
    }
}
