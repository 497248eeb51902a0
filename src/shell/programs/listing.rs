//! Programs that list files. Their output is the shape of the names, as far as the filters show it.

use super::printing::contents;
use super::{Call, Machine};
use crate::shell::Means;
use crate::shell::partial::{self, MEMBER, OUTPUT};

/// The shapes of the files under `folders` whose names match one of `globs`, or of any files.
pub fn shapes(folders: &[String], globs: &[String]) -> Vec<String> {
    let mut names: Vec<String> = globs
        .iter()
        .take(32)
        .flat_map(|glob| partial::members_of_glob(partial::file_name(glob)))
        .collect();
    if names.is_empty() {
        names.push(MEMBER.to_string());
    }
    let here = [".".to_owned()];
    let folders = if folders.is_empty() { &here } else { folders };
    // An exact name may lie at any depth.
    let place = |folder: &str, name: &String| {
        partial::join(
            folder,
            &if partial::is_known(name) { format!("{MEMBER}/{name}") } else { name.clone() },
        )
    };
    folders
        .iter()
        .take(32)
        .flat_map(|folder| names.iter().map(move |name| place(folder, name)))
        .collect()
}

pub fn lines(items: &[String]) -> String {
    items.iter().flat_map(|item| [item, "\n"]).collect()
}

/// Each operand that is plainly a file, and the shapes of the files under the others.
pub fn files_under(machine: &Machine, operands: &[String], globs: &[String]) -> Vec<String> {
    let is_file =
        |path: &String| !partial::split_extension(path).1.is_empty() && !machine.is_folder(path);
    let (mut files, folders): (Vec<String>, Vec<String>) =
        operands.iter().cloned().partition(is_file);
    if files.is_empty() || !folders.is_empty() {
        files.extend(shapes(&folders, globs));
    }
    files
}

pub fn ls(machine: &mut Machine, call: &Call) -> String {
    lines(&if call.has("d") {
        call.operands.clone()
    } else {
        files_under(machine, &call.operands, &[])
    })
}

/// The glob for a type name of ripgrep or ast-grep.
pub fn glob_of_type(name: &str) -> String {
    let extension = match name.to_ascii_lowercase().as_str() {
        "markdown" => "md",
        "python" => "py",
        "rust" => "rs",
        "ruby" => "rb",
        "javascript" => "js",
        "typescript" => "ts",
        "kotlin" => "kt",
        "csharp" => "cs",
        "elixir" => "ex",
        _ => name,
    };
    format!("*.{extension}")
}

pub fn grep(machine: &mut Machine, call: &Call) -> String {
    let files = call.operands_from(usize::from(!call.has("e f regexp file files")));
    let lists = call.has("l L files files-with-matches files-without-match");
    let searches_folders =
        call.has("r R recursive") || (call.name == "rg" && call.input.is_empty());
    if lists || searches_folders {
        let globs = call
            .values("include g glob iglob")
            .filter(|glob| !glob.starts_with('!'))
            .map(str::to_owned);
        let globs: Vec<String> = globs.chain(call.values("t type").map(glob_of_type)).collect();
        let found = if lists { files_under(machine, files, &globs) } else { shapes(&[], &globs) };
        return lines(&found);
    }
    if files.len() > 1 && !call.has("h no-filename") {
        return lines(&files.iter().map(|file| format!("{file}:{OUTPUT}")).collect::<Vec<_>>());
    }
    let text = contents(machine, files, call.input);
    let patterns: Vec<&str> = if call.has("e regexp") {
        call.values("e regexp").collect()
    } else {
        vec![call.operand(0)]
    };
    let endings: Option<Vec<Vec<String>>> =
        patterns.iter().map(|pattern| partial::endings_of_regex(pattern)).collect();
    let Some(endings) =
        endings.map(|all| all.concat()).filter(|endings| machine.spend(text.len() * endings.len()))
    else {
        return text;
    };
    let items = text.replace(OUTPUT, &MEMBER.to_string());
    let kept = items.lines().flat_map(|item| {
        if call.has("v invert-match") {
            endings
                .iter()
                .all(|ending| !item.ends_with(ending))
                .then(|| item.to_owned())
                .into_iter()
                .collect()
        } else {
            partial::narrow(item, &endings)
        }
    });
    lines(&kept.collect::<Vec<_>>())
}

pub fn find_reads(call: &Call) -> bool {
    !call.arguments.iter().any(|word| word == "-delete")
}

pub fn find(machine: &mut Machine, call: &Call) -> String {
    let words = &call.arguments[call
        .arguments
        .iter()
        .take_while(|word| matches!(word.as_str(), "-L" | "-H" | "-P" | "-E"))
        .count()..];
    let (roots, expression) =
        words.split_at(words.iter().take_while(|word| !word.starts_with(['-', '(', '!'])).count());
    let mut globs: Vec<String> = Vec::new();
    let mut negated = false;
    let mut filtered = false;
    let mut prints = true;
    let mut output = String::new();
    let mut words = expression.iter().map(String::as_str);
    while let Some(word) = words.next() {
        match word {
            "-name" | "-iname" | "-path" | "-ipath" | "-wholename" | "-regex" | "-iregex" => {
                let pattern = words.next().unwrap_or_default();
                filtered |= !negated;
                if word.ends_with("regex") && !negated {
                    globs.extend(
                        partial::endings_of_regex(pattern)
                            .into_iter()
                            .flatten()
                            .map(|ending| format!("*{ending}")),
                    );
                } else if !negated && (word.ends_with("name") || !pattern.ends_with('*')) {
                    globs.push(pattern.to_owned());
                }
            }
            // What came before named folders to skip.
            "-prune" => globs.clear(),
            "-xtype" | "-mtime" | "-mmin" | "-atime" | "-newer" | "-size" | "-empty" | "-user" => {
                filtered = true;
            }
            "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                machine.write(words.next().unwrap_or_default(), Means::Unauthored);
            }
            "-delete" => {
                for path in found(machine, roots, &globs, filtered) {
                    machine.remove(&path, true);
                }
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let command: Vec<String> = words
                    .by_ref()
                    .take_while(|word| !matches!(*word, ";" | "+"))
                    .map(str::to_owned)
                    .collect();
                let paths = found(machine, roots, &globs, filtered);
                output += &super::wrappers::for_each(machine, &command, "{}", &paths);
                prints = false;
            }
            "-print" | "-print0" => prints = true,
            _ => {}
        }
        negated = matches!(word, "!" | "-not") || (negated && word == "(");
    }
    if prints { output + &lines(&found(machine, roots, &globs, filtered)) } else { output }
}

/// A filter that we cannot show as a shape still means "not everything in the folder".
fn found(machine: &Machine, roots: &[String], globs: &[String], filtered: bool) -> Vec<String> {
    let some = [format!("{MEMBER}{MEMBER}")];
    files_under(machine, roots, if globs.is_empty() && filtered { &some } else { globs })
}

pub fn fd(machine: &mut Machine, call: &Call) -> String {
    let exec = call
        .arguments
        .iter()
        .position(|word| matches!(word.as_str(), "-x" | "-X" | "--exec" | "--exec-batch"));
    let (search, command) = call.arguments.split_at(exec.unwrap_or(call.arguments.len()));
    let search =
        Call::parse(call.name, "e= t= E= d= extension= type= exclude= max-depth=", search, "");
    let mut globs: Vec<String> = search.values("e extension").map(glob_of_type).collect();
    if search.has("g glob") {
        globs.push(search.operand(0).to_owned());
    } else if globs.is_empty() {
        globs.extend(
            partial::endings_of_regex(search.operand(0))
                .into_iter()
                .flatten()
                .map(|ending| format!("*{ending}")),
        );
    }
    let paths = found(machine, search.operands_from(1), &globs, true);
    match command.get(1..) {
        Some(command) => super::wrappers::for_each(
            machine,
            &super::wrappers::with_placeholder(command),
            "{}",
            &paths,
        ),
        None if call.has("x X exec exec-batch") => {
            machine.starts(call.name, call.arguments, crate::shell::Nature::Other);
            call.unknown_output()
        }
        None => lines(&paths),
    }
}
