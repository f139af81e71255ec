//! Runs Cargo and the compiler, with the toolchain of a side.

pub(crate) mod config;
mod toolchain;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use benchgate_system::process::capture;
use cargo_metadata::{Message, Metadata};

pub(crate) use self::config::Config;
pub use self::toolchain::Toolchain;
use crate::git;

/// A user may keep intermediate files apart from the target folder.
pub(crate) const BUILD_DIR: &str = "CARGO_BUILD_BUILD_DIR";

/// How to start Cargo.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cargo {
    /// The variables that choose the toolchain. One without a value is removed.
    variables: Vec<(&'static str, Option<OsString>)>,
}

impl Cargo {
    /// With the toolchain that each revision pins, or else the user's.
    pub(crate) fn usual(project: &Path) -> Self {
        Self { variables: toolchain::usual_variables(project) }
    }

    pub(crate) fn of(toolchain: &Toolchain) -> Self {
        Self { variables: toolchain.variables() }
    }

    /// Makes a command, and all that it starts, use this toolchain and the checkout's repository.
    pub(crate) fn prepare<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        git::forget_repository(command)
    }

    pub(crate) fn command(&self, folder: &Path, subcommand: &str) -> Command {
        let mut command = Command::new("cargo");
        self.prepare(&mut command).current_dir(folder).arg(subcommand);
        command
    }

    pub(crate) fn metadata(
        &self,
        folder: &Path,
        flags: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<Metadata> {
        let listing = run(self.command(folder, "metadata").arg("--format-version=1").args(flags))?;
        Ok(serde_json::from_slice(&listing)?)
    }

    /// The 77 of Cargo 1.77.
    pub(crate) fn minor_version(&self, folder: &Path) -> Result<u32> {
        let version = String::from_utf8(run(&mut self.command(folder, "--version"))?)?;
        let minor = version.split('.').nth(1).and_then(|minor| minor.parse().ok());
        minor.with_context(|| format!("Cargo gives its version as {version:?}"))
    }

    /// Of the compiler that Cargo uses in this folder.
    pub(crate) fn ask_compiler(
        &self,
        folder: &Path,
        config: &Config,
        question: &str,
    ) -> Result<String> {
        let chosen = self.variables.iter().find(|(name, _)| *name == toolchain::RUSTC);
        let chosen = chosen.and_then(|(_, path)| path.as_deref());
        let mut rustc = Command::new(chosen.unwrap_or(config.rustc.as_os_str()));
        let (status, answer) = capture(self.prepare(&mut rustc).current_dir(folder).arg(question))?;
        ensure!(status.success(), "`rustc {question}` failed ({status})");
        Ok(String::from_utf8_lossy(&answer).trim().to_owned())
    }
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
    let mut locate = Cargo::default().command(folder, "locate-project");
    locate.args(["--workspace", "--message-format", "plain"]);
    let manifest = String::from_utf8(run(locate.stderr(Stdio::null())).ok()?).ok()?;
    Path::new(manifest.trim_end()).parent()?.canonicalize().ok()
}

/// Runs a command that builds, and gives what it said.
pub(crate) fn build(command: &mut Command, target_dir: &Path) -> Result<Vec<Message>> {
    command.arg("--message-format=json-render-diagnostics").arg("--target-dir").arg(target_dir);
    let messages = run(command.env(BUILD_DIR, target_dir))?;
    Ok(Message::parse_stream(messages.as_slice()).flatten().collect())
}
