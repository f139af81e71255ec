//! What can be measured.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

/// Something that offers benchmarks.
#[derive(Clone, Debug)]
pub struct Program {
    /// What messages call it. A command's one benchmark has this name too.
    pub name: String,
    /// How to talk to it.
    pub kind: Kind,
    /// An absolute path.
    pub executable: PathBuf,
    /// Its own arguments.
    pub args: Vec<OsString>,
    /// Where it runs.
    pub folder: PathBuf,
    /// Variables to add to its environment.
    pub env: Vec<(OsString, OsString)>,
    /// What a command does, if two sides that differ in it are not to be compared.
    pub workload: Option<String>,
}

/// The kinds of program, each with its own sampler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It links `benchgate-probe`.
    Probe,
    /// An unmodified criterion benchmark.
    Criterion,
    /// Its whole run is the benchmark.
    Command,
}

impl Program {
    /// A bench executable.
    pub fn new(name: String, kind: Kind, executable: PathBuf, folder: PathBuf) -> Self {
        Self { name, kind, executable, args: Vec::new(), folder, env: Vec::new(), workload: None }
    }

    /// A line for the shell.
    pub fn shell(name: String, line: &str, folder: PathBuf) -> Self {
        benchgate_system::secrets::note_command(line);
        let args = vec!["-c".into(), line.into()];
        Self { args, ..Self::new(name, Kind::Command, "/bin/sh".into(), folder) }
    }

    /// What starts it.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.executable);
        command.args(&self.args).current_dir(&self.folder).envs(self.env.iter().cloned());
        command
    }
}

impl Kind {
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Probe => "the probe",
            Self::Criterion => "criterion",
            Self::Command => "a command",
        }
    }
}
