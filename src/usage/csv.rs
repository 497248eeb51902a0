//! A report's rows as CSV.

use anyhow::Result;

use super::summary::{Report, Row};
use crate::ui::text::printable;

pub fn text(report: &Report) -> Result<String> {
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
    for Row { key, models, totals, .. } in &report.rows {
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
