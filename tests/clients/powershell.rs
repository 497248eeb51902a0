//! PowerShell itself: as the oracle for the reader, and as a tool of the real client.

use std::collections::BTreeSet;
use std::path::Path;

use fastrand::Rng;
use serde_json::json;

use crate::api::client;
use crate::claude_rig::Rig;
use crate::support::{Home, finish, start, tool};

const FILES: [&str; 6] = ["a.py", "notes.md", "src/b.ts", "my file.rs", "결제.go", "it's.txt"];

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// The statements that must come first, and an expression for `file`.
fn spell(random: &mut Rng, file: &str) -> (String, String) {
    let (stem, extension) = file.rsplit_once('.').unwrap();
    match random.usize(..9) {
        0 => (String::new(), format!("\"./{file}\"")),
        1 => (format!("$v = \"{file}\"; "), "$V".into()),
        2 => (format!("$v = \"{stem}\"; "), format!("\"${{v}}.{extension}\"")),
        3 => (format!("$v = 'x', \"{file}\"; "), "$v[1]".into()),
        4 => (String::new(), format!("(Join-Path $PWD \"{file}\")")),
        5 => (String::new(), format!("(\"{stem}\" + '.{extension}')")),
        6 => (format!("$v = Get-Item {}; ", quoted(file)), "$v.FullName".into()),
        7 => (String::new(), format!("\"$(\"{stem}.old\" -replace '\\.old$', '').{extension}\"")),
        _ => (String::new(), quoted(file)),
    }
}

fn action(random: &mut Rng) -> String {
    let templates = [
        "'new' > §",
        "echo new >> §",
        "Set-Content § new",
        "Set-Content -Val new -LiteralP § -NoNewline",
        "'new' | Add-Content -Path §",
        "'new' | Out-File -Enc utf8 §",
        "'new' | Tee-Object -FilePath § | Out-Null",
        "(gc §) -replace 'old', 'new' | Set-Content §",
        "$null = ni § -Value new -Force",
        "cpi seed -Dest §",
        "Get-Item § | % { Set-Content $_.FullName new }",
        "[IO.File]::WriteAllText((Resolve-Path (§)).Path, 'new')",
        "@'\nnew > a.py\n'@ | Set-Content §",
        "$p = @{ Path = §; Value = 'new' }; Set-Content @p",
        "gc § | Out-Null",
        "Set-Content § new -WhatIf",
        "$null = 'x > a.py', §",
        "Select-String 'Set-Content a.py' § 2>$null",
    ];
    let (template, file) = (random.choice(templates).unwrap(), random.choice(FILES).unwrap());
    let (setup, word) = spell(random, file);
    setup + &template.replace('§', &word)
}

fn command(random: &mut Rng, depth: usize) -> String {
    if depth == 0 {
        return action(random);
    }
    let inner = command(random, depth - 1);
    match random.usize(..10) {
        0 => format!("& {{ {inner} }}"),
        1 => format!("iex {}", quoted(&inner)),
        2 => format!("function f{depth} {{ {inner} }}; f{depth}"),
        3 => format!("foreach ($i in 1, 2) {{ {inner} }}"),
        4 => format!("$out = $( {inner} )"),
        5 => format!("try {{ {inner} }} finally {{ }}"),
        6 => format!("if ('a' -eq 'b') {{ {inner} }} else {{ {} }}", action(random)),
        7 => format!("pushd src; popd; {inner}"),
        8 => format!("function unused {{ {inner} }}"),
        _ => format!("{inner}\n{}", command(random, depth - 1)),
    }
}

/// One process runs them all, each in a folder of its own.
#[test]
fn predictions_match_what_powershell_changes() {
    const CASES: u64 = 400;
    let (mut home, mut expected) = (Home::new(), Vec::new());
    let top = home.project.clone();
    for seed in 0..CASES {
        home.project = top.join(seed.to_string());
        FILES.iter().for_each(|name| home.put(name, "old\n"));
        home.put("seed", "new\n");
        let mut random = Rng::with_seed(seed);
        let depth = random.usize(..4);
        let command = command(&mut random, depth);
        home.put("case.txt", &command);
        expected.push((
            home.project.clone(),
            home.pipe(&["explain", "--json", "--powershell", "-"], &command).succeeds().json(),
            command,
        ));
    }
    let each =
        "gci .. -Directory | % { cd $_.FullName; & ([scriptblock]::Create((gc case.txt -Raw))) }";
    let mut shell = home.command(client("FABLE_TEST_PWSH"));
    shell.args(["-NoProfile", "-Command", each]).envs(QUIET);
    finish(start(&mut shell, "")).succeeds();
    let mut writes = 0;
    for (folder, explained, command) in expected {
        let files = explained["files"].as_array().unwrap().iter();
        let predicted: BTreeSet<_> =
            files.map(|file| Path::new(file["path"].as_str().unwrap()).to_owned()).collect();
        let changed = FILES
            .iter()
            .map(|name| folder.join(name))
            .filter(|file| std::fs::read(file).unwrap() != b"old\n");
        assert_eq!(predicted, changed.collect(), "{command}");
        writes += predicted.len();
    }
    assert!(writes > 200, "{writes}");
}

const QUIET: [(&str, &str); 3] = [
    ("POWERSHELL_TELEMETRY_OPTOUT", "1"),
    ("POWERSHELL_UPDATECHECK", "Off"),
    ("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"),
];

#[test]
fn the_clients_powershell_tool_is_gated_and_undone() {
    let mut home = Home::installed(&[]);
    let shell = std::path::PathBuf::from(client("FABLE_TEST_PWSH"));
    home.set("PATH", format!("{}:{}", shell.parent().unwrap().display(), home.env["PATH"]));
    home.set("CLAUDE_CODE_USE_POWERSHELL_TOOL", "1");
    QUIET.iter().for_each(|(name, value)| home.set(name, value));
    let rig = Rig::new(home);
    rig.script(
        "main",
        &["a.py", "notes.md"]
            .map(|file| tool("PowerShell", json!({ "command": format!("Set-Content {file} x") }))),
    );
    let mut session = rig.open(&["--allowedTools", "PowerShell"]);
    session.say("[[main]]");
    session.close();
    assert!(!rig.home.has("a.py") && rig.home.read("notes.md") == "x\n");
    assert_eq!(rig.home.logged(), ["deny shell-write"]);
    rig.home.run(&["undo", "-y"]).succeeds();
    assert!(!rig.home.has("notes.md"));
}
