//! The hook, as ratios to an empty static program. Every round runs every case once, in a new order.

use std::ffi::OsString;
use std::path::Path;
use std::time::Instant;

use serde_json::{Value, json};

use crate::support::{Home, bash, by, finish, merged, start, write};
use crate::{median, peak_mb, tool};

const ROUNDS: usize = 400;
const TYPICAL: &str =
    "cd src && grep -rn 'old_name' --include='*.py' . 2>/dev/null | head -20; git status --short";

struct Case {
    name: &'static str,
    prepare: fn(&Home),
    /// Runs before each timing, and may set the scene for it.
    call: fn(&Home, usize) -> Value,
    code: i32,
    /// Whether other hooks are timed on it too.
    shared: bool,
}

fn python() -> String {
    let edits = "s = s.replace(\"\"\"def old(x):\n    return x + 1\"\"\", \"def new(x): return \
                 x\")\nassert s.count('new') > 0, 'missing'\n"
        .repeat(12);
    format!(
        "python3 - <<'E'\nfrom pathlib import Path\np = Path('src') / 'app.py'\ns = \
         p.read_text()\n{edits}p.write_text(s)\nE"
    )
}

/// With a fresh figure, in a client's file of 100 KB.
fn under_auto(home: &Home) {
    let now = crate::support::now();
    let reset = jiff::Timestamp::from_second((now + 3 * 86_400).cast_signed()).unwrap();
    let scope = json!({ "model": { "display_name": "Fable" } });
    let row = json!({ "kind": "weekly_scoped", "percent": 58, "resets_at": reset, "scope": scope });
    let cached = json!({ "fetchedAtMs": now * 1000, "utilization": { "limits": [row] } });
    let file = json!({ "projects": vec![TYPICAL; 1000], "cachedUsageUtilization": cached });
    home.put("~/.claude.json", file.to_string());
    home.run(&["preset", "auto"]).succeeds();
    // A call always follows a prompt, which has made the choice.
    home.prompt("p1", "go").succeeds();
}

fn in_new_turn(call: Value, round: usize) -> Value {
    merged(call, &json!({ "prompt_id": format!("p{round}") }))
}

fn cases() -> Vec<Case> {
    let case = |name, code, shared, call| Case { name, prepare: |_| {}, call, code, shared };
    let new_file: fn(&Home, usize) -> Value =
        |home, round| in_new_turn(write(home.at("src/new.py")), round);
    vec![
        Case {
            prepare: |home| home.put("~/.claude/.fable-state", "off"),
            ..case("off", 0, false, |_, _| bash(TYPICAL))
        },
        case("subagent", 0, false, |_, _| by("executor", bash(TYPICAL))),
        case("typical command", 0, true, |_, _| bash(TYPICAL)),
        Case {
            prepare: under_auto,
            ..case("the same, under auto", 0, false, |_, _| bash(TYPICAL))
        },
        case("end of a round trip", 0, false, |_, round| {
            let batch =
                json!({ "hook_event_name": "PostToolBatch", "tool_calls": [bash(TYPICAL)] });
            in_new_turn(batch, round / 10)
        }),
        Case {
            prepare: under_auto,
            ..case("a prompt, under auto", 0, false, |_, round| {
                in_new_turn(json!({ "hook_event_name": "UserPromptSubmit", "prompt": "go" }), round)
            })
        },
        case("heredoc commit", 0, true, |_, _| {
            bash(&format!(
                "git add -A && git commit -m \"$(cat <<'E'\nFix it\n\n{}E\n)\"",
                "The rule was `gen.py > out.py` (and it's gone).\n".repeat(12)
            ))
        }),
        case("inline Python, 41 lines", 2, true, |_, _| bash(&python())),
        case("denial", 2, true, |_, _| bash("sed -i 's/old/new/' src/app.py")),
        case("non-code edit", 0, false, |home, _| write(home.at("README.md"))),
        case("counted edit, again", 0, false, |home, round| {
            merged(write(home.at("src/app.py")), &json!({ "tool_use_id": format!("t{round}") }))
        }),
        case("counted edit, first of its turn", 0, false, new_file),
        Case {
            prepare: |home| {
                (0..10_000)
                    .for_each(|n| home.put(&format!("~/.claude/fable/state/{n}.json"), "{}"));
            },
            ..case("the same, 10,000 sessions", 0, false, new_file)
        },
        case("the same, saving 20 KB", 0, false, |home, round| {
            home.put("src/app.py", format!("{round:>19}\n").repeat(1000));
            in_new_turn(write(home.at("src/app.py")), round)
        }),
        case("after an edit", 0, false, |home, round| {
            home.hook(&in_new_turn(write(home.at("src/app.py")), round)).passes();
            merged(write(home.at("src/app.py")), &json!({ "hook_event_name": "PostToolUse" }))
        }),
    ]
}

/// With both config files present, as the dearest set-up.
fn scene(prepare: fn(&Home)) -> Home {
    let mut home = Home::installed(&[]);
    home.set("CLAUDE_PROJECT_DIR", home.project.clone());
    home.put("~/.claude/fable/config.toml", "[gate]\nlimit = 2\nextensions = [\"tf\"]\n");
    home.put(".claude/fable.toml", "[gate]\nexempt = [\"scripts/**\", \"*.{gen,pb}.go\"]\n");
    ["README.md", "src/app.py"].iter().for_each(|name| home.put(name, "x = 1\n"));
    home.sh("git init -q").succeeds();
    prepare(&home);
    home
}

fn time(home: &Home, program: &[OsString], input: &str) -> (f64, i32) {
    let mut command = home.command(&program[0]);
    command.args(&program[1..]);
    let started = Instant::now();
    let code = finish(start(&mut command, input)).code;
    (started.elapsed().as_secs_f64(), code)
}

pub fn run(empty: &Path, meter: &Path, others: &[String]) {
    // Copied, as an install does: how a binary lies in the page cache changes what starting it costs.
    let copies = Home::new();
    let copy = |name: &str, binary: &Path| {
        std::fs::copy(binary, copies.at(name)).unwrap();
        OsString::from(copies.at(name))
    };
    let fast = copy("static", &tool("BENCH_STATIC"));
    let plain = copy("plain", Path::new(env!("CARGO_BIN_EXE_fable")));
    let mut programs = vec![
        vec![empty.into()],
        vec![fast.clone(), "hook".into()],
        vec![plain, "hook".into()],
        vec![copy("rippy", &tool("BENCH_RIPPY"))],
    ];
    programs.extend(
        others.iter().map(|command| {
            shlex::split(command).unwrap().into_iter().map(OsString::from).collect()
        }),
    );
    let cases = cases();
    let mut runs: Vec<(usize, usize, Home, Vec<f64>)> = Vec::new();
    for (at, case) in cases.iter().enumerate() {
        runs.extend(
            (0..programs.len())
                .filter(|program| *program < 3 || case.shared)
                .map(|program| (at, program, scene(case.prepare), Vec::new())),
        );
    }
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..ROUNDS {
        random.shuffle(&mut runs);
        for (at, program, home, samples) in &mut runs {
            let (seconds, code) = time(
                home,
                &programs[*program],
                &home.payload(&(cases[*at].call)(home, round)).to_string(),
            );
            assert!(
                !matches!(program, 1 | 2) || code == cases[*at].code,
                "{} exited {code}",
                cases[*at].name
            );
            samples.push(seconds);
        }
    }
    runs.sort_by_key(|(at, program, ..)| (*at, *program));
    let floor =
        median(runs.iter().filter(|run| run.1 == 0).flat_map(|run| run.3.clone()).collect());
    println!(
        "Times the floor ({:.3} ms), medians of {ROUNDS}\n{:<32} ./install  peak MB     cargo     \
         rippy  {}",
        floor * 1e3,
        "",
        others.join("  ")
    );
    for (case, runs) in cases.iter().zip(runs.chunk_by(|one, next| one.0 == next.0)) {
        let ratios: Vec<String> = runs[1..]
            .iter()
            .map(|run| format!("{:>10.2}", median(run.3.clone()) / floor))
            .collect();
        let home = &runs[1].2;
        let peak = peak_mb(
            home.command(meter).args(&programs[1]),
            &home.payload(&(case.call)(home, ROUNDS)).to_string(),
        );
        println!("{:<32}{}{peak:>9.1}{}", case.name, ratios[0], ratios[1..].concat());
    }
    status_line(empty, &fast);
    growth(meter, &programs[1]);
}

fn status_line(empty: &Path, fable: &OsString) {
    let home = scene(|home| home.write("src/app.py").passes());
    let input = home.payload(&json!({})).to_string();
    let pair = |_| {
        (
            time(&home, &[fable.clone(), "statusline".into()], &input).0,
            time(&home, &[empty.into()], &input).0,
        )
    };
    let (ours, floor): (Vec<f64>, Vec<f64>) = (0..ROUNDS).map(pair).unzip();
    println!("{:<32}{:>10.2}", "status line", median(ours) / median(floor));
}

fn growth(meter: &Path, fable: &[OsString]) {
    let home = scene(|_| {});
    let measure = |call: Value| {
        let input = home.payload(&call).to_string();
        let milliseconds = median((0..7).map(|_| time(&home, fable, &input).0 * 1e3).collect());
        format!(
            "{milliseconds:>8.1} ms {:>6.1} MB",
            peak_mb(home.command(meter).args(fable), &input)
        )
    };
    println!("\n{:<32}{:>21}{:>21}", "", "100 KB", "1 MB");
    let shapes = [
        ("heredoc", "cat > a.py <<'E'\n", "    total += f(x[0])\n"),
        ("many commands", "", "v=$(ls src); echo \"$v\" | wc -l\n"),
        ("inline Python", "python3 - <<'E'\n", "s = s.replace('a', 'b')\n"),
    ];
    for (name, head, line) in shapes {
        println!(
            "{name:<32}{}",
            [100_000, 1_000_000]
                .map(|bytes| measure(bash(&(head.to_owned() + &line.repeat(bytes / line.len())))))
                .concat()
        );
    }
    println!(
        "{:<32}{}",
        "a 50 MB Write",
        measure(crate::support::tool(
            "Write",
            json!({ "file_path": "a.py", "content": "x".repeat(50 << 20) })
        ))
    );
}
