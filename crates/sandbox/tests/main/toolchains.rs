use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use poundwise_sandbox::Toolchain;

/// Another process writes it, because a file that a forking thread holds open can't be run.
fn program(path: &Path, text: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let write = ["-c", "printf %s \"$0\" >\"$1\"", text, path.to_str().unwrap()];
    std::process::Command::new("sh").args(write).status().unwrap();
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_linked_script_brings_its_environment_and_nothing_beside_it() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path().canonicalize().unwrap();
    program(&home.join("venv/bin/python"), "");
    program(&home.join("venv/pyvenv.cfg"), "");
    program(&home.join("scripts/agent"), &format!("#!{}/venv/bin/python\n", home.display()));
    program(&home.join(".local/bin/unrelated"), "");
    let link = home.join(".local/bin/agent");
    symlink("../../scripts/agent", &link).unwrap();

    let toolchain = Toolchain::find(link.to_str().unwrap()).unwrap();
    assert_eq!(toolchain.roots, [home.join("scripts/agent"), home.join("venv")]);
    assert_eq!(toolchain.links, [(link, home.join("scripts/agent"))]);
    assert_eq!(toolchain.path, [home.join(".local/bin")]);
}

#[test]
fn a_system_program_needs_no_mount_and_a_missing_one_is_not_found() {
    assert!(Toolchain::find("/bin/sh").unwrap().roots.is_empty());
    assert_eq!(Toolchain::find("no-such-program"), None);
}

#[test]
fn a_shim_gives_way_to_the_program_behind_it_or_to_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join(".pyenv");
    program(&root.join("bin/pyenv"), "#!/bin/sh\necho \"$PYENV_ROOT/versions/3/bin/$2\"\n");
    for name in ["shims/python", "shims/removed", "versions/3/bin/python"] {
        program(&root.join(name), "");
    }
    let find = |name| Toolchain::find(root.join(name).to_str().unwrap()).map(|found| found.program);
    assert_eq!(find("shims/python"), Some(root.join("versions/3/bin/python")));
    assert_eq!(find("shims/removed"), None);
}
