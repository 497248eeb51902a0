//! A project that is a git work tree, and turns played in it as the client plays them.

use serde_json::{Value, json};

use super::{Home, bash, by, merged};

impl Home {
    pub fn in_git(files: &[(&str, &str)]) -> Self {
        let mut home = Self::on();
        for name in
            ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"]
        {
            home.set(name, "t");
        }
        files.iter().for_each(|(name, text)| home.put(name, text));
        home.sh("git init -q -b main && git -c core.safecrlf=false add -A && git commit -q --allow-empty -m first")
            .succeeds();
        home
    }

    /// A subagent's command, really run.
    pub fn agent_runs(&self, command: &str) {
        self.play(&by("executor", bash(command)), || {
            assert_eq!(self.sh(command).code, 0, "{command}");
        });
    }

    /// A command whose effects fable cannot read.
    pub fn agent_scripts(&self, script: &str) {
        self.play(&bash("make it"), || assert_eq!(self.sh(script).code, 0, "{script}"));
    }

    pub fn stop(&self) {
        self.hook(&json!({ "hook_event_name": "Stop" })).passes();
    }

    /// Like `play`, with the user's own hook after the call, and then the end of the round trip.
    pub fn play_whole(&self, call: &Value, change: impl FnOnce(), users_hook: impl FnOnce()) {
        let call =
            merged(call.clone(), &json!({ "tool_use_id": format!("t{}", fastrand::u64(..)) }));
        self.play(&call, change);
        users_hook();
        self.hook(&merged(
            call.clone(),
            &json!({ "hook_event_name": "PostToolBatch", "tool_calls": [call] }),
        ))
        .succeeds();
    }

    /// The project's files, without the repository.
    pub fn work_tree(&self) -> std::collections::BTreeMap<String, String> {
        self.tree("").into_iter().filter(|(name, _)| !name.contains("/.git/")).collect()
    }
}
