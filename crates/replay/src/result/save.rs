//! The folder that `--out` names.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use poundwise_metrics::write_csv;

use super::Replay;
use crate::Error;

const ADVICE_FILE: &str = "variant.toml";

impl Replay {
    /// Refuses a folder in which saving would overwrite rows that cost money.
    pub fn check_folder(dir: &Path) -> Result<(), Error> {
        let is_run = ["run.json", "journal.jsonl"].iter().any(|name| dir.join(name).exists());
        let has_other_rows =
            dir.join("trials.csv").exists() && !dir.join("comparison.json").exists();
        if is_run || has_other_rows { Err(Error::Occupied(dir.to_owned())) } else { Ok(()) }
    }

    /// Writes `comparison.json`, `trials.csv` and, if there is advice, `variant.toml`.
    pub fn save(&self, dir: &Path) -> Result<(), Error> {
        Self::check_folder(dir)?;
        fs::create_dir_all(dir).map_err(|reason| Error::Write { path: dir.to_owned(), reason })?;
        write(&dir.join("comparison.json"), |out| Ok(serde_json::to_writer_pretty(out, self)?))?;
        write(&dir.join("trials.csv"), |out| write_csv(out, &self.trials))?;
        match &self.advice {
            Some(advice) => {
                write(&dir.join(ADVICE_FILE), |out| out.write_all(advice.toml.as_bytes()))
            }
            None => Ok(()),
        }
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
