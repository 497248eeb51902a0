//! Reading a file.

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{Intent, Job, Plan};
use crate::agent::prompt;
use crate::sys::{content, files};

const MOST_LINES: usize = 2000;
const MOST_BYTES: usize = 50_000;

/// Some models fill in every parameter, so 0 stands for none.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    #[serde(alias = "file_path")]
    path: String,
    #[serde(default)]
    offset: usize,
    #[serde(default)]
    limit: usize,
}

pub fn text_of(bytes: &[u8]) -> Option<Cow<'_, str>> {
    Some(content::decode(bytes)).filter(|text| !text.contains('\0'))
}

pub fn read(job: Job<'_>) -> Result<Plan<'_>> {
    let arguments: Arguments = job.arguments()?;
    Ok(Plan::new(Intent::Look(vec![job.locate(&arguments.path)]), move || page(job, &arguments)))
}

fn page(job: Job, Arguments { path: given, offset, limit }: &Arguments) -> Result<String> {
    let path = files::real_text(Path::new(&job.locate(given)));
    let bytes =
        files::read(Path::new(&path))?.with_context(|| format!("{given} does not exist"))?;
    let worker = job.worker;
    if let Some(image) = prompt::image(worker.crew, &worker.role.model, given, &bytes, job.cancel)?
    {
        worker.show_image(image);
        return Ok("[an image, which follows]".to_owned());
    }
    let text = text_of(&bytes).with_context(|| format!("{given} is not a text file"))?;
    let skipped = offset.saturating_sub(1);
    let total = text.lines().count();
    ensure!(skipped < total || total == 0, "{given} has only {total} lines");
    let mut shown = String::new();
    let mut last = skipped;
    let mut last_whole = skipped;
    for line in text.lines().skip(skipped).take(if *limit == 0 { MOST_LINES } else { *limit }) {
        if !shown.is_empty() && shown.len() + line.len() > MOST_BYTES {
            break;
        }
        last += 1;
        if line.len() > MOST_BYTES {
            shown += &(super::ends_of(&job.worker.crew.hide(line.to_owned()), MOST_BYTES) + "\n");
            break;
        }
        shown.extend([line, "\n"]);
        last_whole = last;
    }
    job.worker.has_read(&path, &bytes, skipped..last_whole, total)?;
    if total == 0 {
        shown += "(an empty file)";
    } else if last < total {
        shown += &format!(
            "[lines {} to {last} of {total}; go on with offset {}]",
            skipped + 1,
            last + 1
        );
    }
    Ok(shown)
}
