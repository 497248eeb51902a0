//! `$name` and the operators of `${name…}`.

use super::Machine;
use super::glob::matches;
use crate::shell::bash::parse::Parameter;
use crate::shell::partial;

/// Trying a pattern at every position is quadratic, and a longer value is no file name.
const LONGEST_TRIMMED: usize = 512;

impl Machine<'_> {
    pub fn variable(&self, name: &str) -> String {
        let own = self.variables.scalar(name).map(str::to_owned);
        own.or_else(|| self.world.variable(name).map(partial::scrubbed))
            .unwrap_or_else(partial::unknown)
    }

    /// One value, or one for each element of `${name[@]}`.
    pub(super) fn parameter(&mut self, parameter: &Parameter) -> Vec<String> {
        let values = self.elements(parameter);
        let is_missing = |value: &String| value.is_empty() || *value == partial::unknown();
        match parameter.operator.as_str() {
            "" => values,
            // An inherited variable is taken to be unset: the default is what the author expects.
            operator @ (":-" | "-" | ":=" | "=") => {
                let default = self.text(&parameter.operand);
                if !values.iter().all(is_missing) {
                    return values;
                }
                if operator.ends_with('=') {
                    self.variables.set_scalar(&parameter.name, &default);
                }
                vec![default]
            }
            ":+" | "+" => {
                let alternative = self.text(&parameter.operand);
                vec![if values.iter().all(String::is_empty) { String::new() } else { alternative }]
            }
            ":?" | "?" => {
                self.text(&parameter.operand);
                values
            }
            ":" => {
                let first: usize = self.text(&parameter.operand).parse().unwrap_or(1);
                values.into_iter().skip(first.saturating_sub(1)).collect()
            }
            operator => {
                let pattern = self.pattern(&parameter.operand);
                let replacement = self.text(&parameter.replacement);
                let mut edit = |value: &String| {
                    let affordable = value.len().max(replacement.len()) <= LONGEST_TRIMMED
                        && self.spend(value.len() * (value.len() + pattern.len()));
                    if affordable && partial::is_known(&pattern) {
                        edited(value, operator, &pattern, &replacement)
                    } else {
                        partial::unknown()
                    }
                };
                values.iter().map(&mut edit).collect()
            }
        }
    }

    fn elements(&mut self, parameter: &Parameter) -> Vec<String> {
        let name = parameter.name.as_str();
        let position = name.parse::<usize>().ok().and_then(|position| position.checked_sub(1));
        let index = parameter.index.as_ref().map(|index| self.text(index));
        let (name, index) = match (name, position) {
            ("@" | "*", _) => ("@", "@".to_owned()),
            (_, Some(position)) => ("@", position.to_string()),
            _ => (name, index.unwrap_or_else(|| "0".to_owned())),
        };
        let Some(elements) = self.variables.get(name) else {
            return vec![self.variable(name)];
        };
        self.spend(elements.len());
        if index == "@" || index == "*" {
            return elements
                .iter()
                .map(|(key, value)| if parameter.keys { key } else { value }.clone())
                .collect();
        }
        let by_key = |key: &str| elements.iter().find(|(one, _)| one == key);
        let element = by_key(&index).or_else(|| by_key(self.variables.scalar(&index)?));
        // Under an index that we cannot work out, the first element stands for them all.
        let element =
            if index.parse::<usize>().is_ok() { element } else { element.or(elements.first()) };
        vec![element.map(|(_, value)| value.clone()).unwrap_or_default()]
    }
}

fn edited(value: &str, operator: &str, pattern: &str, replacement: &str) -> String {
    let cuts = || value.char_indices().map(|(at, _)| at).chain([value.len()]);
    let heads = || cuts().filter(|at| matches(pattern, &value[..*at]));
    let tails = || cuts().filter(|at| matches(pattern, &value[*at..]));
    let result = match operator {
        "#" => heads().next().map(|at| value[at..].to_owned()),
        "##" | "/#" => heads().next_back().map(|at| format!("{replacement}{}", &value[at..])),
        "%" => tails().next_back().map(|at| value[..at].to_owned()),
        "%%" | "/%" => tails().next().map(|at| format!("{}{replacement}", &value[..at])),
        _ if pattern.is_empty() || pattern.contains(['*', '?', '[']) => Some(partial::unknown()),
        "//" => value.contains(pattern).then(|| value.replace(pattern, replacement)),
        _ => value.contains(pattern).then(|| value.replacen(pattern, replacement, 1)),
    };
    // A gap may hide the very ending that the pattern would have changed.
    let hidden = value.ends_with(partial::is_gap) && pattern.contains('.');
    result.unwrap_or_else(|| if hidden { partial::unknown() } else { value.to_owned() })
}
