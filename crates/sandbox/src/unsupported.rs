//! Stands in for the supervisor on systems without Unix pipes and process groups.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::{Error, Exec, Kind, Process};

#[expect(dead_code, reason = "no command ever runs")]
pub(crate) struct Setting {
    pub kind: Kind,
    pub folder: tempfile::TempDir,
    pub folder_inside: PathBuf,
    pub workdir: PathBuf,
    pub env: BTreeMap<String, String>,
}

pub(crate) enum Supervisor {}

impl Supervisor {
    pub async fn start(_: tokio::process::Command, _: Setting) -> Result<Self, Error> {
        Err(Error::Unsupported(
            "running tasks needs Linux or macOS; on Windows, use WSL".to_owned(),
        ))
    }

    pub async fn spawn(&self, _: &Exec, _: bool) -> Result<Process, Error> {
        match *self {}
    }

    pub async fn gone(&self) {
        match *self {}
    }

    pub async fn stop(&self) -> Result<(), Error> {
        match *self {}
    }
}
