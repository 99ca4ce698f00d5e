//! Tiny tasks and experiments, and ways to watch a run from outside.

use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::support::{Finished, Scratch};

pub const RUN: [&str; 5] = ["run", "e.toml", "--no-sandbox", "--out", "out"];
pub const PLAYBACK: &str = "model = 'playback/claude-sonnet-4-6'";
pub const TWO_ARMS: &str = "[variants.base]\n[variants.lean]\nview.line_numbers = false";

/// Long enough for a machine under any load, and short enough that a hang still ends the test.
const PATIENCE: Duration = Duration::from_secs(120);

const TASK: &str = "[metadata.poundwise]\ntoolchains = []\nworkspace = { repo = '.' }\n\
                    [environment]\nnetwork_mode = 'no-network'\n";

/// A test script that gives a reward of 1 if `check` succeeds.
pub fn verifier(check: &str) -> String {
    format!(
        "#!/bin/sh\nif {check}; then echo 1; else echo 0; fi >\"$LOGS_DIR/verifier/reward.txt\"\n"
    )
}

impl Scratch {
    /// A task that passes once `answer` exists, and whose playback runs these shell commands.
    pub fn task(&self, name: &str, commands: &[&str]) -> &Self {
        let step = |command: &&str| {
            format!(
                "[[steps]]\ncalls = [{{ tool = 'shell', command = {} }}]\n",
                Value::from(*command)
            )
        };
        let steps: String = commands.iter().map(step).collect();
        let file = |part: &str| format!("suite/{name}/{part}");
        self.write(&file("task.toml"), TASK)
            .write(&file("instruction.md"), format!("Write the answer to {name}."))
            .write(&file("environment/repo/notes.txt"), "one\ntwo\n")
            .write(&file("tests/test.sh"), verifier("test -e answer"))
            .write(&file("solution/solve.sh"), "#!/bin/sh\ntouch answer\n")
            .write(&file("playback.toml"), steps + "[[steps]]\nsay = 'Done.'\n")
    }

    /// Tasks named `t1`, `t2` and so on, which playback solves.
    pub fn tasks(&self, count: usize) -> &Self {
        (1..=count)
            .fold(self, |scratch, number| scratch.task(&format!("t{number}"), &["touch answer"]))
    }

    /// Writes `e.toml` from its lines.
    pub fn experiment(&self, lines: &[&str]) -> &Self {
        self.write("e.toml", format!("tasks = ['suite/*']\n{}\n", lines.join("\n")))
    }

    /// Runs `e.toml` into `out`, checks the exit code, and unwraps the notes.
    #[track_caller]
    pub fn sweep(&self, code: i32) -> Finished {
        let finished = self.run(&RUN);
        assert_eq!(finished.code, Some(code), "{finished:?}");
        Finished { stderr: finished.stderr.replace('\n', " "), ..finished }
    }

    pub fn start_sweep(&self) -> Child {
        self.command(&RUN).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    }

    /// One column of `out/trials.csv`.
    pub fn column(&self, name: &str) -> Vec<String> {
        let mut table = csv::Reader::from_path(self.path("out/trials.csv")).unwrap();
        let index = table.headers().unwrap().iter().position(|header| header == name).unwrap();
        table.records().map(|record| record.unwrap()[index].to_owned()).collect()
    }

    pub fn total(&self, name: &str) -> f64 {
        self.column(name).iter().filter_map(|cell| cell.parse::<f64>().ok()).sum()
    }

    pub fn manifest(&self) -> Value {
        serde_json::from_str(&self.read("out/run.json")).unwrap()
    }
}

/// Tells a test, without a clock, when an agent's command has started and when it is dead.
pub struct Beacon(TcpListener);

/// A command that reached its beacon.
pub struct Held(TcpStream);

impl Beacon {
    pub fn new() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    /// Calls the beacon and waits for as long as the test holds it, unless `unless` exists.
    pub fn command(&self, unless: &Path) -> String {
        let port = self.0.local_addr().unwrap().port();
        format!("test -e '{}' || read </dev/tcp/127.0.0.1/{port}", unless.display())
    }

    /// On a slow machine a trial can time out before its command calls, so there may be no caller.
    #[track_caller]
    pub fn assert_no_caller_lives(&self) {
        self.0.set_nonblocking(true).unwrap();
        while let Ok((stream, _)) = self.0.accept() {
            stream.set_nonblocking(false).and(stream.set_read_timeout(Some(PATIENCE))).unwrap();
            Held(stream).assert_dies();
        }
    }

    pub fn wait(&self) -> Held {
        let (stream, _) = self.0.accept().unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Held(stream)
    }
}

impl Held {
    #[track_caller]
    pub fn assert_dies(mut self) {
        assert_eq!(self.0.read(&mut [0]).unwrap(), 0);
    }
}
