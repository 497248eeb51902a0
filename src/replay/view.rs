//! A replay as text for an 80-column screen.

use super::outcome::{Outcome, Replay};
use crate::ui::screen::{self, BAD, DIM, GOOD, HEADING, fit, paint};
use crate::ui::text::{count, dollars, local_time, percent};

fn row(outcome: &Outcome, turns: usize) -> String {
    let figure = |saved: f64, width: usize| {
        let text = format!("{:>width$}", percent(saved));
        if text.contains('-') { paint(BAD, &text) } else { text }
    };
    let interrupted = format!(
        "{} ({})",
        outcome.turns_interrupted,
        percent(outcome.turns_interrupted as f64 / turns as f64)
    );
    let (central, worst) = (outcome.central, outcome.pessimistic);
    format!(
        "{:<23}{interrupted:>12}  {}{}  {}{}",
        outcome.name,
        figure(central.main_saved, 8),
        figure(worst.main_saved, 12),
        figure(central.total_saved, 8),
        figure(worst.total_saved, 12)
    )
}

pub fn text(replay: &Replay) -> String {
    let priced = replay.as_main.as_ref().map(|model| format!(" as {model}")).unwrap_or_default();
    let mut lines = vec![
        screen::wrap(&format!(
            "Replayed {} in {}. The main agent's cost{priced}: {} at list prices. Savings are modelled, as shares of that.",
            count(replay.turns, "turn"),
            count(replay.sessions, "session"),
            dollars(replay.main_cost_usd)
        )),
        String::new(),
        paint(
            HEADING,
            &format!("{:>35}  {:>20}  {:>20}", "turns", "main model's saving", "total saving"),
        ),
        paint(
            HEADING,
            &format!(
                "{:<23}{:>12}  {:>8}{:>12}  {2:>8}{3:>12}",
                "preset", "interrupted", "central", "pessimistic"
            ),
        ),
    ];
    lines.extend(replay.presets.iter().map(|outcome| row(outcome, replay.turns)));
    lines.push(paint(HEADING, "alternative"));
    lines.extend(replay.alternatives.iter().map(|outcome| row(outcome, replay.turns)));
    let has_a_loss = lines.iter().skip(4).any(|line| line.contains('-'));
    let sizes = if replay.own_sizes.is_empty() {
        "typical".to_owned()
    } else {
        format!("your own for {}", replay.own_sizes.join(", "))
    };
    let method = format!(
        "{}The model is assumed to obey. The executor is {}, and hand-over sizes are {sizes}. Lower /effort and /advisor are not modelled.",
        if has_a_loss { "A negative saving is a loss: it would have cost more. " } else { "" },
        replay.executor
    );
    lines.push(String::new());
    lines.extend(
        [&method].into_iter().chain(&replay.notes).map(|note| paint(DIM, &screen::wrap(note))),
    );
    let recommendation = &replay.recommendation;
    lines.extend([
        String::new(),
        paint(HEADING, &screen::wrap(&recommendation.reason)),
        format!("  {}", paint(GOOD, &recommendation.command)),
    ]);
    lines.join("\n") + "\n"
}

/// Where the gate would have stepped in, under each preset.
pub fn turns(replay: &Replay) -> String {
    let mut text = String::new();
    for outcome in &replay.presets {
        text += &paint(
            HEADING,
            &format!(
                "{:<17}{:<9}{:<28}{:>4} {:<15}{:>6}",
                outcome.name, "session", "prompt", "trip", "what", "moved"
            ),
        );
        for one in replay.interventions.iter().filter(|one| one.preset == outcome.name) {
            let what = fit(&format!("{} {}", one.verdict, one.rule), 18);
            text += &format!(
                "\n{} {} {} {:>4} {what}{:>3}",
                local_time(one.time),
                fit(&one.session.chars().take(8).collect::<String>(), 8),
                fit(&one.prompt, 27),
                one.round_trip,
                one.round_trips_moved
            );
        }
        text += "\n\n";
    }
    text
}
