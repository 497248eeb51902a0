//! PowerShell, the second dialect. It acts on the same machine as bash, so its effects are the same.

mod arguments;
mod cmdlets;
mod command;
mod expression;
mod flow;
mod items;
mod methods;
mod value;
mod variables;

use std::collections::{BTreeMap, BTreeSet};

use poshtree::v2::{Node, NodeKind, parse};

use super::bash::eval::Machine;
use super::{Nature, partial};
use value::{Item, Value};
use variables::variable_name;

/// The parser calls itself anew for each `$(` in a string, past its own limit on depth.
const DEEPEST: usize = 200;

struct Session<'m, 'w> {
    machine: &'m mut Machine<'w>,
    /// By their names in lower case.
    variables: BTreeMap<String, Value>,
    functions: BTreeMap<String, String>,
    /// The variables that hold a list, even one of a single item.
    lists: BTreeSet<String>,
    /// Whether this is a branch that may or may not run.
    is_in_doubt: bool,
    /// Whether a `continue` or `return` has surely ended this round or function.
    has_left: bool,
}

pub fn is_cmdlet(name: &str) -> bool {
    cmdlets::find(name).is_some()
}

/// Follows `text`, and returns what it prints.
pub fn run(machine: &mut Machine, text: &str) -> String {
    let (variables, functions, lists) = Default::default();
    let mut session =
        Session { machine, variables, functions, lists, is_in_doubt: false, has_left: false };
    let output = session.run(text);
    // A block that is left over here is a `trap`, or the like.
    session.run_blocks(&output, &[]);
    value::lines(&output)
}

fn nesting(text: &str) -> usize {
    let depths = text.bytes().scan(0_usize, |depth, byte| {
        *depth = (*depth + usize::from(b"({".contains(&byte)))
            .saturating_sub(usize::from(b")}".contains(&byte)));
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

impl Session<'_, '_> {
    fn run(&mut self, text: &str) -> Value {
        if nesting(text) > DEEPEST {
            self.machine.gives_up("the command is nested too deeply to follow");
            return Vec::new();
        } else if !self.machine.may_parse(text) {
            return Vec::new();
        }
        let parsed = parse(text);
        // A command's words are read from its tokens, whatever the parser makes of them.
        let mut errors: BTreeSet<usize> =
            parsed.errors.iter().map(|error| error.span.start).collect();
        parsed.script.walk(&mut |node| {
            if matches!(node.kind, NodeKind::Command { .. }) && node.span.start <= node.span.end {
                errors.extract_if(node.span.start..=node.span.end + 2, |_| true).for_each(drop);
            }
        });
        if !errors.is_empty() {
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
                let result = self.value(value, source, &[]);
                self.assign(target, op, result, source);
                if matches!(value.kind, NodeKind::Array(_)) {
                    self.lists.insert(variable_name(text_of(target, source)));
                }
                Vec::new()
            }
            NodeKind::Parameter { name, default, .. } => {
                let default = default.as_ref().map(|default| self.value(default, source, &[]));
                self.bind(name, text_of(node, source).to_lowercase().contains("[switch]"), default);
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
                self.branches(conditions, blocks, else_block.as_deref(), source)
            }
            NodeKind::Switch { input, cases, .. } => self.in_doubt(|this| {
                this.value(input, source, &[]);
                let values: Value =
                    cases.iter().flat_map(|case| this.value(case, source, &[])).collect();
                this.run_blocks(&values, &value::unknown());
                value::unknown()
            }),
            NodeKind::Catch { .. }
            | NodeKind::While { .. }
            | NodeKind::DoWhile { .. }
            | NodeKind::For { .. } => self.in_doubt(|this| this.expression(node, source)),
            NodeKind::Flow { .. } => {
                let result = self.expression(node, source);
                self.has_left |= !self.is_in_doubt;
                result
            }
            NodeKind::ClassDefinition { .. } | NodeKind::Using { .. } | NodeKind::Error(_) => {
                self.unknown_code("pwsh")
            }
            _ => self.expression(node, source),
        }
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
