//! The hook's answer, in the form that both clients read.

use serde_json::Value;

use super::Payload;

/// The default is a silent pass. There is no `allow`: it would skip the user's permission prompt.
#[derive(Default)]
pub struct Reply {
    pub denial: Option<String>,
    pub question: Option<String>,
    pub for_model: Option<String>,
    pub for_user: Option<String>,
    /// The model that an Agent call is to run on instead.
    pub model: Option<&'static str>,
}

impl Reply {
    pub fn context(text: Option<String>) -> Self {
        Self { for_model: text, ..Self::default() }
    }

    /// What goes to standard output. A denial itself goes to standard error.
    pub fn json(&self, payload: &Payload) -> Vec<u8> {
        let member =
            |key: &str, text: &str| format!("\"{key}\":{}", Value::from(text)).into_bytes();
        let mut specific = Vec::new();
        if let Some(reason) = &self.question {
            specific.extend([
                member("permissionDecision", "ask"),
                member("permissionDecisionReason", reason),
            ]);
        }
        specific.extend(self.for_model.iter().map(|text| member("additionalContext", text)));
        // The client replaces the whole input, so every other field is echoed.
        specific.extend(self.model.map(|model| {
            [b"\"updatedInput\":".to_vec(), payload.object("tool_input").with("model", model)]
                .concat()
        }));
        let mut members: Vec<Vec<u8>> =
            self.for_user.iter().map(|text| member("systemMessage", text)).collect();
        if !specific.is_empty() {
            specific.insert(
                0,
                member(
                    "hookEventName",
                    payload.text("hook_event_name").as_deref().unwrap_or("PreToolUse"),
                ),
            );
            members.push(
                [b"\"hookSpecificOutput\":{", specific.join(&b',').as_slice(), b"}"].concat(),
            );
        }
        if members.is_empty() {
            Vec::new()
        } else {
            [b"{", members.join(&b',').as_slice(), b"}\n"].concat()
        }
    }
}
