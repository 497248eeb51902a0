//! Programs whose output can be known well enough to follow a list, a script or a diff through it.

use super::{Call, Machine};
use crate::shell::Means;
use crate::shell::partial::{self, DOWNLOAD, MEMBER, OUTPUT, UNKNOWN};

fn unescape(text: &str) -> String {
    let pieces = text
        .split("\\\\")
        .map(|piece| piece.replace("\\n", "\n").replace("\\t", "\t").replace("\\0", "\0"));
    pieces.collect::<Vec<_>>().join("\\")
}

pub fn echo(_: &mut Machine, call: &Call) -> String {
    let is_flag = |word: &&String| {
        word.len() > 1
            && word.starts_with('-')
            && word[1..].bytes().all(|byte| b"neE".contains(&byte))
    };
    let flags = call.arguments.iter().take_while(is_flag).count();
    let text = call.arguments[flags..].join(" ");
    let flagged = |letter| call.arguments[..flags].iter().any(|flag| flag.contains(letter));
    (if flagged('e') { unescape(&text) } else { text }) + if flagged('n') { "" } else { "\n" }
}

pub fn printf(machine: &mut Machine, call: &Call) -> String {
    let words =
        &call.arguments[usize::from(call.arguments.first().is_some_and(|word| word == "--"))..];
    let Some((format, values)) = words.split_first() else {
        return String::new();
    };
    let format = unescape(format);
    let mut values = values.iter();
    let mut output = String::new();
    while machine.spend(format.len() + 1) {
        let unused = values.len();
        let mut rest = format.as_str();
        while let Some((before, after)) = rest.split_once('%') {
            output += before;
            let spec =
                after.trim_start_matches(|c: char| c.is_ascii_digit() || "-+.# ".contains(c));
            let (conversion, after) = spec.split_at(spec.ceil_char_boundary(1));
            match conversion {
                "%" => output.push('%'),
                "b" => output += &unescape(values.next().map_or("", String::as_str)),
                "s" | "q" => output += values.next().map_or("", String::as_str),
                _ => output.extend(values.next().map(|_| UNKNOWN)),
            }
            rest = after;
        }
        output += rest;
        if values.len() == 0 || values.len() == unused {
            break;
        }
    }
    output
}

pub fn is_input(path: &str) -> bool {
    matches!(path, "-" | "/dev/stdin" | "/dev/fd/0" | "/proc/self/fd/0")
}

/// The text of the files named, or else of standard input.
pub fn contents(machine: &mut Machine, files: &[String], input: &str) -> String {
    if files.is_empty() {
        return input.to_owned();
    }
    let text = |file: &String| match file.as_str() {
        name if is_input(name) && machine.spend(input.len()) => input.to_owned(),
        _ => machine.read(file),
    };
    files.iter().map(text).collect()
}

pub fn cat(machine: &mut Machine, call: &Call) -> String {
    contents(machine, &call.operands, call.input)
}

/// A list cut to one line is a single target.
pub fn head(machine: &mut Machine, call: &Call) -> String {
    let text = cat(machine, call);
    let one_line =
        call.value("n lines") == Some("1") || call.arguments.iter().any(|word| word == "-1");
    if !one_line {
        return text;
    }
    let line = if call.name == "head" { text.lines().next() } else { text.lines().next_back() };
    line.unwrap_or_default().replace([MEMBER, OUTPUT], &UNKNOWN.to_string()) + "\n"
}

pub fn sort(machine: &mut Machine, call: &Call) -> String {
    let text = cat(machine, call);
    call.values("o output").for_each(|path| machine.write(path, Means::Direct));
    text
}

pub fn uniq(machine: &mut Machine, call: &Call) -> String {
    machine.write(call.operand(1), Means::Direct);
    contents(machine, call.operands.get(..1).unwrap_or_default(), call.input)
}

/// Followed only where it changes how a list is separated, or drops carriage returns.
pub fn tr(_: &mut Machine, call: &Call) -> String {
    let from = unescape(call.operand(0));
    let to = unescape(call.operand(1));
    let separates = |text: &str| matches!(text, "\n" | "\0" | " " | "," | "\\r" | "");
    if separates(&from) && separates(&to) && !from.is_empty() {
        call.input.replace(&from, &to)
    } else {
        call.unknown_output()
    }
}

/// One field of known text. The first field of a list's items keeps their shape.
pub fn cut(_: &mut Machine, call: &Call) -> String {
    let field = call.value("f").and_then(|field| field.parse::<usize>().ok()?.checked_sub(1));
    match (field, call.value("d")) {
        (Some(field), Some(delimiter))
            if !call.input.is_empty() && (field == 0 || partial::is_known(call.input)) =>
        {
            call.input
                .lines()
                .flat_map(|line| [line.split(delimiter).nth(field).unwrap_or(line), "\n"])
                .collect()
        }
        _ => call.unknown_output(),
    }
}

/// What a filter prints if it only tidies the items of a list, and so keeps their endings.
pub fn tidied_list(call: &Call, script: &str) -> String {
    let names_an_ending =
        script.split('.').skip(1).any(|rest| rest.starts_with(char::is_alphabetic));
    if call.input.contains(MEMBER) && !names_an_ending {
        call.input.to_owned()
    } else {
        call.unknown_output()
    }
}

/// With `-n` it prints nothing but what its arguments say.
pub fn jq(machine: &mut Machine, call: &Call) -> String {
    if call.has("n null-input") {
        machine.retypes();
    }
    call.unknown_output()
}

pub fn which(_: &mut Machine, call: &Call) -> String {
    format!("/usr/bin/{}\n", partial::file_name(call.operand(0)))
}

pub fn pwd(machine: &mut Machine, _: &Call) -> String {
    machine.variable("PWD")
}

pub fn path_part(machine: &mut Machine, call: &Call) -> String {
    let path = call.operand(0).replace([OUTPUT, DOWNLOAD], &UNKNOWN.to_string());
    match call.name {
        "wslpath" | "cygpath" => path.replace('\\', "/"),
        "dirname" => partial::parent(&path).to_owned(),
        "basename" => {
            let name = partial::file_name(&path);
            name.strip_suffix(call.value("s suffix").unwrap_or(call.operand(1)))
                .unwrap_or(name)
                .to_owned()
        }
        _ => machine.absolute(&path),
    }
}

pub fn mktemp(machine: &mut Machine, call: &Call) -> String {
    let after_pattern = call.operand(0).rsplit_once("XXX").map_or("", |(_, after)| after);
    let path = machine.temporary_name() + call.value("suffix").unwrap_or(after_pattern);
    if call.has("d directory") {
        machine.know_as_folder(&path);
    }
    path
}

pub fn one_value(_: &mut Machine, _: &Call) -> String {
    format!("{UNKNOWN}\n")
}
