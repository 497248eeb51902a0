//! An edit lands where it was meant, or not at all.

use serde_json::{Value, json};

use crate::support::Home;
use crate::support::provider::*;
use crate::{has, results};

const EDITS: &str = "--solo --approval auto_edit";
const CLASSES: &str = "class UserAdmin:\n    x = 1\n\nclass User:\n    x = 1\n";
const LOOP: &str = "def f():\n    for a in b:\n        go()\n        stop()\n";

fn patch(body: &str) -> (&'static str, Value) {
    ("apply_patch", json!({ "patch": format!("*** Begin Patch\n{body}\n*** End Patch") }))
}

fn read(path: &str) -> (&'static str, Value) {
    ("read", json!({ "path": path }))
}

fn write(path: &str, content: &str) -> (&'static str, Value) {
    ("write", json!({ "path": path, "content": content }))
}

#[test]
fn a_hunk_changes_its_one_place_or_is_refused() {
    let second = Ok("class UserAdmin:\n    x = 1\n\nclass User:\n    x = 2\n");
    let halted = Ok("def f():\n    for a in b:\n        go()\n        halt()\n");
    let methods = "class A:\n  def f():\n    pass\nclass B:\n  def f():\n    pass\n";
    let cases: [(&str, &str, Result<&str, &str>); 18] = [
        (LOOP, "@@\n def f():\n@@\n+    first()", Err("leave out that `@@`")),
        (LOOP, "@@ def f():\n+first()", Err("indented less")),
        ("[a]\nx = 1 \n[b]\nx = 1\n", "@@ [a]\n-x = 1\n+x = 2", Err("fit 2 places")),
        (CLASSES, "@@ class User\n-    x = 1\n+    x = 2", second),
        (CLASSES, "@@\n class User:\n-    x = 1\n+    x = 2", second),
        (CLASSES, "@@ -5,1 +5,1 @@ class User:\n-    x = 1\n+    x = 2", second),
        (CLASSES, "@@\n-    x = 1\n+    x = 2\n*** End of File", second),
        (CLASSES, "@@\n-    x = 1\n+    x = 2", Err("fit 2 places")),
        (CLASSES, "@@ class Use\n-    x = 1\n+    x = 2", Err("there is no line")),
        (CLASSES, "@@ -1,0 +2,1 @@\n+    y = 0", Err("line numbers")),
        (CLASSES, "@@\n-x =\n+y =", Err("nearest match is at line 2")),
        ("class A:\n  a\nclass B:\n  b\n", "@@ class A:\n-  b\n+  c", Err("below `class A:`")),
        (methods, "@@ def f():\n-    pass\n+    go", Err("fit 2 places")),
        (
            methods,
            "@@ class B\n@@ def f\n-    pass\n+    go",
            Ok("class A:\n  def f():\n    pass\nclass B:\n  def f():\n    go\n"),
        ),
        ("  a\na\n", "-a\n+b", Ok("  a\nb\n")),
        (LOOP, "     go()\n-    stop()\n+    halt()", halted),
        (LOOP, "-            stop()\n+            halt()", halted),
        (LOOP, " for a in b:\n go()\n+more()", Err("indented otherwise")),
    ];
    let mut home = Home::new();
    let mut made = Vec::new();
    for (at, (text, hunk, _)) in cases.iter().enumerate() {
        home.put(&format!("{at}.py"), text);
        made.push(patch(&format!("*** Update File: {at}.py\n{hunk}")));
    }
    let results = results(&mut home, EDITS, &made);
    for (at, (text, hunk, wanted)) in cases.iter().enumerate() {
        assert_eq!(
            home.read(&format!("{at}.py")),
            wanted.unwrap_or(text),
            "{hunk}: {}",
            results[at]
        );
        has(&results[at], wanted.err().unwrap_or("Changed"));
    }
}

#[test]
fn an_edit_may_end_a_block_and_start_where_a_word_does() {
    for (text, old, new) in [
        ("if a:\n    go()\n", "go()", "go()\nelse:\n    stop()"),
        ("  if (a) {\n    go();\n  }\n", "go();", "go();\n  } else {\n    stop();"),
        ("def test_old_one():\n", "def test_old_", "def test_new_"),
        ("print('a\\nHello world')\n", "Hello world", "Bye now"),
        ("margin: 10px\n", "margin: 10", "margin: 12"),
    ] {
        let mut home = Home::new();
        home.put("a.py", text);
        results(&mut home, EDITS, &[("edit", json!({ "path": "a.py", "old": old, "new": new }))]);
        assert_eq!(home.read("a.py"), text.replace(old, new));
    }
}

#[test]
fn a_missed_edit_shows_the_nearest_match_and_a_double_one_shows_both() {
    let mut home = Home::new();
    home.put("a.py", CLASSES);
    home.put("b.py", LOOP);
    home.put("c.py", "a\na\na\n");
    let edit = |path: &str, old: &str, new: &str| {
        ("edit", json!({ "path": path, "old": old, "new": new }))
    };
    let made = [
        edit("a.py", "class User :\n    x = 1", "y"),
        edit("a.py", "x = 1", "y"),
        edit("b.py", "        stopp()", "y"),
        edit("b.py", "    stop()", "    stop()\n    more()"),
        edit("c.py", "a\na", "b"),
        edit("b.py", "go()", "go()\nmore()"),
        edit("b.py", "go()\n", ""),
        edit("a.py", "class UserAd", "class B"),
    ];
    let before = home.tree("");
    let results = results(&mut home, EDITS, &made);
    has(&results[0], "nearest match is at line");
    has(&results[1], "at line 2:\n1:class UserAdmin:\n2:    x = 1");
    has(&results[1], "at line 5:\n4:class User:\n5:    x = 1");
    has(&results[2], "at line 4:\n4:        stop()");
    has(&results[3], "indented less");
    has(&results[4], "2 times");
    has(&results[5], "indented less");
    has(&results[6], "indented less");
    has(&results[7], "inside a word");
    assert_eq!(home.tree(""), before);
}

#[test]
fn a_link_and_its_target_are_two_things() {
    let update = "*** Update File: AGENTS.md\n-old\n+new";
    for (body, target, link) in [
        (format!("{update}\n*** Delete File: CLAUDE.md"), "keep\nnew\n", None),
        (format!("*** Delete File: CLAUDE.md\n{update}"), "keep\nnew\n", None),
        (
            "*** Delete File: CLAUDE.md\n*** Add File: CLAUDE.md\n+own".to_owned(),
            "keep\nold\n",
            Some("own\n"),
        ),
        (
            format!("{update}\n*** Update File: CLAUDE.md\n-keep\n+kept"),
            "kept\nnew\n",
            Some("kept\nnew\n"),
        ),
        (format!("{update}\n*** Move to: CLAUDE.md"), "keep\nold\n", Some("keep\nold\n")),
        (
            "*** Update File: CLAUDE.md\n*** Move to: b.md".to_owned(),
            "keep\nold\n",
            Some("keep\nold\n"),
        ),
    ] {
        let mut home = Home::new();
        home.put("AGENTS.md", "keep\nold\n");
        home.link("CLAUDE.md", "AGENTS.md");
        results(&mut home, EDITS, &[patch(&body)]);
        assert_eq!(home.read("AGENTS.md"), target, "{body}");
        assert_eq!(
            home.has("CLAUDE.md").then(|| home.read("CLAUDE.md")).as_deref(),
            link,
            "{body}"
        );
    }
}

#[test]
fn write_never_replaces_text_that_was_not_seen() {
    let mut home = Home::new();
    let long = "a line\n".repeat(3000);
    for name in ["unread", "part", "paged", "edited", "readded"] {
        home.put(name, format!("{name}\n{long}"));
    }
    home.put("wide", "x".repeat(60_000));
    let made = [
        read("part"),
        read("wide"),
        read("paged"),
        ("read", json!({ "path": "paged", "offset": 2001 })),
        ("edit", json!({ "path": "edited", "old": "edited", "new": "changed" })),
        write("own", "one"),
    ];
    results(&mut home, EDITS, &made);
    let names = ["unread", "part", "wide", "edited", "paged", "own"];
    let mut made = names.map(|name| write(name, "new")).to_vec();
    made.push(patch("*** Delete File: readded\n*** Add File: readded\n+new"));
    let results = results(&mut home, &format!("{EDITS} --continue"), &made);
    assert_eq!(
        names.map(|name| home.read(name) == "new"),
        [false, false, false, false, true, true]
    );
    for at in [0, 1, 2, 3, 6] {
        has(&results[at], "have not read");
    }
}

#[test]
fn write_does_not_replace_what_a_parallel_delegate_has_just_written() {
    let both = std::sync::Barrier::new(2);
    let provider = Provider::chatting(move |request| {
        match (request.is_for("opus"), request.messages().len()) {
            (true, 2) => calls(
                &["one", "two"]
                    .map(|task| ("delegate", json!({ "role": "executor", "task": task }))),
            ),
            (false, 2) => {
                both.wait();
                calls(&[write("a.txt", &request.last()[..3])])
            }
            _ => says(request.last()),
        }
    });
    let home = Home::served_by(&provider);
    home.turn("--approval auto_edit");
    let results = provider.results();
    let winner = usize::from(home.read("a.txt") == "two");
    has(&results[winner], "Changed: a.txt +1 -0 (new)");
    has(&results[1 - winner], "Changed: no file");
}

#[test]
fn write_keeps_the_ending_of_each_untouched_line() {
    let mut home = Home::new();
    home.put("a.txt", "a\r\nb\nc\nd\r\ne\n");
    let new = write("a.txt", "a\nnew\nc\nd\ne\n");
    has(&results(&mut home, EDITS, &[read("a.txt"), new.clone()])[1], "before you had read");
    results(&mut home, &format!("{EDITS} --continue"), &[new]);
    assert_eq!(home.read("a.txt"), "a\r\nnew\nc\nd\r\ne\n");
}

#[test]
fn a_change_that_undo_could_not_save_is_not_made_unasked() {
    let mut home = Home::new();
    home.put("a.txt", "only copy");
    home.put("~/.config/fable/undo", "in the way");
    let made = [
        ("edit", json!({ "path": "a.txt", "old": "only", "new": "no" })),
        ("bash", json!({ "command": "rm a.txt" })),
    ];
    for result in results(&mut home, "--solo --approval yolo", &made) {
        has(&result, "undo could not save");
    }
    assert_eq!(home.read("a.txt"), "only copy");
}

#[test]
fn a_kill_in_the_middle_of_a_write_leaves_no_temp_file_for_good() {
    let provider =
        Provider::scripted([call("edit", json!({ "path": "a.txt", "old": "first", "new": "1" }))]);
    let home = Home::served_by(&provider);
    let text = format!("first\n{}", "line\n".repeat(200_000));
    home.put("a.txt", &text);
    home.configure_agent("[undo]\nenabled = false\n");
    let before = home.tree("");
    // Writing past this size ends the process with a signal.
    let agent = home.agent_command(&[]).get_program().to_str().unwrap().to_owned();
    home.sh(&format!("ulimit -c 0; ulimit -f 400; exec '{agent}' {EDITS} go"));
    assert_eq!(home.read("a.txt"), text);
    assert_eq!(home.tree("").len(), before.len() + 1);
    home.turn("");
    assert_eq!(home.tree(""), before);
}
