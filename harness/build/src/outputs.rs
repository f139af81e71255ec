//! Finds what a benchmark may use of Cargo's output while it runs. The next side's build replaces
//! all of that, so each side needs its own copy.

use std::collections::BTreeSet;
use std::env::consts::DLL_SUFFIX;
use std::path::{Path, PathBuf};

use cargo_metadata::{Artifact, BuildScript, Message};
use walkdir::WalkDir;

pub(crate) fn artifacts(messages: &[Message]) -> impl Iterator<Item = &Artifact> {
    messages.iter().filter_map(|message| match message {
        Message::CompilerArtifact(built) => Some(built),
        _ => None,
    })
}

/// The packages' own programs, shared libraries, and what build scripts wrote.
pub(crate) fn needed_at_run_time(messages: &[Message], target: &Path) -> BTreeSet<PathBuf> {
    let mut needed = BTreeSet::new();
    for built in artifacts(messages) {
        if built.target.is_bin() {
            needed.extend(built.executable.iter().map(PathBuf::from));
        } else if !built.target.is_proc_macro() {
            for library in built.filenames.iter().map(PathBuf::from).filter(|it| is_shared(it)) {
                // Cargo may name only its link to the file that the loader finds.
                let name = library.file_name().unwrap_or_default();
                needed.extend([library.with_file_name("deps").join(name), library]);
            }
        }
    }
    for message in messages {
        if let Message::BuildScriptExecuted(script) = message
            && may_be_read(script)
        {
            needed.insert(script.out_dir.clone().into());
        }
    }
    needed.retain(|path| path.starts_with(target) && path.exists());
    needed
}

/// A published crate cannot count on its output being there at run time, unless that is a shared
/// library. Copying them all would take gigabytes.
fn may_be_read(script: &BuildScript) -> bool {
    let files = || WalkDir::new(&script.out_dir).into_iter().flatten();
    script.package_id.repr.contains("path+")
        || !script.linked_paths.is_empty() && files().any(|file| is_shared(file.path()))
}

/// Such as `libx.so` or `libx.so.1`.
fn is_shared(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(DLL_SUFFIX) || name.contains(&format!("{DLL_SUFFIX}."))
}
