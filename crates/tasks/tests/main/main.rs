//! Tasks are loaded, graded and mined for real, with no sandbox, so that these tests run anywhere.
#![cfg(unix)]

mod bundled;
mod grading;
mod hosted;
mod loading;
mod mining;

use std::fs;
use std::path::Path;

fn write(root: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        let path = root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}

fn scratch() -> tempfile::TempDir {
    tempfile::TempDir::with_prefix("poundwise tést ").unwrap()
}
