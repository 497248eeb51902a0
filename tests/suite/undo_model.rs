//! Random days of work, against a model that knows who changed what. Every content is unique, so a
//! lost or misplaced one shows.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Home, bash, by, finish, merged, start, write};

const NAMES: [&str; 5] = ["a.py", "b.md", "src/c.py", "src/깊은/d.txt", "e f.rs"];
const TREES: [&str; 2] = ["", ".claude/worktrees/w/"];
/// Each session's work tree.
const SESSIONS: [usize; 3] = [0, 0, 1];

type Files = BTreeMap<&'static str, String>;

#[derive(Clone, Copy, PartialEq, Debug)]
enum Author {
    /// A session and its turn.
    Named(usize, usize),
    Unknown,
    Undo,
}

#[derive(Debug)]
struct Change {
    tree: usize,
    name: &'static str,
    from: Option<String>,
    author: Author,
    /// The turns that were open.
    during: Vec<(usize, usize)>,
}

struct Day {
    home: Home,
    random: Rng,
    turns: [usize; 3],
    is_open: [bool; 3],
    /// The files when each session's turn made its first call.
    opened: [Files; 3],
    changes: Vec<Change>,
    story: Vec<String>,
}

impl Day {
    fn files(&self, tree: usize) -> Files {
        let path = |name: &str| format!("{}{name}", TREES[tree]);
        NAMES
            .into_iter()
            .filter(|name| self.home.has(&path(name)))
            .map(|name| (name, self.home.read(&path(name))))
            .collect()
    }

    fn fields(&self, session: usize) -> Value {
        json!({ "session_id": session.to_string(), "cwd": self.home.at(TREES[SESSIONS[session]]) })
    }

    fn record(&mut self, tree: usize, before: &Files, author: Author) {
        let after = self.files(tree);
        for name in NAMES.into_iter().filter(|name| before.get(name) != after.get(name)) {
            let during =
                (0..3).filter(|one| self.is_open[*one]).map(|one| (one, self.turns[one])).collect();
            self.changes.push(Change {
                tree,
                name,
                from: before.get(name).cloned(),
                author,
                during,
            });
        }
    }

    fn act(&mut self, session: usize, is_user: bool) {
        let (tree, text) = (SESSIONS[session], format!("text {}", self.story.len()));
        let (before, picked) = (self.files(tree), self.random.choose_multiple(NAMES, 2));
        let (name, other) = (picked[0], picked[1]);
        let put = format!("mkdir -p src/깊은; echo '{text}' > '{name}'");
        let moved = if before.contains_key(name) {
            format!("mkdir -p src/깊은; mv '{name}' '{other}'")
        } else {
            put.clone()
        };
        let kind = self.random.usize(..if is_user { 3 } else { 8 });
        let command = match kind {
            0 | 3 => put,
            1 => format!("rm -f '{name}'"),
            2 => moved,
            4 => "git reset -q --hard".to_owned(),
            5 => "git clean -qfd".to_owned(),
            6 => "git add -A; git commit -qm more; true".to_owned(),
            _ => format!("{put}; rm -f '{other}'"),
        };
        let is_named = !is_user && (kind == 3 || (kind < 3 && self.random.bool()));
        self.story.push(format!("{session} user={is_user} named={is_named}: {command}"));
        let run = || drop(self.home.sh(&format!("cd './{}'; {command}", TREES[tree])));
        if is_user {
            run();
        } else {
            let call = if kind == 3 {
                write(name)
            } else {
                bash(if is_named { &command } else { "make it" })
            };
            self.home.play_whole(&merged(by("executor", call), &self.fields(session)), run, || {});
            if !std::mem::replace(&mut self.is_open[session], true) {
                self.opened[session] = before.clone();
            }
        }
        self.record(
            tree,
            &before,
            if is_named { Author::Named(session, self.turns[session]) } else { Author::Unknown },
        );
    }

    fn end_turn(&mut self, session: usize) {
        self.story.push(format!("{session} stops"));
        for event in ["Stop", "UserPromptSubmit"] {
            self.home
                .hook(&merged(
                    self.fields(session),
                    &json!({ "hook_event_name": event, "prompt": "next" }),
                ))
                .succeeds();
        }
        self.turns[session] += 1;
        self.is_open[session] = false;
    }

    fn run_undo(&self, session: usize, force: bool) -> String {
        let mut command = self.home.command(&self.home.binary);
        command
            .current_dir(self.home.at(TREES[SESSIONS[session]]))
            .env("CLAUDE_CODE_SESSION_ID", session.to_string());
        let outcome =
            finish(start(command.args(["undo", "--yes"]).args(force.then_some("--force")), ""));
        outcome.stdout + &outcome.stderr
    }

    fn assert_nothing_is_lost(&self, before: &Files, after: &Files, context: &str) {
        let saved: BTreeSet<String> = self
            .home
            .tree("~/.claude/fable/undo/blobs")
            .into_keys()
            .skip(1)
            .map(|blob| self.home.read(&format!("~/{blob}")))
            .collect();
        assert!(
            before
                .values()
                .all(|text| after.values().any(|one| one == text) || saved.contains(text)),
            "{context}"
        );
    }

    /// Ends the session's turn and takes it back. Returns how many files that restored.
    fn undo(&mut self, session: usize) -> usize {
        let (tree, turn, force) = (SESSIONS[session], self.turns[session], self.random.bool());
        self.end_turn(session);
        let is_own = |change: &Change| {
            change.author == Author::Named(session, turn)
                || (change.author == Author::Unknown && change.during.contains(&(session, turn)))
        };
        let of = |name: &str| -> Vec<&Change> {
            self.changes
                .iter()
                .filter(|change| change.tree == tree && change.name == name)
                .skip_while(|change| !is_own(change))
                .collect()
        };
        let (before, elsewhere) = (self.files(tree), self.files(1 - tree));
        let differs = |name: &&str| {
            of(name).iter().all(|change| is_own(change))
                && of(name).first().is_some_and(|first| first.from.as_ref() != before.get(name))
        };
        if !NAMES.iter().any(differs) {
            return 0;
        }
        let said = self.run_undo(session, force);
        let (after, context) = (
            self.files(tree),
            format!("{}\nundo {session} force={force}\n{said}", self.story.join("\n")),
        );
        assert_eq!(self.files(1 - tree), elsewhere, "{context}");
        let (named, apart) = said.split_once("by something unknown").unwrap_or((&said, ""));
        let promised = if force { [named, apart].concat() } else { named.to_owned() };
        for name in NAMES {
            let (changes, was_changed) = (of(name), before.get(name) != after.get(name));
            let verb = if after.contains_key(name) { "restore  " } else { "delete   " };
            let is_promised = |verb: &str| promised.contains(&format!("{verb}{name}"));
            assert!(
                if was_changed {
                    is_promised(verb)
                } else {
                    !is_promised("restore  ") && !is_promised("delete   ")
                },
                "{name} is misreported\n{context}"
            );
            // A version that another session wrote and a script then replaced was never copied.
            let is_uncovered = said.contains(&format!("{name}: not covered"));
            let is_rivals = |change: &Change| {
                change.name == name
                    && matches!(change.author, Author::Named(other, _) if other != session)
            };
            let has_rival = self.changes.iter().any(is_rivals);
            assert!(!is_uncovered || has_rival, "{name} is not covered\n{context}");
            let is_all_named =
                changes.iter().all(|change| change.author == Author::Named(session, turn));
            if let Some(first) = changes
                .first()
                // By force, a rival's change is taken back even where ours came to nothing.
                .filter(|_| {
                    !(force && has_rival && self.opened[session].get(name) == before.get(name))
                })
                .filter(|_| {
                    was_changed
                        || (force
                            && !is_uncovered
                            && self.opened[session].get(name) != before.get(name))
                        || (is_all_named && !said.contains(name))
                })
            {
                assert_eq!(
                    after.get(name),
                    first.from.as_ref(),
                    "{name} is not as it was\n{context}"
                );
            }
            // Unknown changes that cancel out before a call names the file cannot be seen.
            let mut own = changes
                .iter()
                .filter(|change| is_own(change))
                .skip_while(|change| change.author == Author::Unknown)
                .peekable();
            let is_only_ours = own.peek().is_some_and(|named| named.from == changes[0].from)
                && own.all(|change| change.author != Author::Unknown);
            assert!(
                force || !was_changed || (is_only_ours && !changes.is_empty()),
                "{name} was not ours\n{context}"
            );
        }
        self.story.push(format!("undo {session} force={force}"));
        self.record(tree, &before, Author::Undo);
        self.assert_nothing_is_lost(&before, &after, &context);
        if after != before && self.random.bool() {
            let said = self.run_undo(session, false);
            assert_eq!(self.files(tree), before, "it does not come back\n{context}\n{said}");
            self.story.push("redo".to_owned());
            self.record(tree, &after, Author::Undo);
        }
        NAMES.iter().filter(|name| before.get(*name) != after.get(*name)).count()
    }
}

#[test]
fn no_content_is_lost_and_nothing_is_misreported() {
    let mut restored = 0;
    for seed in 0..std::env::var("FABLE_TEST_SEEDS").map_or(12, |seeds| seeds.parse().unwrap()) {
        let home = Home::in_git(&[
            (NAMES[0], "first a\n"),
            (NAMES[2], "first c\n"),
            (".gitignore", ".claude"),
        ]);
        home.sh("git worktree add -q .claude/worktrees/w").succeeds();
        let mut day = Day {
            home,
            random: Rng::with_seed(seed),
            turns: [0; 3],
            is_open: [false; 3],
            opened: Default::default(),
            changes: Vec::new(),
            story: vec![format!("seed {seed}")],
        };
        for _ in 0..40 {
            let session = day.random.usize(..3);
            match day.random.usize(..10) {
                0 => day.end_turn(session),
                1 | 2 => restored += day.undo(session),
                kind => day.act(session, kind == 3),
            }
        }
    }
    assert!(restored > 30, "{restored}");
}
