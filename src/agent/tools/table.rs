//! What the model is told of each tool. Every word here is paid for on every request.

use serde_json::{Map, Value, json};

use super::{DELEGATE, Prepare, bash, editing, notes, patch, reading, searching, web};
use crate::agent::worker::Worker;
use crate::roles;
use crate::roles::Role;

pub struct Tool {
    pub name: &'static str,
    /// The Claude Code tool that stands for it in an agent file's list.
    pub counterpart: &'static str,
    pub kind: Kind,
    pub prepare: Prepare,
    description: &'static str,
    /// Each is a string unless a type follows its name. A `?` marks one that is optional.
    parameters: &'static str,
}

/// What decides whether a role can have it.
pub enum Kind {
    Any,
    Edits,
    Delegates,
    /// The main agent's.
    Leads,
    Searches,
    Skills,
}

const fn tool(
    name: &'static str,
    counterpart: &'static str,
    kind: Kind,
    prepare: Prepare,
    parameters: &'static str,
    description: &'static str,
) -> Tool {
    Tool { name, counterpart, kind, prepare, description, parameters }
}

#[rustfmt::skip]
pub static TOOLS: &[Tool] = &[
    tool("read", "Read", Kind::Any, reading::read, "path offset?:integer limit?:integer",
        "Read an image, or a text file from line `offset` for `limit` lines."),
    tool("write", "Write", Kind::Edits, editing::write, "path content",
        "Create a file, or replace all of one that you have read."),
    tool("edit", "Edit", Kind::Edits, editing::edit, "path old new all?:boolean",
        "Replace the exact text `old`, which must occur once unless `all`, by `new`."),
    tool("apply_patch", "Edit", Kind::Edits, patch::apply, "patch",
        "Change many files, all or nothing. Format:\n*** Begin Patch\n*** Add File: a\n+line\n\
         *** Delete File: b\n*** Update File: c\n*** Move to: d (optional)\n@@\n context\n-old\n+new\n*** End Patch"),
    tool("grep", "Grep", Kind::Any, searching::grep, "pattern path? glob? ignore_case?:boolean context?:integer",
        "Search files for a regular expression. Respects .gitignore."),
    tool("glob", "Glob", Kind::Any, searching::glob, "pattern path?",
        "List the files that match a glob, such as src/**/*.rs."),
    tool("list_directories", "Glob", Kind::Any, searching::list, "path? depth?:integer",
        "List a folder."),
    tool("bash", "Bash", Kind::Any, bash::prepare, "command timeout?:integer",
        "Run a command in a fresh shell in the working folder, with no input. `timeout` is in seconds."),
    tool("plan", "TodoWrite", Kind::Leads, notes::plan, "steps",
        "Set the whole checklist for a job of several steps."),
    tool("web_search", "WebSearch", Kind::Searches, web::search, "query",
        "Search the web."),
    tool("web_fetch", "WebFetch", Kind::Any, web::fetch, "url",
        "Get a web page as text."),
    tool("memory", "Memory", Kind::Leads, notes::memory, "add? remove?",
        "Notes on this project for later sessions: add one, or remove those that contain a text. With neither, list them."),
    tool("skill", "Skill", Kind::Skills, notes::skill, "name",
        "Load a skill's instructions."),
    tool(DELEGATE, "Agent", Kind::Delegates, Worker::delegate, "role task check? follow_up?:integer",
        "Hand a task to a role, and get its report with a receipt that it cannot forge. `check` is a command that must then pass; failures go back to it. `follow_up` continues an earlier delegate, by its number. Roles:"),
];

impl Tool {
    pub fn definition(&self, delegates: &[Role]) -> Value {
        let mut properties = Map::new();
        let mut required = Vec::new();
        let mut description = self.description.to_owned();
        for parameter in self.parameters.split(' ') {
            let (marked, kind) = parameter.split_once(':').unwrap_or((parameter, "string"));
            let name = marked.trim_end_matches('?');
            if name == marked {
                required.push(name);
            }
            let schema = match name {
                "role" => {
                    json!({ "type": kind, "enum": delegates.iter().map(|role| &role.name).collect::<Vec<_>>() })
                }
                "steps" => {
                    let step = json!({ "step": { "type": "string" }, "status": { "type": "string", "enum": ["todo", "doing", "done"] } });
                    json!({ "type": "array", "items": { "type": "object", "properties": step } })
                }
                _ => json!({ "type": kind }),
            };
            properties.insert(name.to_owned(), schema);
        }
        if self.name == DELEGATE {
            for role in delegates {
                description += &format!("\n{}: {}", role.name, purpose(role));
            }
        }
        super::definition(
            self.name,
            &description,
            &json!({ "type": "object", "properties": properties, "required": required }),
        )
    }
}

fn purpose(role: &Role) -> String {
    let shipped = || {
        let head = roles::FrontMatter::of(roles::named(&role.name)?.definition)?;
        // The rest says how to brief it, which the system prompt covers for all.
        Some(head.text("description")?.split(" Give it").next()?.to_owned())
    };
    if role.description.is_empty() {
        shipped().unwrap_or_default()
    } else {
        role.description.clone()
    }
}
