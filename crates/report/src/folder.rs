//! Writes a page and its plots into a folder, without harming what else is there.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::Error;
use crate::plots::Figure;

/// How every page of ours begins.
const SIGNATURE: &[u8] = b"<!doctype html>\n<!-- Written by Poundwise";

const FORMATS: [&str; 3] = ["svg", "png", "csv"];

/// Where a page goes, and every plot that may belong to it.
pub(crate) struct Folder<'a> {
    pub dir: &'a Path,
    pub page: &'a str,
    pub plots: &'a [&'a str],
}

impl Folder<'_> {
    /// Writes everything and returns the page's path. An earlier report's plots are removed, so
    /// that none outlives its data.
    pub fn write(
        &self,
        page: &str,
        figures: &[Figure],
        others: &[(&str, &str)],
    ) -> Result<PathBuf, Error> {
        let page_path = self.dir.join(self.page);
        let plot_paths = self.plots.iter().flat_map(|name| self.paths_of(name));
        let paths = plot_paths.chain(others.iter().map(|(name, _)| self.dir.join(name)));
        let existing: Vec<PathBuf> = paths.filter(|path| path.exists()).collect();
        if !is_ours(&page_path)
            && let Some(path) = [&page_path].into_iter().chain(&existing).find(|path| path.exists())
        {
            return Err(Error::InTheWay(path.clone()));
        }
        attempt(self.dir, |dir| fs::create_dir_all(dir))?;
        // The page goes first, so that whatever a crash leaves behind is known to be ours.
        attempt(&page_path, |path| fs::write(path, page))?;
        for path in &existing {
            attempt(path, |path| fs::remove_file(path))?;
        }
        for (name, text) in others {
            attempt(&self.dir.join(name), |path| fs::write(path, text))?;
        }
        for figure in figures {
            let contents = [figure.wide.as_bytes(), &figure.png, figure.csv.as_bytes()];
            for (path, content) in self.paths_of(figure.name).iter().zip(contents) {
                attempt(path, |path| fs::write(path, content))?;
            }
        }
        Ok(page_path)
    }

    fn paths_of(&self, plot: &str) -> [PathBuf; 3] {
        FORMATS.map(|format| self.dir.join(format!("{plot}.{format}")))
    }
}

/// A page that a full disk cut short, even to nothing, is still ours.
fn is_ours(page: &Path) -> bool {
    let mut start = Vec::new();
    let read =
        File::open(page).and_then(|file| file.take(SIGNATURE.len() as u64).read_to_end(&mut start));
    read.is_ok() && SIGNATURE.starts_with(&start)
}

fn attempt(path: &Path, action: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), Error> {
    action(path).map_err(|source| Error::Write { path: path.to_owned(), source })
}
