//! Plain Harbor tasks outside a container.

use poundwise_sandbox::Kind;
use poundwise_tasks::{Environment, Task};

use crate::{scratch, write};

const DOCKERFILE: &str = "environment/Dockerfile";
const TEST: &str = "#!/bin/sh\nif test -s answer; then echo 1; else echo 0; fi \
                    >\"${LOGS_DIR:-/logs}/verifier/reward.txt\"\n";
const PLAIN: [(&str, &str); 5] = [
    ("task.toml", "version = '1.0'"),
    ("instruction.md", "Copy the notes.\n"),
    ("environment/repo/notes.txt", "one\n"),
    ("tests/test.sh", TEST),
    ("solution/solve.sh", "#!/bin/sh\ncp repo/notes.txt answer\n"),
];

fn task(files: &[(&str, &str)]) -> (tempfile::TempDir, Task) {
    let folder = scratch();
    write(folder.path(), &PLAIN);
    write(folder.path(), files);
    let task = Task::load(folder.path()).unwrap();
    (folder, task)
}

#[tokio::test]
async fn a_task_whose_image_adds_only_files_runs_on_the_host_with_no_network() {
    for file in [
        ("task.toml", ""),
        ("task.toml", "environment.docker_image = 'ubuntu:24.04'"),
        (DOCKERFILE, "# A note\nFROM debian:12\n\nWORKDIR /work\nCOPY . .\nCMD [\"sh\"]"),
        (DOCKERFILE, "FROM docker.io/library/alpine\nWORKDIR /app\ncopy repo /app/repo"),
        (DOCKERFILE, "FROM bash\nWORKDIR /app\nCOPY repo/notes.txt ./repo/"),
    ] {
        let (_folder, task) = task(&[file]);
        assert!(!task.prefers_container(), "{file:?}");
        let environment = Environment::new(&task, Kind::None).await.unwrap();
        assert!(!environment.prepare(scratch().path()).unwrap().network);
        let solved = environment.grade_solution(scratch().path()).await.unwrap().unwrap();
        let untouched = environment.grade_unchanged(scratch().path()).await.unwrap();
        assert!(solved.success && !untouched.success, "{file:?}");
    }
}

#[test]
fn a_task_that_depends_on_its_image_still_needs_it() {
    for file in [
        (DOCKERFILE, "FROM debian\nRUN make"),
        (DOCKERFILE, "FROM debian\nENV MODE=strict"),
        (DOCKERFILE, "FROM project/ubuntu"),
        (DOCKERFILE, "FROM debian\nWORKDIR /app\nCOPY repo /data"),
        (DOCKERFILE, "FROM debian\nWORKDIR /usr/src/app"),
        ("tests/test.sh", "#!/bin/sh\napt-get install -y curl\n"),
    ] {
        assert!(task(&[(DOCKERFILE, "FROM debian"), file]).1.needs_container(), "{file:?}");
    }
}

#[test]
fn a_task_that_installs_packages_prefers_its_image_and_one_with_no_image_gets_no_container() {
    let installs = "FROM debian\nRUN apt-get update \\\n && apt-get install -y jq";
    let (_folder, installing) = task(&[(DOCKERFILE, installs)]);
    assert!(installing.prefers_container() && installing.obstacle(Kind::None).is_none());
    assert!(task(&[]).1.obstacle(Kind::Podman).unwrap().contains("names no image"));
}

#[test]
fn tests_with_fixed_paths_prefer_their_image_and_need_some_sandbox() {
    let fixed = ("tests/test.sh", "#!/bin/sh\necho 1 >/logs/verifier/reward.txt\n");
    let (_folder, task) = task(&[(DOCKERFILE, "FROM debian"), fixed]);
    assert!(task.prefers_container());
    assert_eq!(task.obstacle(Kind::Bubblewrap), None);
    assert!(task.obstacle(Kind::None).unwrap().contains("LOGS_DIR"));
}
