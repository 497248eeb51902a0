//! A report as text for an 80-column screen, or as CSV.

use anyhow::Result;
use clap::ValueEnum;

use super::summary::{Day, Report, Row, Totals};
use crate::ui::screen::{self, DIM, HEADING, fit, paint};
use crate::ui::text::{count, dollars, printable, tokens};

/// The default view must fit one screen, however many roles and days there are.
const MOST_ROWS: usize = 6;
const MOST_DAYS: usize = 7;
const BAR: usize = 20;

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

fn share(part: f64, whole: f64) -> String {
    let share = if whole > 0.0 { part / whole } else { 0.0 };
    let bar: String = (0..BAR)
        .map(|cell| if (cell as f64 + 0.5) / BAR as f64 <= share { '█' } else { '░' })
        .collect();
    format!("{bar} {:>3.0}%", share * 100.0)
}

fn day_line(Day { date, total, main }: &Day) -> String {
    let cost = main
        .cost_usd
        .zip(total.cost_usd)
        .map(|(part, whole)| match main.unpriced_messages {
            Some(1..) => "   unpriced".to_owned(),
            _ => format!("   {}", share(part, whole)),
        })
        .unwrap_or_default();
    format!("{date:<21} {}{cost}", share(main.output_tokens as f64, total.output_tokens as f64))
}

fn grouping(report: &Report) -> String {
    report.by.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

/// With `overview`, the default screen; otherwise every row of the chosen grouping.
pub fn text(report: &Report, overview: bool) -> String {
    let is_priced = report.prices_as_of.is_some();
    let label = if overview { role_and_model("role", "model") } else { grouping(report) };
    let mut lines = vec![paint(
        HEADING,
        &columns(
            &label,
            &["input", "output", "cache rd", "cache wr"],
            if is_priced { "cost" } else { "" },
        ),
    )];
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
        lines.extend((rows.len() > shown).then(|| {
            paint(
                DIM,
                &format!("and {} more; --by role or --by model lists all", rows.len() - shown),
            )
        }));
    } else {
        lines.extend(
            report.rows.iter().map(|row| line(&screen::keep_end(&row.key, 36), &row.totals)),
        );
    }
    let period = match (&report.since, &report.until) {
        (Some(since), Some(until)) => format!("{since} to {until}"),
        (Some(since), None) => format!("since {since}"),
        (None, Some(until)) => format!("until {until}"),
        (None, None) => "all time".to_owned(),
    };
    lines.push(paint(HEADING, &line(&format!("total, {period}"), &report.total)));
    if overview {
        lines.extend([
            String::new(),
            paint(
                HEADING,
                &format!(
                    "{:<21} {:<27} {}",
                    "main agent's share",
                    "of output tokens",
                    if is_priced { "of cost" } else { "" }
                ),
            ),
        ]);
        lines.extend(
            report.days[report.days.len().saturating_sub(MOST_DAYS)..].iter().map(day_line),
        );
        lines.push(String::new());
        lines.extend(verdict(report).iter().map(|sentence| screen::wrap(sentence)));
    }
    lines.extend(report.notes.iter().map(|note| paint(DIM, &screen::wrap(note))));
    lines.join("\n") + "\n"
}

fn verdict(report: &Report) -> Vec<String> {
    let amount = |totals: &Totals| {
        totals
            .cost_usd
            .map_or_else(|| format!("{} output tokens", tokens(totals.output_tokens)), dollars)
    };
    let delegated = &report.delegated;
    let uncompared = delegated.uncompared_usd.unwrap_or_default();
    let mut sentences = vec![match delegated.cost_at_main_usd {
        _ if delegated.totals.messages == 0 => "Nothing was delegated.".to_owned(),
        Some(at_main) if at_main <= 0.0 => format!(
            "Delegated work: {}; without both models' prices there is no comparison.",
            amount(&delegated.totals)
        ),
        Some(at_main) if uncompared > 0.0 => format!(
            "Delegated work: {}, plus {} whose main model has no known price; the first on the main model: {}.",
            dollars(delegated.totals.cost_usd.unwrap_or_default() - uncompared),
            dollars(uncompared),
            dollars(at_main)
        ),
        Some(at_main) => format!(
            "Delegated work: {}; the same tokens on the main model: {}.",
            amount(&delegated.totals),
            dollars(at_main)
        ),
        None => format!("Delegated work: {}.", amount(&delegated.totals)),
    }];
    if let Some(dearest) = report.on_main_model.first() {
        let sum = |of: fn(&Totals) -> f64| {
            report.on_main_model.iter().map(|row| of(&row.totals)).sum::<f64>()
        };
        let all = Totals {
            cost_usd: dearest
                .totals
                .cost_usd
                .map(|_| sum(|totals| totals.cost_usd.unwrap_or_default())),
            output_tokens: report.on_main_model.iter().map(|row| row.totals.output_tokens).sum(),
            ..Totals::default()
        };
        sentences.push(format!(
            "Of that, {} ran on the main model anyway, most in {}.",
            amount(&all),
            dearest.key
        ));
    }
    sentences.push(format!(
        "The gate made {} and {}.",
        count(report.denials, "denial"),
        count(report.reroutes, "reroute")
    ));
    let caveat = |date| {
        format!(
            "These are list prices ({date}), so the difference is not money saved, and \
             subscriptions are not billed by the token."
        )
    };
    sentences.extend(report.prices_as_of.as_ref().map(caveat));
    sentences
}

pub fn csv(report: &Report) -> Result<String> {
    // A spreadsheet would run a cell that starts like a formula.
    let cell = |text: &str| {
        format!(
            "{}{}",
            if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" },
            printable(text)
        )
    };
    let width = if report.prices_as_of.is_some() { 9 } else { 7 };
    let mut writer = csv::Writer::from_writer(Vec::new());
    let header = [
        "key",
        "models",
        "messages",
        "input_tokens",
        "output_tokens",
        "cache_read_tokens",
        "cache_write_tokens",
        "cost_usd",
        "unpriced_messages",
    ];
    writer.write_record(&header[..width])?;
    for Row { key, models, totals } in &report.rows {
        let counts = [
            totals.messages,
            totals.input_tokens,
            totals.output_tokens,
            totals.cache_read_tokens,
            totals.cache_write_tokens,
        ];
        let mut record =
            vec![cell(key), cell(&models.iter().map(String::as_str).collect::<Vec<_>>().join(" "))];
        record.extend(counts.map(|count| count.to_string()));
        record.extend(
            totals
                .cost_usd
                .map(|cost| format!("{cost:.7}"))
                .into_iter()
                .chain(totals.unpriced_messages.map(|count| count.to_string())),
        );
        writer.write_record(record)?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}
