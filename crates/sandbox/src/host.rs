//! No isolation: commands run on the host, with a cleared environment and a fresh home.

use tokio::process::Command;

use crate::supervisor::{Setting, Supervisor};
use crate::{Error, Kind, Spec};

pub(crate) async fn start(spec: &Spec) -> Result<Supervisor, Error> {
    let failed = Error::during("make a folder");
    let bash = which::which("bash").map_err(|_| Error::NotInstalled(Kind::None))?;
    let folder = spec.own_folder()?;
    let [fresh_home, temporary] = ["home", "tmp"].map(|name| folder.path().join(name));
    std::fs::create_dir(&fresh_home).and(std::fs::create_dir(&temporary)).map_err(failed)?;

    let home = spec.home.as_ref().unwrap_or(&fresh_home);
    let mut env = spec.environment(home, &path_without_shims());
    env.entry("TMPDIR".to_owned()).or_insert_with(|| temporary.display().to_string());
    let workdir = std::path::absolute(&spec.workspace).map_err(failed)?;
    let folder_inside = folder.path().to_owned();
    let setting = Setting { kind: Kind::None, folder, folder_inside, workdir, env };
    Supervisor::start(Command::new(bash), setting).await
}

/// Version managers' shims are slow, and look for their settings in a home that is now empty.
fn path_without_shims() -> String {
    let path = std::env::var("PATH").unwrap_or_default();
    path.split(':').filter(|folder| !folder.ends_with("/shims")).collect::<Vec<_>>().join(":")
}
