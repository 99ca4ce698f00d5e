use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use poundwise_sandbox::Kind;
use poundwise_tasks::{Environment, Task, bundled, find};

use crate::{scratch, write};

#[test]
fn the_binary_holds_the_checkouts_tasks_exactly() {
    let folder = scratch();
    bundled::write_to(folder.path()).unwrap();
    let identities = |root: &Path| -> Vec<_> {
        let tasks = find(&["{fix,review,tools}"], root).unwrap();
        tasks.into_iter().map(|task| (task.is_bundled(), task.name, task.hash)).collect()
    };
    let written = identities(folder.path());
    assert_eq!(written, identities(&Path::new(env!("CARGO_MANIFEST_DIR")).join("bundled")));
    assert_eq!(written.iter().filter(|(is_bundled, ..)| *is_bundled).count(), 24);
}

#[test]
fn a_changed_copy_is_no_longer_bundled() {
    let folder = scratch();
    let tasks = bundled::write_to(folder.path()).unwrap();
    write(&tasks[0], &[("environment/repo/extra", "")]);
    std::fs::set_permissions(tasks[1].join("tests/test.sh"), PermissionsExt::from_mode(0o644))
        .unwrap();
    write(&tasks[2], &[("tests/__pycache__/left.pyc", ""), (".DS_Store", "")]);
    let still_bundled = [0, 1, 2].map(|index| Task::load(&tasks[index]).unwrap().is_bundled());
    assert_eq!(still_bundled, [false, false, true]);
}

#[tokio::test]
async fn a_workspace_is_one_clean_commit_without_the_answers() {
    let folder = scratch();
    bundled::write_to(folder.path()).unwrap();
    let task = Task::load(folder.path().join("fix/backup-rotation")).unwrap();
    let environment = Environment::new(&task, Kind::None).await.unwrap();
    let [first, second] = ["1", "2"].map(|trial| {
        git2::Repository::open(environment.prepare(&folder.path().join(trial)).unwrap().workspace)
            .unwrap()
    });
    let commit = first.head().unwrap().peel_to_commit().unwrap();
    assert_eq!((commit.parent_count(), Some(commit.id())), (0, second.head().unwrap().target()));
    assert!(first.statuses(None).unwrap().is_empty());
    let tree = commit.tree().unwrap();
    assert_eq!(tree.get_path(Path::new("bin/prune")).unwrap().filemode(), 0o100755);
    for hidden in ["tests/hidden.sh", "solution", "playback.toml"] {
        assert!(tree.get_path(Path::new(hidden)).is_err(), "{hidden}");
    }
}
