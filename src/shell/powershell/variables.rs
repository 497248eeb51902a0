//! Variables and parameters.

use std::collections::BTreeMap;

use poshtree::v2::{Node, NodeKind};

use super::value::{self, Item, Value};
use super::{Session, inside_braces, text_of};

pub fn variable_name(spelt: &str) -> String {
    let name = inside_braces(spelt.strip_prefix(['$', '@']).unwrap_or(spelt)).to_lowercase();
    let name = ["script:", "global:", "local:"]
        .iter()
        .find_map(|scope| name.strip_prefix(scope))
        .unwrap_or(&name);
    if name == "psitem" { "_" } else { name }.to_owned()
}

impl Session<'_, '_> {
    pub(super) fn variable(&self, spelt: &str) -> Value {
        let name = variable_name(spelt);
        let inherited = |name: &str| value::of(self.machine.variable(name));
        self.variables.get(&name).cloned().unwrap_or_else(|| match name.as_str() {
            "null" => Vec::new(),
            "true" | "false" => vec![Item::Truth(name == "true")],
            "pwd" => vec![Item::File(self.machine.variable("PWD"))],
            "home" | "env:userprofile" => inherited("HOME"),
            "env:temp" | "env:tmp" => value::of("/tmp"),
            _ => name
                .strip_prefix("env:")
                .map_or_else(value::unknown, |name| inherited(&name.to_uppercase())),
        })
    }

    /// A copy, if the work that is left allows one.
    pub(super) fn saved_variables(&mut self) -> Option<BTreeMap<String, Value>> {
        let size = self.variables.values().flatten().map(Item::size).sum::<usize>()
            + 32 * self.variables.len();
        self.machine.spend(size).then(|| self.variables.clone())
    }

    /// Gives a parameter its value, from `-name` or else from the next of `args`.
    pub(super) fn bind(&mut self, spelt: &str, is_switch: bool, default: Option<Value>) {
        let name = variable_name(spelt);
        let named = self.variables.remove(&format!("-{name}"));
        let takes_position = !is_switch && spelt.starts_with('$');
        let rest = self.variables.get_mut("args").filter(|rest| takes_position && !rest.is_empty());
        let given = named.or_else(|| Some(vec![rest?.remove(0)])).or(default);
        self.variables.insert(name, given.unwrap_or_else(value::unknown));
    }

    pub(super) fn assign(&mut self, target: &Node, operator: &str, value: Value, source: &str) {
        match &target.kind {
            NodeKind::Cast { operand, .. } => self.assign(operand, operator, value, source),
            NodeKind::ArrayLiteral(targets) => {
                let mut items = value.into_iter();
                for (at, target) in targets.iter().enumerate() {
                    let own: Value = items
                        .by_ref()
                        .take(if at + 1 < targets.len() { 1 } else { usize::MAX })
                        .collect();
                    self.assign(
                        target,
                        operator,
                        if own.is_empty() { value::unknown() } else { own },
                        source,
                    );
                }
            }
            NodeKind::Variable(spelt) => self.set(spelt, operator, value),
            NodeKind::MemberAccess { target: holder, .. }
            | NodeKind::Index { target: holder, .. } => {
                // Setting another object's property can change a file, as `IsReadOnly` does.
                if !matches!(self.value(holder, source, &[])[..], [Item::Table(_) | Item::Type(_)])
                {
                    self.unknown_code("=");
                }
                if let Some(held) = self.variables.get_mut(&variable_name(text_of(holder, source)))
                {
                    *held = vec![Item::Table(Vec::new())];
                }
            }
            _ => _ = self.unknown_code("="),
        }
    }

    fn set(&mut self, spelt: &str, operator: &str, value: Value) {
        let name = variable_name(spelt);
        let value = match operator {
            "=" if !(self.is_in_doubt && value::truth(&value).is_some()) => value,
            "+=" if self.lists.contains(&name) => [self.variable(spelt), value].concat(),
            "+=" => value::sum(self.variable(spelt), value),
            _ => value::unknown(),
        };
        if let Some(name) = name.strip_prefix("env:") {
            self.machine.export(&name.to_uppercase(), &value::text(&value));
        } else if name.contains(['\\', '/']) {
            // `${C:\a.txt} = 1` writes that file.
            self.unknown_code("=");
        }
        self.machine.spend(value.iter().map(Item::size).sum());
        self.variables.insert(name, value);
    }
}
