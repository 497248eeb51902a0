//! The values that are hidden in everything that is sent or saved: fable-agent's own keys, and
//! whatever in the environment looks like another service's.

use std::path::Path;
use std::sync::Arc;

use crate::shell::is_among;
use crate::sys::env;

pub const MASK: &str = "[key hidden]";

/// Hiding a shorter one would mangle ordinary text.
const SHORTEST_SECRET: usize = 8;
/// Below this, plain words are taken for a placeholder, as `lm-studio` is.
const SHORTEST_PHRASE: usize = 12;
/// This much of a secret's start is hidden too, since output is often cut.
const TELLING_START: usize = 20;

/// How a word in the name of a secret variable ends, as in `PGPASSWORD`.
const SECRET_ENDINGS: &str = "token secret secrets password passwd passphrase apikey privatekey accountkey accesskey \
    credential credentials sshpass dbpass";
const SECRET_WORDS: &str = "key keys pass pwd pw pat jwt auth authorization dsn cookie webhook";
/// The last word of a variable that only says something about a secret.
const ABOUT_WORDS: &str = "file path dir sock name user username host type method mode provider \
    helper store region endpoint domain algorithm issuer audience scope backend in ttl";
const PLACEHOLDER_WORDS: &str = "sk or no not key api token secret password required needed your my \
    here goes dummy fake placeholder none empty unused change me changeme example local test";

#[derive(Clone, Default)]
pub struct Secrets(Arc<[String]>);

impl Secrets {
    pub fn new(stored_keys: impl IntoIterator<Item = String>) -> Self {
        let mut values: Vec<String> = stored_keys.into_iter().collect();
        for name in env::variable_names() {
            values.extend(secrets_in(&name, &env::variable(&name).unwrap_or_default()));
        }
        Self::of(&values)
    }

    /// With those among some more variables or headers.
    pub fn and<'p>(&self, pairs: impl IntoIterator<Item = (&'p str, &'p str)>) -> Self {
        let literal = pairs.into_iter().filter(|(_, value)| !value.contains("${"));
        let more = Self::of(
            &literal.flat_map(|(name, value)| secrets_in(name, value)).collect::<Vec<_>>(),
        );
        Self::in_order([&self.0[..], &more.0].concat())
    }

    fn of(values: &[String]) -> Self {
        let mut forms = Vec::new();
        // A command's output is hidden line by line, and a session as JSON.
        for line in values.iter().flat_map(|value| value.lines()).map(str::trim) {
            if !is_placeholder(line) && !line.starts_with("-----") {
                forms.push(line.to_owned());
                forms.push(line.replace('\\', "\\\\").replace('"', "\\\""));
            }
        }
        Self::in_order(forms)
    }

    /// Longest first, since one may hold another.
    fn in_order(mut forms: Vec<String>) -> Self {
        forms.sort_by(|one, other| other.len().cmp(&one.len()).then(one.cmp(other)));
        forms.dedup();
        Self(forms.into())
    }

    pub fn hide(&self, mut text: String) -> String {
        for secret in self.0.iter() {
            if text.contains(secret) {
                text = text.replace(secret, MASK);
            }
        }
        // A secret address starts as ordinary ones do.
        for secret in self.0.iter().filter(|secret| !secret.contains("://")) {
            let start = &secret[..secret.floor_char_boundary(TELLING_START)];
            if text.contains(start) {
                text = without_starts(&text, start, &secret[start.len()..]);
            }
        }
        text
    }
}

fn without_starts(text: &str, start: &str, rest_of_secret: &str) -> String {
    let mut pieces = text.split(start);
    let mut hidden = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let same = piece.chars().zip(rest_of_secret.chars());
        // In JSON, a backslash belongs with what follows it.
        let same = same.take_while(|(one, other)| one == other && !matches!(one, '\\' | '"'));
        let length: usize = same.map(|(one, _)| one.len_utf8()).sum();
        hidden.extend([MASK, &piece[length..]]);
    }
    hidden
}

fn secrets_in(name: &str, value: &str) -> Vec<String> {
    let is_a_file = || Path::new(value).is_absolute() && Path::new(value).exists();
    if is_secret_name(name) && !is_a_file() {
        return vec![value.trim_start_matches("Bearer ").to_owned()];
    }
    let mut found = Vec::from_iter(in_address(value).map(str::to_owned));
    // As in a connection string.
    for (name, value) in value.split([';', '&', '?', ',']).filter_map(|part| part.split_once('=')) {
        if is_secret_name(name.trim()) {
            found.extend(secrets_in(name.trim(), value));
        }
    }
    found
}

/// As in `postgres://user:password@host` or `https://token@host`.
fn in_address(value: &str) -> Option<&str> {
    let (user, _) = value.split_once("://")?.1.split('/').next()?.rsplit_once('@')?;
    match user.split_once(':') {
        Some((_, password)) => Some(password),
        None => (user.len() >= TELLING_START).then_some(user),
    }
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase();
    let words: Vec<&str> = name.split(['_', '-', '.']).filter(|word| *word != "auth0").collect();
    let is_secret_word = |word: &&str| {
        let word = word.trim_end_matches(char::is_numeric);
        is_among(SECRET_WORDS, word) || SECRET_ENDINGS.split(' ').any(|end| word.ends_with(end))
    };
    // These two hold the key to a password manager.
    (words.iter().any(is_secret_word) || name == "bw_session" || name.starts_with("op_session"))
        && !words.last().is_some_and(|last| is_among(ABOUT_WORDS, last))
        && !words.contains(&"public")
        && name != "pwd"
        && !name.ends_with("project_key")
        && !name.starts_with("git_config_key")
}

fn is_placeholder(value: &str) -> bool {
    let lower = value.to_lowercase();
    let words = || lower.split(['-', '_', ' ', '.', '<', '>']).filter(|word| !word.is_empty());
    let is_plain = words().all(|word| word.bytes().all(|byte| byte.is_ascii_alphabetic()))
        && (value == lower || value == value.to_uppercase());
    let is_filler = |word: &str| word.chars().all(|letter| word.starts_with(letter));
    value.len() < SHORTEST_SECRET
        || (is_plain && value.len() < SHORTEST_PHRASE)
        || words().all(|word| is_among(PLACEHOLDER_WORDS, word) || is_filler(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_is_secret_by_its_name_or_by_the_password_in_its_address() {
        let secret = "GH_TOKEN AWS_SECRET_ACCESS_KEY PGPASSWORD MYSQL_PWD npm_config__authToken \
            OPENROUTER_API_KEY FABLE_API_KEY SENTRY_DSN SLACK_WEBHOOK_URL API_KEY2 OPENAI_API_KEYS \
            SSHPASS WALLET_PRIVATEKEY CI_JOB_JWT BW_SESSION AUTH0_CLIENT_SECRET";
        for name in secret.split(' ') {
            assert_eq!(secrets_in(name, "v4lue"), ["v4lue"], "{name}");
        }
        let plain = "PWD OLDPWD PATH MAX_TOKENS SSH_AUTH_SOCK TOKEN_FILE GIT_AUTHOR_NAME KEYMAP \
            GIT_CONFIG_KEY_0 STRIPE_PUBLIC_KEY AUTH0_BASE_URL JWT_ISSUER JWT_EXPIRES_IN \
            SECRETS_BACKEND SONAR_PROJECT_KEY";
        for name in plain.split(' ') {
            assert!(secrets_in(name, "v4lue").is_empty(), "{name}");
        }
        let secret = "p@ss0123456789abcdefghij";
        for shape in [
            "pg://u:#@host/db",
            "https://#@host/a.git",
            "jdbc:pg://host/a?user=u&password=#",
            "AccountName=a;AccountKey=#;Suffix=x",
            "Authorization=Bearer #",
        ] {
            assert_eq!(secrets_in("URL", &shape.replace('#', secret)), [secret], "{shape}");
        }
        assert!(secrets_in("REGISTRY", "https://host:80/@scope").is_empty());
    }

    #[test]
    fn placeholders_are_not_secrets() {
        let placeholders = "lm-studio ollama EMPTY not-needed sk-no-key-required <your_api_key_here> \
            sk-xxxxxxxxxxxx postgres";
        for value in placeholders.split(' ') {
            assert!(is_placeholder(value), "{value}");
        }
        for value in
            ["hunter2hunter2", "correct-horse-battery", "aBcDeFgH", "sk-or-dummy-0123456789"]
        {
            assert!(!is_placeholder(value), "{value}");
        }
    }

    #[test]
    fn a_secret_is_hidden_when_cut_escaped_or_inside_another() {
        let long = "0123456789abcdefghijklmnopqrstuvwxyz";
        let values = [long, &long[..10], "with\"quote1", "-----BEGIN\nfirstline01\nsecondline2"];
        let secrets = Secrets::of(&values.map(str::to_owned));
        let hidden = |text: &str| secrets.hide(text.to_owned()).replace(MASK, "#");
        assert_eq!(hidden(&format!("a {long} b {}.", &long[..10])), "a # b #.");
        assert_eq!(hidden(r#"with"quote1 with\"quote1 secondline2"#), "# # #");
        let alone = Secrets::of(&[long.to_owned()]);
        assert_eq!(alone.hide(format!("{}…", &long[..25])), format!("{MASK}…"));
    }
}
