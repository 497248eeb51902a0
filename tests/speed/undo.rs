//! What a turn's checkpoint costs, beside `git status`, and whether a long history slows an edit.

use std::time::Instant;

use serde_json::{Value, json};

use crate::support::{Home, bash, by, finish, merged, start, write};
use crate::{median, tool};

const ROUNDS: usize = 15;

fn milliseconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64() * 1e3
}

fn hook(home: &Home, fields: &Value) -> f64 {
    let (mut command, input) =
        (home.command(tool("BENCH_STATIC")), home.payload(fields).to_string());
    milliseconds(|| drop(finish(start(command.arg("hook"), &input)).succeeds()))
}

/// The times of its first call, of a later edit and of its end.
fn turn(home: &Home, number: usize) -> [f64; 3] {
    let timed =
        |fields: Value| hook(home, &merged(fields, &json!({ "prompt_id": format!("p{number}") })));
    timed(json!({ "hook_event_name": "UserPromptSubmit", "prompt": "next" }));
    let (first, edit) = (timed(bash("make")), timed(by("executor", write("0/0.py"))));
    home.put("0/0.py", format!("{number:>19}\n").repeat(1000));
    [first, edit, timed(json!({ "hook_event_name": "Stop" }))]
}

pub fn run() {
    println!(
        "\nMilliseconds, medians of {ROUNDS}\n   files  git status  first ever  first call  end of turn    edit  edit after 200 turns"
    );
    for files in [5_000, 50_000] {
        let home = Home::in_git(&[]);
        (0..files).for_each(|n| {
            home.put(&format!("{}/{n}.py", n / 50), format!("{n:>19}\n").repeat(100));
        });
        // Git rereads files that are as new as its index.
        home.sh("sleep 2; git add -A; git -c gc.auto=0 commit -qm all; sleep 2; git status")
            .succeeds();
        let status = |_| milliseconds(|| drop(home.sh("git status --porcelain").succeeds()));
        let status = median((0..ROUNDS).map(status).collect());
        let turns: Vec<[f64; 3]> = (0..=200 + ROUNDS).map(|number| turn(&home, number)).collect();
        let of = |from: usize, part: usize| {
            median(turns[from..from + ROUNDS].iter().map(|turn| turn[part]).collect())
        };
        println!(
            "{files:>8}{status:>12.1}{:>12.1}{:>12.1}{:>13.1}{:>8.1}{:>22.1}",
            turns[0][0],
            of(1, 0),
            of(1, 2),
            of(1, 1),
            of(201, 1)
        );
    }
}
