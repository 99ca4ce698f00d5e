//! Finds, pulls and builds images.

use std::ffi::OsStr;
use std::path::Path;
use std::time::Duration;

use super::engine::{PATIENCE, call};
use crate::{Error, Kind};

/// An image that the engine holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Image {
    /// Its id, which unlike a tag can't come to mean another image during a run.
    pub id: String,
    /// Where its commands start.
    pub workdir: String,
    /// Who they run as, if it says.
    pub user: Option<String>,
}

impl Image {
    /// The named image, pulled if the engine lacks it.
    pub async fn pull(kind: Kind, name: &str, timeout: Duration) -> Result<Self, Error> {
        if let Ok(image) = Self::inspect(kind, name).await {
            return Ok(image);
        }
        let name = with_registry(name);
        call(kind, &["pull", "--quiet", "--", &name], timeout).await?;
        Self::inspect(kind, &name).await
    }

    /// The image tagged `tag`, built from the Dockerfile in `context` if the engine lacks it.
    pub async fn build(
        kind: Kind,
        context: &Path,
        tag: &str,
        timeout: Duration,
    ) -> Result<Self, Error> {
        if let Ok(image) = Self::inspect(kind, tag).await {
            return Ok(image);
        }
        let args = ["build", "--force-rm", "--tag", tag, "--"].map(OsStr::new);
        call(kind, &[&args[..], &[context.as_os_str()]].concat(), timeout).await?;
        Self::inspect(kind, tag).await
    }

    async fn inspect(kind: Kind, name: &str) -> Result<Self, Error> {
        let format = "{{.Id}}|{{.Config.User}}|{{.Config.WorkingDir}}";
        let said =
            call(kind, &["image", "inspect", "--format", format, "--", name], PATIENCE).await?;
        let said = String::from_utf8_lossy(&said);
        let mut fields = said.trim().splitn(3, '|');
        let mut next = || fields.next().filter(|field| !field.is_empty()).map(str::to_owned);
        let (id, user, workdir) = (next(), next(), next());
        Ok(Self {
            id: id.unwrap_or_else(|| name.to_owned()),
            user,
            workdir: workdir.unwrap_or_else(|| "/".to_owned()),
        })
    }
}

/// Tasks name images as Docker does, while podman assumes no registry.
fn with_registry(name: &str) -> String {
    match name.split_once('/') {
        Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => name.to_owned(),
        _ => format!("docker.io/{name}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_names_mean_what_they_mean_to_docker() {
        assert_eq!(with_registry("python:3.12-slim"), "docker.io/python:3.12-slim");
        assert_eq!(with_registry("team/task:1"), "docker.io/team/task:1");
        for name in ["localhost/task", "images.example/task", "mirror:5000/task"] {
            assert_eq!(with_registry(name), name);
        }
    }
}
