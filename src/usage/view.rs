//! A report as text for an 80-column screen.

use clap::ValueEnum;

use super::main_agent::{BeforeAndAfter, ENOUGH_TURNS, MainAgent, Obedience};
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
        sections[0].insert(0, paint(HEADING, &screen::wrap(&report.verdict)));
        if let Some(main) = report.main_agent.as_ref().filter(|main| main.cost() > 0.0) {
            sections.extend([causes(main), costliest(main)]);
        }
        sections
            .extend([days(report), findings(report).iter().map(|one| screen::wrap(one)).collect()]);
    }
    sections.retain(|lines| !lines.is_empty());
    let as_main =
        report.as_main.as_ref().map(|model| format!("The main agent is priced as {model}."));
    let caveat =
        report.prices_as_of.as_ref().filter(|_| overview).map(|date| {
            format!("List prices ({date}): not money saved, and not how a quota counts.")
        });
    let notes = as_main
        .iter()
        .chain(&caveat)
        .chain(&report.notes)
        .map(|note| paint(DIM, &screen::wrap(note)) + "\n");
    sections.iter().map(|lines| lines.join("\n") + "\n").collect::<Vec<_>>().join("\n")
        + &notes.collect::<String>()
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
    let (size, misses) = (&main.context_tokens, &main.cache_misses);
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
        sentences.extend((main.turns > 0).then(|| before_and_after(&main.before_and_after)));
    }
    if let Some(amount) = report.delegated.uncompared_usd.filter(|amount| *amount > 0.0) {
        sentences.push(format!("For {} of delegated work the main model or its price is unknown, so there is no comparison.", dollars(amount)));
    }
    sentences.extend(report.advice.iter().map(|one| format!("* {} {}", one.evidence, one.advice)));
    sentences
}

fn obedience(Obedience { denials, notes }: &Obedience) -> Vec<String> {
    let tallies = [
        (denials, "denial", "tried another route", "stopped"),
        (notes, "note", "carried on", "soon finished"),
    ];
    let told = tallies.into_iter().filter(|(tally, ..)| tally.total() > 0);
    told.map(|(tally, what, disobeyed, stopped)| {
        format!(
            "After {}, the model delegated {}, {disobeyed} {}, {stopped} {}.",
            count(tally.total(), what),
            tally.delegated,
            tally.other_route,
            tally.stopped
        )
    })
    .collect()
}

fn before_and_after(BeforeAndAfter { on, off, conclusion }: &BeforeAndAfter) -> String {
    let sides = [(on, "on"), (off, "off")].map(|(side, name)| match side.count {
        0 => format!("none {name}"),
        turns => format!("{} {name} ({})", dollars(side.mean()), count(turns, "turn")),
    });
    let conclusion = if on.count.min(off.count) < ENOUGH_TURNS {
        "too few to compare".to_owned()
    } else {
        format!("{conclusion}, though the work differed too")
    };
    format!("Main cost a turn with fable: {}; {conclusion}.", sides.join(", "))
}
