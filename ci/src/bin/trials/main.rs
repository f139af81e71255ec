//! Counts how often Benchgate is right, beside a busy process.
//!
//! It depends on the machine, so it is a measurement and not a test. This one executable is the
//! driver, both sides of the h2o suite, and the busy process.

mod busy;
mod project;
mod suite;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use benchgate_measure::Settings;
use benchgate_stats::decision::{Gate, Policy};
use clap::{Parser, Subcommand};

/// Counts how often Benchgate is right, beside a busy process
#[derive(Parser)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Run ahead of other work, which needs root
    #[arg(long, global = true)]
    priority: bool,
    /// Start no busy process
    #[arg(long, global = true)]
    idle: bool,
}

#[derive(Subcommand)]
enum Command {
    Suite(suite::Args),
    Project(project::Args),
    #[command(hide = true)]
    BeBusy,
}

/// What all trials run under.
struct Conditions {
    busy: bool,
    raise_priority: bool,
}

impl Conditions {
    /// Those of a gate, so that a benchmark in doubt gets more time.
    fn settings(&self, budget: Duration) -> Settings {
        let policy = Policy { gate: Some(Gate::default()), ..Policy::default() };
        Settings { budget, policy, raise_priority: self.raise_priority, ..Settings::default() }
    }
}

fn main() -> Result<ExitCode> {
    match benchgate_build::serve_as_wrapper() {
        Some(exit) => Ok(exit),
        None => run().map(|()| ExitCode::SUCCESS),
    }
}

fn run() -> Result<()> {
    suites::registry().install();
    if benchgate_probe::is_driven() {
        return suite::be_a_side();
    }
    let cli = Cli::parse();
    let conditions = Conditions { busy: !cli.idle, raise_priority: cli.priority };
    match cli.command {
        Command::Suite(args) => suite::run(&args, &conditions),
        Command::Project(args) => project::run(&args, &conditions),
        Command::BeBusy => busy::be_busy(),
    }
}
