//! `benchgate clean`: empties the build cache.

use anyhow::Result;
use benchgate_stats::FORMAT_VERSION;
use benchgate_system::{Exit, print, say};
use bytesize::ByteSize;

/// Remove the cached builds of all repositories
#[derive(clap::Args)]
#[command(after_help = "\
Histories, baselines and reports are not touched. The cache also keeps itself
within 10GB, or the size in BENCHGATE_CACHE_LIMIT.")]
pub(super) struct Args {}

pub(super) fn run(json: bool) -> Result<Exit> {
    let cleaned = benchgate_build::cache::clean()?;
    for folder in &cleaned.in_use {
        say!("{} is left, since another benchgate is using it", folder.display());
    }
    print(&match json {
        true => serde_json::json!({ "format": FORMAT_VERSION, "bytes": cleaned.bytes }).to_string(),
        false => format!("Removed {}.", ByteSize(cleaned.bytes).display().si()),
    })?;
    Ok(Exit::Pass)
}
