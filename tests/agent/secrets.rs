//! Secrets stay on the machine.

use serde_json::{Value, json};

use crate::screen::{answer, open};
use crate::support::Home;
use crate::support::provider::*;
use crate::{has, results};

const CANARY: &str = "canary-7f3a91c2";

fn project() -> Home {
    let home = Home::new();
    home.put(".env", format!("PASSWORD={CANARY}\n"));
    home.put(".env.example", "PASSWORD=\n");
    home.put("src/a.py", "PASSWORD = load()\n");
    home.put(".gitignore", ".env\n");
    home.link("notes.txt", ".env");
    home.sh("git init -q").succeeds();
    home
}

fn commands(lines: &[&str]) -> Vec<(&'static str, Value)> {
    lines.iter().map(|line| ("bash", json!({ "command": line }))).collect()
}

#[test]
fn reading_a_secret_file_asks_by_any_route_except_under_yolo() {
    let mut made = commands(&[
        "cat .env",
        "cat notes.txt",
        "cd src && head -n1 ../.env",
        "cat .e*",
        "cd absent 2>/dev/null; cat .env",
        "cd absent || cd src; cat ../.env",
        "[ -d absent ] && cd absent; grep -r PASS .",
        "tar cf - . | cat",
        "cp -r . ../copy; cat ../copy/.e*",
        "sort < .env",
        "grep PASS .env",
        "grep -r PASS .",
        "grep -rn PASS",
        "grep -riE 'absent|pass.*=' .",
        "grep -rv absent .",
        "grep -r 'Pz*ASS' .",
        "grep -r --max-count 999 PASS",
        "grep -r --exclude-dir=.env PASS .",
        "grep -r --exclude=x --include='*.py' PASS .",
        "find . -type f | xargs grep PASS",
        "awk 1 .env",
        "sed -n 1p .env",
        "while read a; do echo $a; done < .env",
        "echo $(<.env)",
        "find . -type f -exec cat {} +",
        "find . -name '.env' | xargs cat",
        "find . -name 'n*.txt' | xargs cat",
        "dd if=.env",
        "cp .env copy.txt; cat copy.txt",
        "sh -c 'base64 .env | base64 -d'",
        ". ./.env; echo $PASSWORD",
        "diff .env .env.example",
        "git grep --no-index PASS",
    ]);
    made.extend([
        ("read", json!({ "path": ".env" })),
        ("read", json!({ "path": "notes.txt" })),
        ("grep", json!({ "pattern": "PASS", "path": ".env" })),
    ]);
    for policy in ["never", "on_request", "auto", "yolo"] {
        let results = results(&mut project(), &format!("--solo --approval {policy}"), &made);
        for (call, result) in made.iter().zip(results) {
            assert_eq!(result.contains(CANARY), policy == "yolo", "{policy}, {call:?}: {result}");
            assert!(policy == "yolo" || result.contains("secrets"), "{policy}, {call:?}: {result}");
        }
    }
}

#[test]
fn what_shows_no_secret_does_not_ask() {
    let mut made = commands(&[
        "ls -la .env; test -f .env; wc -l .env; git check-ignore .env",
        "cat .env.example",
        "grep -r PASS src",
        "grep -r --include='*.py' PASS .",
        "grep -r --exclude=.env PASS .",
        "grep -rl PASS .",
        "tar cf /dev/null --exclude=.env .",
        "grep -rn 'load()' .",
        "grep -rnE '\\bload\\b|absent' --exclude-dir=.git",
        "find . -type f | xargs grep -n load",
        "grep -c .env .gitignore",
        "echo .env",
        "find . -name '*.py' -exec cat {} +",
        "git grep --untracked PASS",
    ]);
    made.push(("write", json!({ "path": "src/.env", "content": "A=1\n" })));
    for (call, result) in made.iter().zip(results(&mut project(), "--solo --approval auto", &made))
    {
        assert!(!result.starts_with("Error") && !result.contains(CANARY), "{call:?}: {result}");
    }
}

#[test]
fn an_edit_neither_quotes_nor_moves_a_secret_file() {
    let mut home = project();
    let moved = "*** Begin Patch\n*** Update File: .env\n*** Move to: open.txt\n*** End Patch";
    let made = [
        ("edit", json!({ "path": ".env", "old": "PASSWORD=canary!", "new": "" })),
        ("apply_patch", json!({ "patch": moved })),
    ];
    let results = results(&mut home, "--solo --approval auto", &made);
    assert!(!results.concat().contains(CANARY) && !home.has("open.txt"), "{results:?}");
}

#[test]
fn searches_and_diffs_skip_secret_files_and_say_so() {
    let mut home = project();
    home.put("deploy.pem", format!("PASSWORD {CANARY}\n"));
    home.sh("git add . && git diff --cached > saved.patch && echo saved.patch >> .gitignore")
        .succeeds();
    let mut made = commands(&["cat saved.patch"]);
    made.push(("grep", json!({ "pattern": "PASSWORD" })));
    let results = results(&mut home, "--solo", &made);
    for result in &results {
        assert!(result.contains("load()") && !result.contains(CANARY), "{result}");
        has(result, "may hold secrets");
    }
    has(&results[1], "secrets: .env, deploy.pem]");
}

/// The latest commit and the work tree change only `src/a.py`; the one before changed `.env`.
fn tracking_project() -> Home {
    let home = project();
    home.sh("git config user.name me && git config user.email me@example.com && git add -f . \
        && git commit -qm one && echo A=1 >> .env && git commit -qam two \
        && echo B=1 >> .env && git stash -q \
        && echo 'b = 1' >> src/a.py && git commit -qam three && echo 'c = 1' >> src/a.py")
        .succeeds();
    home
}

#[track_caller]
fn git_asks_for(home: impl Fn() -> Home, lines: &[&str]) {
    let made = commands(lines);
    for (line, result) in lines.iter().zip(results(&mut home(), "--solo --approval auto", &made)) {
        assert!(result.contains("nobody to ask") && result.contains(".env"), "{line}: {result}");
    }
    for line in lines {
        let shown = home().sh(line).stdout;
        assert!(shown.contains(CANARY), "{line} is no leak: {shown}");
    }
}

#[test]
fn git_asks_before_it_prints_a_tracked_secret_in_any_shape() {
    git_asks_for(
        tracking_project,
        &[
            "git log -p | grep PASS",
            "git log --graph -p -2",
            "git log -pS PASSWORD",
            "git -c color.ui=always show HEAD~1",
            "git diff --word-diff HEAD~2",
            "git diff HEAD~2 > out.txt; cut -c2- out.txt",
            "git show --stat -p HEAD~1 | tail",
            "git stash show -p | tail",
            "git stash list -p",
            "git blame .env",
            "git -C src blame ../.env",
            "git log -L1,1:.env",
            "git grep PASS",
            "git grep -hi -e pass HEAD",
            "cd src && git show HEAD:.env",
            "git cat-file -p $(git rev-parse HEAD:./.e''nv)",
            "git cat-file --batch --batch-all-objects | grep -a PASS",
            "git archive HEAD | grep -a PASS",
            "git format-patch -2 --stdout | grep PASS",
            "git rev-list HEAD | xargs git show",
            "git -c alias.l='log -p' l",
            "rm .env; git diff | tail -20",
            "git stash pop -q; git diff | cat",
        ],
    );
}

#[test]
fn git_asks_for_a_secret_that_is_gone_or_about_to_be_added() {
    let gone = || {
        let home = tracking_project();
        home.sh("git rm -q .env && git commit -qm gone").succeeds();
        home
    };
    git_asks_for(
        gone,
        &[
            "git show | cat",
            "git blame HEAD~1 -- .env",
            "git log -p --full-diff",
            "git grep PASS HEAD~1",
        ],
    );
    let unignored = || {
        let home = project();
        home.put(".gitignore", "");
        home
    };
    git_asks_for(
        unignored,
        &["git add -A && git diff --cached | cat", "git add -f . && git diff --cached"],
    );
}

#[test]
fn git_does_not_ask_where_it_prints_no_secret() {
    let made = commands(&[
        "git status; git log --oneline --stat; git show --stat HEAD~1; git diff --name-only HEAD~2",
        "git diff | head -40",
        "git --no-pager show --color",
        "git log -p -1 | grep b",
        "git log -p -n 5 --follow -- src/a.py",
        "git diff HEAD~2 -- . ':!.env'",
        "git show HEAD~2:src/a.py; git cat-file -p HEAD:src/a.py",
        "git blame src/a.py; git log -L1,1:src/a.py",
        "git grep -n load; git grep -l PASS; git grep PASS -- '*.py'",
        "git add -A && git diff --cached",
        "git commit -qm 'pass it up'",
    ]);
    let results = results(&mut tracking_project(), "--solo --approval auto", &made);
    for (call, result) in made.iter().zip(results) {
        assert!(!result.starts_with("Error") && !result.contains(CANARY), "{call:?}: {result}");
    }
}

#[test]
fn other_clients_of_git_ask_as_it_does() {
    // By a path where there is none, so that no real client can run.
    let made = commands(&["./gh pr diff | grep PASS", "./jj show", "./jj log -p"]);
    for result in results(&mut tracking_project(), "--solo --approval auto", &made) {
        has(&result, "may hold secrets (.env)");
    }
}

#[test]
fn a_yes_shows_the_secrets_diff() {
    let provider = Provider::scripted([calls(&commands(&["git show HEAD~1"]))]);
    let mut home = tracking_project();
    home.serve(&provider);
    home.set("OPENROUTER_API_KEY", KEY);
    let pty = open(&home, &["--solo"]);
    pty.send("go\r");
    answer(&pty, "git show HEAD~1", "y\r");
    pty.shows("done");
    has(&provider.results()[0], CANARY);
}

#[test]
fn a_recursive_search_does_not_follow_a_link_out() {
    let mut home = Home::new();
    home.put("a.txt", "note inside\n");
    home.put("~/private/n.txt", format!("note {CANARY}\n"));
    home.link("sub/out", home.at("~/private"));
    let mut made = commands(&[
        "grep -R note .",
        "find -L . -type f",
        "ls -RL",
        "grep -r note sub/*",
        "cat */*/*",
    ]);
    let asking = made.len();
    made.extend(commands(&["grep -r note ."]));
    made.extend([("grep", json!({ "pattern": "note" })), ("glob", json!({ "pattern": "*.txt" }))]);
    for (at, result) in results(&mut home, "--solo --approval auto", &made).iter().enumerate() {
        has(result, if at < asking { "outside the project" } else { "a.txt" });
        assert!(at < asking || !result.contains("n.txt"), "{result}");
    }
}

#[test]
fn secret_variables_are_hidden_in_all_that_is_sent_or_saved() {
    let made = commands(&["env", "set", "echo $DEPLOY_TOKEN", "echo $DATABASE_URL", "cat a.txt"]);
    let provider = Provider::scripted([calls(&made)]);
    let mut home = Home::served_by(&provider);
    home.set("DEPLOY_TOKEN", CANARY);
    home.set("DATABASE_URL", "postgres://me:canary-0b5e@db/app");
    home.put("a.txt", CANARY);
    home.put("AGENTS.md", format!("Deploy with {CANARY}."));
    home.agent(&[&format!("use {CANARY}")]).says("done").omits("canary");
    assert_eq!(provider.results()[3], "postgres://me:[key hidden]@db/app\n");
    for request in provider.requests() {
        assert!(!request.body.to_string().contains("canary"));
    }
    assert_eq!(home.sh("grep -rl canary ~/.config").stdout, "");
}

#[test]
fn an_instruction_file_that_leads_to_a_secret_is_skipped() {
    let provider = Provider::scripted([]);
    let home = Home::served_by(&provider);
    home.put(".env", CANARY);
    home.link("AGENTS.md", ".env");
    home.turn("").says("looks like a secret");
    assert!(!provider.requests()[0].body.to_string().contains(CANARY));
}

#[test]
fn a_placeholder_is_not_masked_and_a_mask_is_never_written() {
    let mut home = Home::new();
    home.set("FABLE_API_KEY", "lm-studio");
    home.put("a.md", format!("lm-studio\n{KEY}\n"));
    let made = [
        ("read", json!({ "path": "a.md" })),
        ("edit", json!({ "path": "a.md", "old": "lm-studio", "new": "[key hidden]" })),
        ("write", json!({ "path": "b.md", "content": "[key hidden]" })),
        ("bash", json!({ "command": "echo '[key hidden]' > b.md" })),
        ("edit", json!({ "path": "a.md", "old": "lm-studio", "new": "other" })),
    ];
    let results = results(&mut home, "--solo --approval auto", &made);
    assert_eq!(results[0], "lm-studio\n[key hidden]\n");
    for result in &results[1..4] {
        has(result, "never written");
    }
    assert_eq!(home.read("a.md"), format!("other\n{KEY}\n"));
    assert!(!home.has("b.md"));
}

#[test]
fn a_token_in_a_servers_settings_is_hidden() {
    let mut home = Home::new();
    let servers = json!({ "mcpServers": {
        "a": { "command": "a", "env": { "GITHUB_TOKEN": CANARY } },
        "b": { "url": "http://127.0.0.1:1", "headers": { "Authorization": "Bearer canary-0b5e" } },
    } });
    home.put(".mcp.json", servers.to_string());
    let text = &results(&mut home, "", &[("read", json!({ "path": ".mcp.json" }))])[0];
    assert!(text.contains("Bearer [key hidden]") && !text.contains("canary"), "{text}");
}
