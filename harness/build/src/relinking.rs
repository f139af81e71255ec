//! Gives a revision its own copy of all that a benchmark is linked from.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use benchgate_system::program::Link;

use crate::executable::relocate;
use crate::wrapper::linker::{Record, folder_of};

/// What the links of one revision have in common.
pub(crate) struct Relinker<'a> {
    /// Each shared path, and the revision's own.
    pub(crate) paths: &'a [(PathBuf, PathBuf)],
    /// Cargo's output, which the next revision overwrites.
    pub(crate) target: &'a Path,
    /// Where the linker runs.
    pub(crate) folder: PathBuf,
    /// The toolchain's folder with `ld.lld`.
    pub(crate) lld: PathBuf,
}

impl Relinker<'_> {
    /// How to link `built` again, with its inputs kept in `inputs`. It has been tried once.
    pub(crate) fn link_of(&self, built: &Path, inputs: &Path) -> Result<Link> {
        ensure!(cfg!(target_os = "linux"), "that needs Linux");
        let Record { linker, args } = Record::of(built)?;
        self.require_no_shared_library_path(&args)?;
        fs::create_dir_all(inputs)?;
        let mut own_args = Vec::new();
        for arg in args {
            own_args.push(match Path::new(&arg).strip_prefix(folder_of(built)) {
                Ok(name) => self.take(arg.as_ref(), inputs.join(name))?.into_os_string(),
                Err(_) => {
                    let mut bytes = arg.into_bytes();
                    relocate(&mut bytes, self.paths);
                    String::from_utf8(bytes)?.into()
                }
            });
        }
        // A toolchain from a distribution has none, and then the system's may do.
        own_args.extend([format!("-B{}", self.lld.display()).into(), "-fuse-ld=lld".into()]);
        let link = Link { linker, args: own_args, folder: self.folder.clone() };
        let trial = inputs.join("trial");
        link.run(&trial, 1)?;
        fs::remove_file(trial)?;
        Ok(link)
    }

    fn take(&self, input: &Path, own: PathBuf) -> Result<PathBuf> {
        let mut bytes = fs::read(input)?;
        if relocate(&mut bytes, self.paths) || fs::hard_link(input, &own).is_err() {
            fs::write(&own, bytes)?;
        }
        Ok(own)
    }

    /// A library that the linker finds by itself in Cargo's output would be the last revision's.
    fn require_no_shared_library_path(&self, args: &[String]) -> Result<()> {
        let folders = args.iter().map(|arg| Path::new(arg.trim_start_matches("-L")));
        let is_copied = |path: &Path| self.paths.iter().any(|(shared, _)| path.starts_with(shared));
        let is_shared = |folder: &&Path| folder.starts_with(self.target) && !is_copied(folder);
        let folders = Vec::from_iter(folders.filter(is_shared));
        for name in args.iter().filter_map(|arg| arg.strip_prefix("-l")) {
            let files = [
                format!("lib{name}.a"),
                format!("lib{name}.so"),
                name.trim_start_matches(':').to_owned(),
            ];
            if folders.iter().any(|folder| files.iter().any(|file| folder.join(file).is_file())) {
                bail!("it links {name} straight from Cargo's output");
            }
        }
        Ok(())
    }
}
