//! What `tasks list` prints.

use std::path::PathBuf;

use poundwise_present::number::counted;
use poundwise_present::text::shorten;
use poundwise_present::{Document, Table};
use poundwise_sandbox::Kind;
use serde::Serialize;

use crate::{Selection, Task};

/// Tasks, and what each needs.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Listing(Vec<Entry>);

#[derive(Debug, Serialize)]
struct Entry {
    suite: String,
    name: String,
    description: String,
    /// None for a task that was read from the binary itself.
    path: Option<PathBuf>,
    hash: String,
    bundled: bool,
    playback: bool,
    network: bool,
    needs_container: bool,
    toolchains: Vec<String>,
    missing_toolchains: Vec<String>,
    unsupported: Vec<String>,
}

impl Listing {
    /// Describes the selected tasks.
    pub fn new(selection: &Selection) -> Self {
        let entry = |task: &Task| Entry {
            suite: task.suite.clone(),
            name: task.name.clone(),
            description: description(task),
            path: selection.unpacked.is_none().then(|| task.dir.clone()),
            hash: task.hash.clone(),
            bundled: task.is_bundled(),
            playback: task.playback_file().is_some(),
            network: task.adapted_to(usual_kind(task)).network,
            needs_container: task.needs_container(),
            toolchains: task.toolchains.clone(),
            missing_toolchains: task.missing_toolchains(),
            unsupported: task.unsupported.clone(),
        };
        Self(selection.tasks.iter().map(entry).collect())
    }

    /// The list as a table, and below it what stands in any task's way.
    pub fn document(&self) -> Document {
        let mut table = Table::new(["Suite", "Task", "Needs", "About"]);
        for entry in &self.0 {
            let mut needs: Vec<&str> = entry.toolchains.iter().map(String::as_str).collect();
            needs.extend(entry.needs_container.then_some("container"));
            needs.extend(entry.network.then_some("network"));
            table.row([
                &entry.suite,
                &entry.name,
                &needs.join(", "),
                &*shorten(&entry.description, 80),
            ]);
        }
        let obstacles = self.0.iter().flat_map(|entry| {
            let missing =
                entry.missing_toolchains.iter().map(|name| format!("{name} is not on the PATH"));
            let refused =
                entry.unsupported.iter().map(|feature| format!("not supported: {feature}"));
            missing.chain(refused).map(|obstacle| format!("{}: {obstacle}", entry.name))
        });
        let mut document = Document::default();
        document.table(table).list(obstacles).paragraph(counted(self.0.len(), "task"));
        document
    }
}

fn usual_kind(task: &Task) -> Kind {
    if task.prefers_container() { Kind::Podman } else { Kind::Bubblewrap }
}

fn description(task: &Task) -> String {
    let packaged = task.config.task.as_ref().and_then(|package| package.description.as_deref());
    let noted = task.config.metadata.description.as_ref().and_then(toml::Value::as_str);
    let given = [packaged, noted, task.instruction.lines().next()];
    given.into_iter().flatten().find(|text| !text.is_empty()).unwrap_or_default().to_owned()
}
