//! The versions of the programs in a run, read from how they were installed.
//!
//! Asking an agent for its version would run it outside the sandbox, and can take seconds.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use poundwise_agent::AgentSpec;

use super::Arm;

pub(super) fn of(arms: &[Arm]) -> BTreeMap<String, String> {
    let mut versions =
        BTreeMap::from([("poundwise".to_owned(), env!("CARGO_PKG_VERSION").to_owned())]);
    for arm in arms {
        if let AgentSpec::Adapter(adapter) = &arm.agent
            && !versions.contains_key(&adapter.name)
            && let Some(program) =
                adapter.toolchain().ok().and_then(|found| found.program.canonicalize().ok())
            && let Some(version) = from_npm(&program)
                .or_else(|| from_python(&program, &adapter.name))
                .or_else(|| from_content(&program))
        {
            versions.insert(adapter.name.clone(), version);
        }
    }
    versions
}

fn from_npm(program: &Path) -> Option<String> {
    let package = program
        .ancestors()
        .take(4)
        .find_map(|folder| fs::read(folder.join("package.json")).ok())?;
    Some(
        serde_json::from_slice::<serde_json::Value>(&package).ok()?["version"].as_str()?.to_owned(),
    )
}

fn from_python(program: &Path, package: &str) -> Option<String> {
    let prefix = format!("{}-", package.replace('-', "_"));
    let libraries = fs::read_dir(program.parent()?.with_file_name("lib")).ok()?.flatten();
    let installed =
        libraries.filter_map(|library| fs::read_dir(library.path().join("site-packages")).ok());
    installed.flatten().flatten().find_map(|entry| {
        Some(
            entry
                .file_name()
                .to_str()?
                .strip_prefix(&prefix)?
                .strip_suffix(".dist-info")?
                .to_owned(),
        )
    })
}

fn from_content(program: &Path) -> Option<String> {
    let hash = blake3::Hasher::new().update_reader(fs::File::open(program).ok()?).ok()?.finalize();
    Some(format!("blake3:{}", &hash.to_hex()[..16]))
}
