//! The wrapper between Cargo and rustc.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use anyhow::{Context, Result, ensure};

use super::patches::Harness;
use super::{Settings, hooks, link_to_self, linker, succeeds};

/// A command line of rustc, with the program first.
#[derive(Clone)]
struct Invocation(Vec<OsString>);

impl Invocation {
    fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|arg| arg == flag)
    }

    fn value_of(&self, flag: &str) -> Option<&str> {
        self.0.windows(2).find(|pair| pair[0] == flag)?[1].to_str()
    }

    /// The last one counts, however it is spelt.
    fn codegen_option(&self, name: &str) -> Option<&str> {
        self.0.iter().rev().find_map(|arg| {
            let option = arg.to_str()?.trim_start_matches("-C").trim_start_matches("--codegen=");
            let (key, value) = option.trim_start().split_once('=')?;
            (key.replace('_', "-") == name).then_some(value)
        })
    }

    /// Of a bench target, with libtest's harness or with its own.
    fn is_a_benchmark(&self) -> bool {
        self.has("--test") || self.0.windows(2).any(|pair| pair == ["--cfg", "test"])
    }

    fn add(&mut self, flag: &str, key: &str, value: impl Into<OsString>) {
        let mut option = OsString::from(format!("{key}="));
        option.push(value.into());
        self.0.extend([flag.into(), option]);
    }

    fn command(&self, settings: &Settings) -> Command {
        let inner = settings.inner.iter().map(|path| path.as_os_str());
        let mut words = inner.chain(self.0.iter().map(OsString::as_os_str));
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words);
        command
    }

    /// Where to keep what is made for this crate alone.
    fn scratch(&self, settings: &Settings) -> PathBuf {
        let name = self.value_of("--crate-name").unwrap_or_default();
        let hash = self.codegen_option("extra-filename").unwrap_or_default();
        settings.target.join("benchgate-hooks").join(format!("{name}{hash}"))
    }
}

pub(super) fn run(args: Vec<OsString>, settings: &Settings) -> Result<bool> {
    let mut rustc = Invocation(args);
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    // Cargo and build scripts also ask rustc questions, which have no such name.
    let is_a_crate = rustc.codegen_option("metadata").is_some();
    // Cargo caps the lints of exactly those crates that it takes to be unchanging.
    let is_a_dependency = rustc.has("--cap-lints");

    let harness = rustc.value_of("--crate-name").and_then(Harness::of_crate);
    if let Some(harness) = harness.filter(|_| is_a_crate && is_a_dependency)
        && compiles_with_hook(&rustc, harness, &package, settings).unwrap_or(false)
    {
        return Ok(true);
    }
    let is_own = is_a_crate && package.starts_with(&settings.source);
    if is_own && settings.one_codegen_unit && rustc.codegen_option("codegen-units").is_none() {
        rustc.add("-C", "codegen-units", "1");
    }
    if !(is_a_crate && rustc.is_a_benchmark()) {
        let mut command = rustc.command(settings);
        return Err(command.exec()).context(format!("cannot run {:?}", command.get_program()));
    }

    let mut variables = Vec::new();
    if cfg!(target_os = "linux") {
        let real = PathBuf::from(rustc.codegen_option("linker").unwrap_or("cc"));
        // rustc guesses a linker's flavour from its name.
        let wrapper = link_to_self(&settings.target, real.file_name().unwrap_or_default())?;
        rustc.add("-C", "linker", wrapper);
        variables.push((linker::REAL, real.into_os_string()));
    }
    if rustc.has("--test") {
        let library = build_libtest(&rustc, settings)?;
        rustc.add("--extern", "test", library);
        // `#[bench]` is unstable. This lifts that for the one crate that has the benchmarks.
        variables.push(("RUSTC_BOOTSTRAP", "1".into()));
    }
    succeeds(rustc.command(settings).envs(variables))
}

/// If it does not, Cargo has seen nothing of the attempt.
fn compiles_with_hook(
    rustc: &Invocation,
    harness: Harness,
    package: &Path,
    settings: &Settings,
) -> Result<bool> {
    let copy = rustc.scratch(settings);
    hooks::copy_with_hook(harness, package, &copy)?;
    let mut hooked = rustc.clone();
    let root = hooked.0.iter_mut().find(|arg| Path::new(arg).ends_with("src/lib.rs"));
    *root.context("it has another layout")? = copy.join("src/lib.rs").into();
    let output = hooked.command(settings).output()?;
    match output.status.success() {
        true => io::stderr().write_all(&output.stderr)?,
        false => std::fs::write(copy.join("errors.json"), &output.stderr)?,
    }
    Ok(output.status.success())
}

fn build_libtest(rustc: &Invocation, settings: &Settings) -> Result<PathBuf> {
    let folder = rustc.scratch(settings);
    let (root, library) =
        (hooks::write_libtest(&folder)?, folder.join("libbenchgate_libtest.rlib"));
    let program = rustc.0.iter().take_while(|arg| *arg != "--crate-name").cloned();
    let mut command = Invocation(program.collect()).command(settings);
    command.args(["--crate-name=benchgate_libtest", "--crate-type=rlib", "--edition=2021"]);
    command.args(["--cap-lints=allow", "-Copt-level=3", "-o"]).arg(&library).arg(root);
    command.args(rustc.value_of("--target").map(|target| format!("--target={target}")));
    let is_built = succeeds(command.env("RUSTC_BOOTSTRAP", "1"))?;
    ensure!(is_built, "this compiler's libtest is not one that Benchgate knows");
    Ok(library)
}
