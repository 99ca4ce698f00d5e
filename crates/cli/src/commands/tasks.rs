//! `poundwise tasks`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};
use poundwise_runner::{Isolation, Needs, SandboxChoice};
use poundwise_tasks::{Listing, Selection, Task, check, mine};

use crate::exit::Exit;
use crate::output::Output;

/// List, check and mine tasks
#[derive(clap::Args)]
#[command(after_help = "Example:\n  poundwise tasks list\n  poundwise tasks check my-tasks/")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    List(List),
    Check(Check),
    Mine(Box<Mine>),
}

/// Show tasks and what each needs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  poundwise tasks list terminal-bench/ --format json")]
struct List {
    /// Task folders, or folders of them [default: the bundled tasks]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
}

/// Check that each task's solution passes and that doing nothing fails, every time
#[derive(clap::Args)]
#[command(after_help = "Example:\n  poundwise tasks check tasks/fix --repeats 5")]
struct Check {
    /// Task folders, or folders of them [default: the bundled tasks]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How many times to run the tests, with the solution and without
    #[arg(long, value_name = "N", default_value = "3")]
    repeats: NonZeroUsize,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    output: Output,
}

/// Turn a repository's commits that change both code and tests into tasks
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  poundwise tasks mine ../my-project --setup 'python3 -m pip install pytest' \\\n    \
                        --test-command 'python3 -m pytest {tests}'"
)]
struct Mine {
    /// A git repository on this machine. It is only read
    #[arg(value_name = "REPO")]
    repository: PathBuf,
    /// A line of bash that exits with 0 if the tests pass; {tests} stands for the commit's test files
    #[arg(long, value_name = "COMMAND", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    test_command: String,
    /// A line of bash that installs dependencies into $DEPENDENCIES. It runs once, with a network
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,
    /// A variable of yours that --setup needs, such as HTTPS_PROXY; the flag repeats
    #[arg(long, value_name = "NAME", requires = "setup")]
    setup_env: Vec<String>,
    /// Run the tasks in this container image, which has their toolchain and dependencies
    #[arg(long, value_name = "IMAGE", conflicts_with = "no_sandbox")]
    image: Option<String>,
    /// A program that the tests need, beyond Python, Rust, Node and Go; the flag repeats
    #[arg(long, value_name = "PROGRAM", conflicts_with = "image")]
    toolchain: Vec<String>,
    /// Which files are tests, in place of the usual names and folders; the flag repeats
    #[arg(long, value_name = "GLOB")]
    test_files: Vec<String>,
    /// The newest commit to look at, or a range such as v1.0..main
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    revision: String,
    /// The most commits to look at
    #[arg(long, value_name = "N", default_value = "200")]
    commits: NonZeroUsize,
    /// How long one run of the tests may take
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// How many times to run the tests, before each commit and after it
    #[arg(long, value_name = "N", default_value = "2")]
    repeats: NonZeroUsize,
    /// A new folder for the tasks [default: tasks/ and the repository's name]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    output: Output,
}

/// Where tasks' commands run.
#[derive(clap::Args)]
struct Machine {
    /// What isolates the tasks' commands [default: bubblewrap where there is one, else podman or Docker]
    #[arg(long, value_enum, ignore_case = true)]
    sandbox: Option<Sandbox>,
    /// Run the tasks' commands on this machine, with access to your files and network
    #[arg(long, conflicts_with = "sandbox")]
    no_sandbox: bool,
    /// Tasks to try at once [default: one per processor]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Sandbox {
    Bubblewrap,
    Podman,
    Docker,
}

impl Machine {
    async fn isolation(&self, tasks: &[Task]) -> anyhow::Result<Isolation> {
        let choice = match self.sandbox {
            None => SandboxChoice::Auto,
            Some(Sandbox::Bubblewrap) => SandboxChoice::Bubblewrap,
            Some(Sandbox::Podman) => SandboxChoice::Podman,
            Some(Sandbox::Docker) => SandboxChoice::Docker,
        };
        let scripted = !tasks.is_empty() && tasks.iter().all(Task::is_bundled);
        let needs = Needs { choice, waived: self.no_sandbox, scripted, builtin: true };
        Ok(Isolation::choose(needs, tasks).await?)
    }

    fn jobs(&self) -> NonZeroUsize {
        self.jobs.or(std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN)
    }
}

#[tokio::main]
pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let passed = match args.action {
        Action::List(args) => list(&args)?,
        Action::Check(args) => check(args).await?,
        Action::Mine(args) => mine(*args).await?,
    };
    Ok(if passed { Exit::Done } else { Exit::Failed })
}

fn list(args: &List) -> anyhow::Result<bool> {
    let listing = Listing::new(&Selection::new(&args.paths)?);
    args.output.print(&listing, || listing.document())?;
    Ok(true)
}

async fn check(args: Check) -> anyhow::Result<bool> {
    let selection = Selection::new(&args.paths)?;
    let tasks = &selection.tasks;
    let isolation = args.machine.isolation(tasks).await?;
    let options = check::Options { repeats: args.repeats, jobs: args.machine.jobs() };
    let bar = ProgressBar::new(tasks.len() as u64);
    let report = check::check(tasks, |task| isolation.of(task), options, || bar.inc(1)).await;
    bar.finish_and_clear();
    args.output.print(&report, || report.document())?;
    Ok(report.passed())
}

async fn mine(args: Mine) -> anyhow::Result<bool> {
    let wants_engine = args.image.is_some() && args.machine.sandbox.is_none();
    let engine = if wants_engine { Isolation::engine().await } else { None };
    let usual_out = || Path::new("tasks").join(mine::project_name(&args.repository));
    let options = mine::Options {
        kind: engine.unwrap_or(args.machine.isolation(&[]).await?.usual),
        out: args.out.unwrap_or_else(usual_out),
        repository: args.repository,
        revision: args.revision,
        commits: args.commits.get(),
        test_command: args.test_command,
        test_files: args.test_files,
        setup: args.setup,
        setup_env: args.setup_env,
        image: args.image,
        toolchains: args.toolchain,
        timeout: Duration::from_secs(args.timeout.into()),
        repeats: args.repeats,
        jobs: args.machine.jobs(),
    };
    let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
    let show = move |tried: usize, all: usize| {
        bar.set_length(all as u64);
        bar.set_position(tried as u64);
    };
    let report = mine::mine(&options, show).await?;
    args.output.print(&report, || report.document())?;
    Ok(report.kept > 0)
}
