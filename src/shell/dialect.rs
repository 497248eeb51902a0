//! Which shell a command is written for.

use super::powershell;

#[derive(Clone, Copy)]
pub enum Dialect {
    Bash,
    PowerShell,
}

impl Dialect {
    /// For a client that does not say: the first sign, outside quotes, that only one shell has.
    pub fn shown_by(text: &str) -> Option<Self> {
        let mut quote = None;
        let mut starts_command = true;
        for (at, c) in text.char_indices() {
            let rest = &text[at..];
            match c {
                _ if quote == Some(c) => quote = None,
                _ if quote.is_some() => {}
                '\'' | '"' => quote = Some(c),
                '<' if rest.starts_with("<<") => return Some(Self::Bash),
                '@' if opens_here_string(rest) => return Some(Self::PowerShell),
                _ if starts_command && starts_with_cmdlet(rest) => return Some(Self::PowerShell),
                _ => {}
            }
            if c != ' ' {
                starts_command = ";|&({=\n".contains(c);
            }
        }
        None
    }
}

fn opens_here_string(text: &str) -> bool {
    ["@'\n", "@\"\n", "@'\r", "@\"\r"].iter().any(|opener| text.starts_with(opener))
}

/// Or with one of .NET's classes for files.
fn starts_with_cmdlet(text: &str) -> bool {
    let is_of_name = |c: &char| c.is_ascii_alphabetic() || "-[.".contains(*c);
    let name = text.chars().take(40).take_while(is_of_name).collect::<String>().to_lowercase();
    name.starts_with("[io.")
        || name.starts_with("[system.io.")
        || (name.contains('-') && powershell::is_cmdlet(&name))
}
