//! The folder that `--out` names.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use poundwise_metrics::write_csv;
use poundwise_report::{Experiment, Options};

use super::Replay;
use crate::Error;

impl Replay {
    /// Refuses a folder in which saving would overwrite rows that cost money.
    pub fn check_folder(dir: &Path) -> Result<(), Error> {
        let is_run = ["run.json", "journal.jsonl"].iter().any(|name| dir.join(name).exists());
        let has_other_rows =
            dir.join("trials.csv").exists() && !dir.join("comparison.json").exists();
        if is_run || has_other_rows { Err(Error::Occupied(dir.to_owned())) } else { Ok(()) }
    }

    /// Writes `comparison.json`, `trials.csv`, any advice as `variant.toml`, and the report, whose
    /// page it returns.
    pub fn save(&self, dir: &Path, options: &Options) -> Result<PathBuf, Error> {
        Self::check_folder(dir)?;
        fs::create_dir_all(dir).map_err(|reason| Error::Write { path: dir.to_owned(), reason })?;
        write(&dir.join("comparison.json"), |out| Ok(serde_json::to_writer_pretty(out, self)?))?;
        write(&dir.join("trials.csv"), |out| write_csv(out, &self.trials))?;
        if let Some(advice) = &self.advice {
            write(&dir.join("variant.toml"), |out| out.write_all(advice.toml.as_bytes()))?;
        }
        let Self { comparison, trials, digests, .. } = self;
        let experiment =
            Experiment { name: "Replay", comparison, trials, runs: &[], details: digests };
        Ok(poundwise_report::write(dir, &[experiment], options)?)
    }
}

fn write(
    path: &Path,
    content: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<(), Error> {
    let written = File::create(path).and_then(|file| {
        let mut out = BufWriter::new(file);
        content(&mut out)?;
        out.flush()
    });
    written.map_err(|reason| Error::Write { path: path.to_owned(), reason })
}
