use serde_json::json;

use crate::support::{Home, Outcome, bash, by, merged, write};

fn shell(home: &Home, command: &str) {
    home.play(&by("runner", bash(command)), || drop(home.sh(command).succeeds()));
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
        .says("mine.py: changed since")
        .says("`fable undo 1 --force`");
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
    undo(&home, &[]).says("by something unknown");
    home.pipe(&["undo"], "y\n").succeeds();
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
        home.prompt("p1", "more").succeeds();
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
    home.write("a.py").fails_open("undo");
    assert_eq!(home.log()[0]["rule"], "undo");
}

#[test]
fn each_way_of_copying_moving_and_packing_comes_back() {
    for command in [
        "cp -rT d e",
        "rm -rf link/",
        "mv d new/",
        "mv d f && mv f g",
        "rm -r e && cp -r d e",
        "cp --parents d/x.txt e",
        "mkdir -p new/x && mv d new/",
        "install -d new && cp -r d new/",
        "gzip d/x.txt",
        "rmdir empty",
        "chmod 700 d",
    ] {
        let home = Home::on();
        ["d", "e"].iter().for_each(|name| home.put(&format!("{name}/x.txt"), name));
        std::fs::create_dir(home.at("empty")).unwrap();
        home.link("link", "d");
        let before = home.tree("");
        // GNU's options are acted out in a way that any system can.
        let acted = command.replace("-rT d", "-r d/.").replace("--parents d/x.txt", "-r d");
        home.play(&bash(command), || drop(home.sh(&acted)));
        assert_ne!(home.tree(""), before, "{command}");
        undo(&home, &[]).omits("skip");
        assert_eq!(home.tree(""), before, "{command}");
    }
}

#[test]
fn an_excluded_file_outlives_its_moves_and_is_not_copied_through_a_link() {
    let home = Home::configured("[undo]\nexclude = [\".env*\"]");
    home.put(".env", "only copy");
    home.put("vault/prod", "SECRET");
    home.link(".env.prod", "vault/prod");
    home.put(".env.test", "packed");
    [
        "gzip .env.test",
        "tar cf all.tar .env",
        "mv .env parked",
        "mv parked env.old",
        "echo new > .env.prod",
    ]
    .iter()
    .for_each(|command| shell(&home, command));
    undo(&home, &[]).says("env.old: not covered");
    assert_eq!(home.read("env.old"), "only copy");
    assert!(home.has(".env.test.gz") && home.has("all.tar"));
    assert!(home.tree("~/.claude").values().all(|entry| !entry.contains("SECRET")));
}

#[test]
fn an_agent_still_at_work_after_an_undo_begins_a_new_checkpoint() {
    let home = Home::on();
    ["a", "b"].iter().for_each(|name| home.put(name, "old"));
    home.subagent_writes("a", "bad");
    undo(&home, &[]);
    ["a", "b"].iter().for_each(|name| home.subagent_writes(name, "worse"));
    undo(&home, &[]).says("before turn 3").omits("skip");
    assert_eq!([home.read("a"), home.read("b")], ["old", "old"]);
}

#[test]
fn inside_a_session_the_turn_is_that_sessions_wherever_it_started() {
    let mut home = Home::on();
    home.put("repo/.git/HEAD", "");
    let edit = |home: &Home, session: &str, cwd: &str, name: &str| {
        let call =
            merged(write(home.at(name)), &json!({ "session_id": session, "cwd": home.at(cwd) }));
        home.play(&call, || home.put(name, "new"));
    };
    edit(&home, "above", "", "repo/above");
    home.hook(&json!({ "hook_event_name": "UserPromptSubmit", "session_id": "above", "prompt_id": "p1", "prompt": "next" })).passes();
    edit(&home, "above", "", "elsewhere");
    edit(&home, "s1", "repo", "repo/one");
    edit(&home, "s2", "repo", "repo/two");
    home.project = home.at("repo");
    for (session, left) in
        [("s2", [true, true, false]), ("s1", [true, false, false]), ("above", [false; 3])]
    {
        home.set("CLAUDE_CODE_SESSION_ID", session);
        undo(&home, &[]);
        assert_eq!(["above", "one", "two"].map(|name| home.has(name)), left, "{session}");
    }
}

#[test]
fn a_turn_that_may_still_be_running_does_not_make_room() {
    let home = Home::configured("[undo]\nmax_mb = 1");
    for (byte, session) in (0..).zip(["s1", "s2"]) {
        home.put(session, vec![byte; 600 << 10]);
        home.play(&merged(write(session), &json!({ "session_id": session })), || {
            home.remove(session);
        });
    }
    undo(&home, &["1", "--force"]);
    assert!(home.has("s1") && home.has("s2"));
}

#[test]
fn a_new_folder_that_holds_the_users_file_is_not_said_to_go() {
    let home = Home::on();
    home.subagent_writes("new/agents", "x");
    home.put("new/mine", "x");
    undo(&home, &[]).says("Restored 1 file");
    undo(&home, &["1"]).says("Nothing to restore");
    assert!(home.has("new/mine"));
}
