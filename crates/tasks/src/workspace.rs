//! A trial's own copy of a task's repository.

use std::path::Path;

use git2::{IndexEntry, IndexTime, Oid, Repository, RepositoryInitOptions, Signature, Time};

use crate::files::{self, File, Mode};
use crate::{Error, Task};

/// The same files always make the same commit, so that prompts which show it are alike.
const COMMIT_TIME: i64 = 1_767_225_600;

const IGNORED: &[u8] = b"__pycache__/\n/target/\n";

/// The files that a task's workspace starts with.
pub(crate) fn starting_files(task: &Task) -> Result<Vec<File>, Error> {
    let mut all = Vec::new();
    for (source, destination) in task.layout().iter().flat_map(|layout| &layout.workspace) {
        if !files::stays_inside(Path::new(destination)) {
            let problem =
                format!("metadata.poundwise.workspace: {destination} is not in the workspace");
            return Err(Error::invalid(task.dir.join("task.toml"), problem));
        }
        all.extend(files::list(&task.part(&format!("environment/{source}"))?, destination)?);
    }
    Ok(all)
}

/// Makes `folder` a repository whose only commit holds `contents`.
pub(crate) fn create(folder: &Path, contents: &[File]) -> Result<(), Error> {
    let mut options = RepositoryInitOptions::new();
    options.external_template(false).no_reinit(true).initial_head("main")?;
    let repository = Repository::init_opts(folder, &options)?;
    files::write(repository.path(), "info/exclude", Mode::Plain, IGNORED)?;

    let mut index = repository.index()?;
    for file in contents {
        let content = file.read()?;
        files::write(folder, &file.name, file.mode, &content)?;
        // Adding from memory passes by the user's ignore rules and line-end filters.
        index.add_frombuffer(&entry(file), &content)?;
    }
    index.write()?;
    let tree = repository.find_tree(index.write_tree()?)?;
    let author = Signature::new("Poundwise", "poundwise@localhost", &Time::new(COMMIT_TIME, 0))?;
    repository.commit(Some("HEAD"), &author, &author, "Start the task\n", &tree, &[])?;
    Ok(())
}

fn entry(file: &File) -> IndexEntry {
    IndexEntry {
        ctime: IndexTime::new(0, 0),
        mtime: IndexTime::new(0, 0),
        dev: 0,
        ino: 0,
        mode: file.mode as u32,
        uid: 0,
        gid: 0,
        file_size: 0,
        id: Oid::ZERO_SHA1,
        flags: 0,
        flags_extended: 0,
        path: file.name.clone().into_bytes(),
    }
}
