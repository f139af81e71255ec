//! The folder that a site goes to, which may hold other files too.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{ASSETS, links, script_safe};
use crate::Error;

const SUBFOLDERS: [&str; 3] = ["benchmarks", "runs", ASSETS];
/// Those of our files whose names someone else might have chosen.
const COMMON_NAMES: [&str; 3] = ["index.html", "compare.html", "badge.svg"];
/// Each of them has this.
const MARK: &str = " · Benchgate</title>";

/// A file in this folder that a site would replace, and that no site wrote.
pub fn foreign_file(dir: &Path) -> Option<PathBuf> {
    let is_ours = |path: &PathBuf| fs::read_to_string(path).is_ok_and(|text| text.contains(MARK));
    let mut paths = COMMON_NAMES.into_iter().map(|name| dir.join(name));
    paths.find(|path| path.symlink_metadata().is_ok() && !is_ours(path))
}

pub(super) struct Folder<'a> {
    dir: &'a Path,
    written: HashSet<PathBuf>,
}

impl<'a> Folder<'a> {
    pub(super) fn create(dir: &'a Path) -> Result<Self, Error> {
        for path in SUBFOLDERS.map(|name| dir.join(name)) {
            fs::create_dir_all(&path).map_err(|error| cannot_write(&path, &error))?;
        }
        Ok(Self { dir, written: HashSet::new() })
    }

    pub(super) fn write(&mut self, name: &str, text: &str) -> Result<(), Error> {
        let path = self.dir.join(name);
        fs::write(&path, text).map_err(|error| cannot_write(&path, &error))?;
        self.written.insert(path);
        Ok(())
    }

    /// Gives the file's name, which is its digest. So no cache can mix two reports' data.
    pub(super) fn write_data(&mut self, data: &Value) -> Result<String, Error> {
        let json = script_safe(data);
        let name = links::digest(&json);
        self.write(&format!("{ASSETS}/{name}.js"), &format!("receive(\"{name}\",{json});\n"))?;
        Ok(name)
    }

    /// Removes the pages and the data of earlier reports.
    pub(super) fn remove_outdated(self) -> Result<(), Error> {
        for (folder, extension) in SUBFOLDERS.into_iter().zip([".html", ".html", ".js"]) {
            let entries = fs::read_dir(self.dir.join(folder)).into_iter().flatten().flatten();
            for path in entries.map(|entry| entry.path()) {
                if links::ends_with_a_digest(&path, extension) && !self.written.contains(&path) {
                    fs::remove_file(&path).map_err(|error| cannot_write(&path, &error))?;
                }
            }
        }
        Ok(())
    }
}

fn cannot_write(path: &Path, error: &std::io::Error) -> Error {
    Error(format!("{}: {error}", path.display()))
}
