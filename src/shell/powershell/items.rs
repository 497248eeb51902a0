//! The cmdlets that name, read and change files.

use super::Session;
use super::cmdlets::Call;
use super::methods::property;
use super::value::{self, Item, Value};
use crate::shell::partial::{self, MEMBER};
use crate::sys::paths;

/// Drives that hold no files.
const OTHER_DRIVES: [&str; 7] =
    ["env:", "variable:", "function:", "alias:", "hklm:", "hkcu:", "cert:"];

impl Session<'_, '_> {
    /// With forward slashes, as PowerShell takes either kind on every system.
    pub(super) fn paths(&mut self, items: &[Item], has_wildcards: bool) -> Vec<String> {
        let mut paths = Vec::new();
        for text in items.iter().map(Item::text) {
            let path = paths::from_windows(&text);
            let path = paths::after_tilde(&path)
                .map_or_else(|| path.clone(), |rest| self.machine.variable("HOME") + rest);
            if OTHER_DRIVES.iter().any(|drive| path.to_lowercase().starts_with(drive)) {
                continue;
            }
            self.machine.note_look(&path, crate::shell::Reading::Opened);
            if has_wildcards && path.contains(['*', '?']) {
                paths.extend(self.machine.glob_text(&path));
            } else if !path.is_empty() && !path.eq_ignore_ascii_case("nul") {
                paths.push(path);
            }
        }
        paths
    }

    /// The files that a call names, or else those that are piped into it.
    fn targets(&mut self, call: &Call) -> Vec<String> {
        if call.has("include") || call.has("filter") {
            list(self, call).iter().map(Item::text).collect()
        } else if call.has("literalpath") {
            self.paths(call.get("literalpath"), false)
        } else {
            self.paths(call.or_input("path"), true)
        }
    }

    pub(super) fn put(&mut self, path: &str, content: &[Item], appends: bool) {
        let before = if appends { self.machine.peek(path) } else { String::new() };
        let position = self.machine.open_for_output(path);
        self.machine.fill(path, before + &value::lines(content));
        match position {
            Some(position) if content.iter().all(|item| item.text().is_empty()) => {
                self.machine.mark_empty(position);
            }
            Some(position) if content.iter().all(|item| matches!(item, Item::Printed(_))) => {
                self.machine.mark_generated(position);
            }
            _ => {}
        }
    }

    pub(super) fn content(&mut self, path: &str) -> Value {
        self.machine.read(path).lines().map(|line| Item::Text(line.to_owned())).collect()
    }
}

pub fn set_content(session: &mut Session, call: &Call) -> Value {
    session.unknown_code(call.name);
    let content = if call.name.starts_with('c') { &[] } else { call.or_input("value") };
    for path in session.targets(call) {
        session.put(&path, content, call.name.starts_with('a'));
    }
    Vec::new()
}

pub fn out_file(session: &mut Session, call: &Call) -> Value {
    for path in session
        .paths(&[call.get("filepath"), call.get("path"), call.get("literalpath")].concat(), false)
    {
        session.put(&path, call.or_input("inputobject"), call.has("append"));
    }
    if call.name.starts_with("tee") { call.input.to_vec() } else { Vec::new() }
}

pub fn get_content(session: &mut Session, call: &Call) -> Value {
    session.targets(call).iter().flat_map(|path| session.content(path)).collect()
}

pub fn get_item(session: &mut Session, call: &Call) -> Value {
    session.targets(call).iter().map(|path| Item::File(session.machine.absolute(path))).collect()
}

pub fn new_item(session: &mut Session, call: &Call) -> Value {
    session.unknown_code(call.name);
    let kind = (call.text("itemtype") + &call.text("type")).to_lowercase();
    let mut paths = session.paths(call.get("path"), false);
    if let Some(name) = session.paths(call.get("name"), false).pop() {
        paths = if paths.is_empty() {
            vec![name]
        } else {
            paths.iter().map(|folder| partial::join(folder, &name)).collect()
        };
    }
    for path in &paths {
        if kind.starts_with('d') || call.name.starts_with('m') {
            session.machine.make_folder(path);
        } else if (kind.is_empty() || kind.starts_with('f'))
            && (call.has("force") || !call.or_input("value").is_empty())
        {
            session.put(path, call.or_input("value"), false);
        } else {
            session.machine.create(path);
        }
    }
    paths.into_iter().map(Item::File).collect()
}

pub fn copy(session: &mut Session, call: &Call) -> Value {
    session.unknown_code(call.name);
    for source in session.targets(call) {
        let target =
            computed(session, call.get("destination"), &source).unwrap_or_else(|| ".".to_owned());
        session.machine.copy(&source, &target, call.name.starts_with('m'));
    }
    Vec::new()
}

pub fn rename(session: &mut Session, call: &Call) -> Value {
    session.unknown_code(call.name);
    for source in session.targets(call) {
        let name = computed(session, call.get("newname"), &source).unwrap_or_else(partial::unknown);
        session.machine.copy(
            &source,
            &partial::join(partial::parent(&source), partial::file_name(&name)),
            true,
        );
    }
    Vec::new()
}

/// A path, which a script block may work out for each file.
fn computed(session: &mut Session, given: &[Item], file: &str) -> Option<String> {
    let value = if let [Item::Block(_)] = given {
        session.run_blocks(given, &[Item::File(file.to_owned())])
    } else {
        given.to_vec()
    };
    session.paths(&value, false).pop()
}

pub fn remove(session: &mut Session, call: &Call) -> Value {
    session.unknown_code(call.name);
    let is_filtered = call.has("include") || call.has("filter");
    let mut targets = session.targets(call);
    // Emptying a folder is like removing it.
    let emptied = session
        .paths(call.get("path"), false)
        .into_iter()
        .filter(|path| !is_filtered && partial::file_name(path) == "*");
    targets.extend(emptied.map(|path| path.replace('*', &MEMBER.to_string())));
    targets.iter().for_each(|path| session.machine.remove(path, call.has("recurse")));
    Vec::new()
}

pub fn list(session: &mut Session, call: &Call) -> Value {
    let mut places =
        session.paths(&[call.or_input("path"), call.get("literalpath")].concat(), false);
    if places.is_empty() {
        places.push(".".to_owned());
    }
    let filters: Vec<String> =
        [call.get("filter"), call.get("include")].concat().iter().map(Item::text).collect();
    let mut found = Vec::new();
    for place in places {
        let is_folder = !place.contains(['*', '?'])
            && (session.machine.is_folder(&place) || partial::split_extension(&place).1.is_empty());
        let (folder, name) = if is_folder {
            (place.as_str(), "*")
        } else {
            (partial::parent(&place), partial::file_name(&place))
        };
        for name in if filters.is_empty() {
            vec![name]
        } else {
            filters.iter().map(String::as_str).collect()
        } {
            // What a later filter keeps of a whole folder cannot be known.
            let pattern = if name == "*" || call.has("exclude") {
                format!("{folder}/{}", name.replace('*', &MEMBER.to_string()))
            } else {
                format!("{folder}/{}{name}", if call.has("recurse") { "**/" } else { "" })
            };
            found.extend(session.machine.glob_text(&pattern));
        }
    }
    found.iter().map(|path| Item::File(session.machine.absolute(path))).collect()
}

/// `Where-Object`. A name that is known is put to the test, and one that is not gets the endings that the test names.
pub fn narrow(session: &mut Session, call: &Call) -> Value {
    let test = value::text(&call.rest).to_lowercase();
    let is_about_the_name = |term: &&str| {
        (term.contains("name") || term.contains("extension") || term.trim().starts_with("$_ -"))
            && !["-not", "-ne", "!"].iter().any(|word| term.contains(word))
    };
    let term = test
        .split("-and")
        .find(|term| is_about_the_name(term) && !test.contains("-or"))
        .unwrap_or_default();
    let words = term.split([' ', '\'', '"', ',']).filter(|word| word.starts_with(['.', '*', '\\']));
    let endings: Vec<String> = words.filter_map(partial::endings_of_regex).flatten().collect();
    let mut kept = Vec::new();
    for item in call.input {
        let truth = value::truth(&session.run_blocks(&call.rest, std::slice::from_ref(item)));
        match (item, truth) {
            (_, Some(false)) => {}
            (Item::File(path), None) if !endings.is_empty() => {
                kept.extend(partial::narrow(path, &endings).into_iter().map(Item::File));
            }
            _ => kept.push(item.clone()),
        }
    }
    kept
}

pub fn change_folder(session: &mut Session, call: &Call) -> Value {
    let back = call.name.starts_with("pop") || call.text("path") == "-";
    let usual = session.machine.variable(if back { "OLDPWD" } else { "HOME" });
    let folder = if back { usual } else { session.targets(call).pop().unwrap_or(usual) };
    session.machine.change_folder(&folder);
    Vec::new()
}

pub fn join(session: &mut Session, call: &Call) -> Value {
    let rest = value::joined(&[call.get("childpath"), &call.rest].concat(), "/");
    call.or_input("path")
        .iter()
        .take_while(|_| session.machine.spend(rest.len()))
        .map(|folder| Item::Text(format!("{}/{rest}", folder.text())))
        .collect()
}

pub fn split(session: &mut Session, call: &Call) -> Value {
    let files: Value = session.targets(call).into_iter().map(Item::File).collect();
    let parts = [("leaf", "name"), ("leafbase", "basename"), ("extension", "extension")];
    property(
        &files,
        parts.iter().find(|(switch, _)| call.has(switch)).map_or("directoryname", |(_, part)| part),
    )
}
