//! What a file's bytes say, and a name for them.

use std::borrow::Cow;

use std::path::Path;

use anyhow::{Result, ensure};
use encoding_rs::{Encoding, UTF_8};
use sha2::{Digest, Sha256};

pub const BOM: char = '\u{FEFF}';

/// As Notepad and PowerShell can save it.
pub fn is_utf16(bytes: &[u8]) -> bool {
    Encoding::for_bom(bytes).is_some_and(|(encoding, _)| encoding != UTF_8)
}

/// Text that we only read, whatever its byte order mark says.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// The first 128 bits of the SHA-256, in hexadecimal.
pub fn fingerprint(bytes: &[u8]) -> String {
    let first =
        Sha256::digest(bytes).iter().take(16).fold(0, |all, byte| all << 8 | u128::from(*byte));
    format!("{first:032x}")
}

/// The text of a file that will be written back, so nothing in it may be lost in decoding.
pub fn exact_text(path: &Path, bytes: Vec<u8>) -> Result<String> {
    ensure!(!is_utf16(&bytes), "{} is saved as UTF-16; save it as UTF-8", path.display());
    String::from_utf8(bytes).map_err(|error| {
        let line =
            memchr::memchr_iter(b'\n', &error.as_bytes()[..error.utf8_error().valid_up_to()])
                .count()
                + 1;
        anyhow::anyhow!(
            "{}: line {line} is not valid UTF-8; save the file as UTF-8",
            path.display()
        )
    })
}
