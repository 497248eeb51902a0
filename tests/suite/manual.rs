//! The manual's links lead somewhere, and the commands that it shows exist.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use crate::support::{Home, fixture};

fn pages() -> Vec<(PathBuf, String)> {
    let top = ["README.md", "README.ko.md", "CHANGELOG.md", "ARCHITECTURE.md"];
    let docs = walkdir::WalkDir::new(fixture("../docs")).into_iter().flatten();
    let files = top.map(|name| fixture("..").join(name)).into_iter();
    let files = files.chain(docs.map(walkdir::DirEntry::into_path));
    let files = files.filter(|file| file.extension().is_some_and(|one| one == "md"));
    files.map(|file| (file.clone(), fs::read_to_string(file).unwrap())).collect()
}

fn anchors(page: &str) -> Vec<String> {
    let anchor = |heading: &str| {
        let heading = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        heading.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).collect()
    };
    page.lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

/// The lines of a page's `sh` blocks, less their comments.
fn scripted(page: &str) -> impl Iterator<Item = &str> {
    let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    blocks.flat_map(str::lines).map(|line| line.split(" #").next().unwrap().trim())
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    let mut seen = 0;
    for (file, page) in pages() {
        let targets = page.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for target in targets.filter(|target| !target.starts_with("https://")) {
            let (name, anchor) = target.split_once('#').unwrap_or((target, ""));
            let linked = if name.is_empty() { file.clone() } else { file.with_file_name(name) };
            let has_it =
                |text: String| anchor.is_empty() || anchors(&text).contains(&anchor.into());
            if !fs::read_to_string(linked).is_ok_and(has_it) {
                broken.push(format!("{}: {target}", file.display()));
            }
            seen += 1;
        }
    }
    assert!(broken.is_empty() && seen > 50, "{broken:#?}");
}

#[test]
fn every_command_option_and_key_that_is_shown_exists() {
    let home = Home::new();
    let settings = home.run(&["config"]).stdout + &home.run(&["config", "--host", "agent"]).stdout;
    let mut helps: BTreeMap<Vec<String>, Option<String>> = BTreeMap::new();
    let mut help = |words: &[&str]| {
        let ask = || {
            let outcome = home.run(&[&["help"], words].concat());
            (outcome.code == 0).then_some(outcome.stdout)
        };
        helps.entry(words.iter().map(ToString::to_string).collect()).or_insert_with(ask).clone()
    };
    let mut wrong = Vec::new();
    for (file, page) in pages() {
        let prose: String = page.split("```").step_by(2).collect();
        for line in scripted(&page).chain(prose.split('`').skip(1).step_by(2)) {
            let Some(line) = line.trim_start_matches(['/', '!', ' ']).strip_prefix("fable ") else {
                continue;
            };
            let words: Vec<&str> = line.split('\'').next().unwrap().split_whitespace().collect();
            if !words[0].starts_with(|c: char| c.is_ascii_lowercase()) || words[0] == "agent" {
                continue;
            }
            let text = help(&words[..words.len().min(2)]).or_else(|| help(&words[..1]));
            let mut options = words.iter().filter(|word| word.starts_with("--"));
            let has_options = text.is_some_and(|text| options.all(|option| text.contains(option)));
            let has_key = match words[..] {
                ["config", "set", key, ..] if key.starts_with(char::is_lowercase) => {
                    let is_open = ["prices.", "mcp.", "roles.", "policy.", "agent.request"];
                    settings.contains(key) || is_open.iter().any(|start| key.starts_with(start))
                }
                _ => true,
            };
            if !has_options || !has_key {
                wrong.push(format!("{}: fable {line}", file.display()));
            }
        }
    }
    assert!(wrong.is_empty() && helps.len() > 20, "{wrong:#?}");
}

#[test]
fn the_guides_commands_run_in_order() {
    let guide = fs::read_to_string(fixture("../docs/guide.md")).unwrap();
    let mut home = Home::new();
    // A contributor's own client must not be asked for its usage.
    home.set("PATH", home.at("~/bin"));
    let home = home.install(&["--statusline"]);
    let lines: Vec<&str> = scripted(&guide).collect();
    for line in &lines {
        let outcome = home.run(&line.split(' ').skip(1).collect::<Vec<_>>());
        assert_eq!(outcome.code, 0, "{line}: {outcome:#?}");
    }
    assert!(lines.len() > 5 && !home.has("~/.claude/settings.json"));
    assert!(guide.split_whitespace().count() <= 1800);
}
