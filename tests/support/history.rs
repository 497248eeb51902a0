//! Writes a main agent's transcript, with a context that grows as a real one does.

use serde_json::{Value, json};

use super::{FABLE, Home, bash, merged};

pub struct History {
    pub model: &'static str,
    pub context: u64,
    pub time: i64,
    name: String,
    lines: Vec<Value>,
    cached: u64,
}

impl History {
    pub fn new(name: &str) -> Self {
        Self {
            model: FABLE,
            context: 20_000,
            time: 1_770_000_000,
            name: name.to_owned(),
            lines: Vec::new(),
            cached: 0,
        }
    }

    pub fn line(&mut self, line: Value) -> &mut Self {
        self.time += 5;
        let time = jiff::Timestamp::from_second(self.time).unwrap();
        self.lines.push(merged(
            line,
            &json!({ "timestamp": time, "cwd": "/p/app", "sessionId": self.name }),
        ));
        self
    }

    pub fn prompt(&mut self, text: &str) -> &mut Self {
        self.line(json!({ "type": "user", "message": { "content": text } }))
    }

    pub fn hook_says(&mut self, text: &str) -> &mut Self {
        self.line(json!({ "type": "attachment", "attachment": { "type": "hook_additional_context", "content": [text] } }))
    }

    /// Long enough for the cache to expire.
    pub fn pause(&mut self) -> &mut Self {
        (self.time, self.cached) = (self.time + 7200, 0);
        self
    }

    fn reply(&mut self, block: Value) -> &mut Self {
        let written = self.context - self.cached;
        let usage = json!({ "output_tokens": 100, "cache_read_input_tokens": self.cached, "cache_creation_input_tokens": written, "cache_creation": { "ephemeral_1h_input_tokens": written } });
        (self.cached, self.context) = (self.context, self.context + 100);
        let id = format!("{}-{}", self.name, self.lines.len());
        self.line(json!({ "type": "assistant", "message": { "id": id, "model": self.model, "content": vec![block], "usage": usage } }))
    }

    pub fn answer(&mut self) -> &mut Self {
        self.reply(json!({ "type": "text", "text": "word ".repeat(60) }))
    }

    pub fn call(&mut self, call: &Value, result: &str) -> &mut Self {
        let id = format!("t{}", self.lines.len());
        self.reply(json!({ "type": "tool_use", "id": id, "name": call["tool_name"], "input": call["tool_input"] }));
        self.context += result.len() as u64 / 3;
        let result = json!({ "type": "tool_result", "tool_use_id": id, "content": result, "is_error": result.contains("hook error") });
        self.line(json!({ "type": "user", "message": { "content": [result] } }))
    }

    pub fn work(&mut self, round_trips: usize) -> &mut Self {
        (0..round_trips).for_each(|_| _ = self.call(&bash("make test"), &"x".repeat(6000)));
        self
    }

    pub fn save(&self, home: &Home) {
        self.save_as(home, &self.name);
    }

    pub fn save_as(&self, home: &Home, name: &str) {
        let text: String =
            self.lines.iter().flat_map(|line| [line.to_string(), "\n".into()]).collect();
        home.put(&format!("~/.claude/projects/-p-app/{name}.jsonl"), text);
    }
}

/// Has Claude Code's file show a subscription whose week began at `reset`.
pub fn subscribe(home: &Home, reset: u64) {
    let end = jiff::Timestamp::from_second((reset + 7 * 86_400).cast_signed()).unwrap();
    let limits = json!([{ "kind": "weekly_all", "percent": 20, "resets_at": end }]);
    let cached = json!({ "fetchedAtMs": super::now() * 1000, "accountUuid": "a", "utilization": { "limits": limits } });
    let file = json!({ "oauthAccount": { "accountUuid": "a" }, "cachedUsageUtilization": cached });
    home.put("~/.claude.json", file.to_string());
}
