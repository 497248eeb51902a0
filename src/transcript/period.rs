//! The stretch of time that a report covers, from dates as people type them.

use anyhow::{Context, Result, bail, ensure};
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};

/// In seconds since 1970; `end` is excluded.
pub struct Period {
    pub start: Option<i64>,
    pub end: Option<i64>,
    pub zone: TimeZone,
}

enum Point {
    Day(Date),
    Moment(Timestamp),
}

impl Period {
    /// A day given as `until` counts whole.
    pub fn new(since: Option<&str>, until: Option<&str>) -> Result<Self> {
        let now = ZonedDateTime::now();
        let zone = now.time_zone().clone();
        let bound = |text: &str, is_end: bool, latest: Date| -> Result<i64> {
            Ok(match point(text.trim(), &now, latest)? {
                Point::Day(day) => if is_end { day.tomorrow()? } else { day }
                    .to_zoned_datetime(zone.clone())?
                    .timestamp()
                    .as_second(),
                Point::Moment(moment) => moment.as_second() + i64::from(is_end),
            })
        };
        // A date without a year lies in the past, but a period of under a year may end a little ahead.
        let start =
            since.map(|text| bound(text, false, now.date()).context("--since")).transpose()?;
        let year_on = match start {
            Some(start) => zone
                .to_datetime(Timestamp::from_second(start)?)
                .date()
                .saturating_add(Span::new().days(364)),
            None => now.date().last_of_year(),
        };
        let latest = year_on.min(now.date().checked_add(Span::new().months(1))?);
        let end = until.map(|text| bound(text, true, latest).context("--until")).transpose()?;
        ensure!(
            start.zip(end).is_none_or(|(start, end)| start < end),
            "--since is later than --until"
        );
        Ok(Self { start, end, zone })
    }

    pub fn contains(&self, time: i64) -> bool {
        self.start.is_none_or(|start| time >= start) && self.end.is_none_or(|end| time < end)
    }

    pub fn day_of(&self, time: i64) -> Date {
        self.zone.to_datetime(Timestamp::from_second(time).unwrap_or_default()).date()
    }

    /// The day on which the week of `time` began: at a reset of the quota if one is known, or else
    /// on a Monday.
    pub fn week_of(&self, time: i64, reset: Option<u64>) -> Date {
        const WEEK: i64 = 7 * 86_400;
        if let Some(reset) = reset {
            return self.day_of(time - (time - reset.cast_signed()).rem_euclid(WEEK));
        }
        let day = self.day_of(time);
        day.saturating_sub(Span::new().days(day.weekday().to_monday_zero_offset()))
    }
}

fn point(text: &str, now: &ZonedDateTime, latest: Date) -> Result<Point> {
    let lower = text.to_lowercase();
    let unit = lower.trim_start_matches(|c: char| c.is_ascii_digit());
    let amount =
        lower[..lower.len() - unit.len()].parse::<i64>().ok().filter(|amount| *amount < 100_000);
    // `7d` is seven calendar days with today as the last.
    let last_days = |days: i64| {
        Ok(Point::Day(now.date().checked_sub(Span::new().try_days((days - 1).max(0))?)?))
    };
    match (amount, unit.trim().trim_end_matches(" ago")) {
        (None, "today" | "now") => return last_days(1),
        (None, "yesterday") => return last_days(2),
        (Some(days), "d" | "day" | "days") => {
            return last_days(days + i64::from(lower.ends_with("ago")));
        }
        (Some(weeks), "w" | "week" | "weeks") => {
            return last_days(7 * weeks + i64::from(lower.ends_with("ago")));
        }
        (Some(hours), "h" | "hour" | "hours") => {
            return Ok(Point::Moment(now.timestamp().checked_sub(Span::new().try_hours(hours)?)?));
        }
        _ => {}
    }
    if let Ok(moment) = text.parse() {
        return Ok(Point::Moment(moment));
    }
    if text.contains(':')
        && let Ok(moment) = text.parse::<DateTime>()
    {
        return Ok(Point::Moment(moment.to_zoned_datetime(now.time_zone().clone())?.timestamp()));
    }
    let parts: Vec<&str> = text
        .split(['-', '/', '.', ' ', ',', '년', '월', '일'])
        .filter(|part| !part.is_empty())
        .collect();
    let spaced = if parts.len() == 2 {
        format!("{} {}", parts.join(" "), latest.year())
    } else {
        parts.join(" ")
    };
    let formats = [
        "%Y%m%d", "%Y %m %d", "%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y", "%d %m %Y",
        "%m %d %Y",
    ];
    let mut readings: Vec<Date> = formats
        .iter()
        .filter_map(|format| Date::strptime(format, &spaced).ok())
        .filter(|date| date.year() >= 1970)
        .collect();
    readings.dedup();
    match readings.as_slice() {
        [only] if parts.len() == 2 && *only > latest => {
            Ok(Point::Day(only.checked_sub(Span::new().years(1))?))
        }
        [only] => Ok(Point::Day(*only)),
        [first, second, ..] => bail!("`{text}` could be {first} or {second}; write the year first"),
        [] => {
            bail!("`{text}` is not a date; write it like 2026-12-25, today, yesterday, 7d or 12h")
        }
    }
}
