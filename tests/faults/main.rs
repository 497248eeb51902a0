//! Kills fable at each write, fills its disk, and takes away its permissions, locks and output.
//!
//! Faults are injected by `strace`, so the binary under test is the one that ships.

#[path = "../support/mod.rs"]
mod support;

mod scenarios;

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;

use scenarios::{SCENARIOS, Scenario};
use support::{Home, Outcome, finish, start};

/// With `?`, strace accepts a name that this processor's kernel does not have.
const WRITES: [&str; 10] = [
    "write",
    "pwrite64",
    "fsync",
    "fchmod",
    "?rename,?renameat",
    "?symlink,?symlinkat",
    "?unlink",
    "unlinkat",
    "?mkdir,?mkdirat",
    "?rmdir",
];

/// The files that belong to the user or that the client reads; not fable's private bookkeeping.
fn user_files(home: &Home) -> BTreeMap<String, String> {
    let private =
        ["/state", "/undo", "/backups", "log.jsonl", "install.json", ".gitignore", "trace"];
    let mut files = home.tree("~/");
    files.retain(|name, entry| {
        !entry.starts_with('4') && !private.iter().any(|part| name.contains(part))
    });
    files
}

impl Scenario {
    fn run(&self, home: &Home) -> Outcome {
        home.pipe(self.arguments, (self.input)(home))
    }

    fn outcome_without_faults(&self) -> (BTreeMap<String, String>, i32) {
        let home = (self.prepare)();
        let code = self.run(&home).code;
        (user_files(&home), code)
    }

    /// After a fault, every file is wholly old or wholly new, and a rerun finishes the job.
    fn assert_recovers(
        &self,
        home: &Home,
        old: &BTreeMap<String, String>,
        (new, code): &(BTreeMap<String, String>, i32),
        context: &str,
    ) {
        let now = user_files(home);
        // With no room, `fable off` empties the switch and drops the link, which also means off.
        let is_off_without_room = |name: &str| {
            context.starts_with("toggle with error=ENOSPC")
                && now.get(name).is_none_or(|entry| entry.ends_with(' '))
        };
        for name in old
            .keys()
            .chain(now.keys())
            .filter(|name| !name.ends_with(".tmp") && !is_off_without_room(name))
        {
            assert!(
                now.get(name) == old.get(name) || now.get(name) == new.get(name),
                "{context}: {name} is torn: {:?}",
                now.get(name)
            );
        }
        let rerun = self.run(home);
        assert_eq!((rerun.code, &user_files(home)), (*code, new), "{context}: {rerun:?}");
        (self.afterwards)(home);
    }

    /// The hook passes or denies on purpose; a command succeeds, or fails with a message.
    fn assert_ends_well(&self, outcome: &Outcome, clean_code: i32, context: &str) {
        let allowed = if self.arguments == ["hook"] { [0, clean_code] } else { [0, 1] };
        assert!(
            allowed.contains(&outcome.code) && !outcome.stderr.contains("panicked"),
            "{context}: {outcome:?}"
        );
    }
}

/// Runs each scenario once for every occurrence of every write, with `fault` from that one on.
fn inject_everywhere(fault: &str, onwards: &str, check: impl Fn(&Scenario, &Outcome, i32, &str)) {
    for scenario in SCENARIOS {
        let (expected, mut injected) = (scenario.outcome_without_faults(), 0);
        for calls in WRITES {
            for nth in 1.. {
                let home = (scenario.prepare)();
                let (old, context) =
                    (user_files(&home), format!("{} with {fault} at {calls} {nth}", scenario.name));
                let mut strace = home.command("strace");
                strace.arg("-o").arg(home.at("~/trace")).args([
                    "-e",
                    &format!("trace={calls}"),
                    "-e",
                    &format!("inject={calls}:{fault}:when={nth}{onwards}"),
                ]);
                let outcome = finish(start(
                    strace.arg(&home.binary).args(scenario.arguments),
                    (scenario.input)(&home),
                ));
                if !["INJECTED", "killed by"].iter().any(|sign| home.read("~/trace").contains(sign))
                {
                    break;
                }
                check(scenario, &outcome, expected.1, &context);
                scenario.assert_recovers(&home, &old, &expected, &context);
                injected += 1;
            }
        }
        println!("{}: {injected} faults", scenario.name);
        assert!(injected >= 3, "{}: strace injected nothing", scenario.name);
    }
}

#[test]
fn killed_at_each_write() {
    inject_everywhere("signal=KILL", "", |_, outcome, _, context| {
        assert_eq!(outcome.code, -1, "{context}");
    });
}

#[test]
fn the_disk_fills_at_each_write() {
    inject_everywhere("error=ENOSPC", "+", Scenario::assert_ends_well);
}

#[test]
fn a_killed_undo_is_taken_back_by_another() {
    for nth in 1..=3 {
        let home = scenarios::edited_project();
        let before = home.tree("");
        let inject = format!("inject=?rename,?renameat:signal=KILL:when={nth}");
        assert_eq!(
            finish(start(
                home.command("strace")
                    .args(["-e", &inject])
                    .arg(&home.binary)
                    .args(["undo", "--yes"]),
                ""
            ))
            .code,
            -1
        );
        let had_begun = home.read("b.py") == "old";
        home.run(&["undo", "--yes"]).succeeds().omits("skip");
        // One that changed nothing is simply done again.
        if !had_begun {
            assert_eq!((home.read("a.py").as_str(), home.has("new.py")), ("old", false));
            home.run(&["undo", "--yes"]).succeeds().omits("skip");
        }
        assert_eq!(home.tree(""), before);
    }
}

#[test]
fn read_only_folders() {
    const NOBODY: u32 = 65534;
    for scenario in SCENARIOS {
        let (expected, home) = (scenario.outcome_without_faults(), (scenario.prepare)());
        let old = user_files(&home);
        let folders: Vec<String> = home
            .tree("~/")
            .into_iter()
            .filter(|(_, entry)| entry.starts_with('4'))
            .map(|(name, _)| format!("~/{name}"))
            .collect();
        // Root ignores permissions, so then a copy that anyone can reach runs as nobody.
        let mut tools = Home::new();
        tools.use_binary_at("~/fable");
        [&tools, &home].iter().for_each(|home| home.chmod("~/..", 0o755));
        folders.iter().for_each(|folder| home.chmod(folder, 0o555));
        let mut command = home.command(&tools.binary);
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        let outcome = finish(start(command.args(scenario.arguments), (scenario.input)(&home)));
        folders.iter().for_each(|folder| home.chmod(folder, 0o755));
        scenario.assert_ends_well(&outcome, expected.1, scenario.name);
        assert!(
            scenario.arguments == ["hook"] || outcome.code == 1,
            "{}: {outcome:?}",
            scenario.name
        );
        assert_eq!(user_files(&home), old, "{}", scenario.name);
        scenario.assert_recovers(&home, &old, &expected, scenario.name);
    }
}

#[test]
fn held_locks() {
    std::thread::scope(|scope| {
        for scenario in SCENARIOS {
            scope.spawn(move || {
                let (expected, home) = (scenario.outcome_without_faults(), (scenario.prepare)());
                let old = user_files(&home);
                let lockable = [
                    "~/.claude",
                    "~/.codex",
                    "~/.claude/fable/undo",
                    "~/.claude/fable/state/s1.json",
                ];
                let held: Vec<_> = lockable
                    .iter()
                    .filter_map(|name| std::fs::File::open(home.at(name)).ok())
                    .collect();
                held.iter().for_each(|file| file.lock().unwrap());
                let outcome = scenario.run(&home);
                held.iter().for_each(|file| file.unlock().unwrap());
                if scenario.arguments == ["hook"] {
                    assert_eq!(outcome.code, expected.1, "{}", scenario.name);
                    home.run(&["log"]).says("holds its lock");
                } else {
                    outcome.fails().says("holds its lock");
                }
                assert_eq!(user_files(&home), old, "{}", scenario.name);
                scenario.assert_recovers(&home, &old, &expected, scenario.name);
            });
        }
    });
}

#[test]
fn closed_or_full_output_and_no_home() {
    for (scenario, fault) in SCENARIOS.iter().flat_map(|scenario| {
        ["exec >&- 2>&-", "exec >/dev/full 2>&1", "unset HOME"].map(|fault| (scenario, fault))
    }) {
        let (expected, home) = (scenario.outcome_without_faults(), (scenario.prepare)());
        let (old, context) = (user_files(&home), format!("{} after `{fault}`", scenario.name));
        let mut shell = home.command("sh");
        shell
            .args(["-c", &format!("{fault}; exec \"$@\""), "-"])
            .arg(&home.binary)
            .args(scenario.arguments);
        scenario.assert_ends_well(
            &finish(start(&mut shell, (scenario.input)(&home))),
            expected.1,
            &context,
        );
        scenario.assert_recovers(&home, &old, &expected, &context);
    }
}

#[test]
fn the_switch_goes_off_on_a_full_disk() {
    let home = support::Home::installed(&["--on"]);
    let inject = "inject=?symlink,?symlinkat,?rename,?renameat,fsync:error=ENOSPC";
    finish(start(
        home.command("strace").args(["-o", "/dev/null", "-e", inject]).arg(&home.binary).arg("off"),
        "",
    ))
    .succeeds();
    home.bash("echo 1 > a.py").passes();
    assert!(!home.has("~/.claude/fable/active.md"));
    home.run(&["on"]).succeeds();
    home.run(&["status"]).succeeds();
}

#[test]
fn one_file_that_cannot_be_written_does_not_stop_an_undo() {
    let home = scenarios::edited_project();
    let inject = "inject=?rename,?renameat:error=EACCES:when=2";
    finish(start(
        home.command("strace")
            .args(["-o", "/dev/null", "-e", inject])
            .arg(&home.binary)
            .args(["undo", "--yes"]),
        "",
    ))
    .fails()
    .says("failed   b.py");
    assert_eq!(
        (home.read("a.py").as_str(), home.read("b.py").as_str(), home.has("new.py")),
        ("old", "new", false)
    );
}
