//! Runs the real binary in a scratch home with an empty environment.

#![allow(dead_code, reason = "each test target uses a part of this")]

mod git;
pub mod history;
pub mod provider;
#[cfg(unix)]
pub mod pty;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

pub const FABLE: &str = "claude-fable-5-2";
pub const OPUS: &str = "claude-opus-5-6";
pub const HAIKU: &str = "claude-haiku-5-5";

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)
}

pub fn json_fixture(name: &str) -> Value {
    serde_json::from_slice(&fs::read(fixture(name)).unwrap()).unwrap()
}

/// Paths given to its methods are relative to the project, or with `~/` to the home folder.
pub struct Home {
    _root: tempfile::TempDir,
    pub path: PathBuf,
    pub project: PathBuf,
    pub binary: PathBuf,
    pub env: BTreeMap<String, String>,
}

impl Home {
    pub fn new() -> Self {
        Self::under(&if cfg!(windows) { std::env::var("TEMP").unwrap() } else { "/tmp".into() })
    }

    pub fn under(parent: &str) -> Self {
        let root = tempfile::Builder::new().prefix("f").tempdir_in(parent).unwrap();
        let real = root.path().canonicalize().unwrap();
        let path = Path::new(real.to_str().unwrap().trim_start_matches(r"\\?\")).join("home");
        let project = path.join("project");
        fs::create_dir_all(&project).unwrap();
        #[cfg(windows)]
        let env = [
            ("USERPROFILE", path.to_str().unwrap()),
            ("SystemRoot", r"C:\Windows"),
            ("TEMP", root.path().to_str().unwrap()),
            ("PATH", r"C:\Windows\System32"),
        ];
        #[cfg(unix)]
        let env = [
            ("HOME", path.to_str().unwrap()),
            ("PATH", "/usr/local/bin:/usr/bin:/bin"),
            ("TZ", "UTC"),
            ("LANG", "C.UTF-8"),
        ];
        let binary = std::env::var_os("FABLE_TEST_BINARY")
            .map_or_else(|| env!("CARGO_BIN_EXE_fable").into(), PathBuf::from);
        Self {
            env: env.iter().map(|(k, v)| ((*k).into(), (*v).into())).collect(),
            _root: root,
            path,
            project,
            binary,
        }
    }

    /// The switch is on, with nothing installed: all that the hook needs.
    pub fn on() -> Self {
        let home = Self::new();
        home.put("~/.claude/.fable-state", "on\n");
        home
    }

    pub fn configured(config: &str) -> Self {
        let home = Self::on();
        home.put("~/.claude/fable/config.toml", config);
        home
    }

    pub fn with_preset(name: &str) -> Self {
        Self::configured(&format!("[gate]\npreset = \"{name}\"\n"))
    }

    pub fn installed(arguments: &[&str]) -> Self {
        Self::new().install(arguments)
    }

    pub fn install(self, arguments: &[&str]) -> Self {
        self.run(&[&["install"], arguments].concat()).succeeds();
        self.run(&["on"]).succeeds();
        self
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<Path>) {
        self.env.insert(name.into(), value.as_ref().to_str().unwrap().into());
    }

    /// Uses a copy of the binary. `cp` makes it, since a file that this process has open for
    /// writing while another thread forks cannot be executed.
    pub fn use_binary_at(&mut self, name: &str) {
        let copy = self.at(name);
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        if cfg!(windows) {
            fs::copy(&self.binary, &copy).unwrap();
        } else {
            assert!(Command::new("cp").arg(&self.binary).arg(&copy).status().unwrap().success());
        }
        self.binary = copy;
    }

    pub fn at(&self, name: &str) -> PathBuf {
        name.strip_prefix("~/").map_or_else(|| self.project.join(name), |rest| self.path.join(rest))
    }

    pub fn put(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.at(name).parent().unwrap()).unwrap();
        fs::write(self.at(name), contents).unwrap();
    }

    #[cfg(unix)]
    pub fn put_program(&self, name: &str, script: &str) {
        self.put(&format!("{name}.text"), script);
        assert!(
            Command::new("cp")
                .arg(self.at(&format!("{name}.text")))
                .arg(self.at(name))
                .status()
                .unwrap()
                .success()
        );
        self.chmod(name, 0o755);
    }

    #[cfg(unix)]
    pub fn link(&self, name: &str, target: impl AsRef<Path>) {
        fs::create_dir_all(self.at(name).parent().unwrap()).unwrap();
        _ = fs::remove_file(self.at(name));
        std::os::unix::fs::symlink(target, self.at(name)).unwrap();
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.at(name)).unwrap();
    }

    #[cfg(unix)]
    pub fn chmod(&self, name: &str, mode: u32) {
        fs::set_permissions(self.at(name), fs::Permissions::from_mode(mode)).unwrap();
    }

    #[cfg(unix)]
    pub fn mode(&self, name: &str) -> u32 {
        fs::metadata(self.at(name)).unwrap().permissions().mode() & 0o777
    }

    pub fn age(&self, name: &str, hours: u64) {
        fs::File::open(self.at(name))
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(hours * 3600))
            .unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.at(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(self.read(name).trim_start_matches('\u{FEFF}')).unwrap()
    }

    pub fn has(&self, name: &str) -> bool {
        self.at(name).symlink_metadata().is_ok()
    }

    /// Every file, link and folder under `name`, with its mode and contents.
    pub fn tree(&self, name: &str) -> BTreeMap<String, String> {
        let entries = walkdir::WalkDir::new(self.at(name)).into_iter().flatten().map(|entry| {
            let contents = fs::read_link(entry.path()).map_or_else(
                |_| fs::read(entry.path()).unwrap_or_default().escape_ascii().to_string(),
                |target| format!("-> {}", target.display()),
            );
            #[cfg(windows)]
            let mode = 0;
            #[cfg(unix)]
            let mode = entry.path().symlink_metadata().unwrap().permissions().mode();
            let name = entry.path().strip_prefix(&self.path).unwrap().display().to_string();
            (name, format!("{mode:o} {contents}").replace(self.path.to_str().unwrap(), "~"))
        });
        entries.collect()
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(&self.project);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn start(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Child {
        start(self.command(&self.binary).args(arguments), input)
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        self.pipe(arguments, "")
    }

    pub fn pipe(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Outcome {
        let earlier = self.failures().len();
        let outcome = finish(self.start(arguments, input));
        let failed_open = self.failures().into_iter().skip(earlier).collect();
        Outcome { rule: (outcome.code == 2).then(|| self.last_denial()), failed_open, ..outcome }
    }

    /// The part of each fail-open in the logs, since that looks like a pass from outside.
    fn failures(&self) -> Vec<String> {
        let mut parts = Vec::new();
        for (variable, usual) in [("CLAUDE_CONFIG_DIR", "~/.claude"), ("CODEX_HOME", "~/.codex")] {
            let log = self.at(self.env.get(variable).map_or(usual, String::as_str));
            let log = log.join("fable/log.jsonl");
            let bytes = if log.is_file() { fs::read(log).unwrap_or_default() } else { Vec::new() };
            let entries =
                bytes.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice::<Value>);
            for entry in entries.filter(|entry| entry["event"] == "fail-open") {
                parts.push(format!("{}: {}", entry["rule"].as_str().unwrap(), entry["detail"]));
            }
        }
        parts
    }

    /// The rule of the latest denial in the log, or nothing if there is no log.
    fn last_denial(&self) -> String {
        let latest = self.log().into_iter().rfind(|entry| entry["event"] == "deny");
        latest.map(|entry| entry["rule"].as_str().unwrap().to_owned()).unwrap_or_default()
    }

    pub fn sh(&self, script: &str) -> Outcome {
        finish(start(self.command("sh").args(["-c", script]), ""))
    }

    /// Sets a key on the first handler that `settings.json` has for an event.
    pub fn set_on_hook(&self, event: &str, key: &str, value: Value) {
        let mut settings = self.json("~/.claude/settings.json");
        settings["hooks"][event][0]["hooks"][0][key] = value;
        self.put("~/.claude/settings.json", settings.to_string());
    }

    /// A hook payload from the main agent, with `fields` laid over the usual ones.
    pub fn payload(&self, fields: &Value) -> Value {
        let usual = json!({ "session_id": "s1", "prompt_id": "p1", "cwd": self.project, "model": FABLE, "hook_event_name": "PreToolUse", "tool_use_id": "t1" });
        merged(usual, fields)
    }

    pub fn hook(&self, fields: &Value) -> Outcome {
        self.pipe(&["hook"], self.payload(fields).to_string())
    }

    pub fn write(&self, name: &str) -> Outcome {
        self.hook(&write(self.at(name)))
    }

    pub fn bash(&self, command: &str) -> Outcome {
        self.hook(&bash(command))
    }

    pub fn prompt(&self, id: &str, text: &str) -> Outcome {
        self.hook(
            &json!({ "hook_event_name": "UserPromptSubmit", "prompt_id": id, "prompt": text }),
        )
    }

    /// The end of a round trip that made these calls.
    pub fn batch(&self, calls: &[Value]) -> Outcome {
        self.hook(&json!({ "hook_event_name": "PostToolBatch", "tool_calls": calls }))
    }

    /// The event and the rule of each line of the log.
    pub fn logged(&self) -> Vec<String> {
        let text = |entry: &Value, key: &str| entry[key].as_str().unwrap().to_owned();
        self.log().iter().map(|entry| text(entry, "event") + " " + &text(entry, "rule")).collect()
    }

    /// Plays a tool call as the client does: the hook, the change itself, then the hook again.
    pub fn play(&self, call: &Value, change: impl FnOnce()) {
        let call = merged(json!({ "tool_use_id": format!("t{}", fastrand::u64(..)) }), call);
        assert_eq!(self.hook(&call).code, 0);
        change();
        self.hook(&merged(call, &json!({ "hook_event_name": "PostToolUse" }))).passes();
    }

    pub fn subagent_writes(&self, name: &str, contents: impl AsRef<[u8]>) {
        self.play(&by("executor", write(self.at(name))), || self.put(name, contents));
    }

    pub fn explain(&self, command: &str) -> Value {
        self.pipe(&["explain", "--json", "-"], command).succeeds().json()
    }

    pub fn log(&self) -> Vec<Value> {
        self.run(&["log", "--json"])
            .succeeds()
            .stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

pub fn merged(mut base: Value, fields: &Value) -> Value {
    base.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    base
}

pub fn tool(name: &str, input: Value) -> Value {
    let mut call = json!({ "tool_name": name });
    call["tool_input"] = input;
    call
}

pub fn write(path: impl AsRef<Path>) -> Value {
    tool("Write", json!({ "file_path": path.as_ref(), "content": "x = 1\n" }))
}

pub fn edit(path: &str, old: &str, new: &str) -> Value {
    tool("Edit", json!({ "file_path": path, "old_string": old, "new_string": new }))
}

/// Distinct lines of code.
pub fn code(name: &str, lines: usize) -> String {
    (0..lines).flat_map(|number| [name.to_owned(), format!("_{number} = {number}\n")]).collect()
}

pub fn write_lines(path: &str, lines: usize) -> Value {
    tool("Write", json!({ "file_path": path, "content": code("value", lines) }))
}

pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

pub fn seconds_ago(seconds: u64) -> String {
    jiff::Timestamp::from_second((now() - seconds).cast_signed()).unwrap().to_string()
}

pub fn bash(command: &str) -> Value {
    tool("Bash", json!({ "command": command }))
}

pub fn by(role: &str, call: Value) -> Value {
    merged(call, &json!({ "agent_id": "a1", "agent_type": role, "model": OPUS }))
}

pub fn start(command: &mut Command, input: impl AsRef<[u8]>) -> Child {
    let mut child = command.spawn().unwrap_or_else(|error| {
        panic!("cannot start {}: {error}", command.get_program().display())
    });
    _ = child.stdin.take().unwrap().write_all(input.as_ref());
    child
}

pub fn finish(child: Child) -> Outcome {
    let output = child.wait_with_output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Outcome {
        code: output.status.code().unwrap_or(-1),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
        rule: None,
        failed_open: Vec::new(),
    }
}

/// Waits for something that another process is about to do.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    for _ in 0..3000 {
        if holds() {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("it never happened");
}

#[derive(Debug)]
pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    /// The rule that a denial was logged under.
    pub rule: Option<String>,
    /// The parts of fable that failed meanwhile, and why.
    pub failed_open: Vec<String>,
}

impl Outcome {
    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert!(self.code == 0 && self.stderr.is_empty(), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn fails(self) -> Self {
        assert_eq!(self.code, 1, "{self:#?}");
        self
    }

    /// A silent pass, with nothing gone wrong.
    #[track_caller]
    pub fn passes(self) {
        assert!(self.failed_open.is_empty(), "{self:#?}");
        assert_eq!(self.succeeds().stdout, "");
    }

    /// A pass because this part of fable could not do its work.
    #[track_caller]
    pub fn fails_open(self, part: &str) -> Self {
        assert!(self.failed_open.iter().any(|one| one.starts_with(part)), "{self:#?}");
        self.succeeds()
    }

    #[track_caller]
    pub fn denies(self, rule: &str) -> Self {
        assert!(self.stderr.starts_with("fable: refused by policy"), "{self:#?}");
        assert_eq!((self.code, self.rule.as_deref()), (2, Some(rule)), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "expected {text:?} in {self:#?}"
        );
        self
    }

    #[track_caller]
    pub fn omits(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "unexpected {text:?} in {self:#?}"
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:#?}"))
    }

    pub fn verdict(&self) -> &'static str {
        // A command that cannot be followed is a verdict of its own, which the case tables expect.
        assert!(self.failed_open.iter().all(|one| one.starts_with("shell-write")), "{self:#?}");
        match self.code {
            2 => "deny",
            0 if self.stdout.contains(r#""permissionDecision":"ask""#) => "ask",
            0 => "pass",
            _ => panic!("{self:#?}"),
        }
    }
}
