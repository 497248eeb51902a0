//! Claude Code's agent files: where it looks for them.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::host::{Folders, Payload};
use crate::roles::{Role, same_name};
use crate::sys::files;

pub fn read(file: &Path) -> Option<Role> {
    Some(Role { file: file.to_owned(), ..Role::defined_by(&files::read_text(file).ok()??)? })
}

pub fn in_folder(folder: &Path) -> impl Iterator<Item = Role> + use<> {
    let entries = WalkDir::new(folder)
        .follow_links(true)
        .max_depth(8)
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
pub fn find(folders: &Folders, cwd: &str, name: &str) -> Option<Role> {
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
    Some(Role { name: format!("{plugin}:{}", agent.name), ..agent })
}

/// One of fable's roles. Only files of that name are tried: this runs on every denial.
pub fn find_role(folders: &Folders, cwd: &str, name: &str) -> Option<Role> {
    let file = format!("{name}.md");
    let of_plugin = |root: PathBuf| {
        Some(Role { name: format!("fable:{name}"), ..read(&root.join("agents").join(&file))? })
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
pub fn role(folders: &Folders, cwd: &str, name: &str) -> Role {
    find_role(folders, cwd, name).unwrap_or_else(|| {
        let shipped = crate::roles::core(name).and_then(|role| Role::defined_by(role.definition));
        let prefix = if folders.plugin_root.is_some() { "fable:" } else { "" };
        Role { name: format!("{prefix}{name}"), ..shipped.unwrap_or_default() }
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
    let mut roots = Vec::new();
    if plugin == "fable" {
        roots.extend(folders.plugin_root.clone());
    }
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
