//! The user's own harness: which of their files it is made of, and building it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use git2::build::CheckoutBuilder;
use git2::{Oid, Repository};
use poundwise_sandbox::Toolchain;
use poundwise_variant::Variant;
use walkdir::WalkDir;

use crate::folder::JOURNAL;
use crate::{Error, files};

/// Stands for the built harness's folder in its command and variables.
const PLACEHOLDER: &str = "{repo}";

#[derive(Debug, Clone)]
pub(crate) struct Harness {
    source: Source,
    /// The folder that the experiment names, or else the experiment's own.
    folder: PathBuf,
    build: Vec<String>,
    /// The command and the variant's arguments.
    words: Vec<String>,
}

#[derive(Debug, Clone)]
enum Source {
    /// A commit, and the harness's folder within it.
    Git { commit: Oid, within: PathBuf },
    /// A folder that git does not track.
    Folder,
    /// No `repo`: only the files that the command names.
    Named,
}

/// A harness that can run.
#[derive(Debug, Clone)]
pub(crate) struct Built {
    folder: PathBuf,
    /// Its files, its program and that program's interpreter.
    pub toolchain: Toolchain,
}

impl Harness {
    /// An error is the key at fault, and a sentence.
    pub fn find(
        own: &poundwise_agent::Harness,
        variant: &Variant,
        base: &Path,
    ) -> Result<Self, (&'static str, String)> {
        let named = own.repo.as_ref().map_or_else(|| base.to_owned(), |repo| base.join(repo));
        let missing = |cause| {
            (
                "agent",
                format!("`repo` must be a folder on this machine: {}: {cause}", named.display()),
            )
        };
        let folder = named.canonicalize().map_err(missing)?;
        let source = match own.repo {
            None => Source::Named,
            Some(_) => tracked(&folder, variant.revision.as_deref())?.unwrap_or(Source::Folder),
        };
        let words = own.command.iter().chain(&variant.args).cloned().collect();
        Ok(Self { source, folder, build: own.build.clone(), words })
    }

    pub fn commit(&self) -> Option<String> {
        match self.source {
            Source::Git { commit, .. } => Some(commit.to_string()),
            _ => None,
        }
    }

    /// Whether its repository has changes to tracked files that no commit holds.
    pub fn has_uncommitted_changes(&self) -> bool {
        let changed = |repository: Repository| {
            let mut options = git2::StatusOptions::new();
            repository.statuses(Some(&mut options)).is_ok_and(|statuses| !statuses.is_empty())
        };
        self.commit().is_some() && Repository::discover(&self.folder).is_ok_and(changed)
    }

    /// A hash of the files that no commit stands for. What a build makes in place is left out.
    pub fn content_hash(&self) -> String {
        let paths = match self.source {
            Source::Folder => own_files(&self.folder),
            Source::Named if self.build.is_empty() => self.named_files(&self.folder),
            _ => Vec::new(),
        };
        let mut hasher = blake3::Hasher::new();
        for path in paths.iter().filter(|path| path.is_file()) {
            let _ = fs::File::open(path).and_then(|file| hasher.update_reader(file).map(drop));
        }
        hasher.finalize().to_hex()[..16].to_owned()
    }

    /// Builds it under `builds`, unless another variant or an earlier start of this run has.
    pub async fn build(&self, builds: &Path) -> Result<Built, Error> {
        let identity = format!("{:?} {:?} {:?}", self.source, self.folder, self.build);
        let name = &blake3::hash(identity.as_bytes()).to_hex()[..16];
        let (copy, done) = (builds.join(name), builds.join(format!("{name}.built")));
        let folder = match &self.source {
            Source::Git { within, .. } => copy.components().chain(within.components()).collect(),
            Source::Folder => copy.clone(),
            Source::Named => self.folder.clone(),
        };
        if !done.exists() {
            files::remove_tree(&copy);
            fs::create_dir_all(&copy).map_err(Error::at(&copy))?;
            self.copy_to(&copy)?;
            self.run_build(&folder).await?;
            remove_tasks(&copy);
            fs::write(&done, "").map_err(Error::at(&done))?;
        }
        let mut built = Built { folder, toolchain: Toolchain::default() };
        // A program that the host lacks may still be in a task's image.
        built.toolchain = Toolchain::find(&built.locate(&self.words[0])).unwrap_or_default();
        if matches!(self.source, Source::Named) {
            self.named_files(&built.folder).iter().for_each(|file| built.toolchain.add_file(file));
        } else {
            built.toolchain.roots.retain(|root| !root.starts_with(&copy));
            built.toolchain.roots.push(copy);
        }
        Ok(built)
    }

    fn named_files(&self, folder: &Path) -> Vec<PathBuf> {
        self.words.iter().filter_map(|word| file_in(folder, word)).collect()
    }

    fn copy_to(&self, copy: &Path) -> Result<(), Error> {
        match self.source {
            Source::Git { commit, .. } => check_out(&self.folder, commit, copy).map_err(|cause| {
                Error::invalid(
                    &self.folder,
                    format_args!("can't check out {commit}: {}", cause.message()),
                )
            }),
            Source::Folder => own_files(&self.folder).into_iter().try_for_each(|path| {
                let target = copy.join(path.strip_prefix(&self.folder).unwrap_or(&path));
                files::copy_entry(&path, &target).map_err(Error::at(&path))
            }),
            Source::Named => Ok(()),
        }
    }

    /// The build is the user's own command, so it runs as they would run it, with their network.
    async fn run_build(&self, folder: &Path) -> Result<(), Error> {
        let Some((program, arguments)) = self.build.split_first() else { return Ok(()) };
        let mut command = tokio::process::Command::new(
            file_in(folder, program).unwrap_or_else(|| program.into()),
        );
        command.args(arguments).current_dir(folder).stdin(Stdio::null()).kill_on_drop(true);
        // With one target folder for all, each revision's build would overwrite the last.
        let problem = match command.env_remove("CARGO_TARGET_DIR").output().await {
            Ok(output) if output.status.success() => return Ok(()),
            Ok(output) => {
                let said = [output.stdout, output.stderr].concat();
                format!(
                    "failed ({}):\n{}",
                    output.status,
                    files::last_lines(&String::from_utf8_lossy(&said))
                )
            }
            Err(cause) => format!(
                "can't start: {cause}; `build` is a program and its arguments, as in [\"make\", \"all\"]"
            ),
        };
        let at = self.commit().map(|commit| format!(" at {commit:.12}")).unwrap_or_default();
        Err(Error::invalid(&self.folder, format_args!("`{}`{at} {problem}", self.build.join(" "))))
    }
}

impl Built {
    /// A word of the command. The agent starts in the workspace, so its own files need full paths.
    pub fn locate(&self, word: &str) -> String {
        file_in(&self.folder, word)
            .map_or_else(|| self.fill(word), |path| path.display().to_string())
    }

    pub fn fill(&self, text: &str) -> String {
        text.replace(PLACEHOLDER, &self.folder.to_string_lossy())
    }
}

/// The file that a word such as `./agent` or `main.py` names. A bare word is never a path.
fn file_in(folder: &Path, word: &str) -> Option<PathBuf> {
    let path = folder.join(word);
    if !word.contains(['/', '.']) || !path.is_file() {
        return None;
    }
    // The last part stays as it is, since a virtual environment's `python` is a link out of it.
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

fn tracked(
    folder: &Path,
    revision: Option<&str>,
) -> Result<Option<Source>, (&'static str, String)> {
    let Ok(repository) = Repository::discover(folder) else { return Ok(None) };
    let root = repository.workdir().and_then(|root| root.canonicalize().ok());
    let within = root
        .and_then(|root| folder.strip_prefix(root).ok().map(Path::to_owned))
        .unwrap_or_default();
    let commit = repository
        .revparse_single(revision.unwrap_or("HEAD"))
        .and_then(|object| object.peel_to_commit());
    let holds_folder = |commit: &git2::Commit| {
        within == Path::new("") || commit.tree().and_then(|tree| tree.get_path(&within)).is_ok()
    };
    match (commit.ok().filter(holds_folder), revision) {
        (Some(commit), _) => Ok(Some(Source::Git { commit: commit.id(), within })),
        (None, None) => Ok(None),
        (None, Some(revision)) => {
            let problem = format!(
                "{} has no revision `{revision}`; name a branch, tag or commit that it has fetched",
                folder.display()
            );
            Err(("revision", problem))
        }
    }
}

/// Writes a commit's files, and leaves the user's own work tree and index alone.
fn check_out(repository: &Path, commit: Oid, target: &Path) -> Result<(), git2::Error> {
    let repository = Repository::discover(repository)?;
    let mut options = CheckoutBuilder::new();
    options.target_dir(target).update_index(false).recreate_missing(true).force();
    repository.checkout_tree(repository.find_commit(commit)?.as_object(), Some(&mut options))
}

/// A harness kept beside its experiment would show the agent hidden tests, solutions and results.
fn is_secret(path: &Path) -> bool {
    let is_task = path.join("task.toml").exists() && path.join("instruction.md").exists();
    is_task || path.join(JOURNAL).exists() || path.ends_with(".git") || path.ends_with(".env")
}

fn own_files(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    entries
        .filter_entry(|entry| !is_secret(entry.path()))
        .flatten()
        .map(walkdir::DirEntry::into_path)
        .collect()
}

fn remove_tasks(copy: &Path) {
    let folders = WalkDir::new(copy)
        .min_depth(1)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_dir());
    let secrets: Vec<_> = folders.filter(|entry| is_secret(entry.path())).collect();
    secrets.iter().for_each(|entry| files::remove_tree(entry.path()));
}
