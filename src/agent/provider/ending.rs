//! Why a reply ended, from the many words that servers have for it.

/// In rising order of what matters, since a reply may be given several reasons.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Whole,
    Unknown,
    OutputLimit,
    Window,
    Aborted,
    Filtered,
}

#[rustfmt::skip]
const WORDS: [(Ending, &str); 5] = [
    (Ending::Whole, "stop tool_calls tool_call function_call tool_use end_turn stop_sequence eos eos_token end complete completed"),
    (Ending::OutputLimit, "length max_tokens max_output_tokens"),
    (Ending::Window, "model_length model_context_window_exceeded context_length_exceeded"),
    (Ending::Aborted, "error abort aborted cancelled canceled timeout network_error insufficient_system_resource \
        malformed_function_call unexpected_tool_call repetition failed"),
    (Ending::Filtered, "content_filter safety recitation prohibited_content blocklist spii sensitive"),
];

impl Ending {
    pub fn named(word: &str) -> Self {
        let has = |words: &str| words.split(' ').any(|one| one.eq_ignore_ascii_case(word));
        WORDS.iter().find(|(_, words)| has(words)).map_or(Self::Unknown, |(ending, _)| *ending)
    }
}
