//! fable-agent beside pi, against a server that answers at once; and its screen.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::provider::Provider;
use crate::support::pty::Pty;
use crate::support::{Home, finish, start};
use crate::{median, tool};

const READY: &str = "Ask for something";

fn home(provider: &Provider) -> Home {
    let mut home = Home::served_by(provider);
    home.binary = tool("BENCH_STATIC");
    home
}

/// Medians of CPU time in milliseconds and of peak memory in MB.
fn metered(home: &Home, meter: &Path, command: &Command) -> (f64, f64) {
    let run = |_| {
        let outcome = finish(start(
            home.command(meter).arg(command.get_program()).args(command.get_args()),
            "",
        ));
        assert_eq!(outcome.stdout.trim(), "done", "{outcome:?}");
        let mut figures = outcome.stderr.lines().rev().map(|line| line.parse::<f64>().unwrap());
        let peak = figures.next().unwrap() / 1024.0;
        (figures.next().unwrap() / 1000.0, peak)
    };
    let (times, peaks) = (0..11).map(run).unzip();
    (median(times), median(peaks))
}

/// A saved session of so many messages, of about 400 bytes each.
fn with_session(provider: &Provider, messages: usize) -> Home {
    let (home, text) = (home(provider), "Some **words** of `text`. ".repeat(15));
    let header = json!({ "type": "header", "version": 1, "cwd": home.project, "title": "long" });
    let turn = [
        json!({ "type": "turn", "at": 1, "prompt": text, "model": "vendor/cheap", "solo": false }),
        json!({ "type": "message", "agent": 0, "message": { "role": "user", "content": text } }),
        json!({ "type": "message", "agent": 0, "message": { "role": "assistant", "content": text } }),
    ];
    let turn = turn.map(|record| format!("{record}\n")).concat();
    home.put(
        "~/.config/fable/sessions/abc.jsonl",
        format!("{header}\n{}", turn.repeat(messages / 2)),
    );
    home.configure_agent("[agent]\ncontext_window = 100000000\n");
    home
}

/// Over all of its threads, in milliseconds.
fn cpu_so_far(pty: &Pty) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{}/task", pty.child.id())).unwrap().flatten();
    let times =
        threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")).ok());
    times.map(|line| line.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e6).sum()
}

/// First of all, while this process is small: a fork takes longer as it grows.
fn first_frame(empty: &Path) {
    let home = home(&Provider::scripted([]));
    let round = |_| {
        let began = Instant::now();
        Pty::open(home.command(empty)).child.wait().unwrap();
        let (empty, began) = (began.elapsed(), Instant::now());
        let pty = Pty::open(home.agent_command(&[]));
        pty.shows(READY);
        (empty.as_secs_f64() * 1e3, began.elapsed().as_secs_f64() * 1e3)
    };
    let (empty, first_frame) = (0..101).map(round).unzip();
    let (empty, first_frame) = (median(empty), median(first_frame));
    println!(
        "\nThe first frame takes {first_frame:.1} ms, {:.1} times an empty program's {empty:.2} ms in the same terminal.",
        first_frame / empty
    );
}

pub fn run(empty: &Path, meter: &Path) {
    first_frame(empty);
    println!("\n| One turn | CPU | Peak memory | First request |\n|---|---|---|---|");
    for name in ["fable-agent", "pi"] {
        let provider = Provider::scripted([]);
        let home = home(&provider);
        let mut command = home.agent_command(&["hello"]);
        if name == "pi" {
            let mock = json!({ "baseUrl": format!("{}/v1", provider.origin), "api": "openai-completions", "apiKey": "dummy", "models": [{ "id": "m" }] });
            home.put(
                "~/.pi/agent/models.json",
                json!({ "providers": { "mock": mock } }).to_string(),
            );
            command = Command::new(tool("BENCH_PI").join("node"));
            command.arg(tool("BENCH_PI").join("pi")).args([
                "--offline",
                "--provider",
                "mock",
                "--model",
                "m",
                "-p",
                "hello",
            ]);
        }
        let (time, peak) = metered(&home, meter, &command);
        println!("| {name} | {time:.1} ms | {peak:.1} MB | {} B |", provider.requests()[0].size);
    }
    println!(
        "\n| Messages so far | CPU for a turn | Peak memory | CPU for a keystroke | CPU in 3 idle seconds |\n|---|---|---|---|---|"
    );
    for messages in [2, 500, 5000] {
        let provider = Provider::scripted([]);
        let home = with_session(&provider, messages);
        let (time, peak) = metered(&home, meter, &home.agent_command(&["--continue", "hello"]));
        let pty = Pty::open(home.agent_command(&["--continue"]));
        pty.shows(READY);
        std::thread::sleep(Duration::from_secs(1));
        let opened = cpu_so_far(&pty);
        std::thread::sleep(Duration::from_secs(3));
        let idled = cpu_so_far(&pty);
        for _ in 0..200 {
            pty.send("x").drops(READY).send("\x7f").shows(READY);
        }
        println!(
            "| {messages} | {time:.1} ms | {peak:.1} MB | {:.2} ms | {:.2} ms |",
            (cpu_so_far(&pty) - idled) / 400.0,
            idled - opened
        );
    }
}
