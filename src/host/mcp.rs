//! MCP tools that edit files. The user names the server, and nothing in a payload says that a tool
//! writes, so they are known by the tool's own name.

use super::Payload;
use crate::gate::event::{Action, Edit};
use crate::shell::{Change, Text, is_among};

/// The filesystem server's and Serena's.
const EDIT_TOOLS: &str = "write_file edit_file replace_symbol_body insert_after_symbol insert_before_symbol \
    create_text_file replace_content replace_regex replace_in_files rename_symbol safe_delete_symbol replace_lines \
    delete_lines insert_at_line";
const PATH_KEYS: &str =
    "path relative_path file_path filePath pathInProject target_file file filename";
const NEW_KEYS: &str = "content body repl newText new_string new_text text code";
const OLD_KEYS: &str = "needle oldText old_string old_text";

pub fn action(tool: &str, input: &Payload) -> Action {
    let name = tool.rsplit("__").next().unwrap_or_default();
    let is_trial = ["dryRun", "dry_run"].iter().any(|key| input.get(key) == Some(true));
    let action = match name {
        _ if is_trial => None,
        "execute_shell_command" => command(input),
        // It changes no file, and is how work is wrapped up.
        "create_pull_request" | "create_merge_request" => Some(Action::Other),
        "move_file" => moved(input),
        _ if is_edit_tool(name) => edit(name, input),
        _ => return Action::Opaque(edit(name, input).map(|edit| (tool.to_owned(), edit.into()))),
    };
    action.unwrap_or(Action::Opaque(None))
}

pub fn is_edit_tool(name: &str) -> bool {
    is_among(EDIT_TOOLS, name)
}

fn first(input: &Payload, keys: &str) -> Option<String> {
    keys.split(' ').find_map(|key| input.text(key))
}

fn edit(name: &str, input: &Payload) -> Option<Action> {
    let part = |input: &Payload| {
        let is_whole = name.contains("write") || name.contains("create");
        let old = first(input, OLD_KEYS).or_else(|| (!is_whole).then(String::new));
        (old, first(input, NEW_KEYS).unwrap_or_default())
    };
    let edits = input.list("edits");
    let parts = if edits.is_empty() { vec![part(input)] } else { edits.iter().map(part).collect() };
    // A replacement over many files counts as one file, of the kind that its glob names.
    let path = input.text("paths_include_glob").or_else(|| first(input, PATH_KEYS))?;
    Some(Action::Edit(Edit { is_foreign: true, ..Edit::of(&path, parts) }))
}

fn moved(input: &Payload) -> Option<Action> {
    let from = input.text("source")?;
    let to = input.text("destination")?;
    let changes = vec![Change::Copy { from, to, moved: true, text: Text::Old }];
    Some(Action::Edit(Edit { changes, typed: Vec::new(), patch: None, is_foreign: true }))
}

fn command(input: &Payload) -> Option<Action> {
    let enter =
        input.text("cwd").map(|folder| format!("cd {}\n", crate::ui::text::shell_quote(&folder)));
    Some(Action::bash(enter.unwrap_or_default() + &input.text("command")?))
}
