//! Times whole processes, from spawn to exit. `tests/speed/run` prepares and runs this.

#[path = "../support/mod.rs"]
mod support;

mod agent;
mod hook;
mod report;
mod undo;

use std::path::PathBuf;
use std::process::Command;

use support::{Home, finish, start};

fn main() {
    let mut words: Vec<String> =
        std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let only = words
        .first()
        .is_some_and(|word| ["hook", "undo", "report", "agent"].contains(&word.as_str()))
        .then(|| words.remove(0));
    let tools = Home::new();
    let meter = compile(&tools, "meter", include_str!("meter.c"));
    let is_wanted = |part: &str| only.as_deref().is_none_or(|only| only == part);
    let empty = compile(&tools, "empty", "int main(void) { return 0; }");
    if is_wanted("agent") {
        agent::run(&empty, &meter);
    }
    if is_wanted("hook") {
        hook::run(&empty, &meter, &words);
    }
    if is_wanted("undo") {
        undo::run();
    }
    if is_wanted("report") {
        report::run(&meter);
    }
}

fn tool(variable: &str) -> PathBuf {
    std::env::var_os(variable)
        .unwrap_or_else(|| panic!("{variable} is not set; run tests/speed/run"))
        .into()
}

fn compile(home: &Home, name: &str, source: &str) -> PathBuf {
    home.put("source.c", source);
    let built = Command::new("cc")
        .args(["-O2", "-static", "-o"])
        .arg(home.at(name))
        .arg(home.at("source.c"))
        .status();
    assert!(
        built.is_ok_and(|status| status.success()),
        "the benchmark needs Linux, with cc and a static libc"
    );
    home.at(name)
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Peak resident memory in MB of a command that starts with the meter.
fn peak_mb(metered: &mut Command, input: &str) -> f64 {
    finish(start(metered, input)).stderr.lines().last().unwrap().parse::<f64>().unwrap() / 1024.0
}
