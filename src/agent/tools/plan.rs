//! A call that has been worked out, but not yet run. A tool only says what it would do: the worker
//! puts that to the gate, runs the plan, and tells undo.

use std::rc::Rc;

use anyhow::Result;

use super::{Draft, Job};
use crate::agent::events::Subject;
use crate::gate::event::Resource;
use crate::shell::CommandLine;

pub type Prepare = fn(Job<'_>) -> Result<Plan<'_>>;

pub struct Plan<'j> {
    pub intent: Intent,
    pub run: Box<dyn FnOnce() -> Result<Outcome<'j>> + 'j>,
}

pub enum Intent {
    /// It touches nothing but the conversation, or what the agent has been given anyway.
    Nothing,
    /// At files or folders, by their absolute paths.
    Look(Vec<String>),
    Edit(Rc<[Draft]>),
    Command(CommandLine),
    Use(Resource, Subject),
    /// A tool of an MCP server, by the server's own name for it.
    Mcp(String),
    Delegate,
}

pub enum Outcome<'j> {
    Done(String),
    /// It has learnt that it must do something else, as when a page redirects to another site.
    Next(Plan<'j>),
}

impl<'j> Plan<'j> {
    pub fn new(intent: Intent, run: impl FnOnce() -> Result<String> + 'j) -> Self {
        Self { intent, run: Box::new(|| run().map(Outcome::Done)) }
    }

    /// For a call whose result is known already.
    pub fn answer(text: String) -> Self {
        Self::new(Intent::Nothing, || Ok(text))
    }
}
