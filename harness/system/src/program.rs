//! What building gives, and measuring takes.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use benchgate_stats::Subject;

use crate::{process, secrets};

/// One side of a comparison.
#[derive(Clone, Debug, Default)]
pub struct Executables {
    /// What it was built from.
    pub subject: Subject,
    /// Its programs.
    pub programs: Vec<Program>,
}

impl Executables {
    /// Sets these in the environment of each program.
    pub fn add_variables(&mut self, variables: &[(String, String)]) {
        for program in &mut self.programs {
            program.env.extend(variables.iter().map(|(key, value)| (key.into(), value.into())));
        }
    }
}

/// Something that offers benchmarks.
#[derive(Clone, Debug)]
pub struct Program {
    /// What messages call it. A command's one benchmark has this name too.
    pub name: String,
    /// How to talk to it.
    pub kind: Kind,
    /// Another way to talk to it.
    pub fallback: Option<Kind>,
    /// An absolute path. With a `link`, the file is replaced for each round.
    pub executable: PathBuf,
    /// The program that starts it, if any, with that one's arguments.
    pub runner: Vec<OsString>,
    /// Its own arguments.
    pub args: Vec<OsString>,
    /// Where it runs.
    pub folder: PathBuf,
    /// Variables to add to its environment.
    pub env: Vec<(OsString, OsString)>,
    /// What a command does, if two sides that differ in it are not to be compared.
    pub workload: Option<String>,
    /// How to link it again, where that is wanted and possible.
    pub link: Option<Link>,
    /// What it was built from, where that is known.
    pub origin: Option<Origin>,
}

/// What tells whether two programs are the same.
#[derive(Clone, Debug)]
pub struct Origin {
    /// Of the executable as it was built.
    pub digest: String,
    /// The folder of its side.
    pub root: PathBuf,
    /// All the files that are its side's own.
    pub folders: Vec<PathBuf>,
}

/// The kinds of program, each with its own sampler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It links `benchgate-probe`.
    Probe,
    /// Its criterion, divan or libtest was built with the hook.
    Hooked,
    /// criterion, through its own protocol.
    Criterion,
    /// Its whole run is the benchmark.
    Command,
}

impl Program {
    /// A bench executable.
    pub fn new(name: String, kind: Kind, executable: PathBuf, folder: PathBuf) -> Self {
        let (fallback, runner, args, env, workload, link, origin) = Default::default();
        Self { name, kind, fallback, executable, runner, args, folder, env, workload, link, origin }
    }

    /// A line for the shell.
    pub fn shell(name: String, line: &str, folder: PathBuf) -> Self {
        secrets::note_command(line);
        let prefix = if is_one_program(line) { "exec " } else { "" };
        let args = vec!["-c".into(), format!("{prefix}{line}").into()];
        Self { args, ..Self::new(name, Kind::Command, "/bin/sh".into(), folder) }
    }

    /// What starts it.
    pub fn command(&self) -> Command {
        let mut words = self.runner.iter().map(AsRef::as_ref).chain([self.executable.as_os_str()]);
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words);
        command.args(&self.args).current_dir(&self.folder).envs(self.env.iter().cloned());
        command
    }
}

/// Whether the shell can give way to the program. Only of a process with no child is it known how
/// long it queued for a CPU.
fn is_one_program(line: &str) -> bool {
    let word = line.split(' ').next().unwrap_or_default();
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_a_file =
        word.contains('/') || std::env::split_paths(&path).any(|it| it.join(word).is_file());
    is_a_file && !word.contains(['=', '<', '>']) && !line.contains([';', '&', '|', '(', '\n'])
}

impl Kind {
    /// What messages call it.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Probe => "the probe",
            Self::Hooked => "criterion, divan or libtest",
            Self::Criterion => "criterion",
            Self::Command => "a command",
        }
    }
}

/// The command that links a program, with LLVM's linker.
#[derive(Clone, Debug)]
pub struct Link {
    /// A C compiler.
    pub linker: PathBuf,
    /// All but the output.
    pub args: Vec<OsString>,
    /// Where it runs.
    pub folder: PathBuf,
}

impl Link {
    /// Links with functions and constants in the order that the seed gives. It must not be zero.
    pub fn run(&self, output: &Path, seed: u32) -> Result<()> {
        let (log, draft) = (tempfile::tempfile()?, output.with_added_extension("new"));
        let mut command = Command::new(&self.linker);
        command.args(&self.args).current_dir(&self.folder).arg("-o").arg(&draft);
        command
            .args([".text*", ".rodata*"].map(|it| format!("-Wl,--shuffle-sections={it}={seed}")));
        // Writing it out would take most of the time.
        command.arg("-Wl,--strip-debug");
        let status = process::run(command.stdout(log.try_clone()?).stderr(log.try_clone()?))?;
        ensure!(status.success(), "the linker failed ({status})\n{}", process::tail(&log));
        Ok(fs::rename(draft, output)?)
    }
}
