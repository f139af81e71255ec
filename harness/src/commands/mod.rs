//! The command line: one file for each command.

mod ab;
mod options;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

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
}

/// Runs the `benchgate` command with this process's arguments.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let run = || {
        interrupt::watch()?;
        match &cli.command {
            Command::Ab(args) => ab::run(args, cli.json),
        }
    };
    let exit = run().unwrap_or_else(|error| {
        if cli.json {
            let failure = serde_json::json!({
                "format": benchgate_results::FORMAT_VERSION,
                "error": format!("{error:#}"),
                "results": [],
            });
            // The same error is about to be reported on standard error.
            let _ = output::print(&failure.to_string());
        }
        Exit::reporting(&error)
    });
    exit.into()
}
