//! Sandboxes in podman or Docker.

use crate::{Error, Exec, Kind, Process, Spec};

/// Settings that only a container has.
#[derive(Debug, Clone, Default)]
pub struct Options {}

/// A running container.
pub struct Container {}

impl Container {
    pub(crate) async fn check(kind: Kind) -> Result<(), Error> {
        Err(Error::Unsupported(format!("{kind} is not supported yet")))
    }

    pub(crate) async fn start(spec: &Spec) -> Result<Self, Error> {
        Self::check(spec.kind).await.map(|()| Self {})
    }

    pub(crate) async fn spawn(&self, _exec: &Exec, _piped_stdin: bool) -> Result<Process, Error> {
        Err(Error::Gone)
    }

    pub(crate) async fn gone(&self) {}

    pub(crate) async fn stop(&self) -> Result<(), Error> {
        Ok(())
    }
}
