//! Bash as the oracle: composed commands really run, and the files that changed must be exactly
//! the files that were predicted.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::support::{Home, finish, start};

const FILES: [&str; 7] =
    ["a.py", "notes.md", "src/b.ts", "src/c.json", "my file.rs", "결제.go", "it's.txt"];

fn single_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// The commands that must come first, and a word that names `file`.
fn spell(random: &mut Rng, file: &str) -> (String, String) {
    let (stem, extension) = file.rsplit_once('.').unwrap();
    let escaped = |text: &str| text.replace(' ', r"\ ").replace('\'', r"\'");
    match random.usize(..10) {
        0 => (String::new(), format!("\"./{file}\"")),
        1 => (String::new(), escaped(file)),
        2 => (format!("v=\"{file}\"; "), "\"$v\"".into()),
        3 => (format!("export v=\"{stem}.old\"; "), format!("\"${{v%.old}}\".{extension}")),
        4 => (format!("v=(x \"{file}\"); "), "\"${v[1]}\"".into()),
        5 => (String::new(), format!("\"$(echo \"{file}\")\"")),
        6 => (String::new(), format!("{}.{}?", escaped(stem), &extension[..extension.len() - 1])),
        7 => (String::new(), format!("src/../{}", single_quoted(file))),
        8 => (String::new(), format!("\"$PWD/{stem}\"'.{extension}'")),
        _ => (String::new(), single_quoted(file)),
    }
}

fn action(random: &mut Rng) -> String {
    let in_place =
        if cfg!(target_os = "macos") { "sed -i '' -e s/^/n/ @" } else { "sed -e s/^/n/ -i @" };
    let writers = [
        "echo new > @",
        "echo new >>@",
        "printf new >| @",
        ">@ echo new",
        "echo new &> @",
        "{ echo new; } 1>@",
        "echo new | tee @ >/dev/null",
        "tee -a @ <<< new",
        "echo new | dd of=\"$(echo @)\" 2>/dev/null",
        "echo new | sort -o @",
        "cp seed @",
        in_place,
        "cat > @ <<'E'\nnew > a.py\nE\n:",
        "echo new | awk -v o=\"$(echo @)\" '{ print > o }'",
    ];
    let readers = [
        "cat @",
        "sed -n 1p @ >/dev/null",
        "grep -c '> a.py' @ 2>&1",
        "echo 'x > a.py' @",
        "wc -l < @",
        "[[ @ > a.py ]]",
        "echo \"tee a.py\" @ # > a.py\n:",
    ];
    let template =
        if random.usize(..3) > 0 { random.choice(writers) } else { random.choice(readers) };
    let file = random.choice(FILES).unwrap();
    let (setup, word) = spell(random, file);
    setup + &template.unwrap().replace('@', &word)
}

fn command(random: &mut Rng, depth: usize) -> String {
    if depth == 0 {
        return action(random);
    }
    let inner = command(random, depth - 1);
    match random.usize(..12) {
        0 => format!("( {inner} )"),
        1 => format!("bash -c {}", single_quoted(&inner)),
        2 => format!("eval {}", single_quoted(&inner)),
        3 => format!("f{depth}() {{ {inner}; }}; f{depth}"),
        4 => format!("for i in 1 2; do {inner}; done"),
        5 => format!("out=$( {inner} )"),
        6 => format!("printf '%s\\n' {} | env A=1 bash", single_quoted(&inner)),
        7 => format!("echo 1 | xargs bash -c {}", single_quoted(&inner)),
        8 => format!("(cd src && cd .. && {{ {inner}; }})"),
        9 => format!("echo {} >/dev/null", single_quoted(&inner)),
        10 => format!("unused() {{ {inner}; }}"),
        _ => format!("{inner}; {}", command(random, depth - 1)),
    }
}

#[test]
fn predictions_match_what_bash_changes() {
    let (home, mut writes) = (Home::new(), 0);
    for seed in 0..400 {
        FILES.iter().for_each(|name| home.put(name, "old\n"));
        home.put("seed", "new\n");
        let mut random = Rng::with_seed(seed);
        let depth = random.usize(..4);
        let command = command(&mut random, depth);
        let explained = home.explain(&command);
        let predicted: BTreeSet<&str> = explained["files"]
            .as_array()
            .unwrap()
            .iter()
            .map(|file| file["path"].as_str().unwrap())
            .collect();
        let ran = finish(start(home.command("bash").args(["--norc", "-c", &command]), ""));
        assert_eq!(ran.stderr, "", "seed {seed}: {command}");
        let changed: Vec<String> = FILES
            .iter()
            .filter(|name| home.read(name) != "old\n")
            .map(|name| home.at(name).display().to_string())
            .collect();
        assert_eq!(
            predicted,
            changed.iter().map(String::as_str).collect(),
            "seed {seed}: {command}"
        );
        let wrote_code = changed
            .iter()
            .any(|path| [".py", ".ts", ".rs", ".go"].iter().any(|ending| path.ends_with(ending)));
        assert_eq!(explained["verdict"] == "deny", wrote_code, "seed {seed}: {command}");
        writes += changed.len();
    }
    assert!(writes > 150, "{writes}");
}
