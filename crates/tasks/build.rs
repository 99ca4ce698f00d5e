//! Lists the bundled tasks' files for `include_bytes!`.
//!
//! `bundled` is a link to the repository's `tasks/`, which `cargo package` follows and copies.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let manifest = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    // Git on Windows checks a link out as a plain file.
    let linked = manifest.join("bundled");
    let root = if linked.is_dir() { linked } else { manifest.join("../../tasks") };

    let mut source = String::from("&[\n");
    for suite in children(&root)?.iter().filter(|suite| suite.is_dir()) {
        for task in children(suite)?.iter().filter(|task| task.join("task.toml").is_file()) {
            source += &format!(
                "Bundled {{ suite: {:?}, name: {:?}, files: &[\n",
                name(suite),
                name(task)
            );
            list(task, "", &mut source)?;
            source += "] },\n";
        }
    }
    println!("cargo::rerun-if-changed={}", root.display());
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(out.join("bundled.rs"), source + "]")
}

fn list(folder: &Path, prefix: &str, source: &mut String) -> io::Result<()> {
    for path in children(folder)? {
        let relative = format!("{prefix}{}", name(&path));
        if path.is_dir() {
            list(&path, &format!("{relative}/"), source)?;
        } else {
            *source += &format!("({relative:?}, include_bytes!({path:?})),\n");
        }
    }
    Ok(())
}

/// A folder's entries in order, without what editors and interpreters leave behind.
fn children(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| !name(path).starts_with('.') && name(path) != "__pycache__");
    paths.sort();
    Ok(paths)
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
