//! The week so far, against an even pace.

use super::Figure;
use crate::host::quota::WEEK;
use crate::sys::clock::{self, DAY};

const COLUMNS_A_DAY: u64 = 8;
const COLUMNS: u64 = 7 * COLUMNS_A_DAY;
const ROWS: u32 = 5;
const BLOCKS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// The figure gives the curve its height, and what was `spent` its shape. With nothing spent on
/// this machine, only today's column is known.
pub fn draw(figure: &Figure, spent: &[(u64, f64)], now: u64) -> Option<String> {
    let start = figure.start()?;
    let all: f64 = spent.iter().map(|(_, dollars)| dollars).sum();
    let used_in = |column: u64| {
        let from = start + column * WEEK / COLUMNS;
        let to = from + WEEK / COLUMNS;
        if (from..to).contains(&now) {
            return figure.used;
        } else if from > now || all <= 0.0 {
            return 0.0;
        }
        let so_far = spent.iter().take_while(|(time, _)| *time < to);
        figure.used * so_far.map(|(_, dollars)| dollars).sum::<f64>() / all
    };
    let heights: Vec<f64> = (0..COLUMNS).map(used_in).collect();
    let row_height = 100.0 / f64::from(ROWS);
    let mut chart = String::new();
    for row in (0..ROWS).rev() {
        let floor = f64::from(row) * row_height;
        let mut line = format!("{:>4}% ┤", floor + row_height);
        for (column, used) in heights.iter().enumerate() {
            let eighths = ((used - floor) / row_height * 8.0).round();
            let block = (1..=8).zip(BLOCKS).take_while(|(n, _)| f64::from(*n) <= eighths).last();
            let even = (column as f64 + 0.5) / COLUMNS as f64 * 100.0;
            let is_on_even_pace = (even - floor - row_height / 2.0).abs() < row_height / 4.0;
            line.push(block.map_or(if is_on_even_pace { '·' } else { ' ' }, |(_, block)| block));
        }
        chart += line.trim_end();
        chart.push('\n');
    }
    let zone = jiff::tz::TimeZone::system();
    chart += "       ";
    for day in 0..7 {
        let zoned = clock::timestamp(start + day * DAY).to_zoned_datetime(zone.clone());
        chart += &format!("{:<8}", zoned.strftime("%a").to_string());
    }
    Some(chart + "· an even pace\n")
}
