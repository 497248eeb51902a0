//! Random days of work, against a model that knows who changed what. It compares whole trees, and every
//! content is unique, so a lost or misplaced one shows.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Home, bash, by, code, edit, finish, merged, start, write};

const NAMES: [&str; 8] =
    ["a.py", "b.md", "src", "src/c.py", "src/깊은/d.txt", "e f.rs", "x.log", ".env"];
const TREES: [&str; 2] = ["", ".claude/worktrees/w/"];
/// Each session's work tree.
const SESSIONS: [usize; 3] = [0, 0, 1];
const SHARED: &str = "shared.py";

/// The mode and contents of each file, link and folder.
type Tree = BTreeMap<String, String>;
/// A session and its turn.
type Turn = (usize, usize);

#[derive(Clone, Copy, PartialEq, Debug)]
enum Author {
    Named(Turn),
    Unknown,
    Undo,
}

#[derive(Clone, Copy, PartialEq, Debug)]
enum Answer {
    Yes,
    SecondYes,
    Force,
}

struct Change {
    name: String,
    from: Option<String>,
    to: Option<String>,
    author: Author,
}

/// An open turn: the tree at its first call, and all that has happened there since.
struct Record {
    opened: Tree,
    changes: Vec<Change>,
}

struct Day {
    home: Home,
    random: Rng,
    turns: [usize; 3],
    records: [Option<Record>; 3],
    story: Vec<String>,
}

fn is_folder(entry: Option<&String>) -> bool {
    entry.is_some_and(|entry| entry.starts_with('4'))
}

fn is_ignored(name: &str) -> bool {
    name.starts_with("x.log") || name.starts_with(".env")
}

fn differing<'t>(one: &'t Tree, other: &'t Tree) -> BTreeSet<&'t String> {
    one.keys().chain(other.keys()).filter(|name| one.get(*name) != other.get(*name)).collect()
}

impl Day {
    fn tree(&self, tree: usize) -> Tree {
        let top = format!("project/{}", TREES[tree]);
        let is_own = |name: &str| !matches!(name.split('/').next(), Some(".git" | ".claude" | ""));
        let all = self.home.tree(TREES[tree]).into_iter();
        all.filter_map(|(name, entry)| Some((name.strip_prefix(&top)?.to_owned(), entry)))
            .filter(|(name, _)| is_own(name))
            .collect()
    }

    fn fields(&self, session: usize) -> Value {
        json!({ "session_id": session.to_string(), "cwd": self.home.at(TREES[SESSIONS[session]]) })
    }

    fn send(&self, session: usize, event: &str, call: &Value) {
        let fields = merged(self.fields(session), &json!({ "hook_event_name": event }));
        self.home.hook(&merged(call.clone(), &fields)).succeeds();
    }

    fn record(&mut self, tree: usize, before: &Tree, author: Author) {
        let after = self.tree(tree);
        for (record, _) in self.records.iter_mut().zip(SESSIONS).filter(|(_, own)| *own == tree) {
            let Some(record) = record else { continue };
            record.changes.extend(differing(before, &after).into_iter().map(|name| Change {
                name: name.clone(),
                from: before.get(name).cloned(),
                to: after.get(name).cloned(),
                author,
            }));
        }
    }

    /// Returns the tree as it is.
    fn open(&mut self, session: usize) -> Tree {
        let now = self.tree(SESSIONS[session]);
        self.records[session].get_or_insert(Record { opened: now.clone(), changes: Vec::new() });
        now
    }

    fn act(&mut self, session: usize, is_user: bool) {
        let tree = SESSIONS[session];
        let before = if is_user { self.tree(tree) } else { self.open(session) };
        let picked = self.random.choose_multiple(NAMES, 2);
        let [name, other] = [picked[0], picked[1]];
        let text = format!("text {}", self.story.len());
        let put = format!("mkdir -p src/깊은; echo '{text}' > '{name}'");
        // The reader of commands follows a link that the command itself removes.
        let is_link = before.get(name).is_some_and(|entry| entry.contains("-> "));
        let kind = self.random.usize(..if is_user { 8 } else { 13 });
        let command = match kind {
            2 => format!("rm -rf '{name}'"),
            3 => format!("mv '{name}' '{other}'"),
            4 if !is_link => {
                format!("rm -rf '{name}'; mkdir -m 700 '{name}'; echo '{text}' > '{name}/in'")
            }
            5 if !is_link => format!("rm -rf '{name}'; echo '{text}' > '{name}'"),
            6 => format!("rm -rf '{name}'; ln -s nowhere/{} '{name}'", self.story.len()),
            7 => format!("chmod 750 '{name}'"),
            9 => "git reset -q --hard".to_owned(),
            10 => "git clean -qfd".to_owned(),
            11 => "git add -A; git commit -qm more".to_owned(),
            12 => format!("{put}; rm -f '{other}'"),
            _ => put,
        };
        let is_named = !is_user && (kind == 8 || (kind < 8 && self.random.usize(..3) > 0));
        self.story.push(format!("{session} user={is_user} named={is_named}: {command}"));
        let run = || drop(self.home.sh(&format!("cd './{}'; {command}", TREES[tree])));
        if is_user {
            run();
        } else {
            let is_write = kind == 8 && before.contains_key("src/깊은");
            let call = if is_write {
                write(name)
            } else {
                bash(if is_named { &command } else { "make it" })
            };
            self.home.play_whole(&merged(by("executor", call), &self.fields(session)), run, || {});
        }
        let turn = (session, self.turns[session]);
        self.record(tree, &before, if is_named { Author::Named(turn) } else { Author::Unknown });
    }

    /// Three agents edit a line each, with their starts, edits and ends in any order.
    fn overlap(&mut self, session: usize) {
        let tree = SESSIONS[session];
        let before = self.open(session);
        let path = format!("{}{SHARED}", TREES[tree]);
        let lines: Vec<String> =
            self.home.read(&path).lines().map(|one| format!("{one}\n")).collect();
        let old = self.random.choose_multiple(lines, 3);
        let mut order = [0, 0, 0, 1, 1, 1, 2, 2, 2];
        self.random.shuffle(&mut order);
        self.story.push(format!("{session} overlaps {order:?}"));
        let mut stages = [0; 3];
        for agent in order {
            let id = format!("{}_{agent}", self.story.len());
            let new = format!("edit_{id} = 1\n");
            let ids = json!({ "agent_id": format!("a{agent}"), "tool_use_id": id });
            let call = merged(by("executor", edit(SHARED, &old[agent], &new)), &ids);
            match stages[agent] {
                0 => self.send(session, "PreToolUse", &call),
                1 => self.home.put(&path, self.home.read(&path).replace(&old[agent], &new)),
                _ => self.send(session, "PostToolUse", &call),
            }
            stages[agent] += 1;
        }
        self.record(tree, &before, Author::Named((session, self.turns[session])));
    }

    fn end_turn(&mut self, session: usize) -> Option<Record> {
        let is_interrupted = self.random.usize(..3) == 0;
        self.story.push(format!("{session} ends, interrupted={is_interrupted}"));
        if !is_interrupted {
            self.send(session, "Stop", &json!({}));
        }
        self.send(session, "UserPromptSubmit", &json!({ "prompt": "next" }));
        self.turns[session] += 1;
        let record = self.records[session].take();
        // Work may still be going on, so the next turn opens at once.
        if is_interrupted && record.is_some() {
            self.open(session);
        }
        record
    }

    fn run_undo(&self, session: usize, answer: Answer) -> String {
        let mut command = self.home.command(&self.home.binary);
        command.current_dir(self.home.at(TREES[SESSIONS[session]]));
        command.env("CLAUDE_CODE_SESSION_ID", session.to_string()).arg("undo");
        match answer {
            Answer::Yes => command.arg("--yes"),
            Answer::SecondYes => &mut command,
            Answer::Force => command.args(["--yes", "--force"]),
        };
        let outcome = finish(start(&mut command, "y\ny\n"));
        outcome.stdout + &outcome.stderr
    }

    /// Ends the session's turn and takes it back. Returns how many paths that restored.
    fn undo(&mut self, session: usize) -> usize {
        let tree = SESSIONS[session];
        let turn = (session, self.turns[session]);
        let Some(record) = self.end_turn(session) else { return 0 };
        let before = self.tree(tree);
        let elsewhere = self.tree(1 - tree);
        // Otherwise a bare undo may rightly mean an earlier turn.
        let is_its_work =
            |name: &&String| !is_ignored(name) && record.of(name).all(|change| change.is_own(turn));
        if !differing(&record.opened, &before).iter().any(is_its_work) {
            return 0;
        }
        let answer = self.random.choice([Answer::Yes, Answer::SecondYes, Answer::Force]).unwrap();
        let said = self.run_undo(session, answer);
        let after = self.tree(tree);
        self.story.push(format!("undo {session} {answer:?}"));
        let context = format!("{}\n{said}", self.story.join("\n"));
        assert_eq!(self.tree(1 - tree), elsewhere, "{context}");
        let outcome = Undone { turn, answer, before: &before, after: &after, said: &said };
        if let Err(fault) = record.judge(&outcome) {
            panic!("{fault}\n{context}");
        }
        self.record(tree, &before, Author::Undo);
        if after != before && self.random.bool() {
            let said = self.run_undo(session, Answer::Yes);
            assert_eq!(self.tree(tree), before, "it does not come back\n{context}\n{said}");
            self.story.push("redo".to_owned());
            self.record(tree, &after, Author::Undo);
        }
        // So that the next turn is numbered after these undos.
        self.send(session, "Stop", &json!({}));
        self.send(session, "UserPromptSubmit", &json!({ "prompt": "next" }));
        self.records[session] = None;
        differing(&before, &after).len()
    }
}

struct Undone<'a> {
    turn: Turn,
    answer: Answer,
    before: &'a Tree,
    after: &'a Tree,
    said: &'a str,
}

impl Change {
    fn is_own(&self, turn: Turn) -> bool {
        self.author == Author::Named(turn) || self.author == Author::Unknown
    }
}

impl Record {
    fn of<'r>(&'r self, name: &'r str) -> impl DoubleEndedIterator<Item = &'r Change> {
        self.changes.iter().filter(move |change| change.name == name)
    }

    fn judge(&self, undone: &Undone) -> Result<(), String> {
        let &Undone { turn, answer, before, after, said } = undone;
        let is_listed = |verb: &str, name: &str| {
            let mut lines =
                said.lines().filter_map(|line| line.strip_prefix(&format!("  {verb:<9}{name}")));
            lines.any(|rest| rest.is_empty() || rest.starts_with(" (") || rest.starts_with(": "))
        };
        for name in differing(before, after) {
            let now = after.get(name);
            if is_folder(now) || (now.is_none() && is_folder(before.get(name))) {
                continue;
            }
            // What another session did first stays. Nothing else from within the turn may come back.
            let left_by_others = self.of(name).filter(|one| !one.is_own(turn));
            let is_from_before = now == self.opened.get(name)
                || left_by_others.into_iter().any(|one| one.to.as_ref() == now);
            let is_owned_up =
                answer == Answer::Force && said.contains(&format!("{name} (the only copy"));
            if !(is_from_before || (is_ignored(name) && is_owned_up)) {
                return Err(format!("{name} never held that before the turn"));
            } else if !is_listed(if now.is_some() { "restore" } else { "delete" }, name) {
                return Err(format!("{name} was changed without a word"));
            } else if answer == Answer::Yes && !self.was_named_since(name, undone) {
                return Err(format!("a plain yes took from {name} what no call wrote"));
            }
        }
        let is_alone = self.changes.iter().all(|change| change.is_own(turn));
        let is_all_named = self.changes.iter().all(|change| change.author == Author::Named(turn));
        let is_all_seen =
            self.changes.iter().all(|one| one.author != Author::Unknown || !is_ignored(&one.name));
        let is_due = is_all_named || (is_alone && is_all_seen && answer == Answer::Force);
        for name in differing(&self.opened, after) {
            let is_file = [&self.opened, after]
                .iter()
                .any(|tree| tree.contains_key(name) && !is_folder(tree.get(name)));
            let is_unseen =
                is_ignored(name) && (name.contains('/') || !self.opened.contains_key(name));
            let is_own = self.of(name).all(|change| change.is_own(turn));
            if is_due {
                return Err(format!("{name} is not as it was"));
            } else if is_file
                && is_own
                && !is_unseen
                && !said.contains(name.split('/').next().unwrap())
            {
                return Err(format!("{name} was left without a word"));
            }
        }
        Ok(())
    }

    /// Whether the turn's own calls lead, with no gap, from what was restored to what was there.
    fn was_named_since(&self, name: &str, undone: &Undone) -> bool {
        let mut state = undone.before.get(name);
        for change in self.of(name).rev().filter(|one| one.author == Author::Named(undone.turn)) {
            if change.to.as_ref() != state {
                return false;
            }
            state = change.from.as_ref();
            if state == undone.after.get(name) {
                return true;
            }
        }
        false
    }
}

#[test]
fn only_what_was_there_comes_back_and_nothing_is_misreported() {
    let number = |name: &str, usual| std::env::var(name).map_or(usual, |one| one.parse().unwrap());
    let mut restored = 0;
    for seed in number("FABLE_TEST_FIRST_SEED", 0)..number("FABLE_TEST_SEEDS", 12) {
        let home = Home::in_git(&[
            ("a.py", "first a\n"),
            ("src/c.py", "first c\n"),
            (SHARED, &code("line", 12)),
            (".gitignore", ".claude\nx.log\n.env\n"),
        ]);
        home.sh("git worktree add -q .claude/worktrees/w; echo KEY > .env").succeeds();
        let story = vec![format!("seed {seed}")];
        let mut day = Day {
            home,
            random: Rng::with_seed(seed),
            turns: [0; 3],
            records: Default::default(),
            story,
        };
        for _ in 0..40 {
            let session = day.random.usize(..3);
            match day.random.usize(..12) {
                0 => drop(day.end_turn(session)),
                1..=3 => restored += day.undo(session),
                4 => day.overlap(session),
                kind => day.act(session, kind == 5),
            }
        }
    }
    assert!(restored > 30, "{restored}");
}
