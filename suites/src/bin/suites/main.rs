//! Runs a suite on your own files, or beside other engines.

mod estimate;
mod graphs;
mod h2o;
mod peers;
mod replay;
mod scaling;
mod timing;
mod tpch;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

#[global_allocator]
static ALLOCATOR: suites::Allocator = suites::Allocator;

/// The same as for bad usage, which clap reports.
const BAD_INPUT: u8 = 2;

/// Runs a suite on your own files, or beside other engines.
#[derive(Parser)]
#[command(name = "suites", version)]
enum Command {
    /// Time the h2o questions on the Parquet files in DIR, and print a line of JSON for each
    H2o(h2o::Args),
    /// Time the TPC-H queries on the Parquet files in DIR, and print a line of JSON for each
    Tpch(tpch::Args),
    /// Time the h2o questions or TPC-H beside Polars, DuckDB and DataFusion, and check the answers
    Peers(peers::Args),
    /// Count the tasks and bytes of the h2o questions on a cluster, from their plans alone
    Estimate(estimate::Args),
    /// Time graphs of trivial tasks, an array and a bag, and print a line of JSON for each
    Graphs(graphs::Args),
    /// Time plans of many partitions, steps or columns, and print a line of JSON for each size
    Scaling(scaling::Args),
    /// Simulate traced runs on any number of cores, and print the speed-up and the critical path
    Replay(replay::Args),
}

fn main() -> ExitCode {
    suites::registry().install();
    let outcome = match Command::parse() {
        Command::H2o(args) => args.run().map(|()| ExitCode::SUCCESS),
        Command::Tpch(args) => args.run().map(|()| ExitCode::SUCCESS),
        Command::Peers(args) => args.run(),
        Command::Estimate(args) => args.run().map(|()| ExitCode::SUCCESS),
        Command::Graphs(args) => args.run().map(|()| ExitCode::SUCCESS),
        Command::Scaling(args) => args.run().map(|()| ExitCode::SUCCESS),
        Command::Replay(args) => args.run().map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(BAD_INPUT)
    })
}

fn print_json(line: &impl serde::Serialize) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", serde_json::to_string(line)?)?)
}
