//! Lowers the parser's commands and redirects to our tree.

use std::rc::Rc;
use std::sync::Arc;

use rable::{CasePattern, ListOperator, Node, NodeKind};

use super::word::Context;
use super::{Assigned, Assignment, Command, Link, Parser, Redirect, Simple, Word};

const LONGEST_EXCERPT: usize = 100;

impl Parser {
    pub(super) fn command(&mut self, node: &Node) -> Command {
        self.deeper(Command::NOTHING, |this| this.lower(node))
    }

    fn lower(&mut self, node: &Node) -> Command {
        let (command, redirects) = match &node.kind {
            NodeKind::Command { assignments, words, redirects } => {
                return self.simple(assignments, words, redirects);
            }
            NodeKind::List { .. } => return self.list(node),
            NodeKind::Pipeline { commands, .. } => {
                // After a compound command, `|&` appears as a stage of its own.
                let stages = commands
                    .iter()
                    .filter(|stage| !matches!(stage.kind, NodeKind::Redirect { .. }));
                return Command::Pipeline(stages.map(|stage| self.command(stage)).collect());
            }
            NodeKind::Function { name, body } => {
                return Command::Function(name.clone(), Rc::new(self.command(body)));
            }
            NodeKind::Negation { pipeline: inner } | NodeKind::CondNot { operand: inner } => {
                return Command::Not(Box::new(self.command(inner)));
            }
            NodeKind::Time { pipeline: inner, .. }
            | NodeKind::Coproc { command: inner, .. }
            | NodeKind::CondParen { inner } => return self.command(inner),
            NodeKind::CondAnd { left, right } => {
                return Command::List(vec![
                    (Link::Always, self.command(left)),
                    (Link::And, self.command(right)),
                ]);
            }
            NodeKind::CondOr { left, right } => {
                return Command::List(vec![
                    (Link::Always, self.command(left)),
                    (Link::Or, self.command(right)),
                ]);
            }
            NodeKind::BinaryTest { op, left, right } => return self.comparison(op, left, right),
            NodeKind::UnaryTest { operand, .. } => {
                return Command::Expand(vec![self.word(operand)]);
            }
            NodeKind::If { condition, then_body, else_body, redirects } => {
                let otherwise =
                    else_body.as_ref().map_or(Command::NOTHING, |body| self.command(body));
                (
                    Command::If(Box::new([
                        self.command(condition),
                        self.command(then_body),
                        otherwise,
                    ])),
                    redirects,
                )
            }
            NodeKind::While { condition, body, redirects }
            | NodeKind::Until { condition, body, redirects } => {
                (Command::While(Box::new([self.command(condition), self.command(body)])), redirects)
            }
            NodeKind::For { var, words, body, redirects }
            | NodeKind::Select { var, words, body, redirects } => {
                let items = match words {
                    Some(words) => words.iter().map(|word| self.word(word)).collect(),
                    None => vec![self.raw_word("\"$@\"", Context::Word)],
                };
                (
                    Command::For {
                        variable: var.clone(),
                        items,
                        body: Box::new(self.command(body)),
                    },
                    redirects,
                )
            }
            NodeKind::ForArith { init, cond, incr, body, redirects } => {
                let header = Command::Expand(vec![
                    self.raw_word(&format!("{init} {cond} {incr}"), Context::Word),
                ]);
                (Command::While(Box::new([header, self.command(body)])), redirects)
            }
            NodeKind::Case { word, patterns, redirects } => (self.case(word, patterns), redirects),
            NodeKind::Subshell { body, redirects } => {
                (Command::Subshell(Box::new(self.command(body))), redirects)
            }
            NodeKind::BraceGroup { body, redirects }
            | NodeKind::ConditionalExpr { body, redirects } => (self.command(body), redirects),
            NodeKind::ArithmeticCommand { raw_content, redirects, .. } => {
                (Command::Expand(vec![self.raw_word(raw_content, Context::Word)]), redirects)
            }
            _ => return Command::NOTHING,
        };
        if redirects.is_empty() {
            return command;
        }
        Command::Redirected(
            Box::new(command),
            self.redirects(redirects),
            excerpt("…", &[], redirects),
        )
    }

    /// The parser nests a list to the left, one level a command, so this must not recurse.
    fn list(&mut self, node: &Node) -> Command {
        let mut commands = Vec::new();
        let mut pending = vec![(Link::Always, node)];
        while let Some((link, node)) = pending.pop() {
            let NodeKind::List { items } = &node.kind else {
                commands.push((link, self.command(node)));
                continue;
            };
            for (at, item) in items.iter().enumerate().rev() {
                let link = match at.checked_sub(1).map(|before| items[before].operator) {
                    None => link,
                    Some(Some(ListOperator::And)) => Link::And,
                    Some(Some(ListOperator::Or)) => Link::Or,
                    Some(_) => Link::Always,
                };
                pending.push((link, &item.command));
            }
        }
        Command::List(commands)
    }

    fn case(&mut self, subject: &Node, arms: &[CasePattern]) -> Command {
        let subject = self.word(subject);
        let arms = arms.iter().map(|arm| {
            let patterns = arm.patterns.iter().map(|pattern| self.word(pattern)).collect();
            (patterns, arm.body.as_ref().map_or(Command::NOTHING, |body| self.command(body)))
        });
        Command::Case { subject, arms: arms.collect() }
    }

    fn comparison(&mut self, operator: &str, left: &Node, right: &Node) -> Command {
        let subject = self.word(left);
        let regex = operator == "=~";
        let pattern =
            if regex { self.raw_word(raw(right), Context::Heredoc) } else { self.word(right) };
        match operator {
            "=" | "==" | "=~" => Command::Match { subject, pattern, regex },
            "!=" => Command::Not(Box::new(Command::Match { subject, pattern, regex })),
            _ => Command::Expand(vec![subject, pattern]),
        }
    }

    fn simple(&mut self, assignments: &[Node], words: &[Node], redirects: &[Node]) -> Command {
        let declares = matches!(
            words.first().map(raw),
            Some("export" | "local" | "declare" | "typeset" | "readonly")
        );
        let mut simple = Simple {
            assignments: assignments.iter().filter_map(|node| self.assignment(node)).collect(),
            words: Vec::new(),
            redirects: self.redirects(redirects),
            text: excerpt("", if words.is_empty() { assignments } else { words }, redirects),
            declares,
        };
        for word in words {
            match declares.then(|| self.assignment(word)).flatten() {
                Some(assignment) => simple.assignments.push(assignment),
                None => simple.words.push(self.word(word)),
            }
        }
        Command::Simple(Box::new(simple))
    }

    fn assignment(&mut self, node: &Node) -> Option<Assignment> {
        let (target, value) = raw(node).split_once('=')?;
        let (name, index) = self.subscripted(target.trim_end_matches('+'));
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        {
            return None;
        }
        let value = match value.strip_prefix('(').and_then(|list| list.strip_suffix(')')) {
            Some(elements) => Assigned::Array(self.elements(elements)),
            None if index.is_some() => Assigned::Scalar(self.raw_word(value, Context::Word)),
            None => Assigned::Scalar(self.word_after(node, target.len() + 1)),
        };
        Some(Assignment { name: name.to_owned(), index, append: target.ends_with('+'), value })
    }

    /// The parser keeps an array as raw text, so read its elements as the arguments of a command.
    fn elements(&mut self, text: &str) -> Vec<(Option<Word>, Word)> {
        let nodes = rable::parse(&format!(": {text}"), true).unwrap_or_default();
        let Some(NodeKind::Command { words, .. }) = nodes.first().map(|node| &node.kind) else {
            return vec![(None, self.raw_word(text, Context::Word))];
        };
        let element = |word: &Node| match raw(word)
            .strip_prefix('[')
            .and_then(|rest| rest.split_once("]="))
        {
            Some((key, value)) => {
                (Some(self.raw_word(key, Context::Word)), self.raw_word(value, Context::Word))
            }
            None => (None, self.word(word)),
        };
        words.iter().skip(1).map(element).collect()
    }

    fn redirects(&mut self, nodes: &[Node]) -> Vec<Redirect> {
        let redirect = |node: &Node| match &node.kind {
            NodeKind::HereDoc { content, quoted: true, .. } => {
                Some(Redirect::Text(Word::literal(content)))
            }
            NodeKind::HereDoc { content, .. } => {
                Some(Redirect::Text(self.raw_word(content, Context::Heredoc)))
            }
            NodeKind::Redirect { op, target, fd, varfd } => {
                let target = self.word(target);
                let of_stdout = matches!(fd, -1 | 1) && varfd.is_none();
                match op.as_str() {
                    "<" => Some(Redirect::Read(target)),
                    "<<<" => Some(Redirect::Text(target)),
                    ">&" => Some(Redirect::Duplicate { target, of_stdout }),
                    "<&" | ">&-" => None,
                    _ => Some(Redirect::Write {
                        target,
                        append: op.ends_with(">>") || op == "<>",
                        of_stdout,
                    }),
                }
            }
            _ => None,
        };
        nodes.iter().filter_map(redirect).collect()
    }
}

pub(super) fn raw(node: &Node) -> &str {
    match &node.kind {
        NodeKind::Word { value, .. } | NodeKind::CondTerm { value, .. } => value,
        _ => "",
    }
}

/// Rebuilt from the words, because spans count characters and are absent inside substitutions.
fn excerpt(start: &str, words: &[Node], redirects: &[Node]) -> Arc<str> {
    let mut text = start.to_owned();
    for node in words.iter().chain(redirects) {
        let (operator, word) = match &node.kind {
            NodeKind::Redirect { op, .. } if op.contains(">&") => continue,
            NodeKind::Redirect { op, target, .. } => (op.as_str(), raw(target)),
            NodeKind::HereDoc { delimiter, .. } => ("<<", delimiter.as_str()),
            _ => ("", raw(node)),
        };
        let first_line = word.lines().next().unwrap_or_default();
        let shown = &first_line[..first_line.floor_char_boundary(LONGEST_EXCERPT / 2)];
        let gap = if operator.is_empty() || operator == "<<" { "" } else { " " };
        text.extend([" ", operator, gap, shown, if shown.len() < word.len() { "…" } else { "" }]);
        if text.len() > LONGEST_EXCERPT {
            text += " …";
            break;
        }
    }
    text.trim_start().into()
}
