//! Writes the sources of a harness that has the hook.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use benchgate_probe::HOOK_SOURCES;
use walkdir::WalkDir;

use super::patches::Harness;
use crate::mirror;

const LIBTEST: &str = include_str!("../../libtest/lib.rs");
/// The heap is first scattered before `main`, since a benchmark's data is made before it is announced.
const MODULE: &str = r#"mod hook;
mod scatter;
mod stopwatch;

pub use self::hook::*;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[used]
#[link_section = ".init_array"]
static AT_START: extern "C" fn() = {
    extern "C" fn at_start() {
        scatter::scatter();
    }
    at_start
};
"#;

/// All that decides what a hooked harness is.
pub(super) fn all_sources() -> String {
    let own = [LIBTEST, MODULE, include_str!("patches.rs")];
    String::from_iter(own.into_iter().chain(HOOK_SOURCES.map(|(_, source)| source)))
}

pub(super) fn copy_with_hook(harness: Harness, package: &Path, copy: &Path) -> Result<()> {
    mirror::remove(copy)?;
    for entry in WalkDir::new(package).follow_links(true) {
        let entry = entry?;
        if entry.file_type().is_file() {
            write(&copy.join(entry.path().strip_prefix(package)?), fs::read(entry.path())?)?;
        }
    }
    let source = copy.join("src");
    for (file, text) in harness.patch(|file| fs::read_to_string(source.join(file)).ok())? {
        write(&source.join(file), text)?;
    }
    write_hook(&source)
}

/// Gives the crate's root.
pub(super) fn write_libtest(folder: &Path) -> Result<PathBuf> {
    let root = folder.join("lib.rs");
    write(&root, LIBTEST)?;
    write_hook(folder)?;
    Ok(root)
}

fn write_hook(source: &Path) -> Result<()> {
    for (name, text) in HOOK_SOURCES.into_iter().chain([("mod.rs", MODULE)]) {
        // Our edition demands the word, and compilers before 1.82 refuse it.
        write(&source.join("benchgate").join(name), text.replace("unsafe extern", "extern"))?;
    }
    Ok(())
}

fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    fs::create_dir_all(path.with_file_name(""))?;
    let mut file = fs::File::create(path)?;
    file.write_all(content.as_ref())?;
    // Cargo would build the crate again if a source were newer than the start of its build.
    Ok(file.set_modified(SystemTime::UNIX_EPOCH)?)
}
