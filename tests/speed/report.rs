//! `fable report` beside ccusage, on generated transcripts whose token totals are known.

use std::path::Path;
use std::time::Instant;

use serde_json::json;

use crate::support::{FABLE, HAIKU, Home, OPUS, finish, start};
use crate::{median, peak_mb, tool};

/// Adds sessions until the tree has `megabytes`. Returns input, output, cache read and cache write.
fn generate(home: &Home, megabytes: usize) -> [u64; 4] {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut totals, mut bytes, mut messages) = ([0; 4], 0, 0);
    for session in 0.. {
        for (file, model, role) in [
            (".jsonl", FABLE, None),
            ("/subagents/agent-1.jsonl", OPUS, Some("executor")),
            ("/subagents/agent-2.jsonl", HAIKU, Some("runner")),
        ] {
            let mut text = String::new();
            for step in 0..random.usize(20..200) {
                messages += 1;
                let tokens = [
                    random.u64(1..500),
                    random.u64(2..3000),
                    random.u64(..90_000),
                    random.u64(..9000),
                ];
                totals.iter_mut().zip(tokens).for_each(|(total, count)| *total += count);
                let common = json!({ "sessionId": format!("s{session}"), "cwd": "/home/user/app", "version": "2.1.358", "isSidechain": role.is_some(), "timestamp": format!("2026-11-{:02}T12:00:00.000Z", 1 + session % 28) });
                let call = match step % 3 {
                    0 => {
                        json!({ "name": "Bash", "input": { "command": format!("cd src && grep -rn 'name{messages}' . | head -20; git status --short") } })
                    }
                    1 => {
                        json!({ "name": "Edit", "input": { "file_path": format!("/home/user/app/f{}.py", random.usize(..4)), "old_string": "a = 1\n".repeat(9), "new_string": "b = 2\n".repeat(9) } })
                    }
                    _ => json!({ "name": "Read", "input": { "file_path": "/home/user/app/a.py" } }),
                };
                let id = format!("toolu_{messages}");
                let blocks = [
                    json!({ "type": "text", "text": "some \"words\"\n".repeat(random.usize(..60)) }),
                    crate::support::merged(call, &json!({ "type": "tool_use", "id": id })),
                ];
                let output = "a line of output\n".repeat(random.usize(..300));
                let next = if step % 12 == 11 {
                    json!(output)
                } else {
                    json!([{ "type": "tool_result", "tool_use_id": id, "content": output }])
                };
                // One line for each content block, the first before the output is final.
                for (output, block) in [1, tokens[1]].into_iter().zip(blocks) {
                    let usage = json!({ "input_tokens": tokens[0], "output_tokens": output, "cache_read_input_tokens": tokens[2], "cache_creation_input_tokens": tokens[3] });
                    let message = json!({ "id": format!("msg_{messages}"), "role": "assistant", "model": model, "content": [block], "usage": usage });
                    text += &format!(
                        "{}\n",
                        crate::support::merged(
                            json!({ "type": "assistant", "message": message, "requestId": format!("req_{messages}"), "attributionAgent": role }),
                            &common
                        )
                    );
                }
                text += &format!(
                    "{}\n",
                    crate::support::merged(
                        json!({ "type": "user", "message": { "role": "user", "content": next } }),
                        &common
                    )
                );
            }
            bytes += text.len();
            home.put(&format!("~/.claude/projects/p{}/s{session}{file}", session % 9), text);
        }
        if bytes >= megabytes << 20 {
            break;
        }
    }
    totals
}

pub fn run(meter: &Path) {
    let (fable, ccusage) = (tool("BENCH_STATIC"), tool("BENCH_CCUSAGE"));
    let programs = [
        (
            "fable",
            &fable,
            &["report", "--all", "--json"][..],
            "total",
            ["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"],
        ),
        (
            "ccusage",
            &ccusage,
            &["claude", "daily", "--json", "--offline"],
            "totals",
            ["inputTokens", "outputTokens", "cacheReadTokens", "cacheCreationTokens"],
        ),
    ];
    println!("\nReport, medians of 5; both tools' token totals equal those generated");
    for megabytes in [300, 3000] {
        let home = Home::under("/var/tmp");
        let expected = generate(&home, megabytes);
        let mut samples = [Vec::new(), Vec::new()];
        for (at, (name, program, arguments, section, fields)) in
            (0..5).flat_map(|_| programs.iter().enumerate())
        {
            let started = Instant::now();
            let outcome = finish(start(home.command(program).args(*arguments), ""));
            samples[at].push(started.elapsed().as_secs_f64());
            assert_eq!(
                fields.map(|field| outcome.json()[section][field].as_u64().unwrap()),
                expected,
                "{name}"
            );
        }
        let replay = |_| {
            let started = Instant::now();
            finish(start(home.command(&fable).args(["replay", "--json"]), "")).succeeds();
            started.elapsed().as_secs_f64()
        };
        let peak = peak_mb(home.command(meter).arg(&fable).arg("replay"), "");
        println!(
            "{megabytes:>5} MB  replay  {:>7.2} s{peak:>8.1} MB",
            median((0..5).map(replay).collect())
        );
        for ((name, program, arguments, ..), samples) in programs.iter().zip(samples) {
            println!(
                "{megabytes:>5} MB  {name:<8}{:>7.2} s{:>8.1} MB",
                median(samples),
                peak_mb(home.command(meter).arg(program).args(*arguments), "")
            );
        }
    }
}
