use serde_json::json;

use crate::support::{Home, Outcome, bash, by, finish, merged, start, write};

fn shell(home: &Home, command: &str) {
    home.play(&by("runner", bash(command)), || {
        drop(finish(start(home.command("sh").args(["-c", command]), "")).succeeds());
    });
}

fn undo(home: &Home, arguments: &[&str]) -> Outcome {
    home.run(&[&["undo", "--yes"], arguments].concat()).succeeds()
}

#[test]
fn turns_are_listed_shown_and_taken_back() {
    let home = Home::on();
    home.run(&["checkpoints"]).succeeds().says("no checkpoints");
    home.put("a.py", "one\n");
    home.prompt("p1", "rename   the\nthing").passes();
    home.subagent_writes("a.py", "two\n");
    home.prompt("p2", "<task-notification>").passes();
    home.subagent_writes("docs/new.md", "new\n");
    home.prompt("p1", "second").passes();
    home.play(&write("a.py"), || home.put("a.py", "three\n"));
    home.run(&["checkpoints"])
        .succeeds()
        .says("rename the thing")
        .says("docs/new.md (executor)")
        .says("a.py (main)");
    assert_eq!(home.run(&["checkpoints", "--json"]).json().as_array().unwrap().len(), 2);
    home.run(&["diff"]).succeeds().says("-two\n+three").omits("new.md");
    home.run(&["diff", "1"]).succeeds().says("-one\n+three").says("+new");
    home.run(&["undo"]).fails().says("restore  a.py").says("--yes");
    home.run(&["undo", "9", "--yes"]).fails().says("no turn 9");
    home.pipe(&["undo"], "n\n").fails();
    assert_eq!(home.read("a.py"), "three\n");
    home.pipe(&["undo", "1"], "y\n").succeeds();
    assert!(home.read("a.py") == "one\n" && !home.has("docs/new.md"));
    undo(&home, &[]);
    assert_eq!([home.read("a.py"), home.read("docs/new.md")], ["three\n", "new\n"]);
    undo(&home, &["2"]).omits("skip");
    assert_eq!(home.read("a.py"), "two\n");
}

#[test]
fn shell_changes_come_back_with_modes_links_and_binary_contents() {
    let home = Home::on();
    home.put("run.sh", "#!/bin/sh\n");
    home.chmod("run.sh", 0o750);
    home.put("assets/깊은/logo.bin", [0, 159, 255]);
    home.put("target.txt", "t");
    home.put("lib/x.py", "x");
    home.link("link", "target.txt");
    home.link("second", "target.txt");
    let before = home.tree("");
    shell(
        &home,
        "rm -r assets run.sh second; mv lib lib2; echo changed > link; mkdir -p a/b; touch \
         a/b/new; cp target.txt copy",
    );
    home.run(&["diff"]).succeeds().says("Binary files differ");
    undo(&home, &[]).omits("skip");
    assert_eq!(home.tree(""), before);
}

#[test]
fn what_someone_else_changed_is_left_alone_unless_forced() {
    let home = Home::on();
    ["mine.py", "theirs.py", "between.py", "refused.py", "plain.py"]
        .iter()
        .for_each(|name| home.put(name, "old"));
    ["mine.py", "theirs.py", "between.py", "plain.py"]
        .iter()
        .for_each(|name| home.subagent_writes(name, "agent"));
    home.write("refused.py").passes();
    ["mine.py", "between.py", "refused.py"].iter().for_each(|name| home.put(name, "user"));
    home.play(&merged(write("theirs.py"), &json!({ "session_id": "s2" })), || {
        home.put("theirs.py", "other");
    });
    home.prompt("p1", "next").passes();
    home.subagent_writes("between.py", "agent again");
    undo(&home, &["1"])
        .says("theirs.py: changed by another session")
        .says("mine.py: changed since");
    assert_eq!(
        ["mine.py", "theirs.py", "between.py", "refused.py", "plain.py"]
            .map(|name| home.read(name)),
        ["user", "other", "agent again", "user", "old"]
    );
    undo(&home, &["1", "--force"]);
    assert_eq!(home.read("mine.py"), "old");
    undo(&home, &[]);
    assert_eq!(home.read("mine.py"), "user");
}

#[test]
fn folders_files_and_links_can_swap_places_and_swap_back() {
    let home = Home::on();
    [("lib/a.py", "lib"), ("vendor/a.py", "vendor"), ("util", "file"), ("keys/empty/.x", "")]
        .iter()
        .for_each(|(name, text)| home.put(name, text));
    home.remove("keys/empty/.x");
    home.chmod("keys", 0o700);
    let before = home.tree("");
    shell(&home, "rm -r lib keys util && ln -s vendor lib");
    home.subagent_writes("util/a.py", "inside");
    let after = home.tree("");
    undo(&home, &[]).omits("skip");
    assert_eq!(home.tree(""), before);
    undo(&home, &[]).omits("skip");
    assert_eq!(home.tree(""), after);
}

#[test]
fn a_moved_file_is_deleted_only_if_its_source_comes_back() {
    let home = Home::configured("[undo]\nexclude = [\".env\"]");
    [".env", "a.py"].iter().for_each(|name| home.put(name, "only copy"));
    (0..900).for_each(|number| home.put(&format!("src/{number}"), "x"));
    shell(&home, "mv .env env.old; mv a.py b.py; mv src lib");
    home.put("a.py", "the user's new file");
    undo(&home, &[]).says("env.old: not covered").says("b.py: it depends");
    assert!(
        home.has("env.old")
            && home.has("b.py")
            && !home.has("lib")
            && home.tree("src").len() == 901
    );
}

#[test]
fn changes_within_a_turn_are_told_apart() {
    let mut home = Home::on();
    ["shared.py", "refused.py", "slow.py", "other.py"]
        .iter()
        .for_each(|name| home.put(name, "old"));
    home.subagent_writes("shared.py", "agent");
    home.put("shared.py", "user");
    home.subagent_writes("shared.py", "user and agent");
    home.bash("rm refused.py").passes();
    home.put("refused.py", "user");
    home.play(&by("executor", write("slow.py")), || {
        home.prompt("p1", "typed meanwhile").passes();
        home.put("slow.py", "agent");
    });
    home.play(&merged(write("other.py"), &json!({ "session_id": "s2" })), || {
        home.put("other.py", "other");
    });
    home.set("CLAUDE_CODE_SESSION_ID", "s1");
    undo(&home, &[]);
    assert_eq!(
        ["shared.py", "refused.py", "slow.py", "other.py"].map(|name| home.read(name)),
        ["user and agent", "user", "old", "other"]
    );
}

#[test]
fn a_long_turn_is_still_one_checkpoint() {
    let home = Home::on();
    home.put("a.py", "first");
    home.subagent_writes("a.py", "second");
    (0..60).for_each(|number| home.subagent_writes(&format!("many/{number}.py"), "x"));
    home.subagent_writes("a.py", "third");
    undo(&home, &["1"]).says("Restored 61 files").says("saved as turn 2");
    assert_eq!(home.read("a.py"), "first");
}

#[test]
fn it_works_with_the_pre_tool_hook_alone_and_from_a_subfolder() {
    let mut home = Home::on();
    home.put("sub/a.py", "old");
    home.write("sub/a.py").passes();
    home.put("sub/a.py", "new");
    home.project = home.at("sub");
    undo(&home, &[]);
    assert_eq!(home.read("a.py"), "old");
    home.project = home.path.clone();
    home.run(&["undo", "--yes"]).fails().says("no checkpoints");
}

#[test]
fn what_cannot_be_saved_is_named_and_never_overwritten() {
    let home = Home::configured("[undo]\nexclude = [\".env*\"]");
    let large = vec![7; 11 << 20];
    home.put("was-large", &large);
    home.put("grew", "small");
    home.put("config/.env.local", "SECRET");
    home.subagent_writes("was-large", "small");
    home.subagent_writes("grew", &large);
    home.subagent_writes("config/.env.local", "other");
    undo(&home, &["--force"])
        .says("was-large: not covered (larger than 10 MB)")
        .says("grew: not covered")
        .says("excluded")
        .says("formatters");
    assert_eq!(home.read("grew").len(), large.len());
    assert!(home.tree("~/.claude").values().all(|entry| !entry.contains("SECRET")));
}

#[test]
fn storage_is_private_deduplicated_and_only_used_when_wanted() {
    let home = Home::on();
    ["a", "b"].iter().for_each(|name| home.put(name, "same"));
    ["a", "b"].iter().for_each(|name| home.subagent_writes(name, "new"));
    assert_eq!(home.tree("~/.claude/fable/undo/blobs").len(), 2);
    assert!(
        home.tree("~/.claude/fable/undo")
            .values()
            .all(|entry| entry.starts_with("40700") || entry.starts_with("100600"))
    );
    assert_eq!(home.tree("").len(), 3, "nothing goes into the project");
    let home = Home::configured("[undo]\nenabled = false");
    home.subagent_writes("a", "new");
    assert!(!home.has("~/.claude/fable/undo"));
}

#[test]
fn old_turns_make_room_but_an_undos_checkpoint_stays() {
    let home = Home::configured("[undo]\nmax_mb = 1");
    home.put("precious", "before");
    home.subagent_writes("precious", "only here");
    undo(&home, &[]);
    for turn in 0..6 {
        home.prompt("p1", "more").passes();
        home.put("big", vec![turn; 400 << 10]);
        home.subagent_writes("big", "");
    }
    let kept = home.run(&["checkpoints", "--json"]).json();
    assert_eq!(
        kept.as_array()
            .unwrap()
            .iter()
            .map(|turn| turn["number"].as_u64().unwrap())
            .collect::<Vec<_>>(),
        [2, 7, 8]
    );
    assert_eq!(home.tree("~/.claude/fable/undo/blobs").len(), 4);
    undo(&home, &["2"]);
    assert_eq!(home.read("precious"), "only here");
}

#[test]
fn turns_past_the_age_limit_go() {
    let home = Home::on();
    home.subagent_writes("a", "new");
    let journal = home
        .tree("~/.claude/fable/undo")
        .into_keys()
        .find(|name| name.ends_with(".jsonl"))
        .map(|name| format!("~/{name}"))
        .unwrap();
    home.put(&journal, home.read(&journal).replace("\"time\":1", "\"time\":"));
    home.age("~/.claude/fable/state/.swept", 2);
    home.prompt("p2", "later").passes();
    home.run(&["checkpoints"]).says("no checkpoints");
}

#[test]
fn a_failed_snapshot_never_blocks_and_a_damaged_one_is_never_restored() {
    let home = Home::on();
    home.put("a", "old");
    home.subagent_writes("a", "new");
    let blob = home.tree("~/.claude/fable/undo/blobs").into_keys().next_back().unwrap();
    home.put(&format!("~/{blob}"), "bad");
    undo(&home, &[]).says("damaged");
    assert_eq!(home.read("a"), "new");
    let home = Home::on();
    home.put("~/.claude/fable/undo", "in the way");
    home.write("a.py").passes();
    assert_eq!(home.log()[0]["rule"], "undo");
}
