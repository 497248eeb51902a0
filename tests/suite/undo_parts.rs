//! Taking back part of the history, and what undo says.

use serde_json::json;

use crate::support::{Home, Outcome, code, merged, write};

fn undo(home: &Home, arguments: &[&str]) -> Outcome {
    home.run(&[&["undo", "--yes"], arguments].concat()).succeeds()
}

fn change(home: &Home, agent: &str, name: &str, old: &str, new: &str) {
    let fields = json!({ "agent_id": agent, "agent_type": "executor", "model": crate::support::OPUS, "transcript_path": home.at("~/t.jsonl") });
    home.play(&merged(write(name), &fields), || home.put(name, home.read(name).replace(old, new)));
}

fn two_executors() -> Home {
    let home = Home::on();
    for (id, task) in [("a1", "Fix the parser"), ("a2", "Fix the 문서")] {
        home.put(
            &format!("~/t/subagents/agent-{id}.meta.json"),
            json!({ "description": task }).to_string(),
        );
    }
    ["src/one.py", "two.py", "shared.py"].iter().for_each(|name| home.put(name, code("v", 20)));
    home.prompt("p1", "both").passes();
    change(&home, "a1", "src/one.py", "v_3 ", "parser ");
    change(&home, "a1", "shared.py", "v_2 ", "parser ");
    change(&home, "a2", "shared.py", "v_17 ", "docs ");
    change(&home, "a2", "two.py", "v_3 ", "docs ");
    home
}

fn marks(home: &Home) -> [usize; 2] {
    let all = ["src/one.py", "two.py", "shared.py"].map(|name| home.read(name)).concat();
    ["parser", "docs"].map(|mark| all.matches(mark).count())
}

#[test]
fn one_agents_work_is_taken_back_and_the_others_kept() {
    let home = two_executors();
    home.run(&["checkpoints"]).says("two.py (executor: Fix the 문서)");
    home.run(&["undo", "--agent", "fix"]).fails().says("several agents").says("Fix the parser");
    home.run(&["diff", "--agent", "tests"]).fails().says("no agent");
    home.run(&["diff", "--agent", "parser"]).succeeds().says("+parser").omits("+docs");
    undo(&home, &["--agent", "PARSER"]).says("merge    shared.py");
    assert_eq!(marks(&home), [0, 2]);
    home.prompt("p1", "next").says("fable undo").says("shared.py, src/one.py").omits("two.py");
    home.prompt("p1", "next").passes();
    undo(&home, &[]);
    assert_eq!(marks(&home), [2, 2]);
}

#[test]
fn paths_choose_files_and_stat_counts_lines() {
    let home = two_executors();
    let stat = home.run(&["diff", "--stat", "1", "shared.py", "src"]).succeeds().stdout;
    assert_eq!(
        stat.lines().take(3).map(str::trim).collect::<Vec<_>>(),
        ["+2 -2  shared.py", "+1 -1  src/one.py", "+3 -3  2 files"]
    );
    undo(&home, &["./src/"]);
    assert_eq!(marks(&home), [1, 2]);
}

#[test]
fn only_keeps_later_turns_where_they_do_not_overlap() {
    let home = two_executors();
    home.prompt("p1", "later").passes();
    change(&home, "a3", "shared.py", "v_9 ", "later ");
    change(&home, "a3", "two.py", "docs ", "docs later ");
    undo(&home, &["1", "--only"])
        .says("two.py: turn 2 changed the same lines")
        .says("`fable undo 1 --only --force`");
    assert_eq!(
        (marks(&home), home.read("shared.py")),
        ([0, 1], code("v", 20).replace("v_9 ", "later "))
    );
}

#[test]
fn an_agent_may_not_force_an_undo() {
    let home = Home::on();
    for command in ["fable undo --force -y", "yes | fable undo", "printf 'y\\ny\\n' | fable undo 3"]
    {
        home.bash(command).denies("protection");
    }
    home.bash("fable undo --yes").passes();
}

#[test]
fn a_hard_link_is_kept_and_a_new_one_is_not_written_through() {
    let home = Home::on();
    ["a", "b", "c"].iter().for_each(|name| home.put(name, name));
    home.sh("ln a twin").succeeds();
    home.subagent_writes("a", "new");
    home.agent_runs("ln -f b c");
    undo(&home, &[]);
    assert_eq!(["a", "twin", "b", "c"].map(|name| home.read(name)), ["a", "a", "b", "c"]);
    home.sh("test a -ef twin").succeeds();
}

fn journals(home: &Home) -> Vec<String> {
    home.tree("~/.claude/fable/undo")
        .into_keys()
        .filter(|name| name.ends_with(".jsonl"))
        .map(|name| format!("~/{name}"))
        .collect()
}

#[test]
fn a_pruned_turn_in_the_range_is_named() {
    let home = Home::on();
    for name in ["a", "b", "c"] {
        home.prompt("p1", name).passes();
        home.subagent_writes(name, "new");
    }
    home.remove(&journals(&home)[1]);
    undo(&home, &["1"]).says("Turn 2 is no longer kept");
    home.run(&["undo", "2"]).fails().says("no longer kept");
}

#[test]
fn pruning_counts_journals_and_spares_what_a_newer_version_needs() {
    let home = Home::configured("[undo]\nmax_mb = 1");
    let name = format!("{0}/{0}/{0}", "d".repeat(200));
    for _ in 0..4 {
        home.prompt("p1", "go").passes();
        home.bash(&format!("touch {name}/{{1..60}}{{a,b,c,d,e,f,g}}")).passes();
    }
    assert!(journals(&home).iter().map(|name| home.read(name).len()).sum::<usize>() < 1 << 20);
    for (old, new) in [("\"version\":1", "\"version\":2"), ("\"touch\"", "\"a later kind\"")] {
        let home = Home::on();
        home.put("a", "only copy");
        home.subagent_writes("a", "new");
        let (journal, blob) = (
            journals(&home).remove(0),
            home.tree("~/.claude/fable/undo/blobs").into_keys().next_back().unwrap(),
        );
        home.put(&journal, home.read(&journal).replace(old, new));
        [format!("~/{blob}").as_str(), "~/.claude/fable/state/.swept"]
            .iter()
            .for_each(|name| home.age(name, 900));
        home.prompt("p2", "later").passes();
        assert!(home.has(&journal) && home.has(&format!("~/{blob}")), "{new}");
    }
}
