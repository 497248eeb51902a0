//! What the rules may ask about the world.

use std::sync::Arc;

use super::event::Workflow;
use crate::roles::Role;
use crate::shell::World;
use crate::sys::paths;

pub trait Facts {
    fn world(&self) -> Arc<dyn World>;
    /// The path with every symlink resolved, whether or not the file exists.
    fn real_path(&self, path: &str) -> String;
    /// Whether the disk that holds a path takes `A` for `a`.
    fn ignores_case(&self, path: &str) -> bool;
    fn places(&self) -> &Places;
    /// The session's project folder, resolved.
    fn project(&self) -> String;
    /// The git worktree that the call is made in, if that is not the project folder; else empty.
    fn worktree(&self) -> String;
    /// One of fable's roles, as installed or else as shipped.
    fn role(&self, name: &str) -> Role;
    /// What the named agent's file says, if it has one.
    fn agent(&self, name: &str) -> Option<Role>;
    /// 1 for a subagent that the main agent started, and when unsure.
    fn depth(&self) -> u8;
    fn workflow(&self, workflow: &Workflow) -> Option<String>;
    /// The id of the response whose call this is, where several events may share one.
    fn response(&self) -> Option<String>;
    /// Whether the client says when all of a reply's calls are done.
    fn reports_batches(&self) -> bool;
    /// False only if the session can be seen to have no way to start the executor.
    fn has_agent_tool(&self) -> bool;
    /// Set if the prompt cache has expired.
    fn cold_cache(&self) -> Option<ColdCache>;
    fn subagent_model(&self) -> Option<SubagentModel>;
    /// How the user starts a command of fable's from inside the session: `/` or `! `.
    fn command_start(&self) -> &'static str;
    /// A file, named from the working folder.
    fn text_of(&self, path: &str) -> Option<String>;
}

pub struct ColdCache {
    pub model: String,
    pub tokens: u64,
    pub seconds_ago: u64,
    /// To write it again and to read it warm, in dollars, if the model has a price.
    pub costs: Option<(f64, f64)>,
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
