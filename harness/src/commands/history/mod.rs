//! `benchgate history`: share, export and tidy the stored runs.

pub(super) mod source;

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use benchgate_history::{Format, History, Remote, Table};
use benchgate_stats::FORMAT_VERSION;
use benchgate_system::{BadInput, Exit, print, say};
use serde_json::json;

use self::source::{Location, blamed};

/// Share, export and tidy the stored runs
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgate history pull                    before a CI job measures
  benchgate history push                    and after
  benchgate history export samples.parquet
  benchgate history rename parse json/parse")]
pub(super) struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    location: Location,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add the runs that a git branch has and this history lacks
    Pull(Branch),
    /// Add the runs that this history has to a git branch
    Push(Branch),
    /// Write every run as JSON, CSV or Parquet
    Export {
        /// Where to [default: standard output]
        file: Option<PathBuf>,
        /// [default: by the file's extension, or json on standard output]
        #[arg(long, value_parser = ["json", "csv", "parquet"])]
        format: Option<String>,
        /// For CSV and Parquet, write each run's dependencies instead of its samples
        #[arg(long)]
        dependencies: bool,
    },
    /// Give a benchmark's past to its new name
    Rename { old: String, new: String },
}

#[derive(clap::Args)]
struct Branch {
    /// A remote's name or address
    #[arg(default_value = "origin")]
    remote: String,
    /// The branch that holds the history there
    #[arg(long, default_value = "benchgate-history")]
    branch: String,
}

pub(super) fn run(Args { action, location }: &Args, json: bool) -> Result<Exit> {
    let checkout = source::checkout()?;
    let checkout = checkout.as_ref();
    let repository = || checkout.ok_or_else(|| BadInput("run this inside a git repository".into()));
    let (text, mut object) = match action {
        Action::Pull(Branch { remote, branch }) => {
            let repository = repository()?;
            let pulled = location
                .open_or_create(checkout)?
                .pull(repository, Remote { name: remote, branch });
            let pulled = pulled.map_err(blamed)?;
            pulled.damaged.iter().for_each(|file| say!("warning: left out {file}"));
            (
                format!("Runs pulled: {}", pulled.runs),
                json!({ "runs": pulled.runs, "damaged": pulled.damaged }),
            )
        }
        Action::Push(Branch { remote, branch }) => {
            let runs =
                location.open(checkout)?.push(repository()?, Remote { name: remote, branch });
            let runs = runs.map_err(blamed)?;
            (format!("Runs pushed: {runs}"), json!({ "runs": runs }))
        }
        Action::Rename { old, new } => {
            location.open(checkout)?.rename(old, new).map_err(blamed)?;
            (format!("{old:?} is now {new:?}"), json!({ "from": old, "to": new }))
        }
        Action::Export { file, format, dependencies } => {
            let format = export_format(format.as_deref(), file.as_deref(), *dependencies)?;
            let history = location.open(checkout)?;
            let Some(file) = file else {
                return Ok(history
                    .export(format, BufWriter::new(io::stdout()))
                    .map(|()| Exit::Pass)?);
            };
            export(&history, format, file)?;
            (format!("Exported to {}", file.display()), json!({ "file": file.to_string_lossy() }))
        }
    };
    object["format"] = FORMAT_VERSION.into();
    print(&if json { object.to_string() } else { text })?;
    Ok(Exit::Pass)
}

fn export_format(flag: Option<&str>, file: Option<&Path>, dependencies: bool) -> Result<Format> {
    let extension =
        file.map(|file| file.extension().unwrap_or_default().to_string_lossy().to_lowercase());
    let table = if dependencies { Table::Dependencies } else { Table::Samples };
    match flag.or(extension.as_deref()).unwrap_or("json") {
        "json" => Ok(Format::Json),
        "csv" => Ok(Format::Csv(table)),
        "parquet" => Ok(Format::Parquet(table)),
        _ => {
            Err(BadInput("end the file in .json, .csv or .parquet, or give --format".into()).into())
        }
    }
}

/// Under another name first, so that a failure leaves an earlier export whole.
fn export(history: &History, format: Format, file: &Path) -> Result<()> {
    let cannot = || format!("cannot write {}", file.display());
    let in_place = file.symlink_metadata().is_ok_and(|found| !found.is_file());
    let draft = if in_place {
        file.to_owned()
    } else {
        file.with_added_extension(format!("{}.part", std::process::id()))
    };
    let to = File::create(&draft).map_err(|error| BadInput(format!("{}: {error}", cannot())))?;
    let written = history.export(format, BufWriter::new(to)).map_err(blamed);
    if in_place {
        return written;
    }
    (written.and_then(|()| fs::rename(&draft, file).with_context(cannot)))
        .inspect_err(|_| _ = fs::remove_file(&draft))
}
