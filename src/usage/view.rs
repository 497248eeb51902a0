//! A report as text for an 80-column screen.

use clap::ValueEnum;

use super::comparison::{BeforeAndAfter, Conclusion};
use super::handed_over::HandedOver;
use super::main_agent::MainAgent;
use super::obedience::Obedience;
use super::sources;
use super::summary::{Day, Report, Row, Totals};
use crate::ui::screen::{self, DIM, HEADING, fit, paint};
use crate::ui::text::{count, dollars, percent, tokens};

/// The overview stays short, however many roles and days there are.
const MOST_ROWS: usize = 6;
const MOST_DAYS: usize = 7;
const MOST_TURNS: usize = 3;

fn line(label: &str, totals: &Totals) -> String {
    let cost = match (totals.cost_usd, totals.unpriced_messages) {
        (_, Some(unpriced)) if unpriced > 0 && unpriced == totals.messages => "unpriced".to_owned(),
        (Some(cost), Some(1..)) => dollars(cost) + "+",
        (cost, _) => cost.map(dollars).unwrap_or_default(),
    };
    let counts = [
        totals.input_tokens,
        totals.output_tokens,
        totals.cache_read_tokens,
        totals.cache_write_tokens,
    ];
    columns(label, &counts.map(tokens), &cost)
}

fn columns(label: &str, counts: &[impl AsRef<str>; 4], cost: &str) -> String {
    let [input, output, read, write] = counts.each_ref().map(AsRef::as_ref);
    format!("{} {input:>7} {output:>7} {read:>8} {write:>8} {cost:>9}", fit(label, 36))
        .trim_end()
        .to_owned()
}

fn role_and_model(role: &str, model: &str) -> String {
    format!("{} {}", fit(role, 21), model.trim_start_matches("claude-"))
}

fn share(part: f64, whole: f64, cells: u8) -> String {
    let share = if whole > 0.0 { part / whole } else { 0.0 };
    let cell =
        |at: u8| if (f64::from(at) + 0.5) / f64::from(cells) <= share { '█' } else { '░' };
    format!("{} {:>4}", (0..cells).map(cell).collect::<String>(), percent(share))
}

fn day_line(Day { date, total, main }: &Day) -> String {
    let cost = main
        .cost_usd
        .zip(total.cost_usd)
        .map(|(part, whole)| match main.unpriced_messages {
            Some(1..) => "   unpriced".to_owned(),
            _ => format!("   {}", share(part, whole, 20)),
        })
        .unwrap_or_default();
    format!("{date:<21} {}{cost}", share(main.output_tokens as f64, total.output_tokens as f64, 20))
}

fn grouping(report: &Report) -> String {
    report.by.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

/// With `overview`, the default view; otherwise every row of the chosen grouping.
pub fn text(report: &Report, overview: bool) -> String {
    let mut sections = vec![table(report, overview)];
    if overview {
        let mut lead = Vec::new();
        if let Some(handed_over) = &report.handed_over
            && let Some(main) = &report.main_agent
        {
            lead.push(kept_off(handed_over, main.cost()));
        }
        lead.push(report.verdict.clone());
        sections[0].splice(..0, lead.iter().map(|line| paint(HEADING, &screen::wrap(line))));
        if let Some(main) = report.main_agent.as_ref().filter(|main| main.cost() > 0.0) {
            sections.extend([causes(main), costliest(main)]);
        }
        sections.extend([days(report), findings(report)]);
    }
    sections.retain(|lines| !lines.is_empty());
    let mut caveats = Vec::new();
    if let Some(model) = &report.as_main {
        caveats.push(format!("The main agent is priced as {model}."));
    }
    if overview && let Some(date) = &report.prices_as_of {
        caveats.push(format!("List prices ({date}): not money saved, and not how a quota counts."));
    }
    let notes =
        caveats.iter().chain(&report.notes).map(|note| paint(DIM, &screen::wrap(note)) + "\n");
    sections.iter().map(|lines| lines.join("\n") + "\n").collect::<Vec<_>>().join("\n")
        + &notes.collect::<String>()
}

fn kept_off(handed_over: &HandedOver, main_cost: f64) -> String {
    let kept = handed_over.kept_off_main_usd;
    let hand_overs = count(handed_over.delegates, "hand-over");
    if kept < 0.0 {
        return format!(
            "{hand_overs} cost the main model an estimated {} more than doing the work.",
            dollars(-kept)
        );
    }
    let share = percent(kept / (kept + main_cost).max(f64::MIN_POSITIVE));
    format!(
        "{hand_overs} kept an estimated {} off the main model, {share} of its load.",
        dollars(kept)
    )
}

fn table(report: &Report, overview: bool) -> Vec<String> {
    let label = if overview { role_and_model("role", "model") } else { grouping(report) };
    let cost = if report.total.cost_usd.is_some() { "cost" } else { "" };
    let mut lines =
        vec![paint(DIM, &columns(&label, &["input", "output", "cache rd", "cache wr"], cost))];
    if overview {
        let rows = &report.by_role_and_model;
        let shown = if rows.len() > MOST_ROWS { MOST_ROWS - 1 } else { MOST_ROWS };
        let row = |row: &Row| {
            line(
                &role_and_model(&row.key, row.models.first().map_or("", String::as_str)),
                &row.totals,
            )
        };
        lines.extend(rows.iter().take(shown).map(row));
        if rows.len() > shown {
            lines.push(paint(
                DIM,
                &format!("and {} more; --by role or --by model lists all", rows.len() - shown),
            ));
        }
    } else {
        let label = |row: &Row| match &row.title {
            Some(title) => format!("{:.8} {title}", row.key),
            None => screen::keep_end(&row.key, 36),
        };
        lines.extend(report.rows.iter().map(|row| line(&label(row), &row.totals)));
    }
    let period = match (&report.since, &report.until) {
        (Some(since), Some(until)) => format!("{since} to {until}"),
        (Some(since), None) if report.is_since_reset => format!("since the reset on {since}"),
        (Some(since), None) => format!("since {since}"),
        (None, Some(until)) => format!("until {until}"),
        (None, None) => "all time".to_owned(),
    };
    lines.push(paint(HEADING, &line(&format!("total, {period}"), &report.total)));
    lines
}

fn causes(main: &MainAgent) -> Vec<String> {
    let mut causes: Vec<(&str, f64)> =
        sources::NAMES.into_iter().zip(main.main_cost_by_source).collect();
    causes.retain(|(_, cost)| *cost >= 0.005 * main.cost());
    causes.sort_by(|(_, one), (_, other)| other.total_cmp(one));
    let cell = |(name, cost): &(&str, f64)| {
        format!("{:<17}{}", name.replace('_', " "), share(*cost, main.cost(), 15))
    };
    let mut lines = vec![paint(
        HEADING,
        &format!(
            "What caused the main agent's {}, typed or read and then carried",
            dollars(main.cost())
        ),
    )];
    lines.extend(
        causes.chunks(2).map(|pair| pair.iter().map(cell).collect::<Vec<_>>().join("    ")),
    );
    let size = &main.context_tokens;
    let misses = &main.cache_misses;
    let misses = if misses.requests == 0 {
        "none".to_owned()
    } else {
        format!("{}, for {}", misses.requests, dollars(misses.cost_usd))
    };
    lines.push(screen::wrap(&format!(
        "Context: {} at the median, {} at most. Cache misses: {misses}.",
        tokens(size.median.into()),
        tokens(size.largest.into())
    )));
    lines
}

fn costliest(main: &MainAgent) -> Vec<String> {
    if main.turns < 2 {
        return Vec::new();
    }
    let heading = format!(
        "{:<41} {:<22} {:>5} {:>9}",
        format!("costliest of {}", count(main.turns, "turn")),
        "session",
        "trips",
        "cost"
    );
    let rows = main.costliest_turns.iter().take(MOST_TURNS).map(|turn| {
        format!(
            "{} {} {:>5} {:>9}",
            fit(&turn.prompt, 41),
            fit(&turn.title, 22),
            turn.requests,
            dollars(turn.cost_usd)
        )
    });
    [paint(HEADING, &heading)].into_iter().chain(rows).collect()
}

fn days(report: &Report) -> Vec<String> {
    if report.days.len() < 2 {
        return Vec::new();
    }
    let of_cost = if report.total.cost_usd.is_some() { "of cost" } else { "" };
    let heading = format!("{:<21} {:<27} {of_cost}", "main agent's share", "of output tokens");
    let latest = &report.days[report.days.len().saturating_sub(MOST_DAYS)..];
    [paint(HEADING, heading.trim_end())].into_iter().chain(latest.iter().map(day_line)).collect()
}

fn findings(report: &Report) -> Vec<String> {
    let mut sentences = vec![format!(
        "The gate made {} and {}.",
        count(report.denials, "denial"),
        count(report.reroutes, "reroute")
    )];
    if let Some(main) = &report.main_agent {
        sentences.extend(obedience(&main.obedience));
        if main.turns > 0 {
            sentences.push(before_and_after(&main.before_and_after));
        }
    }
    if let Some(amount) = report.delegated.uncompared_usd.filter(|amount| *amount > 0.0) {
        sentences.push(format!("For {} of delegated work the main model or its price is unknown, so there is no comparison.", dollars(amount)));
    }
    let mut lines: Vec<String> = sentences.iter().map(|one| screen::wrap(one)).collect();
    for one in &report.advice {
        lines.push(screen::wrap(&format!("* {}", one.evidence)));
        lines.push(format!("  {}", one.advice));
    }
    lines
}

fn obedience(Obedience { denials, notes }: &Obedience) -> Vec<String> {
    let mut sentences = Vec::new();
    if denials.total() > 0 {
        sentences.push(format!(
            "After {}, the model delegated {}, made the small fix advised {}, tried another route {}, and stopped instead {} ({}).",
            count(denials.total(), "denial"),
            denials.delegated,
            denials.advised,
            denials.other_route,
            denials.stopped,
            percent(denials.stopped as f64 / denials.total() as f64)
        ));
    }
    if notes.total() > 0 {
        sentences.push(format!(
            "After {}, the model delegated {}, carried on {}, and soon finished {}.",
            count(notes.total(), "note"),
            notes.delegated,
            notes.other_route,
            notes.stopped
        ));
    }
    sentences
}

fn before_and_after(BeforeAndAfter { model, on, off, conclusion }: &BeforeAndAfter) -> String {
    let sides = [(on, "gated"), (off, "ungated")].map(|(side, name)| match side.count {
        0 => format!("none {name}"),
        turns => format!("{} {name} ({})", dollars(side.mean()), count(turns, "turn")),
    });
    let conclusion = match conclusion {
        Conclusion::TooFew => "too few to compare",
        Conclusion::Unclear => "no clear difference",
        Conclusion::CheaperOn => "cheaper on, though the work differed too",
        Conclusion::DearerOn => "dearer on, though the work differed too",
    };
    let model = model.as_deref().map_or("main", |model| model.trim_start_matches("claude-"));
    format!("Per {model} turn: {}; {conclusion}.", sides.join(", "))
}
