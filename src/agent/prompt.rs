//! What a typed message stands for: a skill after `/`, and images after `@`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tokio_util::sync::CancellationToken;

use super::crew::Crew;
use super::message::Image;
use super::rule_files::mentions;
use crate::sys::{env, files, paths};

/// Claude takes 5 MB once it is encoded, and others take more.
const LARGEST_IMAGE: usize = 3_750_000;
const IMAGE_ENDINGS: [&str; 5] = [".png", ".jpg", ".jpeg", ".gif", ".webp"];

/// The message with the instructions of the skill that it starts with, if any.
pub fn with_skill(crew: &Crew, prompt: &str) -> Result<String> {
    let name = prompt.split_whitespace().next().and_then(|first| first.strip_prefix('/'));
    let Some(name) = name else { return Ok(prompt.to_owned()) };
    let instructions = crew.instructions();
    let Some(skill) = instructions.skill(name) else { return Ok(prompt.to_owned()) };
    let words = prompt.trim_start()[name.len() + 1..].trim();
    let text = skill.text()?.replace("$ARGUMENTS", words);
    Ok(crew.hide(format!("{prompt}\n\nThat asks you to follow this skill. {text}")))
}

/// Each image that the message names, or why it cannot go. The user chose them, so nothing is asked.
pub fn images(
    crew: &Crew,
    model: &str,
    prompt: &str,
    cancel: &CancellationToken,
) -> Vec<Result<Image>> {
    let is_image =
        |name: &String| IMAGE_ENDINGS.iter().any(|end| name.to_lowercase().ends_with(end));
    let load = |name: String| {
        let in_home = paths::after_tilde(&name).zip(env::home()).map(|(rest, home)| home + rest);
        let path = paths::join(&crew.settings.cwd, in_home.as_deref().unwrap_or(&name));
        let bytes = files::read(Path::new(&path))?;
        let bytes = bytes
            .with_context(|| format!("{name} does not exist (without the @ it is only a name)"))?;
        image(crew, model, &name, &bytes, cancel)?.with_context(|| format!("{name} is no image"))
    };
    mentions(prompt).into_iter().filter(is_image).map(load).collect()
}

/// `None` if the bytes are no image of a kind that models take.
pub fn image(
    crew: &Crew,
    model: &str,
    name: &str,
    bytes: &[u8],
    cancel: &CancellationToken,
) -> Result<Option<Image>> {
    // By the content, since a server refuses an image whose stated kind is wrong.
    let kind = match bytes {
        [0x89, b'P', b'N', b'G', ..] => "png",
        [0xFF, 0xD8, 0xFF, ..] => "jpeg",
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "webp",
        _ => return Ok(None),
    };
    ensure!(bytes.len() <= LARGEST_IMAGE, "{name} is over 3.75 MB; scale it down first");
    crew.try_models(cancel);
    ensure!(crew.dialect(model).takes_images, "{name} is an image, and {model} takes none");
    let url = format!("data:image/{kind};base64,{}", STANDARD.encode(bytes));
    Ok(Some(Image { name: name.to_owned(), url }))
}
