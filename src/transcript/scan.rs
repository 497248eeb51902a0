//! Reads a tree of transcripts on every core, a line at a time.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use memchr::memmem::Finder;
use walkdir::WalkDir;

use super::ledger::Ledger;
use super::period::Period;

/// A large file is shared out in pieces of this size.
const PIECE: u64 = 8 << 20;
const PROGRESS_AFTER: Duration = Duration::from_millis(500);

pub struct Transcript {
    pub path: PathBuf,
    /// The path below the folder being scanned.
    pub parts: Vec<String>,
    /// Its place among all the files, oldest first.
    pub age_rank: u32,
    size: u64,
}

/// A client's way of recording usage.
pub trait Format: Sync {
    /// Text that every line with usage holds. Other lines are not parsed.
    const MARK: &'static str;
    /// What a file's lines have in common.
    type Context;
    fn open(&self, transcript: &Transcript) -> Self::Context;
    /// Adds the line's message, if it has one. `None` means that the line is corrupt.
    fn read(&self, context: &mut Self::Context, line: &[u8], ledger: &Ledger) -> Option<()>;
}

pub fn scan<F: Format>(root: &Path, period: &Period, format: &F) -> Ledger {
    let (transcripts, files, unreadable) = find(root, period);
    let ledger = Ledger::new(files);
    ledger.unreadable_files.store(unreadable, Relaxed);
    let pieces: Vec<(&Transcript, u64)> = transcripts
        .iter()
        .flat_map(|one| (0..one.size.div_ceil(PIECE)).map(move |piece| (one, piece * PIECE)))
        .collect();
    let progress = ProgressBar::with_draw_target(
        Some(transcripts.iter().map(|one| one.size).sum()),
        ProgressDrawTarget::hidden(),
    );
    progress.set_style(
        ProgressStyle::with_template("reading transcripts {wide_bar} {bytes}/{total_bytes}")
            .unwrap_or_else(|_| ProgressStyle::default_bar()),
    );
    let (next, started) = (AtomicUsize::new(0), Instant::now());
    let work = || {
        while let Some((transcript, start)) = pieces.get(next.fetch_add(1, Relaxed)) {
            if read_piece(transcript, *start, format, &ledger).is_err() && *start == 0 {
                ledger.unreadable_files.fetch_add(1, Relaxed);
            }
            if started.elapsed() > PROGRESS_AFTER && progress.is_hidden() {
                progress.set_draw_target(ProgressDrawTarget::stderr());
            }
            progress.inc(PIECE.min(transcript.size - start));
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..std::thread::available_parallelism().map_or(1, |cores| cores.get().min(8)) {
            scope.spawn(work);
        }
        work();
    });
    progress.finish_and_clear();
    ledger
}

/// The files that may fall in the period, how many there are in all, and how many are unreadable.
fn find(root: &Path, period: &Period) -> (Vec<Transcript>, usize, usize) {
    let (mut found, mut files, mut unreadable) = (Vec::new(), 0, 0);
    for entry in WalkDir::new(root).follow_links(true).into_iter().filter(|_| root.exists()) {
        let Ok((metadata, path)) =
            entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path())))
        else {
            unreadable += 1;
            continue;
        };
        if path.extension().is_none_or(|extension| extension != "jsonl") {
            continue;
        }
        files += 1;
        unreadable += usize::from(!metadata.is_file());
        let written = metadata
            .modified()
            .map_or(i64::MAX, |time| crate::sys::clock::seconds(time).cast_signed());
        if metadata.is_file() {
            found.push((
                metadata.created().or_else(|_| metadata.modified()).ok(),
                written,
                path,
                metadata.len(),
            ));
        }
    }
    // A file last written before the period holds nothing from it, but it may name the main model of
    // a subagent that ran on.
    let is_recent = |written: i64| period.start.is_none_or(|start| written >= start);
    let active: HashSet<PathBuf> = found
        .iter()
        .filter(|(_, written, ..)| is_recent(*written))
        .flat_map(|(_, _, path, _)| path.ancestors().skip(1).map(Path::to_owned))
        .collect();
    found.retain(|(_, written, path, _)| {
        is_recent(*written) || active.contains(&path.with_extension(""))
    });
    found.sort();
    let transcript = |((_, _, path, size), age_rank): ((_, _, PathBuf, u64), u32)| {
        let parts = path
            .strip_prefix(root)
            .into_iter()
            .flatten()
            .map(|part| part.to_string_lossy().into_owned())
            .collect();
        Transcript { path, parts, age_rank, size }
    };
    (found.into_iter().zip(0..).map(transcript).collect(), files, unreadable)
}

/// Reads the lines that start within the piece.
fn read_piece<F: Format>(
    transcript: &Transcript,
    start: u64,
    format: &F,
    ledger: &Ledger,
) -> io::Result<()> {
    let mut reader = BufReader::with_capacity(128 << 10, File::open(&transcript.path)?);
    let mut position = start;
    if start > 0 {
        reader.seek(SeekFrom::Start(start - 1))?;
        position += (reader.skip_until(b'\n')? as u64).saturating_sub(1);
    }
    let (mark, mut context) = (Finder::new(F::MARK), format.open(transcript));
    let mut read = |line: &[u8]| {
        let line = line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(line).trim_ascii();
        let is_whole = line
            .strip_prefix(b"{")
            .is_some_and(|rest| matches!(rest.trim_ascii_start(), [b'"' | b'}', ..]))
            && line.ends_with(b"}");
        if !line.is_empty()
            && (!is_whole
                || (mark.find(line).is_some() && format.read(&mut context, line, ledger).is_none()))
        {
            ledger.skipped_lines.fetch_add(1, Relaxed);
        }
    };
    let mut long_line = Vec::new();
    while position < start + PIECE && !reader.fill_buf()?.is_empty() {
        // Most lines lie whole in the buffer, and need no copying.
        let length = if let Some(end) = memchr::memchr(b'\n', reader.buffer()) {
            read(&reader.buffer()[..end]);
            reader.consume(end + 1);
            end + 1
        } else {
            long_line.clear();
            reader.read_until(b'\n', &mut long_line)?;
            read(&long_line);
            long_line.len()
        };
        position += length as u64;
    }
    Ok(())
}
