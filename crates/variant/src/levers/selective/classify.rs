//! Decides from the parsed command what its output is. When in doubt, it is unknown.

use poundwise_trace::shell::{Command, Script};
use poundwise_trace::{ToolCall, ToolKind};

use super::families::Family;

/// Output that may be changed.
#[derive(Debug, PartialEq)]
pub(super) enum Class {
    /// Search hits or a list of files.
    Hits,
    /// The output of these families of tools.
    Noise(Vec<Family>),
}

const SEARCHERS: &[&str] = &["rg", "grep", "egrep", "find", "fd"];
/// Programs that prepare for a command and print nothing when they work.
const QUIET: &[&str] =
    &["cd", "export", "source", ".", "set", "unset", "true", "mkdir", "rm", "touch"];
/// Options that turn a run into a question whose answer is the output.
#[rustfmt::skip]
const QUESTIONS: &[&str] = &[
    "--help", "--version", "--list", "-list", "--collect-only", "--co", "--fixtures", "--dry-run",
    "--json", "-json", "--message-format", "--showConfig", "--print-config", "--listTests",
    "--listFilesOnly",
];
/// The names of scripts and targets that install, build, test or lint.
#[rustfmt::skip]
const ROUTINE_TASKS: &[&str] = &[
    "all", "build", "check", "ci", "clean", "compile", "fmt", "install", "lint", "test", "tests",
    "typecheck", "unit", "verify", "vet",
];
/// A command line is parsed only if a word of it starts with one of these.
#[rustfmt::skip]
const WORTH_PARSING: &[&str] = &[
    "rg", "grep", "egrep", "find", "fd", "ls-files", "cargo", "py", "test", "runtests", "pip", "uv",
    "npm", "pnpm", "yarn", "bun", "jest", "vitest", "tsc", "eslint", "go", "make", "gmake", "mvn",
    "mise", "just",
];

pub(super) fn call(call: &ToolCall) -> Option<Class> {
    if call.kind == ToolKind::Search {
        return Some(Class::Hits);
    }
    let text = call.command()?;
    let mut programs = text
        .split([' ', '\t', '\n', ';', '&', '(', '"', '\''])
        .filter_map(|word| word.rsplit('/').next());
    programs.find(|word| WORTH_PARSING.iter().any(|start| word.starts_with(start)))?;
    let script =
        Script::parse(&text).filter(|script| !script.is_intricate && !script.has_background)?;
    let printing = script.pipelines().filter(|pipeline| !is_quiet(pipeline));
    printing.map(pipeline).reduce(|one, other| match (one?, other?) {
        (Class::Hits, Class::Hits) => Some(Class::Hits),
        (Class::Noise(one), Class::Noise(other)) => Some(Class::Noise([one, other].concat())),
        _ => None,
    })?
}

fn is_quiet(pipeline: &[Command]) -> bool {
    let [command] = pipeline else { return false };
    let writes_a_file = command.program == "cat" && !command.writes.is_empty();
    let is_remark =
        command.program == "echo" && command.arguments.iter().all(|word| word.len() < 80);
    QUIET.contains(&command.program.as_str()) || writes_a_file || is_remark
}

fn pipeline(commands: &[Command]) -> Option<Class> {
    let (first, filters) = commands.split_first()?;
    let only = |programs: &[&str]| {
        filters.iter().all(|filter| {
            programs.contains(&filter.program.as_str())
                && (!filter.takes_piped_arguments || SEARCHERS.contains(&filter.program.as_str()))
        })
    };
    if is_search(first) {
        return only(&["head", "tail", "sort", "uniq", "grep", "rg"]).then_some(Class::Hits);
    }
    // With any other filter, the model has already chosen the lines that it wants.
    let is_whole = only(&["head", "tail", "tee", "cat"])
        && filters
            .iter()
            .all(|filter| filter.program == "tee" || filter.operands(&["-n", "-c"]).is_empty());
    if !is_whole || first.has_option(QUESTIONS) || first.arguments.iter().any(|word| word == "-h") {
        return None;
    }
    families(first).map(Class::Noise)
}

fn is_search(command: &Command) -> bool {
    match command.program.as_str() {
        "git" => matches!(command.operands(&["-C"]).first(), Some(&("grep" | "ls-files"))),
        "find" | "fd" => {
            !command.arguments.iter().any(|word| word.contains("-exec") || word == "-x")
        }
        program => SEARCHERS.contains(&program),
    }
}

fn families(command: &Command) -> Option<Vec<Family>> {
    use Family::*;
    let mut operands =
        command.operands(&["-C", "-f", "-j", "-w", "--prefix", "--filter", "--workspace", "--cwd"]);
    operands.retain(|word| !word.starts_with('+') && !word.contains('='));
    let is_routine = |task: &&str| {
        task.split([':', '-', '_']).next().is_some_and(|word| ROUTINE_TASKS.contains(&word))
    };
    let family = match (
        command.program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'),
        operands.as_slice(),
    ) {
        (
            "cargo",
            [
                "build" | "b" | "check" | "c" | "test" | "t" | "clippy" | "doc" | "install"
                | "fetch" | "nextest",
                ..,
            ],
        ) => Cargo,
        ("pytest" | "py.test", _) => Pytest,
        ("unittest" | "runtests.py", _) | ("manage.py", ["test", ..]) => Unittest,
        ("python", [script, rest @ ..])
            if script.ends_with("runtests.py")
                || (script.ends_with("manage.py") && rest.first() == Some(&"test")) =>
        {
            Unittest
        }
        ("test", _)
            if command
                .path
                .as_ref()
                .is_some_and(|path| path.ends_with("bin/test") && !path.starts_with('/')) =>
        {
            Unittest
        }
        ("pip", ["install" | "download" | "wheel", ..]) => Pip,
        ("uv", ["sync" | "add" | "lock", ..] | ["pip", "install" | "sync", ..]) => Uv,
        ("npm" | "pnpm" | "yarn" | "bun", ["install" | "i" | "ci" | "add" | "update", ..]) => Npm,
        ("jest", _) => Jest,
        ("vitest", words) if words.first() != Some(&"list") => Vitest,
        ("tsc", _) => Tsc,
        ("eslint", _) => Eslint,
        (
            "go",
            ["test" | "build" | "vet" | "install" | "get", ..] | ["mod", "download" | "tidy", ..],
        )
        | ("golangci-lint", ["run", ..]) => Go,
        ("mvn" | "mvnw", goals)
            if goals.iter().any(|goal| is_routine(goal) || *goal == "package")
                && !goals.iter().any(|goal| goal.contains(':')) =>
        {
            Maven
        }
        (
            "npm" | "pnpm" | "yarn" | "bun" | "mise" | "just",
            ["run" | "run-script", task, ..] | [task, ..],
        ) if is_routine(task) => {
            return Some(Family::BEHIND_A_TASK.into());
        }
        ("make" | "gmake", targets)
            if targets.iter().all(is_routine) && !command.has_option(&["-n", "-p", "-d"]) =>
        {
            return Some(Family::BEHIND_A_TASK.into());
        }
        _ => return None,
    };
    // `uv run` installs before it runs anything, and a wrapper leaves no trace in the command.
    Some(if matches!(family, Pytest | Unittest) { vec![family, Uv] } else { vec![family] })
}
