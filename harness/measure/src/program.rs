//! What can be measured.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use crate::Link;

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
        let (fallback, args, env, workload, link, origin) = Default::default();
        Self { name, kind, fallback, executable, args, folder, env, workload, link, origin }
    }

    /// A line for the shell.
    pub fn shell(name: String, line: &str, folder: PathBuf) -> Self {
        benchgate_system::secrets::note_command(line);
        let prefix = if is_one_program(line) { "exec " } else { "" };
        let args = vec!["-c".into(), format!("{prefix}{line}").into()];
        Self { args, ..Self::new(name, Kind::Command, "/bin/sh".into(), folder) }
    }

    /// What starts it.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.executable);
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
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Probe => "the probe",
            Self::Hooked => "criterion, divan or libtest",
            Self::Criterion => "criterion",
            Self::Command => "a command",
        }
    }
}
