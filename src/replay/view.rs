//! A replay as text for an 80-column screen.

use super::assumptions::Assumptions;
use super::outcome::{Intervention, Outcome, Replay};
use super::weeks::{WEEKS, Weeks};
use crate::config::Preset;
use crate::ui::screen::{self, BAD, DIM, GOOD, HEADING, fit, paint};
use crate::ui::text::{count, dollars, local_time, percent};

pub fn text(replay: &Replay) -> String {
    let sums = &replay.sums;
    let priced = replay.as_main.as_ref().map(|model| format!(" as {model}")).unwrap_or_default();
    let mut lines = vec![
        paint(HEADING, &screen::wrap(&headline(&sums.presets))),
        screen::wrap(&format!(
            "That is modelled on {} in {}, where the main agent{priced} cost {} at today's list prices.",
            count(sums.turns, "turn"),
            count(sums.sessions, "session"),
            dollars(sums.main_cost_usd)
        )),
        String::new(),
        heading(["", "the week", "turns", "main model's", "total"]),
        heading(["preset", "lasts", "interrupted", "saving", "saving"]),
    ];
    lines.extend(sums.presets.iter().map(|outcome| row(outcome, sums.turns)));
    lines.push(paint(HEADING, "alternative"));
    lines.extend(sums.alternatives.iter().map(|outcome| row(outcome, sums.turns)));
    lines.push(String::new());
    lines.extend(
        [&method(replay)]
            .into_iter()
            .chain(&replay.notes)
            .map(|note| paint(DIM, &screen::wrap(note))),
    );
    let recommendation = &replay.recommendation;
    lines.extend([
        String::new(),
        paint(HEADING, &screen::wrap(&recommendation.reason)),
        format!("  {}", paint(GOOD, &recommendation.command)),
    ]);
    let listed = replay.interventions.as_ref().map(|all| interventions(&sums.presets, all));
    let weeks = replay.weeks.as_deref().map(weeks);
    listed.unwrap_or_default() + &weeks.unwrap_or_default() + &lines.join("\n") + "\n"
}

fn headline(presets: &[Outcome]) -> String {
    let lasts = |preset: Preset| presets[preset as usize].central.week_lasts;
    format!(
        "Your week would last {:.1} times as long under saver, and {:.1} under strict.",
        lasts(Preset::Saver),
        lasts(Preset::Strict)
    )
}

fn heading([name, lasts, interrupted, main, total]: [&str; 5]) -> String {
    paint(HEADING, &format!("{name:<22}{lasts:>15}{interrupted:>13}{main:>15}{total:>15}"))
}

fn row(Outcome { name, counts, central, pessimistic }: &Outcome, turns: usize) -> String {
    let saving = |central: f64, pessimistic: f64| {
        let central = format!("{:>8}", percent(central));
        let central = if central.contains('-') { paint(BAD, &central) } else { central };
        central + &paint(DIM, &format!("{:>7}", format!("({})", percent(pessimistic))))
    };
    let interrupted = counts.turns_interrupted;
    format!(
        "{name:<22}{:>6.2}x {}{:>13}{}{}",
        central.week_lasts,
        paint(DIM, &format!("({:.2}x)", pessimistic.week_lasts)),
        format!("{interrupted}, {:>4}", percent(interrupted as f64 / turns as f64)),
        saving(central.main_saved, pessimistic.main_saved),
        saving(central.total_saved, pessimistic.total_saved)
    )
}

fn method(replay: &Replay) -> String {
    let Assumptions { own_sizes, heeded, .. } = &replay.assumptions;
    let refusals = if heeded.is_own {
        format!("{} of refusals lead to a hand-over, as in your history,", percent(heeded.refusals))
    } else {
        "Refusals are taken as obeyed,".to_owned()
    };
    let notes = if heeded.notes > 0.0 {
        format!("{} of notes are followed, as yours were", percent(heeded.notes))
    } else {
        "notes get no credit".to_owned()
    };
    let sizes = if own_sizes.is_empty() {
        "typical".to_owned()
    } else {
        format!("your own for {}", own_sizes.join(", "))
    };
    format!(
        "The pessimistic case is in brackets, and a negative saving is a loss. {refusals} and {notes}. The executor is {}, and hand-over sizes are {sizes}.",
        replay.executor
    )
}

fn weeks(rows: &[Weeks]) -> String {
    if rows.is_empty() {
        return "No week is played, since nothing ran on Fable; try --as-main fable.\n\n"
            .to_owned();
    }
    let cells = |row: &Weeks| {
        vec![
            format!("{}x", row.demand),
            row.preset.to_owned(),
            percent(row.lasted),
            format!("{:.2} of 5", row.working_days),
            percent(row.turns_interrupted),
            format!("{:.1}", row.preset_changes),
        ]
    };
    let headings = ["demand", "preset", "lasted", "working days", "turns interrupted", "changes"];
    format!(
        "Means of {WEEKS} modelled weeks. Demand is the cost with no gate, against the limit.\n{}\n",
        screen::table(&headings, rows.iter().map(cells))
    )
}

/// Where the gate would have stepped in, under each preset.
fn interventions(presets: &[Outcome], all: &[Intervention]) -> String {
    let mut text = String::new();
    for outcome in presets {
        text += &paint(
            HEADING,
            &format!(
                "{:<17}{:<9}{:<28}{:>4} {:<15}{:>6}",
                outcome.name, "session", "prompt", "trip", "what", "moved"
            ),
        );
        for one in all.iter().filter(|one| one.preset == outcome.name) {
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
