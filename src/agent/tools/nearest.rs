//! Showing where a text nearly is, or where it is more than once, so that the next try lands.

use std::collections::HashMap;

use crate::ui::text::shorten;

const MOST_LINES: usize = 10;
const MOST_PLACES: usize = 4;
const LONGEST_LINE: usize = 200;
/// A line that is wanted this often, such as `}`, says little about the place.
const MOST_VOTES: usize = 8;

/// The lines of a file that an error quotes from.
pub struct Source<'s>(pub &'s [&'s str]);

impl Source<'_> {
    /// The end of a sentence that says that `wanted` is not there.
    pub fn nearest(&self, wanted: &[&str]) -> String {
        let Some(start) = self.by_equal_lines(wanted).or_else(|| self.by_likeness(wanted)) else {
            return "read the file again".to_owned();
        };
        let differs = |(line, wanted): (&&str, &&str)| line != wanted;
        let first_miss = self.0[start..].iter().zip(wanted).position(differs).unwrap_or(0);
        let skipped = first_miss.saturating_sub(MOST_LINES / 2);
        let quote = self.quote(start + skipped, wanted.len() - skipped);
        format!("the nearest match is at line {}{quote}", start + 1)
    }

    /// Each place with the line before it, which is what may tell them apart.
    pub fn places(&self, starts: &[usize]) -> String {
        let place = |start: &usize| {
            format!("\nat line {}{}", start + 1, self.quote(start.saturating_sub(1), 3))
        };
        starts.iter().take(MOST_PLACES).map(place).collect()
    }

    fn quote(&self, start: usize, length: usize) -> String {
        let mut quote = ":".to_owned();
        for (at, line) in self.0.iter().enumerate().skip(start).take(length.min(MOST_LINES)) {
            quote += &format!("\n{}:{}", at + 1, shorten(line, LONGEST_LINE));
        }
        quote
    }

    /// Where most of the wanted text would fall on equal lines.
    fn by_equal_lines(&self, wanted: &[&str]) -> Option<usize> {
        let mut offsets: HashMap<&str, Vec<usize>> = HashMap::new();
        for (offset, line) in wanted.iter().enumerate() {
            offsets.entry(line.trim()).or_default().push(offset);
        }
        let mut scores = vec![0; self.0.len()];
        for (at, line) in self.0.iter().enumerate() {
            for offset in offsets.get(line.trim()).into_iter().flatten().take(MOST_VOTES) {
                scores[at.saturating_sub(*offset)] += line.trim().len();
            }
        }
        let best = scores.iter().max().filter(|best| **best > 2)?;
        scores.iter().position(|score| score == best)
    }

    fn by_likeness(&self, wanted: &[&str]) -> Option<usize> {
        let (offset, longest) =
            wanted.iter().enumerate().max_by_key(|(_, line)| line.trim().len())?;
        let longest = shorten(longest.trim(), LONGEST_LINE);
        let mut best = None;
        let mut best_likeness = 0.3;
        for (at, line) in self.0.iter().enumerate() {
            let likeness = strsim::sorensen_dice(&shorten(line.trim(), LONGEST_LINE), &longest);
            if likeness > best_likeness {
                best = Some(at.saturating_sub(offset));
                best_likeness = likeness;
            }
        }
        best
    }
}
