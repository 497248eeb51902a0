//! In a git work tree, a checkpoint covers the project and not only the files that calls name.

use serde_json::json;

use crate::support::{Home, Outcome, bash, by, merged, tool, write};

fn undo(home: &Home, arguments: &[&str]) -> Outcome {
    home.run(&[&["undo", "--yes"], arguments].concat()).succeeds()
}

/// A large project leans on git's objects, and a small one is copied whole.
fn project(is_large: bool) -> Home {
    let home = Home::in_git(&[
        ("a.py", "a\n"),
        ("src/깊은/b.py", "b\n"),
        ("crlf.txt", "x\r\ny\n"),
        (".gitattributes", "* text=auto"),
        (".gitignore", "dist\n.env\n"),
    ]);
    if is_large {
        home.sh("mkdir many && cd many && touch $(seq 600) && git add . && git commit -qm many")
            .succeeds();
    }
    home
}

#[test]
fn whatever_changed_a_file_it_comes_back_even_after_a_rebase_and_a_collection() {
    let scripts = [
        "git reset -q --hard",
        "git clean -qfd",
        "git restore -SW .",
        "git stash -qu && git stash drop -q",
        "echo 1 > a.py; rm crlf.txt; chmod 755 src/깊은/b.py; mkdir -p new/er; echo > new/er/c; ln -s a.py link",
        "mv src lib; rm a.py; mkdir a.py; echo 1 > a.py/inner",
        "rm -r src; echo 1 > src; : > .gitignore",
    ];
    for (script, is_large) in
        scripts.into_iter().flat_map(|script| [(script, false), (script, true)])
    {
        let home = project(is_large);
        home.sh("echo staged > a.py; git add a.py; echo new > untracked; chmod 600 untracked; echo SECRET > .env; sleep 0.05").succeeds();
        if script.contains("clean") {
            home.put("loose/file", "x");
        }
        let (before, repository) = (home.work_tree(), home.tree(".git"));
        home.bash("make it").passes();
        assert_eq!(home.tree(".git"), repository);
        home.agent_scripts(script);
        home.stop();
        home.sh("git rm -rqf --cached . && git commit -q --amend --allow-empty -m new && git reflog expire --expire=now --all && git gc -q --prune=now").succeeds();
        let (after, repository) = (home.work_tree(), home.tree(".git"));
        undo(&home, &[]).says("by something unknown").says("--force");
        assert_eq!(home.work_tree(), after, "{script}");
        home.pipe(&["undo"], "y\ny\n").succeeds().omits("skip");
        assert_eq!(home.work_tree(), before, "{script}");
        undo(&home, &[]).omits("skip");
        assert_eq!((home.work_tree(), home.tree(".git")), (after, repository), "{script}");
        assert!(
            home.tree("~/.claude").values().all(|entry| !entry.contains("SECRET"))
                && home.log().is_empty()
        );
    }
}

#[test]
fn each_kind_of_change_needs_its_own_answer() {
    let names = ["formatted.py", "twice.py", "scripted.py", "users.py", "later.py", "theirs.py"];
    let home = Home::in_git(&names.map(|name| (name, "old")));
    let edit = |name: &str, text: &str| {
        home.play_whole(
            &by("executor", write(name)),
            || home.put(name, "raw"),
            || home.put(name, text),
        );
    };
    edit("formatted.py", "tidy");
    let twice = ["t1", "t2"].map(|id| merged(write("twice.py"), &json!({ "tool_use_id": id })));
    for (call, text) in twice.iter().zip(["tidy", "tidier"]) {
        home.play(call, || home.put("twice.py", "raw"));
        home.put("twice.py", text);
    }
    home.batch(&twice).succeeds();
    home.play(&tool("mcp__db__migrate", json!({})), || home.put("scripted.py", "new"));
    edit("users.py", "tidy");
    home.put("users.py", "typed meanwhile");
    edit("later.py", "tidy");
    home.play(&merged(write("theirs.py"), &json!({ "session_id": "s2" })), || {
        home.put("theirs.py", "other");
    });
    home.hook(&json!({ "hook_event_name": "Stop", "session_id": "s2" })).passes();
    home.stop();
    home.put("later.py", "typed afterwards");
    home.put("unrelated.py", "typed afterwards");
    let in_session = |input: &str, more: &str| {
        home.sh(&format!(
            "printf '{input}' | CLAUDE_CODE_SESSION_ID=s1 {} undo {more}",
            home.binary.display()
        ))
        .succeeds()
    };
    let contents = || names.map(|name| home.read(name)).join("|");
    in_session("y\\nn\\n", "")
        .says("later.py: changed since")
        .says("theirs.py: changed by another session")
        .omits("unrelated")
        .omits("formatters");
    assert_eq!(contents(), "old|old|new|typed meanwhile|typed afterwards|other");
    in_session("y\\n", "1");
    assert_eq!(contents(), "old|old|old|old|typed afterwards|other");
    in_session("", "1 --yes --force");
    assert_eq!((contents().as_str(), home.has("unrelated.py")), ("old|old|old|old|old|old", true));
}

#[test]
fn ignored_output_and_the_repository_are_not_saved() {
    let home = project(false);
    (0..20).for_each(|number| home.put(&format!("dist/{number}.js"), format!("BUILT {number}")));
    [".git/index.lock", ".env"].iter().for_each(|name| home.put(name, "old"));
    home.agent_runs("rm -rf dist/*1* dist .git/index.lock");
    home.subagent_writes(".env", "new");
    undo(&home, &["--force"]).says("dist: not covered (ignored by git)").omits("1.js");
    assert!(home.read(".env") == "old" && !home.has(".git/index.lock"));
    assert!(home.tree("~/.claude").values().all(|entry| !entry.contains("BUILT")));
}

#[test]
fn what_may_be_the_only_copy_is_never_deleted() {
    for (in_git, as_script) in [(false, false), (true, false), (true, true)] {
        for command in
            ["gzip -c big.csv > big.csv.gz && rm big.csv", "tar cf - dist > dist.tar; rm -r dist"]
        {
            let home = if in_git { project(false) } else { Home::on() };
            home.put("big.csv", vec![b'x'; 11 << 20]);
            (0..if in_git { 1 } else { 1100 })
                .for_each(|number| home.put(&format!("dist/{number}"), ""));
            if as_script && command.contains("dist") {
                home.play(&bash("rm -r dist; make it"), || drop(home.sh(command).succeeds()));
            } else if as_script {
                home.agent_scripts(command);
            } else {
                home.agent_runs(command);
            }
            home.subagent_writes("typed.py", "new");
            undo(&home, &["--force"]).says("it may hold what is left of");
            assert!(
                (home.has("big.csv.gz") || home.has("dist.tar")) && !home.has("typed.py"),
                "{command}"
            );
        }
    }
    for rename in ["mv made.md kept.md", "cat made.md > kept.md; rm made.md"] {
        for home in [Home::on(), project(false)] {
            home.play_whole(&write("made.md"), || home.put("made.md", "agent"), || {});
            home.put("made.md", "agent and user");
            home.agent_runs(rename);
            undo(&home, &[]).says("kept.md");
            assert_eq!(home.read("kept.md"), "agent and user");
        }
    }
    let home = project(false);
    home.agent_runs("mv a.py moved.py");
    undo(&home, &["moved.py"]).says("what is left of a.py");
}

#[test]
fn a_bare_undo_never_slides_back_to_a_good_turn() {
    for home in [Home::on(), project(false)] {
        home.subagent_writes("good.py", "good");
        home.prompt("p1", "run it").passes();
        home.agent_scripts("echo bad > other.py");
        undo(&home, &[]).says("before turn 2").says("Nothing to restore");
        assert_eq!(home.read("good.py"), "good");
    }
    let home = project(false);
    home.subagent_writes("bad.py", "bad");
    home.stop();
    home.prompt("p1", "only test").passes();
    home.agent_scripts("true");
    home.stop();
    undo(&home, &[]).says("before turn 1");
    assert!(!home.has("bad.py"));
}

#[test]
fn worktrees_and_sessions_keep_to_their_own() {
    let mut home = project(false);
    home.sh("git worktree add -q .claude/worktrees/w").succeeds();
    home.set("CLAUDE_PROJECT_DIR", home.project.clone());
    let edit = |home: &Home, session: &str, cwd: &str, name: &str, text: &str| {
        let fields = json!({ "session_id": session, "cwd": home.at(cwd) });
        home.play(&merged(by("executor", write(home.at(name))), &fields), || home.put(name, text));
    };
    let inner = ".claude/worktrees/w/a.py";
    edit(&home, "s2", "", "b.py", "theirs");
    edit(&home, "s1", "", "a.py", "ours");
    edit(&home, "s1", ".claude/worktrees/w", inner, "in the worktree");
    for session in ["s2", "s1"] {
        home.set("CLAUDE_CODE_SESSION_ID", session);
        undo(&home, &[]);
    }
    assert_eq!(
        (home.has("b.py"), home.read("a.py"), home.read(inner)),
        (false, "a\n".into(), "in the worktree".into())
    );
    undo(&home, &["2", "--force"]).says("Nothing to restore");
    home.set("CLAUDE_CODE_SESSION_ID", "s3");
    home.run(&["undo", "--yes"]).fails().says("this session has changed nothing");
    home.set("CLAUDE_CODE_SESSION_ID", "s1");
    home.project = home.at(".claude/worktrees/w");
    undo(&home, &[]);
    assert_eq!(home.read("a.py"), "a\n");
}

#[test]
fn overlapping_sessions_restore_the_right_version() {
    for (arguments, expected) in [(&[][..], "theirs"), (&["1", "--force"], "a\n")] {
        let mut home = project(false);
        home.subagent_writes("first.py", "x");
        home.play(&merged(write("a.py"), &json!({ "session_id": "s2" })), || {
            home.put("a.py", "theirs");
        });
        home.subagent_writes("a.py", "ours");
        home.set("CLAUDE_CODE_SESSION_ID", "s1");
        undo(&home, arguments);
        assert_eq!(home.read("a.py"), expected);
    }
}

#[test]
fn a_turn_that_goes_on_in_the_background_stays_open() {
    let home = project(false);
    home.bash("make it").passes();
    home.hook(&json!({ "hook_event_name": "Stop", "background_tasks": [{ "id": "b" }] })).passes();
    home.put("a.py", "late");
    home.prompt("p1", "next").passes();
    home.put("later.py", "later still");
    home.stop();
    undo(&home, &["1", "--force"]);
    assert!(home.read("a.py") == "a\n" && !home.has("later.py"));
}

#[test]
fn a_repository_that_git_cannot_read_is_logged_and_named_files_are_still_saved() {
    let home = project(false);
    home.put(".git/index", "damaged");
    home.subagent_writes("a.py", "new");
    assert_eq!(home.logged(), ["fail-open undo"]);
    undo(&home, &[]).says("Only files that a call named");
    assert_eq!(home.read("a.py"), "a\n");
}
