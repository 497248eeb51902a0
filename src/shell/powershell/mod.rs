//! PowerShell, the second dialect. It acts on the same machine as bash, so its effects are the same.

mod arguments;
mod cmdlets;
mod command;
mod expression;
mod items;
mod methods;
mod value;

use std::collections::BTreeMap;

use poshtree::v2::{Node, NodeKind, parse};

use super::bash::eval::Machine;
use super::{Nature, partial};
use value::{Item, Value};

/// The parser calls itself anew for each of these in a string, past its own limit on depth.
const MOST_SUBEXPRESSIONS: usize = 200;

struct Session<'m, 'w> {
    machine: &'m mut Machine<'w>,
    /// By their names in lower case.
    variables: BTreeMap<String, Value>,
    functions: BTreeMap<String, String>,
}

/// Follows `text`, and returns what it prints.
pub fn run(machine: &mut Machine, text: &str) -> String {
    let mut session = Session { machine, variables: BTreeMap::new(), functions: BTreeMap::new() };
    value::lines(&session.run(text))
}

impl Session<'_, '_> {
    fn run(&mut self, text: &str) -> Value {
        if text.matches("$(").count() > MOST_SUBEXPRESSIONS {
            self.machine.gives_up("the command is nested too deeply to follow");
            return Vec::new();
        } else if !self.machine.may_parse(text) {
            return Vec::new();
        }
        let parsed = parse(text);
        if !parsed.errors.is_empty() {
            self.machine.gives_up("part of the command does not parse as PowerShell");
        }
        self.value(&parsed.script, text, &[])
    }

    /// What a node yields when `input` is piped into it. `source` is the text that it was parsed from.
    fn value(&mut self, node: &Node, source: &str, input: &[Item]) -> Value {
        if !self.machine.descend() {
            return value::unknown();
        }
        let result = self.statement(node, source, input);
        self.machine.ascend();
        if self.machine.spend(result.iter().map(Item::size).sum()) { result } else { Vec::new() }
    }

    fn statement(&mut self, node: &Node, source: &str, input: &[Item]) -> Value {
        match &node.kind {
            NodeKind::Script(nodes) | NodeKind::Array(nodes) => self.sequence(nodes, source),
            NodeKind::Pipeline(stages) => {
                stages.iter().fold(input.to_vec(), |input, stage| self.value(stage, source, &input))
            }
            NodeKind::Command { .. } => self.command(text_of(node, source), input),
            NodeKind::Assignment { target, op, value } => {
                let value = self.value(value, source, &[]);
                self.assign(target, op, value, source);
                Vec::new()
            }
            NodeKind::Parameter { name, default, .. } => {
                let position = self
                    .variables
                    .get_mut("args")
                    .filter(|rest| !rest.is_empty())
                    .map(|rest| vec![rest.remove(0)]);
                let named = self.variables.remove(&format!("-{}", variable_name(name)));
                let given =
                    named.or(position).or_else(|| Some(self.value(default.as_ref()?, source, &[])));
                self.variables.insert(variable_name(name), given.unwrap_or_else(value::unknown));
                Vec::new()
            }
            NodeKind::Function { name, parameters, body, .. } => {
                let parameters: Vec<&str> =
                    parameters.iter().map(|one| text_of(one, source)).collect();
                let head = if parameters.is_empty() {
                    String::new()
                } else {
                    format!("param({})\n", parameters.join(","))
                };
                self.functions
                    .insert(name.to_lowercase(), head + inside_braces(text_of(body, source)));
                Vec::new()
            }
            NodeKind::ForEach { variable, iterable, body } => {
                let items = self.value(iterable, source, &[]);
                self.each(&variable_name(text_of(variable, source)), &items, |this| {
                    this.value(body, source, &[])
                })
            }
            NodeKind::If { conditions, blocks, else_block } => {
                let mut output = Vec::new();
                for (condition, block) in conditions.iter().zip(blocks) {
                    let truth = value::truth(&self.value(condition, source, &[]));
                    if truth != Some(false) {
                        output.extend(self.value(block, source, &[]));
                    }
                    if truth == Some(true) {
                        return output;
                    }
                }
                output.extend(else_block.iter().flat_map(|block| self.value(block, source, &[])));
                output
            }
            // Their cases may or may not run.
            NodeKind::Switch { input, cases, .. } => {
                self.value(input, source, &[]);
                let values: Value =
                    cases.iter().flat_map(|case| self.value(case, source, &[])).collect();
                self.run_blocks(&values, &value::unknown());
                value::unknown()
            }
            NodeKind::ClassDefinition { .. } | NodeKind::Using { .. } | NodeKind::Error(_) => {
                self.unknown_code("pwsh")
            }
            _ => self.expression(node, source),
        }
    }

    /// The parser takes a redirect after an expression for the start of a new statement.
    fn sequence(&mut self, nodes: &[Node], source: &str) -> Value {
        let (mut output, mut latest) = (Vec::new(), Vec::new());
        for node in nodes {
            if !arguments::starts_with_redirect(text_of(node, source)) {
                output.append(&mut latest);
            }
            latest = self.value(node, source, &latest);
        }
        output.append(&mut latest);
        output
    }

    /// Runs `body` for each item, with that in a variable.
    fn each(
        &mut self,
        variable: &str,
        items: &[Item],
        mut body: impl FnMut(&mut Self) -> Value,
    ) -> Value {
        let (outer, reserve, mut output) =
            (self.variables.remove(variable), self.machine.reserve(), Vec::new());
        for item in items {
            if !self.machine.may_repeat(reserve) {
                break;
            }
            self.variables.insert(variable.to_owned(), vec![item.clone()]);
            output.extend(body(self));
        }
        self.variables.extend(outer.map(|outer| (variable.to_owned(), outer)));
        output
    }

    /// Runs the script blocks among `values` for each item of `input`.
    fn run_blocks(&mut self, values: &[Item], input: &[Item]) -> Value {
        let blocks = values
            .iter()
            .filter_map(|one| if let Item::Block(text) = one { Some(text) } else { None });
        blocks.flat_map(|text| self.each("_", input, |this| this.run(text))).collect()
    }

    fn assign(&mut self, target: &Node, operator: &str, mut value: Value, source: &str) {
        match &target.kind {
            NodeKind::Cast { operand, .. } => self.assign(operand, operator, value, source),
            NodeKind::Variable(spelt) => {
                let name = variable_name(spelt);
                if operator != "=" {
                    value = if operator == "+=" {
                        value::sum(self.variable(spelt), value)
                    } else {
                        value::unknown()
                    };
                }
                if let Some(name) = name.strip_prefix("env:") {
                    self.machine.export(&name.to_uppercase(), &value::text(&value));
                }
                self.variables.insert(name, value);
            }
            // Setting a property can change a file, as `IsReadOnly` does.
            _ => {
                self.expression(target, source);
                self.unknown_code("=");
            }
        }
    }

    fn variable(&self, spelt: &str) -> Value {
        let name = variable_name(spelt);
        let inherited = |name: &str| vec![Item::Text(self.machine.variable(name))];
        self.variables.get(&name).cloned().unwrap_or_else(|| match name.as_str() {
            "null" => Vec::new(),
            "true" | "false" => vec![Item::Truth(name == "true")],
            "pwd" => vec![Item::File(self.machine.variable("PWD"))],
            "home" | "env:userprofile" => inherited("HOME"),
            "env:temp" | "env:tmp" => vec![Item::Text("/tmp".to_owned())],
            _ => name
                .strip_prefix("env:")
                .map_or_else(value::unknown, |name| inherited(&name.to_uppercase())),
        })
    }

    /// Notes that something runs which is not known to be read-only.
    fn unknown_code(&mut self, name: &str) -> Value {
        self.machine.starts(name, &[], Nature::Other);
        vec![Item::Printed(partial::OUTPUT.to_string())]
    }
}

fn text_of<'s>(node: &Node, source: &'s str) -> &'s str {
    source.get(node.span.start..node.span.end).unwrap_or_default()
}

fn inside_braces(text: &str) -> &str {
    text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(text)
}

fn variable_name(spelt: &str) -> String {
    let name = inside_braces(spelt.strip_prefix(['$', '@']).unwrap_or(spelt)).to_lowercase();
    let name = ["script:", "global:", "local:"]
        .iter()
        .find_map(|scope| name.strip_prefix(scope))
        .unwrap_or(&name);
    if name == "psitem" { "_" } else { name }.to_owned()
}
