//! Sequences, branches and loops. What is known not to run is still followed, for the policies,
//! but its writes do not count for the gate.

use poshtree::v2::Node;

use super::value::{self, Item, Value};
use super::{Session, arguments, text_of};

impl Session<'_, '_> {
    /// The parser takes a redirect after an expression for the start of a new statement.
    pub(super) fn sequence(&mut self, nodes: &[Node], source: &str) -> Value {
        let mut output = Vec::new();
        let mut latest = Vec::new();
        for node in nodes {
            if !arguments::starts_with_redirect(text_of(node, source)) {
                output.append(&mut latest);
            }
            let follow = |this: &mut Self| this.value(node, source, &latest);
            latest = if self.has_left { self.ruled_out(follow) } else { follow(self) };
        }
        output.append(&mut latest);
        output
    }

    fn ruled_out(&mut self, body: impl FnOnce(&mut Self) -> Value) -> Value {
        let Some(variables) = self.saved_variables() else { return Vec::new() };
        let was = self.machine.rule_out(true);
        let has_left = std::mem::take(&mut self.has_left);
        body(self);
        self.machine.rule_out(was);
        (self.variables, self.has_left) = (variables, has_left);
        Vec::new()
    }

    pub(super) fn in_doubt(&mut self, body: impl FnOnce(&mut Self) -> Value) -> Value {
        let was = std::mem::replace(&mut self.is_in_doubt, true);
        let output = body(self);
        self.is_in_doubt = was;
        output
    }

    pub(super) fn branches(
        &mut self,
        conditions: &[Node],
        blocks: &[Node],
        last: Option<&Node>,
        source: &str,
    ) -> Value {
        // Whether an earlier branch was taken; `None` if that is not known.
        let mut is_taken = Some(false);
        let mut output = Vec::new();
        for (condition, block) in
            conditions.iter().map(Some).zip(blocks).chain(last.map(|block| (None, block)))
        {
            let truth = condition
                .map_or(Some(true), |condition| value::truth(&self.value(condition, source, &[])));
            let follow = |this: &mut Self| this.value(block, source, &[]);
            output.extend(match (is_taken, truth) {
                (Some(true), _) | (_, Some(false)) => self.ruled_out(follow),
                (Some(false), Some(true)) => follow(self),
                _ => self.in_doubt(follow),
            });
            if is_taken != Some(true) && truth != Some(false) {
                is_taken = truth;
            }
        }
        output
    }

    /// Runs `body` for each item, with that in a variable.
    pub(super) fn each(
        &mut self,
        variable: &str,
        items: &[Item],
        mut body: impl FnMut(&mut Self) -> Value,
    ) -> Value {
        let outer = self.variables.remove(variable);
        let reserve = self.machine.reserve();
        let mut output = Vec::new();
        if items.is_empty() {
            self.ruled_out(&mut body);
        }
        for item in items {
            if !self.machine.may_repeat(reserve) {
                break;
            }
            self.variables.insert(variable.to_owned(), vec![item.clone()]);
            output.extend(body(self));
            self.has_left = false;
        }
        self.variables.extend(outer.map(|outer| (variable.to_owned(), outer)));
        output
    }

    /// Runs the script blocks among `values` for each item of `input`.
    pub(super) fn run_blocks(&mut self, values: &[Item], input: &[Item]) -> Value {
        let run = |one: &Item| match one {
            Item::Block(text) => self.each("_", input, |this| this.run(text)),
            Item::Table(entries) => {
                entries.iter().flat_map(|(_, value)| self.run_blocks(value, input)).collect()
            }
            _ => Vec::new(),
        };
        values.iter().flat_map(run).collect()
    }
}
