//! Claude Code's agent files: where it looks for them, and what their frontmatter says.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::host::{Folders, Payload};
use crate::sys::files;

#[derive(Clone, Default)]
pub struct Agent {
    /// As `subagent_type` must spell it, with a plugin's prefix.
    pub name: String,
    /// `None` if it inherits.
    pub model: Option<String>,
    pub effort: Option<String>,
    pub tools: Option<String>,
    pub disallowed_tools: Option<String>,
    pub file: PathBuf,
}

impl Agent {
    /// An MCP tool that is granted by name may be one that edits.
    pub fn edits(&self) -> bool {
        let names = |list: &Option<String>, wanted: &dyn Fn(&str) -> bool| {
            list.as_ref().map(|list| list.split([',', ' ', '[', ']', '"', '\'']).any(wanted))
        };
        let is_granted = |tool: &str| {
            names(&self.tools, &|name| name == tool || name == "*") != Some(false)
                && names(&self.disallowed_tools, &|name| name == tool) != Some(true)
        };
        is_granted("Edit")
            || is_granted("Write")
            || names(&self.tools, &|name| name.starts_with("mcp__")) == Some(true)
    }
}

/// The frontmatter's lines and the prompt. The client drops a file that does not start with `---`.
pub fn split_definition(text: &str) -> Option<(&str, &str)> {
    let (frontmatter, rest) = text.strip_prefix("---")?.split_once("\n---")?;
    Some((frontmatter, rest.trim()))
}

/// One value of a frontmatter. A list's items are joined by commas, and a block's lines by spaces.
pub fn field(frontmatter: &str, key: &str) -> Option<String> {
    let mut lines = frontmatter
        .lines()
        .skip_while(|line| line.split_once(':').is_none_or(|(name, _)| name.trim_end() != key));
    let inline = lines.next()?.split_once(':')?.1.split(" #").next()?.trim();
    let value = match inline {
        "" => lines.map_while(|line| line.trim().strip_prefix("- ")).collect::<Vec<_>>().join(", "),
        ">" | ">-" | "|" | "|-" => lines
            .take_while(|line| line.starts_with(' '))
            .map(str::trim)
            .collect::<Vec<_>>()
            .join(" "),
        _ => inline.trim_matches(['"', '\'']).to_owned(),
    };
    Some(value).filter(|value| !matches!(value.as_str(), "" | "~" | "null" | "Null" | "NULL"))
}

pub fn parse(text: &str) -> Option<Agent> {
    let (frontmatter, _) = split_definition(text)?;
    let field = |key: &str| field(frontmatter, key);
    Some(Agent {
        name: field("name")?,
        model: field("model").filter(|model| !model.eq_ignore_ascii_case("inherit")),
        effort: field("effort"),
        tools: field("tools"),
        disallowed_tools: field("disallowedTools"),
        file: PathBuf::new(),
    })
}

pub fn read(file: &Path) -> Option<Agent> {
    Some(Agent { file: file.to_owned(), ..parse(&files::read_text(file).ok()??)? })
}

/// The client ignores case and separators in `subagent_type`.
pub fn same_name(one: &str, other: &str) -> bool {
    let letters = |name: &str| name.to_lowercase().replace([' ', '-', '_'], "");
    letters(one) == letters(other)
}

pub fn in_folder(folder: &Path) -> impl Iterator<Item = Agent> + use<> {
    let entries = WalkDir::new(folder)
        .follow_links(true)
        .max_depth(4)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    entries
        .filter(|entry| entry.path().extension().is_some_and(|extension| extension == "md"))
        .filter_map(|entry| read(entry.path()))
}

/// The project's agent folders, nearest first.
pub fn project_folders(folders: &Folders, cwd: &str) -> Vec<PathBuf> {
    let user = folders.root.join("agents");
    let home = crate::sys::env::home().unwrap_or_default();
    let project =
        folders.started_in.as_deref().filter(|project| !crate::sys::paths::is_within(project, cwd));
    let places = Path::new(cwd)
        .ancestors()
        .take_while(|place| *place != Path::new(&home))
        .chain(project.map(Path::new));
    places.map(|place| place.join(".claude/agents")).filter(|folder| *folder != user).collect()
}

/// The agent that an Agent call with this `subagent_type` would start.
pub fn find(folders: &Folders, cwd: &str, name: &str) -> Option<Agent> {
    let named =
        |folder: PathBuf, name: &str| in_folder(&folder).find(|agent| same_name(&agent.name, name));
    let Some((plugin, _)) = name.split_once(':') else {
        let places = project_folders(folders, cwd).into_iter().chain([folders.root.join("agents")]);
        return places.into_iter().find_map(|folder| named(folder, name));
    };
    let bare = name.rsplit(':').next()?;
    let agent = plugin_roots(folders, plugin)
        .into_iter()
        .flat_map(|root| agent_places(&root))
        .find_map(|place| named(place, bare))?;
    Some(Agent { name: format!("{plugin}:{}", agent.name), ..agent })
}

/// One of fable's roles. Only files of that name are tried: this runs on every denial.
pub fn find_role(folders: &Folders, cwd: &str, name: &str) -> Option<Agent> {
    let file = format!("{name}.md");
    let of_plugin = |root: PathBuf| {
        Some(Agent { name: format!("fable:{name}"), ..read(&root.join("agents").join(&file))? })
    };
    let loose = || {
        project_folders(folders, cwd)
            .into_iter()
            .chain([folders.root.join("agents")])
            .find_map(|folder| read(&folder.join(&file)))
    };
    folders
        .plugin_root
        .clone()
        .and_then(of_plugin)
        .or_else(loose)
        .or_else(|| of_plugin(folders.plugin()))
}

/// One of fable's roles as the client would start it: as installed, or else as shipped.
pub fn role(folders: &Folders, cwd: &str, name: &str) -> Agent {
    find_role(folders, cwd, name).unwrap_or_else(|| {
        let shipped = crate::roles::core(name).and_then(|role| parse(role.definition));
        let prefix = if folders.plugin_root.is_some() { "fable:" } else { "" };
        Agent { name: format!("{prefix}{name}"), ..shipped.unwrap_or_default() }
    })
}

/// What the client keeps beside a subagent's transcript.
#[derive(Default)]
pub struct Meta {
    pub role: Option<String>,
    pub task: Option<String>,
    pub depth: Option<u8>,
}

pub fn meta(transcript: &Path) -> Meta {
    let text = files::read_text(&transcript.with_extension("meta.json"))
        .ok()
        .flatten()
        .unwrap_or_default();
    let meta = Payload::parse(&text).unwrap_or_default();
    // A teammate has its name for a type.
    let role = if meta.text("teamName").is_some() || meta.text("customAgentType").is_some() {
        meta.text("customAgentType").or_else(|| Some("teammate".to_owned()))
    } else {
        meta.text("agentType")
    };
    Meta {
        role,
        task: meta.text("description").and_then(|task| crate::host::first_words(&task)),
        depth: meta.get("spawnDepth"),
    }
}

/// Of a subagent in the session that has this transcript.
pub fn meta_in(session: &str, id: &str) -> Meta {
    meta(&Path::new(session).with_extension("").join(format!("subagents/agent-{id}.jsonl")))
}

/// The files and folders that a plugin's manifest lists, and its usual folder.
fn agent_places(root: &Path) -> Vec<PathBuf> {
    let manifest = files::read_text(&root.join(".claude-plugin/plugin.json"))
        .ok()
        .flatten()
        .unwrap_or_default();
    let manifest = Payload::parse(&manifest).unwrap_or_default();
    let listed: Vec<String> = manifest.get("agents").unwrap_or_default();
    listed
        .into_iter()
        .chain(manifest.text("agents"))
        .chain(["agents".to_owned()])
        .map(|name| root.join(name))
        .collect()
}

/// Whether a session is a teammate's in a pane of its own, which otherwise looks like a main agent's.
pub fn is_teammate(transcript: &str) -> bool {
    files::read_end(Path::new(transcript), 64 << 10).is_ok_and(|end| {
        memchr::memmem::find(&end, b"\"agentName\":\"").is_some()
            && memchr::memmem::find(&end, b"\"teamName\":\"").is_some()
    })
}

fn plugin_roots(folders: &Folders, plugin: &str) -> Vec<PathBuf> {
    let plugin = plugin.trim().to_lowercase();
    let mut roots: Vec<PathBuf> =
        folders.plugin_root.iter().filter(|_| plugin == "fable").cloned().collect();
    roots.push(folders.root.join("skills").join(&plugin));
    let index =
        files::read_text(&folders.root.join("plugins/installed_plugins.json")).ok().flatten();
    let index: serde_json::Value =
        index.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    for (_, installs) in index["plugins"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(id, _)| id.split('@').next() == Some(&plugin))
    {
        let installs = installs.as_array().map_or(std::slice::from_ref(installs), Vec::as_slice);
        roots.extend(
            installs
                .iter()
                .filter_map(|install| install["installPath"].as_str())
                .map(PathBuf::from),
        );
    }
    roots
}

/// What a role that fable launches is told: the user's text, or else that of its agent file.
pub fn instructions(role: &crate::config::RoleChoice) -> &str {
    let shipped = || Some(split_definition(crate::roles::named(&role.name)?.definition)?.1);
    let given = Some(role.instructions.as_str()).filter(|text| !text.is_empty());
    given.or_else(shipped).unwrap_or(crate::roles::PLAIN_INSTRUCTIONS)
}
