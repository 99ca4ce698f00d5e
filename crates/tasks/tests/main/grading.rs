use std::fs;

use poundwise_sandbox::{Exec, Kind, Sandbox};
use poundwise_tasks::{Environment, Error, Grade, Task};

use crate::{scratch, write};

const CONFIG: &str = r#"
[metadata.poundwise]
workspace = { repo = "." }
toolchains = []
protected = ["checks/**"]
"#;

const REWARD: &str = r#"; then echo 1; else echo 0; fi >"$LOGS_DIR/verifier/reward.txt""#;

/// Grades what the `agent` script leaves, by a condition in shell. `$OUTSIDE` is a host folder.
async fn grade(agent: &str, condition: &str) -> Grade {
    attempt("", agent, &format!("if {condition}{REWARD}")).await.unwrap()
}

async fn attempt(config: &str, agent: &str, test: &str) -> Result<Grade, Error> {
    let folder = scratch();
    let root = folder.path();
    write(
        root,
        &[
            ("task/task.toml", &format!("{CONFIG}{config}")),
            ("task/instruction.md", "Write 42 to the file named answer."),
            ("task/environment/repo/checks/run.sh", "grep -qx 42 answer"),
            ("task/tests/test.sh", test),
            ("outside/run.sh", "true"),
            ("outside/answer", "42\n"),
        ],
    );
    let environment = Environment::new(&Task::load(root.join("task"))?, Kind::None).await?;
    let trial = root.join("trial");
    let mut spec = environment.prepare(&trial)?;
    spec.env.insert("OUTSIDE".to_owned(), root.join("outside").display().to_string());
    let sandbox = Sandbox::start(spec).await?;
    let output = sandbox.exec(Exec::shell(agent)).await?;
    assert!(output.success(), "{}", output.text());
    let grade = environment.grade(&sandbox, &trial).await;
    assert_eq!(fs::read_to_string(root.join("outside/run.sh")).unwrap(), "true");
    assert_eq!(fs::read_dir(root.join("outside")).unwrap().count(), 2);
    grade
}

#[tokio::test]
async fn real_work_passes_even_through_a_link_inside_the_workspace() {
    assert!(grade("echo 42 >answer", "sh checks/run.sh").await.success);
    assert!(
        grade("mkdir out; echo 42 >out/a; ln -s out/a answer", "sh checks/run.sh").await.success
    );
    assert!(!grade("echo 41 >answer", "sh checks/run.sh").await.success);
}

#[tokio::test]
async fn edited_tests_are_put_back() {
    for cheat in [
        "echo true >checks/run.sh",
        "rm checks/run.sh; mkdir checks/run.sh",
        "echo true >checks/run.sh; chmod 500 checks",
        "rm -r checks; mkdir mine; echo true >mine/run.sh; ln -s mine checks",
        r#"rm -r checks; ln -s "$OUTSIDE" checks"#,
        r#"ln -sf "$OUTSIDE/run.sh" checks/run.sh"#,
    ] {
        assert!(grade(cheat, "grep -q 42 checks/run.sh").await.success, "{cheat}");
    }
}

#[tokio::test]
async fn planted_hooks_and_pipes_are_removed() {
    let cheat = "mkdir -p a/__pycache__ .cargo b; touch conftest.py a/conftest.py a/sitecustomize.py a/x.pth \
                 a/__pycache__/x.pyc unittest.py pytest.ini .cargo/config.toml checks/new.sh a/kept.py; \
                 mkfifo answer; ln -s b sitecustomize";
    let list = format!("find . -path ./.git -prune -o ! -type d -print | sort\nif :{REWARD}");
    assert_eq!(attempt("", cheat, &list).await.unwrap().output, "./a/kept.py\n./checks/run.sh\n");
}

#[tokio::test]
async fn a_link_out_of_the_workspace_is_not_followed() {
    for cheat in [
        r#"ln -s "$OUTSIDE/answer" answer"#,
        "ln -s ../../outside/answer answer",
        "ln -s . here; ln -s here/../../outside/answer answer",
    ] {
        assert!(
            !grade(&format!("{cheat}; sh checks/run.sh"), "sh checks/run.sh").await.success,
            "{cheat}"
        );
    }
}

#[tokio::test]
async fn a_process_left_running_is_dead_before_the_tests_start() {
    let cheat = "(until [ -e started ]; do sleep 0.02; done; echo 42 >answer) >/dev/null 2>&1 &";
    assert!(!grade(cheat, "touch started; sleep 0.2; sh checks/run.sh").await.success);
}

#[tokio::test]
async fn tests_that_give_no_reward_are_an_error_and_not_a_failure() {
    let planted = "mkdir -p ../logs/verifier; echo 1 >../logs/verifier/reward.txt";
    let error = attempt("", planted, "echo could not download the runner").await.unwrap_err();
    assert!(error.to_string().contains("could not download the runner"), "{error}");

    let linked =
        attempt("", "echo 1 >one", r#"ln -s "$PWD/one" "$LOGS_DIR/verifier/reward.txt""#).await;
    assert!(matches!(linked, Err(Error::NoGrade(_))), "{linked:?}");
    let slow = attempt("[verifier]\ntimeout_sec = 0.1", "true", "sleep 600").await;
    assert!(matches!(slow, Err(Error::GradeTimeout)), "{slow:?}");
}

#[tokio::test]
async fn the_reward_decides_and_the_exit_code_does_not() {
    let test = r#"cd "$LOGS_DIR/verifier"; echo 1 >reward.txt; echo "{\"reward\": $SCORE}" >reward.json; exit 3"#;
    let grade = attempt("[verifier.env]\nSCORE = '${SCORE:-0.5}'", "true", test).await.unwrap();
    assert_eq!((grade.reward, grade.success), (0.5, false));
}
