//! Programs that only start another, and how to find that one among their arguments.

use super::Command;

struct Wrapper {
    words: &'static [&'static str],
    /// Its options that take the next word as their value.
    with_value: &'static [&'static str],
    /// How many operands of its own come before the wrapped program.
    operands: usize,
}

const fn wrapper(words: &'static [&'static str], with_value: &'static [&'static str]) -> Wrapper {
    Wrapper { words, with_value, operands: 0 }
}

const WRAPPERS: &[Wrapper] = &[
    wrapper(&["env"], &["-u", "--unset"]),
    wrapper(&["time"], &["-f", "--format"]),
    wrapper(&["nice"], &["-n"]),
    wrapper(&["nohup"], &[]),
    wrapper(&["exec"], &[]),
    wrapper(&["stdbuf"], &["-o", "-e", "-i"]),
    wrapper(&["sudo"], &["-u", "-g"]),
    wrapper(&["xargs"], &["-I", "-n", "-P", "-d", "-L"]),
    Wrapper {
        words: &["timeout"],
        with_value: &["-s", "-k", "--signal", "--kill-after"],
        operands: 1,
    },
    wrapper(&["npx"], &["-p", "--package"]),
    wrapper(&["bunx"], &[]),
    wrapper(&["uvx"], &["--from", "--with", "--python", "-p"]),
    wrapper(&["npm", "exec"], &["--package", "-w", "--workspace"]),
    wrapper(&["pnpm", "exec"], &[]),
    wrapper(
        &["uv", "run"],
        &["--with", "--python", "-p", "--extra", "--group", "--project", "--package"],
    ),
    wrapper(&["poetry", "run"], &[]),
    wrapper(&["pipenv", "run"], &[]),
    wrapper(&["pdm", "run"], &[]),
    wrapper(&["conda", "run"], &["-n", "--name", "-p", "--prefix"]),
    wrapper(&["bundle", "exec"], &[]),
    wrapper(&["mise", "exec", "--"], &[]),
];

/// Fills in the program that finally runs, with its arguments.
pub(super) fn unwrap(command: &mut Command, mut words: Vec<String>) {
    let mut start = 0;
    while let Some(length) = wrapper_length(&words[start..]) {
        command.takes_piped_arguments |= name(&words[start]) == "xargs";
        let settings = words[start..start + length].iter().filter(|word| is_assignment(word));
        command.environment.extend(settings.cloned());
        start += length;
    }
    command.arguments.splice(..0, words.drain((start + 1).min(words.len())..));
    if let Some(written) = words.pop() {
        command.program = name(&written).into();
        command.path = written.contains('/').then_some(written);
    }
}

/// How many leading words belong to a wrapper that has something to wrap.
fn wrapper_length(words: &[String]) -> Option<usize> {
    let (program, arguments) = words.split_first()?;
    let program = name(program);
    if program.strip_prefix("python").is_some_and(|rest| !rest.contains(char::is_alphabetic)) {
        let options = arguments.iter().take_while(|word| word.starts_with('-') && *word != "-c");
        let module = options.take(8).position(|word| word == "-m")? + 2;
        return (module < words.len()).then_some(module);
    }
    let wrapper = WRAPPERS.iter().find(|wrapper| {
        wrapper.words[0] == program
            && arguments
                .get(..wrapper.words.len() - 1)
                .is_some_and(|given| given == &wrapper.words[1..])
    })?;
    let mut length = wrapper.words.len();
    while let Some(word) =
        words.get(length).filter(|word| word.starts_with('-') || is_assignment(word))
    {
        length += 1 + usize::from(wrapper.with_value.contains(&word.as_str()));
    }
    length += wrapper.operands;
    (length < words.len()).then_some(length)
}

/// The command line of `bash -c` and its like.
pub(super) fn inner_script(command: &Command) -> Option<&str> {
    let is_shell = matches!(command.program.as_str(), "bash" | "sh" | "zsh" | "dash");
    match command.arguments.as_slice() {
        [options @ .., script]
            if is_shell && !command.takes_piped_arguments && command.writes.is_empty() =>
        {
            let is_short = |word: &String| word.starts_with('-') && !word.starts_with("--");
            (options.iter().all(is_short) && options.last()?.ends_with('c')).then_some(script)
        }
        _ => None,
    }
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=')
        .is_some_and(|(name, _)| name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_'))
}

fn name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}
