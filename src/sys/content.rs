//! What a file's bytes say, and a name for them.

use std::borrow::Cow;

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
