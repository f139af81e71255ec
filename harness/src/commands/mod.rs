//! The command line: one file for each command.

mod ab;
mod accept;
mod bisect;
mod blame;
mod calibrate;
mod clean;
mod comment;
mod compare;
mod detect;
mod gate;
mod history;
mod hosting;
mod import;
mod init;
mod report;
mod run;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use benchgate_system::Exit;
use benchgate_system::{self as output, interrupt};

/// Tells whether a change made the code slower, even on a noisy machine.
#[derive(Parser)]
#[command(name = "benchgate", bin_name = "benchgate", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object instead of a table
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    Ab(ab::Args),
    Bisect(bisect::Args),
    Blame(blame::Args),
    Calibrate(calibrate::Args),
    Gate(gate::Args),
    Accept(accept::Args),
    Comment(comment::Args),
    Run(run::Args),
    Detect(detect::Args),
    Report(report::Args),
    History(history::Args),
    Import(import::Args),
    Compare(compare::Args),
    Init(init::Args),
    Clean(clean::Args),
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  benchgate completions bash > ~/.local/share/bash-completion/completions/benchgate"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
}

/// Runs the `benchgate` command with these arguments, of which the first is its own name.
pub fn main(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    if let Some(exit) = benchgate_build::serve_as_wrapper() {
        return exit;
    }
    let arguments = Vec::from_iter(args);
    let words = Vec::from_iter(arguments.iter().map(|word| word.to_string_lossy().into_owned()));
    let cli = Cli::try_parse_from(&arguments).unwrap_or_else(|error| refuse(&error, &words));
    let run = || {
        interrupt::watch()?;
        match &cli.command {
            Command::Ab(args) => ab::run(args, cli.json),
            Command::Bisect(args) => bisect::run(args, cli.json),
            Command::Blame(args) => blame::run(args, cli.json),
            Command::Calibrate(args) => calibrate::run(args, cli.json),
            Command::Completions { shell } => completions(*shell),
            Command::Compare(args) => compare::run(args, cli.json),
            Command::Gate(args) => gate::run(args, words.clone(), cli.json),
            Command::Accept(args) => accept::run(args, cli.json),
            Command::Comment(args) => comment::run(args, cli.json),
            Command::Run(args) => run::run(args, cli.json),
            Command::Detect(args) => detect::run(args, cli.json),
            Command::History(args) => history::run(args, cli.json),
            Command::Import(args) => import::run(args, cli.json),
            Command::Init(args) => init::run(args, cli.json),
            Command::Clean(_) => clean::run(cli.json),
            Command::Report(args) => report::run(args, cli.json),
        }
    };
    let exit = run().unwrap_or_else(|error| {
        if cli.json {
            // The same error is about to be reported on standard error.
            let _ = output::print(&crate::report_folder::error_json(&error));
        }
        Exit::reporting(&error)
    });
    exit.into()
}

/// Prints the help, or what is wrong with the command line, and exits.
fn refuse(error: &clap::Error, words: &[String]) -> ! {
    let command = words.iter().skip(1).find(|word| !word.starts_with('-'));
    if error.use_stderr() && command.is_some_and(|name| name == "gate") {
        let text = error.to_string();
        let cause = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
        gate::replace_reports(words, &anyhow::anyhow!("{cause}"));
    }
    error.exit()
}

/// The arguments of a command line of `benchgate gate`.
fn gate_args(arguments: &[String]) -> Option<gate::Args> {
    match Cli::try_parse_from(arguments).ok()?.command {
        Command::Gate(args) => Some(args),
        _ => None,
    }
}

/// The definition of every command and flag.
pub fn command_line() -> clap::Command {
    Cli::command()
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "benchgate", &mut script);
    output::print(&String::from_utf8(script)?).map(|()| Exit::Pass)
}
