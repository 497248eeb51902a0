//! Undo acts on what it knows, and says what it does not.

use serde_json::{Value, json};

use crate::support::{Home, Outcome, bash, by, code, edit, merged, write};

fn undo(home: &Home, arguments: &[&str]) -> Outcome {
    home.run(&[&["undo", "--yes"], arguments].concat()).succeeds()
}

fn project() -> Home {
    Home::in_git(&[("a.py", "good\n"), (".gitignore", ".env\n*.local\ndist\n")])
}

fn send(home: &Home, event: &str, call: &Value) {
    home.hook(&merged(call.clone(), &json!({ "hook_event_name": event }))).succeeds();
}

fn with_id(id: &str, call: Value) -> Value {
    merged(call, &json!({ "tool_use_id": id }))
}

#[test]
fn what_a_script_wrote_and_a_call_discarded_stays_discarded() {
    for (home, discard) in [
        (project(), "git checkout -- . && rm junk.py"),
        (project(), "git checkout a.py; rm junk.py"),
        (project(), "echo good > a.py; rm junk.py"),
        (Home::on(), "echo good > a.py; rm junk.py"),
    ] {
        home.put("a.py", "good\n");
        home.agent_scripts("sleep 0.05; echo BROKEN > a.py; echo x > junk.py");
        home.agent_runs(discard);
        home.subagent_writes("c.py", "new");
        home.stop();
        undo(&home, &[]);
        assert!(
            home.read("a.py") == "good\n" && !home.has("junk.py") && !home.has("c.py"),
            "{discard}"
        );
    }
}

#[test]
fn a_plain_yes_keeps_what_the_user_typed_at_any_moment() {
    type Moment = fn(&Home, &dyn Fn());
    let moments: [Moment; 10] = [
        |home, user| {
            home.write("a.py").passes();
            user();
            send(home, "PostToolUseFailure", &write("a.py"));
        },
        |home, user| {
            home.play(&edit("a.py", "good", ""), || {
                user();
                home.put("a.py", home.read("a.py").replace("good\n", ""));
            });
        },
        |home, user| {
            home.write("a.py").passes();
            user();
            send(home, "Interrupt", &json!({}));
        },
        |home, user| {
            let mut call = by("executor", bash("echo 2 > a.py"));
            call["tool_input"]["run_in_background"] = true.into();
            home.play(&call, || home.put("a.py", "2\n"));
            user();
        },
        |home, user| home.play(&by("executor", bash("git checkout -- .")), user),
        |home, user| home.play(&by("executor", bash("sed -i s/o/0/ a.py && npm test")), user),
        |home, user| home.play(&by("executor", bash("chmod -R u+w .")), user),
        // While the client asks for permission.
        |home, user| {
            home.play(&edit("a.py", "good", "new"), || {
                user();
                home.put("a.py", home.read("a.py").replace("good", "new"));
            });
        },
        // While a later call of the same reply runs, seen by the hook or not.
        |home, user| {
            let calls = [with_id("1", write("a.py")), with_id("2", bash("npm test"))];
            home.play(&calls[0], || home.put("a.py", "2\n"));
            home.play(&calls[1], user);
            home.batch(&calls).succeeds();
        },
        |home, user| {
            let calls = [
                with_id("1", write("a.py")),
                with_id("2", bash("sleep 9")),
                with_id("3", write("b.md")),
            ];
            home.play(&calls[0], || home.put("a.py", "2\n"));
            user();
            home.play(&calls[2], || {});
            home.batch(&calls).succeeds();
        },
    ];
    for (number, moment) in moments.iter().enumerate() {
        let home = project();
        moment(&home, &|| home.put("a.py", home.read("a.py") + "MINE\n"));
        home.stop();
        undo(&home, &[]).says("a.py");
        assert!(home.read("a.py").contains("MINE"), "{number}");
        undo(&home, &["1", "--force"]);
        assert_eq!(home.read("a.py"), "good\n", "{number}");
    }
}

#[test]
fn a_formatter_counts_for_each_edit_of_a_reply_unless_a_command_is_running() {
    for (is_running, expected) in [(false, "good\n"), (true, "tidy")] {
        let home = project();
        if is_running {
            home.hook(&by("runner", bash("make format"))).passes();
        }
        let calls = [with_id("1", write("a.py")), with_id("2", write("b.py"))];
        for (call, name) in calls.iter().zip(["a.py", "b.py"]) {
            home.play(call, || home.put(name, "raw"));
            home.put(name, "tidy");
        }
        home.batch(&calls).succeeds();
        undo(&home, &[]);
        assert_eq!((home.read("a.py").as_str(), home.has("b.py")), (expected, is_running));
    }
}

#[test]
fn one_of_eight_agents_in_one_file_is_taken_back_alone() {
    for ending in ["\n", "\r\n"] {
        let first = code("v", 12).replace('\n', ending);
        let home = Home::in_git(&[("f.py", &first)]);
        let texts = |n: usize| [format!("v_{n} = {n}\n"), format!("agent_{n} = 1\nmore_{n} = 2\n")];
        let apply = |text: String, n: usize| {
            let [old, new] = texts(n).map(|one| one.replace('\n', ending));
            text.replace(&old, &new)
        };
        let calls: Vec<Value> = (0..8)
            .map(|n| {
                let [old, new] = texts(n);
                let ids = json!({ "agent_id": format!("id{n}"), "tool_use_id": format!("t{n}") });
                merged(by("executor", edit("f.py", &old, &new)), &ids)
            })
            .collect();
        calls.iter().for_each(|call| send(&home, "PreToolUse", call));
        home.put("f.py", (0..8).fold(first.clone(), apply));
        calls.iter().rev().for_each(|call| send(&home, "PostToolUse", call));
        home.stop();
        undo(&home, &["--agent", "id3"]).omits("skip");
        undo(&home, &["--agent", "id7"]).omits("skip");
        assert_eq!(home.read("f.py"), [0, 1, 2, 4, 5, 6].into_iter().fold(first.clone(), apply));
        undo(&home, &["1"]).omits("skip");
        assert_eq!(home.read("f.py"), first);
    }
}

#[test]
fn overlapping_calls_whose_text_does_not_tell_are_flagged() {
    let home = project();
    let calls = ["1", "2"].map(|id| {
        let ids = json!({ "agent_id": format!("id{id}"), "tool_use_id": id });
        merged(by("executor", bash(&format!("echo {id} >> a.py"))), &ids)
    });
    calls.iter().for_each(|call| send(&home, "PreToolUse", call));
    home.put("a.py", "good\n1\n2\n");
    calls.iter().for_each(|call| send(&home, "PostToolUse", call));
    undo(&home, &["--agent", "id1"]).says("a.py: another executor changed it at the same time");
    assert_eq!(home.read("a.py"), "good\n1\n2\n");
    undo(&home, &[]);
    assert_eq!(home.read("a.py"), "good\n");
}

fn after_a_good_turn() -> Home {
    let home = project();
    [".env", "a.local", "dist/small"].iter().for_each(|name| home.put(name, "mine"));
    home.subagent_writes("a.py", "feature");
    home.stop();
    home.prompt("p1", "the accident").passes();
    home
}

#[test]
fn small_ignored_files_come_back_after_a_clean_and_others_are_named() {
    for command in
        ["git clean -fdxq", "cd dist && git -C .. clean -qfdX", "git clean -q -f -x -- ."]
    {
        let home = after_a_good_turn();
        let before = home.work_tree();
        home.put("big.local", vec![0; 2 << 20]);
        home.agent_runs(command);
        home.stop();
        undo(&home, &[]).says("big.local: not covered");
        assert_eq!(home.work_tree(), before, "{command}");
    }
    for script in ["git clean -fdxq", "echo other > .env", "rm -r dist"] {
        let home = after_a_good_turn();
        home.agent_scripts(script);
        home.stop();
        undo(&home, &["--force"]).says("the accident").says("not covered (ignored by git)");
        assert_eq!(home.read("a.py"), "feature");
    }
}

#[test]
fn a_turn_that_could_not_be_saved_is_told_at_once_and_stops_a_bare_undo() {
    let home = after_a_good_turn();
    let turn = home.json("~/.claude/fable/state/s1.json")["turn"].as_str().unwrap().to_owned();
    let block = format!("cd ~/.claude/fable/undo/projects/* && mkdir {turn}.jsonl");
    home.sh(&block).succeeds();
    home.hook(&by("executor", write("a.py"))).succeeds();
    home.hook(&by("executor", write("a.py"))).succeeds().omits("undo");
    home.batch(&[]).succeeds().says("systemMessage").says("undo could not save");
    home.run(&["undo", "--yes"]).fails().says("turn 2 could not be saved").says("`fable undo 1`");
    assert_eq!(home.read("a.py"), "feature");
}

#[test]
fn a_killed_hook_or_a_missing_stop_does_not_hide_a_turn() {
    let mut home = after_a_good_turn();
    let path = home.env["PATH"].clone();
    home.put_program("~/bin/git", "#!/bin/sh\nkill -9 $PPID\n");
    home.set("PATH", home.at("~/bin"));
    assert_ne!(home.bash("make it").code, 0);
    home.set("PATH", path);
    home.put("other.py", "unseen");
    home.agent_scripts("true");
    home.stop();
    undo(&home, &[]).says("the accident").says("Only files that a call named");
    let home = after_a_good_turn();
    home.play(&write("a.py"), || {});
    home.agent_scripts("echo broken > a.py");
    home.prompt("p1", "after an interrupt").passes();
    undo(&home, &[]).says("the accident").says("by something unknown");
}

#[test]
fn only_what_is_known_to_have_been_absent_is_deleted() {
    for (before, script, kept) in [
        ("echo KEY > .env", ": > .gitignore; sed -i.b s/Y/Y2/ .env; rm .env.b", ".env"),
        (
            "mkdir dist; echo KEY > dist/a",
            ": > .gitignore; echo KEY2 > dist/b; mv dist/b dist/a",
            "dist/a",
        ),
        (
            "mkdir dist; echo KEY > dist/a",
            ": > .gitignore; mv dist ../out; ln -s ../out dist",
            "dist/a",
        ),
        ("mkdir src; echo KEY > src/a", "mv src ../out; ln -s ../out src", "src/a"),
        ("echo KEY > a.local", "mv a.local notes.txt", "notes.txt"),
        (
            r#"echo KEY > "$(printf 'caf\351')" || echo KEY > plain"#,
            "cp caf* plain; rm -f caf*",
            "plain",
        ),
    ] {
        let home = project();
        home.sh(before);
        home.agent_scripts(script);
        home.stop();
        undo(&home, &["--force"]);
        assert!(home.read(kept).contains("KEY"), "{script}");
    }
}

#[test]
fn a_folder_comes_back_with_its_mode() {
    for (command, arguments) in
        [("rm -r own", &[][..]), ("git clean -fdq", &["--force"]), ("rm -r own", &["own/in/a"])]
    {
        let home = project();
        home.sh("mkdir -m 700 own own/in; echo 1 > own/in/a").succeeds();
        home.agent_runs(command);
        undo(&home, arguments);
        assert_eq!(
            (home.mode("own"), home.mode("own/in"), home.has("own/in/a")),
            (0o700, 0o700, true)
        );
    }
}

#[test]
fn an_undo_that_cannot_write_leaves_files_whole_and_a_rerun_finishes() {
    let home = Home::on();
    let old = code("v", 5000);
    ["plain", "linked", "swapped"].iter().for_each(|name| home.put(name, &old));
    home.sh("ln linked twin").succeeds();
    home.agent_runs("echo new > plain; echo new > linked; rm swapped; mkdir swapped");
    home.stop();
    let limited = format!("trap '' XFSZ; ulimit -f 32; {} undo --yes", home.binary.display());
    home.sh(&limited).fails().says("`fable undo 1` finishes");
    assert_eq!([home.read("plain"), home.read("twin")], ["new\n"; 2]);
    undo(&home, &["1"]).omits("you");
    assert!(["plain", "twin", "swapped"].iter().all(|name| home.read(name) == old));
}

#[test]
fn a_moved_head_is_mentioned() {
    let home = project();
    home.subagent_writes("a.py", "new");
    home.run(&["undo"]).fails().omits("HEAD");
    home.agent_runs("git commit -qam more");
    home.run(&["undo"]).fails().says("HEAD has moved");
}

#[test]
fn a_git_that_fails_affects_only_its_part_and_is_mentioned() {
    let home = project();
    home.put("lib/.git", "gitdir: nowhere");
    home.sh("git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib").succeeds();
    home.agent_scripts("echo bad > a.py");
    undo(&home, &["--force"]).says("git cannot read");
    assert_eq!(home.read("a.py"), "good\n");
    let mut home = project();
    home.put_program("~/bin/git", "#!/bin/sh\necho 'no developer tools' >&2; exit 1\n");
    home.set("PATH", home.at("~/bin"));
    home.bash("make it").succeeds().says("undo could not save").says("no developer tools");
    undo(&home, &[]).says("Not everything could be seen");
}

fn large_project() -> Home {
    let home = project();
    home.sh("mkdir many && cd many && touch $(seq 1010) && git add . && git commit -qm many")
        .succeeds();
    home
}

#[test]
fn judging_a_call_runs_no_filter() {
    let home = large_project();
    home.put(".gitattributes", "* filter=f");
    home.sh("git config filter.f.clean 'touch ~/ran; cat'; touch -t 200001010000 .git/index")
        .succeeds();
    for command in ["git restore .", "git reset --hard", "git clean -fdx", "rm -r many"] {
        home.hook(&by("executor", bash(command))).passes();
    }
    home.stop();
    assert!(!home.has("~/ran"));
}

#[test]
fn only_what_is_committed_is_left_to_git() {
    for staging in ["git add -A", "git add -A; git commit -qm b"] {
        let home = large_project();
        home.put("b.py", "staged work");
        home.sh(&format!("{staging}; sleep 0.05")).succeeds();
        home.agent_scripts("true");
        home.stop();
        home.sh("git reset -q --soft $(git rev-list --max-parents=0 HEAD)").succeeds();
        home.prompt("p1", "next").passes();
        home.agent_scripts("rm -rf .git b.py");
        undo(&home, &["--force"]);
        assert_eq!(home.read("b.py"), "staged work");
    }
}

#[test]
fn a_sparse_checkout_is_noted_by_what_is_on_disk() {
    let home = large_project();
    home.sh("git sparse-checkout set --sparse-index src").succeeds();
    home.agent_scripts("echo bad > a.py");
    undo(&home, &["--force"]).omits("many").omits("Only files");
    assert!(home.read("a.py") == "good\n" && !home.has("many"));
}

#[test]
fn an_edit_owns_what_its_text_makes_and_no_more() {
    for (name, new, left, is_undone) in [
        ("a.py", "", "", true),
        ("a.py", "", "\n", true),
        (".env", "new", "new\n", true),
        (".env", "new", "new\nMINE\n", false),
    ] {
        let home = project();
        home.put(name, "good\n");
        home.play(&edit(name, "good", new), || home.put(name, left));
        undo(&home, &[]);
        assert_eq!(home.read(name), if is_undone { "good\n" } else { left }, "{name} {left:?}");
    }
}

#[test]
fn a_small_ignored_folder_comes_back_and_a_large_one_is_not_lost() {
    for (files, command) in [
        (2, "rm -r old.local"),
        (2, "mv old.local docs"),
        (2, "find . -name '*.md' -delete"),
        (60, "mv old.local docs"),
        (60, "cp -r old.local docs && rm -r old.local"),
    ] {
        let home = project();
        (0..files).for_each(|number| home.put(&format!("old.local/{number}.md"), "notes"));
        home.agent_runs(command);
        home.stop();
        undo(&home, &["--force"]);
        let place = if files == 2 { "old.local" } else { "docs" };
        assert_eq!(
            home.tree(place).values().filter(|one| one.contains("notes")).count(),
            files,
            "{command}"
        );
    }
}

#[test]
fn a_file_that_was_not_saved_does_not_keep_work_from_coming_back() {
    let home = project();
    home.put("a.py", "a day of work");
    home.put("dump.bin", vec![0; 11 << 20]);
    home.agent_runs("rm dump.bin");
    home.agent_runs("git reset -q --hard");
    undo(&home, &["--force"]).says("dump.bin: not covered");
    assert_eq!(home.read("a.py"), "a day of work");
}

#[test]
fn a_bare_undo_stops_at_a_change_that_is_seen_but_not_followed() {
    for command in [
        "find dist -type f -delete",
        "git -C ../other reset -q --hard",
        "echo exit > .git/hooks/pre-push",
        "tar -cf - a.py | tar -xf - -C ../other",
    ] {
        let home = after_a_good_turn();
        home.sh("mkdir -p .git/hooks; git clone -q . ../other").succeeds();
        home.agent_runs(command);
        home.stop();
        undo(&home, &[]).says("the accident");
        assert_eq!(home.read("a.py"), "feature", "{command}");
    }
}

#[test]
fn a_bare_undo_passes_a_turn_that_made_only_scratch_work() {
    for command in
        ["git clone -q . ../new", "rm -f .git/index.lock", "echo words > .git/COMMIT_MSG"]
    {
        let home = after_a_good_turn();
        home.agent_runs(command);
        home.stop();
        undo(&home, &[]).omits("Not everything");
        assert_eq!(home.read("a.py"), "good\n", "{command}");
    }
}
