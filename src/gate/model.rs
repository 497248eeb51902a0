//! Which of two models costs more. Families are compared, so a new version needs no new release.

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Tier {
    Small,
    Medium,
    Large,
    Top,
}

impl Tier {
    /// Reads an alias or an id in any spelling: dated, `[1m]`, Bedrock or Vertex.
    pub fn of(model: &str) -> Option<Self> {
        model.split(|c: char| !c.is_ascii_alphabetic()).find_map(|word| {
            match word.to_ascii_lowercase().as_str() {
                "haiku" | "luna" => Some(Self::Small),
                "sonnet" | "terra" => Some(Self::Medium),
                "opus" | "sol" => Some(Self::Large),
                "fable" | "mythos" | "astra" => Some(Self::Top),
                _ => None,
            }
        })
    }

    /// The only spellings that Claude Code accepts in a rewritten Agent call.
    pub fn alias(self) -> &'static str {
        match self {
            Self::Small => "haiku",
            Self::Medium => "sonnet",
            Self::Large => "opus",
            Self::Top => "fable",
        }
    }
}

/// `opus` as `Opus`; a full id as it is.
pub fn label(model: &str) -> String {
    match Tier::of(model) {
        Some(tier) if model.eq_ignore_ascii_case(tier.alias()) => {
            tier.alias()[..1].to_uppercase() + &tier.alias()[1..]
        }
        _ => crate::ui::text::printable(model),
    }
}
