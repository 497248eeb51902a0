//! One man page with every command in it, since a user will not install twenty.

use std::io::{Result, Write};

use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

const REFERENCE: [(&str, &[(&str, &str)]); 3] = [
    (
        "ENVIRONMENT",
        &[
            ("FABLE", "Set to off, it turns the gate off for the session that inherits it."),
            (
                "CLAUDE_CONFIG_DIR, CODEX_HOME",
                "The clients' folders, if not ~/.claude and ~/.codex.",
            ),
            ("NO_COLOR", "Turns colour off."),
        ],
    ),
    (
        "FILES",
        &[
            ("~/.claude/fable/config.toml", "Your settings."),
            ("PROJECT/.claude/fable.toml", "A project's settings."),
            ("~/.claude/fable/fable.md", "The main agent's instructions."),
            ("~/.claude/fable/agents/", "The roles."),
        ],
    ),
    (
        "EXIT STATUS",
        &[
            ("0", "Success, or the hook lets the call through."),
            ("1", "An error, or a failed check."),
            ("2", "The hook denies the call. Nothing else exits 2."),
        ],
    ),
];

pub fn render(mut fable: clap::Command, out: &mut dyn Write) -> Result<()> {
    fable = fable.disable_help_subcommand(true);
    fable.build();
    let man = Man::new(fable.clone());
    man.render_title(out)?;
    man.render_name_section(out)?;
    man.render_synopsis_section(out)?;
    let mut page = Roff::new();
    page.control("SH", ["EXAMPLES"]);
    verbatim(&mut page, super::EXAMPLES.trim_start_matches("Examples:\n"));
    page.control("SH", ["COMMANDS"]);
    for command in fable.get_subcommands() {
        page.control("SS", ["fable", command.get_name()]);
        verbatim(&mut page, &command.clone().term_width(72).render_help().to_string());
    }
    for (heading, entries) in REFERENCE {
        page.control("SH", [heading]);
        for (term, meaning) in entries {
            page.control("TP", []).text([bold(*term)]).text([roman(*meaning)]);
        }
    }
    page.to_writer(out)
}

fn verbatim(page: &mut Roff, text: &str) {
    page.control("nf", []).text([roman(text.trim_end())]).control("fi", []);
}
