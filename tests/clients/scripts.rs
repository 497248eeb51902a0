//! python3 and node as oracles: composed scripts really run, and the files that changed must be
//! exactly the files that were predicted.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::api::client;
use crate::support::{Home, finish, start};

const FILES: [&str; 5] = ["a.py", "notes.md", "src/b.ts", "my file.rs", "결제.go"];

/// In a name, `FILE` is the whole path, and `STEM` and `END` its halves. In an action or a frame, `@`
/// is what it surrounds, and `#` makes a name unique.
struct Language {
    variable: &'static str,
    command: &'static str,
    preamble: &'static str,
    names: &'static [&'static str],
    actions: &'static [&'static str],
    frames: &'static [&'static str],
    indent: &'static str,
}

const PYTHON: Language = Language {
    variable: "FABLE_TEST_PYTHON",
    command: "python3",
    preamble: "import os, shutil, subprocess\nfrom pathlib import Path\n",
    names: &[
        "'FILE'",
        "'STEM' + '.END'",
        "os.path.join('.', 'FILE')",
        "f\"{'STEM'}.END\"",
        "'%s.END' % 'STEM'",
        "'{}.END'.format('STEM')",
        "str(Path('src') / '..' / 'FILE')",
        "str(Path('STEM.old').with_suffix('.END'))",
        "'STEM.old'.replace('.old', '.END')",
        "['x', 'FILE'][1]",
        "{'k': 'FILE'}['k']",
    ],
    actions: &[
        "open(@, 'w').write('new')",
        "with open(@, mode='a') as out:\n    out.write('new')",
        "Path(@).write_text('new')",
        "p# = Path(@)\np#.write_bytes(p#.read_bytes() + b'new')",
        "print('new', file=open(@, 'w'))",
        "shutil.copy('seed', @)",
        "os.remove(@)",
        "subprocess.run(['cp', 'seed', @])",
        "open(@)",
        "Path(@).exists()",
        "text# = \"open('a.py', 'w')\" + @",
    ],
    frames: &[
        "def f#():\n@\nf#()",
        "for i# in range(2 - 1):\n@",
        "try:\n@\nexcept OSError:\n    pass",
        "if len('x') > 0:\n@",
        "with open('seed') as seed#:\n@",
    ],
    indent: "    ",
};

const NODE: Language = Language {
    variable: "FABLE_TEST_NODE",
    command: "node",
    preamble: "const fs = require('fs'), path = require('node:path');\nconst { appendFileSync } = require('fs');\n",
    names: &[
        "'FILE'",
        "'STEM' + '.END'",
        "path.join('.', 'FILE')",
        "`${'STEM'}.END`",
        "path.resolve('src', '..', 'FILE')",
        "'STEM.old'.replace('.old', '.END')",
        "['x', 'FILE'][1]",
        "['STEM', 'END'].join('.')",
    ],
    actions: &[
        "fs.writeFileSync(@, 'new');",
        "appendFileSync(@, 'new');",
        "const p# = @;\nfs.writeFileSync(p#, fs.readFileSync(p#, 'utf8') + 'new');",
        "fs.createWriteStream(@).end('new');",
        "fs.promises.writeFile(@, 'new');",
        "fs.copyFileSync('seed', @);",
        "fs.unlinkSync(@);",
        "fs.readFileSync(@);",
        "fs.existsSync(@);",
        "const text# = \"fs.writeFileSync('a.py')\" + @;",
    ],
    frames: &[
        "function f#() {\n@\n}\nf#();",
        "for (const i# of [1]) {\n@\n}",
        "try {\n@\n} catch (error) {}",
        "[1].forEach(() => {\n@\n});",
        "(async () => {\n@\n})();",
    ],
    indent: "  ",
};

fn script(language: &Language, random: &mut Rng, file: &str) -> String {
    let (stem, end) = file.rsplit_once('.').unwrap();
    let name = random
        .choice(language.names)
        .unwrap()
        .replace("FILE", file)
        .replace("STEM", stem)
        .replace("END", end);
    let mut fill = |parts: &[&str], inner: &str| {
        random.choice(parts).unwrap().replace('#', &random.u32(..).to_string()).replace('@', inner)
    };
    let mut text = fill(language.actions, &name);
    for _ in 0..text.len() % 3 {
        let indented: Vec<String> =
            text.lines().map(|line| [language.indent, line].concat()).collect();
        text = fill(language.frames, &indented.join("\n"));
    }
    text + "\n"
}

fn agrees_with(language: &Language) {
    let (home, mut changes) = (Home::new(), 0);
    home.put("seed", "new");
    for seed in 0..120 {
        FILES.iter().for_each(|name| home.put(name, "old"));
        let mut random = Rng::with_seed(seed);
        let files = random.choose_multiple(FILES, 2);
        let parts: String = files.iter().map(|file| script(language, &mut random, file)).collect();
        let source = language.preamble.to_owned() + &parts;
        let explained = home.explain(&format!("{} - <<'E'\n{source}E", language.command));
        let predicted: BTreeSet<String> = explained["files"]
            .as_array()
            .unwrap()
            .iter()
            .map(|file| file["path"].as_str().unwrap().to_owned())
            .collect();
        finish(start(home.command(client(language.variable)).arg("-"), &source)).succeeds();
        let changed = FILES.iter().filter(|name| !home.has(name) || home.read(name) != "old");
        let changed: BTreeSet<String> =
            changed.map(|name| home.at(name).display().to_string()).collect();
        assert_eq!(predicted, changed, "seed {seed}:\n{source}");
        changes += changed.len();
    }
    assert!(changes > 120, "{changes}");
}

#[test]
fn predictions_match_what_python_changes() {
    agrees_with(&PYTHON);
}

#[test]
fn predictions_match_what_node_changes() {
    agrees_with(&NODE);
}
