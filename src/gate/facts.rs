//! What the rules may ask about the world.

use std::sync::Arc;

use super::Turn;
use crate::shell::World;
use crate::sys::paths;

pub trait Facts {
    fn world(&self) -> Arc<dyn World>;
    /// The path with every symlink resolved, whether or not the file exists.
    fn real_path(&self, path: &str) -> String;
    fn places(&self) -> &Places;
    /// The session's project folder, resolved.
    fn project(&self) -> String;
    /// The git worktree that the call is made in, if that is not the project folder; else empty.
    fn worktree(&self) -> String;
    /// `None` if the call has no turn identity or the state is unavailable.
    fn turn(&self) -> Option<Turn>;
    /// One of fable's roles, as installed or else as shipped.
    fn role(&self, name: &str) -> Role;
    /// The model in the named agent's file: `None` without a file, `Some(None)` if it inherits.
    #[expect(clippy::option_option)]
    fn agent_model(&self, name: &str) -> Option<Option<String>>;
    fn subagent_model(&self) -> Option<SubagentModel>;
    /// A file, named from the working folder.
    fn text_of(&self, path: &str) -> Option<String>;
}

pub struct Role {
    /// As the model must spell it.
    pub name: String,
    pub model: String,
}

/// The user's `CLAUDE_CODE_SUBAGENT_MODEL`.
pub struct SubagentModel {
    pub model: String,
    pub forced: bool,
}

/// Folders that rules care about, each both as spelt and as resolved.
#[derive(Default)]
pub struct Places {
    pub homes: Vec<String>,
    /// The folders of both clients.
    pub clients: Vec<String>,
    pub temporary: Vec<String>,
    pub binary: String,
}

impl Places {
    /// A home folder that lies inside a temp folder, as in a container, is still a home.
    pub fn is_temporary(&self, path: &str) -> bool {
        let deepest = |folders: &[String]| {
            folders.iter().filter(|folder| paths::is_within(folder, path)).map(String::len).max()
        };
        deepest(&self.temporary) > deepest(&self.homes)
    }
}
