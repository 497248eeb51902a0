//! The line of hints above the input, and the two lines of figures below it.

use std::time::Instant;

use ratatui::text::Line;

use super::app::App;
use super::delegates::short_name;
use super::lines::{ACCENT, DIM, Lines, PLAIN, clipped};
use crate::sys::lock::Hold;
use crate::ui::text::{percent, tokens};

const SPINNER: [char; 4] = ['◐', '◓', '◑', '◒'];

pub fn countdown(retry_at: Option<Instant>) -> Option<String> {
    let left = retry_at?.checked_duration_since(Instant::now())?;
    Some(format!("trying again in {}s", left.as_secs() + 1))
}

pub fn status(app: &App, width: usize) -> Lines {
    let mut parts = Vec::new();
    if let Some(task) = &app.task
        && app.approvals.is_empty()
    {
        let elapsed = task.since.elapsed();
        let label = if task.cancel.is_cancelled() { "stopping" } else { task.label };
        parts.push(format!(
            "{} {label} {}s",
            SPINNER[(elapsed.subsec_millis() / 250) as usize],
            elapsed.as_secs()
        ));
        parts.extend(countdown(task.retry_at));
    }
    let hints = [
        (app.is_selecting, "drag to select; any key gives the wheel back"),
        (app.delegates.opened.is_some(), "Tab next · Ctrl+X cancels it · Esc goes back"),
        (!app.main.is_following(), "scrolled back; End follows again"),
        (!app.approvals.is_empty(), ""),
        (!app.crew.running.hold().is_empty(), "Esc interrupts · Tab opens a delegate"),
        (app.task.is_some(), "Esc interrupts"),
    ];
    if let Some((_, hint)) = hints.iter().find(|(holds, _)| *holds)
        && !hint.is_empty()
    {
        parts.push((*hint).to_owned());
    }
    let unread = app.crew.unread().into_iter().map(|text| format!("  queued: {text}"));
    let later = app.queue.iter().map(|text| format!("  queued for after the turn: {text}"));
    let mut lines: Lines =
        unread.chain(later).take(3).map(|text| clipped(&text, DIM, width).into()).collect();
    if !parts.is_empty() {
        lines.push(clipped(&parts.join(" · "), ACCENT, width).into());
    }
    lines
}

pub fn figures(app: &App, width: usize) -> Lines {
    let crew = &app.crew;
    let model = crew.main_model();
    let policy = crew.policy_name();
    let is_solo = crew.mode.hold().solo;
    let context = match crew.window(&model) {
        Some(window) => {
            format!("{} of {}", percent(app.context as f64 / window.max(1) as f64), tokens(window))
        }
        None => tokens(app.context),
    };
    let spend = crew.spend.hold();
    let cache = spend.cache_hit_rate().map_or_else(|| "-".to_owned(), percent);
    let rest = format!(
        "{} · {policy} · context {context} · cache {cache}",
        if is_solo { " solo" } else { "" }
    );
    let name = clipped(short_name(&model), PLAIN, width.saturating_sub(rest.chars().count()));
    vec![
        Line::from(vec![name, clipped(&rest, DIM, width)]),
        clipped(&spend.summary(), PLAIN, width).into(),
    ]
}
