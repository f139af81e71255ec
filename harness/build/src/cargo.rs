//! Runs Cargo.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use benchgate_system::process::capture;
use cargo_config2::Config;
use cargo_metadata::{Artifact, Message, Metadata};

/// Aligns every function to 64 bytes. Without it, an edit elsewhere can move a
/// hot loop across a cache line and change its time by 30%.
pub(crate) const ALIGNMENT_FLAGS: [&str; 2] = ["-C", "llvm-args=-align-all-functions=6"];

pub(crate) fn cargo(folder: &Path, subcommand: &str) -> Command {
    let mut command = Command::new("cargo");
    command.current_dir(folder).arg(subcommand);
    command
}

/// Its standard output. Its messages go to the user.
pub(crate) fn run(command: &mut Command) -> Result<Vec<u8>> {
    let (status, output) = capture(command).context("cannot run `cargo`; is it on the PATH?")?;
    if !status.success() {
        bail!("Cargo failed ({status}); its messages are above");
    }
    Ok(output)
}

/// The root of the workspace that contains `folder`, if Cargo can tell.
pub(crate) fn workspace_root(folder: &Path) -> Option<PathBuf> {
    let mut locate = cargo(folder, "locate-project");
    locate.args(["--workspace", "--message-format", "plain"]);
    let manifest = String::from_utf8(run(locate.stderr(Stdio::null())).ok()?).ok()?;
    Path::new(manifest.trim_end()).parent()?.canonicalize().ok()
}

pub(crate) fn metadata(folder: &Path, flags: impl IntoIterator<Item = String>) -> Result<Metadata> {
    let listing = run(cargo(folder, "metadata").arg("--format-version=1").args(flags))?;
    Ok(serde_json::from_slice(&listing)?)
}

/// Runs a command that builds, and gives what it built.
pub(crate) fn artifacts(command: &mut Command, target_dir: &Path) -> Result<Vec<Artifact>> {
    command.arg("--message-format=json-render-diagnostics").arg("--target-dir").arg(target_dir);
    let messages = run(command)?;
    let built = Message::parse_stream(messages.as_slice()).filter_map(|message| match message {
        Ok(Message::CompilerArtifact(built)) => Some(built),
        _ => None,
    });
    Ok(built.collect())
}

/// The platform that a build in this folder is for, and the user's compiler flags for it.
pub(crate) fn platform(folder: &Path) -> Result<(String, Vec<String>)> {
    let read = || -> Result<_> {
        let config = Config::load_with_cwd(folder)?;
        let target = config.build_target_for_config([""; 0])?.pop().context("it has no target")?;
        Ok((target.triple().to_owned(), config.rustflags(&target)?.unwrap_or_default().flags))
    };
    read().context("cannot read Cargo's configuration")
}

/// Of the compiler that Cargo uses in this folder.
pub(crate) fn compiler_version(folder: &Path) -> Result<String> {
    ask_compiler(folder, "--version")
}

/// Where that compiler keeps its own `ld.lld`.
pub(crate) fn lld_folder(folder: &Path) -> Result<PathBuf> {
    Ok(Path::new(&ask_compiler(folder, "--print=target-libdir")?).with_file_name("bin/gcc-ld"))
}

fn ask_compiler(folder: &Path, question: &str) -> Result<String> {
    let mut rustc = Command::from(Config::load_with_cwd(folder)?.rustc());
    let (_, answer) = capture(rustc.current_dir(folder).arg(question))?;
    Ok(String::from_utf8_lossy(&answer).trim().to_owned())
}

/// The user's flags, from wherever Cargo would take them, and ours. Cargo reads
/// only one source of flags, so ours alone would hide theirs.
pub(crate) fn aligned_rustflags(folder: &Path) -> Result<String> {
    let (_, mut flags) =
        platform(folder).context("cannot add the alignment flag; try --no-align")?;
    if !flags.iter().any(|f| f.contains("-align-all-functions")) {
        flags.extend(ALIGNMENT_FLAGS.map(String::from));
    }
    Ok(flags.join("\x1f"))
}
