//! The line that tells the model what was left out, and where the original is.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use poundwise_trace::Original;

/// Where a sandbox sees the saved originals.
pub const ORIGINALS: &str = "/poundwise/originals";

const POINTER: &str = ". Full output: ";

/// Names the file after its content, so that a result reads the same in every trial.
pub(crate) fn original(folder: &str, payload: &str) -> Original {
    let hash = blake3::hash(payload.as_bytes()).to_hex();
    let path = format!("{}/{}.txt", folder.trim_end_matches('/'), &hash[..12]);
    Original { path, text: payload.into() }
}

pub(crate) fn line(what_happened: &str, original: &Original) -> String {
    format!("[{what_happened}{POINTER}{}]", original.path)
}

/// The path of the original that a shortened result points to.
pub fn saved_original(text: &str) -> Option<&str> {
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(POINTER));
    FINDER.find_iter(text.as_bytes()).find_map(|start| {
        let rest = &text[start + POINTER.len()..];
        let line = &rest[..rest.floor_char_boundary(4096)];
        let path = &line[..line.find(".txt]")? + ".txt".len()];
        poundwise_trace::shell::is_saved_original(path).then_some(path)
    })
}
