//! How servers differ in what they accept. A few are known by their address; any other is found out
//! from its refusals.

use super::failure::Failure;

#[derive(Clone, Copy)]
pub struct Dialect {
    /// Cache marks, routing, web search and its own field for reasoning.
    pub is_openrouter: bool,
    /// The name of the limit on a reply's length.
    pub limit_field: &'static str,
    pub effort: Effort,
    /// Most servers count tokens only when `stream_options` asks.
    pub asks_for_usage: bool,
    /// Without `strict: false`, OpenAI's models fill in every optional parameter.
    pub says_not_strict: bool,
    /// A call's id must be nine letters or digits.
    pub has_short_ids: bool,
    /// What the server put on its own messages goes back to it.
    pub returns_extras: bool,
    /// Every call must come with `reasoning_content`, even one that another model made.
    pub needs_reasoning: bool,
    pub takes_images: bool,
}

/// What `reasoning_effort` holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    /// Only a user's own choice is sent, since a model that does not reason refuses any.
    IfChosen,
    AlwaysNone,
    Unsent,
}

const USUAL: Dialect = Dialect {
    is_openrouter: false,
    limit_field: "max_tokens",
    effort: Effort::IfChosen,
    asks_for_usage: true,
    says_not_strict: false,
    has_short_ids: false,
    returns_extras: true,
    needs_reasoning: false,
    takes_images: true,
};
const NEWER_LIMIT: &str = "max_completion_tokens";

/// By the end of the host's name.
const SERVERS: [(&str, Dialect); 5] = [
    ("api.openai.com", Dialect { limit_field: NEWER_LIMIT, says_not_strict: true, ..USUAL }),
    ("openai.azure.com", Dialect { limit_field: NEWER_LIMIT, says_not_strict: true, ..USUAL }),
    ("deepseek.com", Dialect { needs_reasoning: true, ..USUAL }),
    ("moonshot.ai", Dialect { needs_reasoning: true, ..USUAL }),
    ("mistral.ai", Dialect { asks_for_usage: false, has_short_ids: true, ..USUAL }),
];

impl Dialect {
    pub fn of(host: &str, model: &str, is_openrouter: bool) -> Self {
        let known = SERVERS.iter().find(|(name, _)| host.ends_with(name));
        let mut dialect = known.map_or(USUAL, |(_, dialect)| *dialect);
        let model = model.to_lowercase();
        dialect.is_openrouter = is_openrouter;
        // These two go with the model, whoever serves it. The second is Mistral, Devstral and so on.
        dialect.says_not_strict |= model.contains("openai/") || model.starts_with("gpt-");
        dialect.has_short_ids |= model.contains("stral");
        dialect
    }

    /// What might mend a refusal, each with what the user should know of it. A change only ever goes
    /// one way, so trying them comes to an end.
    pub fn remedies(self, failure: &Failure) -> Vec<(Self, Option<&'static str>)> {
        let says = |words: &str| failure.evidence.contains(words);
        let is_unwanted =
            ["unsupported", "not permitted", "unknown", "unrecognized", "not allowed"].map(says);
        let is_unwanted = is_unwanted.contains(&true);
        let forbids_reasoning =
            says("reasoning_effort") && says("tool") && self.effort == Effort::IfChosen;
        let all = [
            (says(NEWER_LIMIT), Self { limit_field: NEWER_LIMIT, ..self }, None),
            (says("stream_options"), Self { asks_for_usage: false, ..self }, None),
            (says("strict"), Self { says_not_strict: false, ..self }, None),
            (says("call id") || says("call_id"), Self { has_short_ids: true, ..self }, None),
            (
                says("reasoning_content") && !is_unwanted,
                Self { needs_reasoning: true, ..self },
                None,
            ),
            (says("messages") && is_unwanted, Self { returns_extras: false, ..self }, None),
            (
                forbids_reasoning,
                Self { effort: Effort::AlwaysNone, ..self },
                Some("this server gives the model tools only with reasoning off, so it is off"),
            ),
            (
                says("reasoning_effort") || says("support thinking"),
                Self { effort: Effort::Unsent, ..self },
                Some("the server refuses this effort, so the model's own is used"),
            ),
            (
                says("image"),
                Self { takes_images: false, ..self },
                Some("the server refuses the images, so they are left out"),
            ),
        ];
        let fitting = all.into_iter().filter(|(fits, ..)| *fits);
        fitting.map(|(_, dialect, notice)| (dialect, notice)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Dialect;

    #[test]
    fn a_vendor_is_known_by_its_host() {
        let of = |host| Dialect::of(host, "some-model", false);
        assert_eq!(of("api.openai.com").limit_field, "max_completion_tokens");
        assert_eq!(of("localhost").limit_field, "max_tokens");
        assert!(of("api.deepseek.com").needs_reasoning);
        assert!(of("api.mistral.ai").has_short_ids && !of("api.mistral.ai").asks_for_usage);
    }
}
