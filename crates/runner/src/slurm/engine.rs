//! Slurm's own commands. A run's jobs share one name, by which they are found again after a kill.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Stdio;

use tokio::process::Command;

use crate::Error;

pub struct Engine {
    pub job_name: String,
}

impl Engine {
    /// Submits a job array. Slurm must not requeue its jobs, since the budget may have moved.
    pub async fn submit(
        &self,
        shards: &[usize],
        script: &Path,
        logs: &Path,
        options: &[String],
    ) -> Result<(), Error> {
        let indices: Vec<_> = shards.iter().map(usize::to_string).collect();
        let mut command = Command::new("sbatch");
        command.args(options).args([
            "--no-requeue",
            "--open-mode=append",
            "--job-name",
            &self.job_name,
        ]);
        let log = format!("{}/%a.log", logs.to_string_lossy().replace('%', "%%"));
        command.args(["--array", &indices.join(","), "--output", &log]).arg(script);
        run(command).await.map(drop)
    }

    /// The shards that are waiting or running.
    pub async fn queued(&self) -> Result<BTreeSet<usize>, Error> {
        let mut command = Command::new("squeue");
        command.args(["--noheader", "--all", "--array", "--format=%K", "--name", &self.job_name]);
        Ok(run(command).await?.lines().filter_map(|index| index.trim().parse().ok()).collect())
    }

    /// Asks every job to end.
    pub async fn cancel(&self) -> Result<(), Error> {
        let mut command = Command::new("scancel");
        command.args(["--name", &self.job_name]);
        run(command).await.map(drop)
    }
}

async fn run(mut command: Command) -> Result<String, Error> {
    let program = command.as_std().get_program().display().to_string();
    // These would change what `squeue` lists, so that a running shard could seem to be dead.
    for filter in
        ["SQUEUE_STATES", "SQUEUE_PARTITION", "SQUEUE_ACCOUNT", "SQUEUE_QOS", "SQUEUE_USERS"]
    {
        command.env_remove(filter);
    }
    match command.stdin(Stdio::null()).output().await {
        Ok(output) if output.status.success() => {
            Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        }
        Ok(output) => Err(Error::Slurm(format!(
            "{program} failed: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        ))),
        Err(cause) => Err(Error::Slurm(format!(
            "can't run {program} ({cause}); use --slurm where you would submit jobs"
        ))),
    }
}
