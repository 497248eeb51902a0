//! fable's entries in a client's `hooks` block.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::json::{Document, parent_of};
use super::plan::Plan;
use super::{legacy, lodging};
use crate::host::{self, Host};
use crate::sys::files::real_path;
use crate::sys::{env, paths, process};
use crate::ui::text::shell_quote;

/// Codex on Windows gives its hooks to PowerShell, which would turn a denial's 2 into 1.
pub const KEEPS_EXIT_CODE: &str = "; exit $LASTEXITCODE";

/// The running binary, as hooks are to call it.
pub struct Program {
    pub path: String,
    /// The path below the home folder, for people who sync their settings between machines.
    portable: Option<String>,
}

impl Program {
    pub fn current(folders: &host::Folders, portable: bool) -> Result<Self> {
        ensure!(
            !(portable && env::IS_WINDOWS),
            "--portable needs a POSIX shell, which Windows may lack"
        );
        let real = env::current_program().context("cannot find fable's own binary")?;
        // A package manager's link outlives the versioned folder that it leads into.
        let link = env::arguments()
            .next()
            .and_then(|called| process::locate(&called))
            .filter(|called| called.is_symlink() && real_path(called) == real);
        let path = link
            .and_then(|link| Some(real_path(link.parent()?).join(link.file_name()?)))
            .unwrap_or(real);
        let path = if lodging::is_needed(&path) { lodging::file(folders) } else { path };
        let path =
            paths::tidy(path.to_str().context("the path of fable's binary is not valid UTF-8")?)
                .into_owned();
        let below_home = || {
            let home = real_path(Path::new(&env::home()?));
            paths::below(home.to_str()?, &path).map(str::to_owned)
        };
        let outside =
            || format!("--portable needs the binary inside your home folder, but it is {path}");
        Ok(Self {
            portable: portable.then(|| below_home().with_context(outside)).transpose()?,
            path,
        })
    }

    fn in_powershell(&self) -> String {
        format!("& '{}'", self.path.replace('\'', "''"))
    }

    pub fn in_shell(&self) -> String {
        if process::lacks_bash() && shell_quote(&self.path) != self.path {
            return self.in_powershell();
        }
        let escape = |text: &String| {
            ['\\', '"', '$', '`']
                .iter()
                .fold(text.clone(), |text, c| text.replace(*c, &format!("\\{c}")))
        };
        self.portable
            .as_ref()
            .map_or_else(|| shell_quote(&self.path), |rest| format!("\"$HOME/{}\"", escape(rest)))
    }
}

/// The shipped registration, pointed at this binary.
pub fn registration(host: Host, program: &Program) -> Result<Value> {
    let mut registration: Value = serde_json::from_str(host.hooks)?;
    for (pointer, handler) in handlers(&registration) {
        let arguments = words(&handler)[1..].join(" ");
        let Some(Value::Object(handler)) = registration.pointer_mut(&pointer) else { continue };
        // The exec form starts no shell, and so expands no `$HOME`.
        handler["command"] = if handler.contains_key("args") && program.portable.is_none() {
            json!(program.path)
        } else if env::IS_WINDOWS {
            json!(format!("{} {arguments}{KEEPS_EXIT_CODE}", program.in_powershell()))
        } else {
            handler.shift_remove("args");
            json!(format!("{} {arguments}", program.in_shell()))
        };
    }
    Ok(registration)
}

/// Every handler in a settings file, with its pointer.
pub fn handlers(settings: &Value) -> Vec<(String, Value)> {
    let mut found = Vec::new();
    for (event, groups) in settings["hooks"].as_object().into_iter().flatten() {
        for (group_at, group) in groups.as_array().into_iter().flatten().enumerate() {
            let each = group["hooks"].as_array().into_iter().flatten().enumerate();
            found.extend(each.map(|(at, handler)| {
                (format!("/hooks/{event}/{group_at}/hooks/{at}"), handler.clone())
            }));
        }
    }
    found
}

/// A handler's program and arguments, in either form, with `~` and `$HOME` filled in for a shell's.
pub fn words(handler: &Value) -> Vec<String> {
    let command = handler["command"].as_str().unwrap_or_default();
    if let Some(arguments) = handler["args"].as_array() {
        return [command]
            .into_iter()
            .chain(arguments.iter().filter_map(Value::as_str))
            .map(str::to_owned)
            .collect();
    }
    let home = env::home().unwrap_or_default();
    let claude = host::Folders::of(Host::Claude)
        .map(|folders| folders.root.display().to_string())
        .unwrap_or_default();
    let starts = [
        ("~", &home),
        ("$HOME", &home),
        ("${HOME}", &home),
        ("$CLAUDE_CONFIG_DIR", &claude),
        ("${CLAUDE_CONFIG_DIR}", &claude),
        ("${CLAUDE_CONFIG_DIR:-$HOME/.claude}", &claude),
        ("${CLAUDE_CONFIG_DIR:-~/.claude}", &claude),
    ];
    let expand = |word: String| {
        starts
            .iter()
            .find_map(|(start, value)| Some(format!("{value}{}", word.strip_prefix(start)?)))
            .unwrap_or(word)
    };
    let command = command.trim_start_matches("& ").trim_end_matches(KEEPS_EXIT_CODE);
    shlex::split(command).unwrap_or_default().into_iter().map(expand).collect()
}

pub fn is_ours(handler: &Value, programs: &BTreeSet<String>) -> bool {
    let words = words(handler);
    let is_fable = words.first().is_some_and(|program| {
        paths::file_name(&paths::tidy(program)).trim_end_matches(".exe") == "fable"
            || programs.contains(program)
    });
    let arguments: Vec<&str> = words.iter().skip(1).map(String::as_str).collect();
    // A tool that rewrites the settings may drop `args`, and leave a path that is not quoted.
    let is_bare = handler["args"].is_null()
        && handler["command"].as_str().is_some_and(|command| programs.contains(command));
    is_bare || (is_fable && matches!(arguments.as_slice(), [] | ["hook"] | ["hook", "--host", _]))
}

/// The pointer of a handler's group if the handler is alone in it, and else its own.
pub fn removable(document: &Document, pointer: &str) -> String {
    let alone =
        document.get(parent_of(pointer)).as_array().is_some_and(|handlers| handlers.len() == 1);
    if alone { parent_of(parent_of(pointer)) } else { pointer }.to_owned()
}

pub fn register(text: &str, registration: &Value, plan: &mut Plan) -> Result<String> {
    let mut document = Document::new(text)?;
    plan.record.programs.extend(
        handlers(registration).iter().filter_map(|(_, handler)| words(handler).into_iter().next()),
    );
    ensure_container(&mut document, "/hooks", &json!({}))?;
    for (event, groups) in registration["hooks"].as_object().into_iter().flatten() {
        let list = format!("/hooks/{event}");
        ensure_container(&mut document, &list, &json!([]))?;
        let ours = |(pointer, handler): &(String, Value)| {
            pointer.starts_with(&format!("{list}/")) && is_ours(handler, &plan.record.programs)
        };
        let present: Vec<String> = handlers(&document.get(""))
            .into_iter()
            .filter(ours)
            .map(|(pointer, _)| removable(&document, &pointer))
            .collect();
        // Codex keys a hook's trust by its position, so an entry of ours is updated where it is.
        match present.as_slice() {
            [group] if parent_of(group) == list && document.get(group) == groups[0] => {}
            [group] if parent_of(group) == list => document.replace(group, &groups[0])?,
            _ => {
                present.iter().rev().try_for_each(|pointer| document.remove(pointer))?;
                let others = document.get(&list);
                let is_vacant = |group: &Value| *group == json!({ "hooks": [] });
                match others.as_array().and_then(|all| all.iter().position(is_vacant)) {
                    Some(at) if plan.folders.host.trusts_by_position => {
                        document.replace(&format!("{list}/{at}"), &groups[0])?;
                    }
                    _ => document.append(&list, None, &groups[0])?,
                }
            }
        }
    }
    legacy::displace(&mut document, plan)?;
    Ok(document.text)
}

fn ensure_container(document: &mut Document, pointer: &str, empty: &Value) -> Result<()> {
    let key = paths::file_name(pointer);
    if document.raw(pointer).is_none() {
        document.append(parent_of(pointer), Some(key), empty)
    } else if std::mem::discriminant(&document.get(pointer)) == std::mem::discriminant(empty) {
        Ok(())
    } else {
        bail!(
            "line {}: \"{key}\" must be {}",
            document.line(pointer),
            if empty.is_array() { "a list" } else { "an object" }
        )
    }
}

pub fn unregister(text: &str, original: &str, plan: &mut Plan) -> Result<String> {
    let mut document = Document::new(text)?;
    let original = Document::new(original)?;
    let before = document.text.clone();
    legacy::bring_back(&mut document, plan)?;
    for (pointer, _) in handlers(&document.get(""))
        .iter()
        .rev()
        .filter(|(_, handler)| is_ours(handler, &plan.record.programs))
    {
        let ours = removable(&document, pointer);
        let list = parent_of(&ours);
        let at = paths::file_name(&ours).parse().unwrap_or(0) + 1;
        // Codex keys a hook's trust by its position, so an empty group keeps the later ones in theirs.
        if plan.folders.host.trusts_by_position
            && ours != *pointer
            && document.raw(&format!("{list}/{at}")).is_some()
        {
            document.replace(&ours, &json!({ "hooks": [] }))?;
            plan.notes.push(format!(
                "Left an empty group at {ours}, or Codex would stop trusting the hooks after it"
            ));
        } else {
            document.remove_and_prune(&ours, &original)?;
        }
    }
    Ok(if document.text == before { text.to_owned() } else { document.text })
}
