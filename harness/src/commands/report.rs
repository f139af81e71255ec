//! `benchgate report`: the history as a static site.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::Result;
use benchgate_stats::FORMAT_VERSION;
use benchgate_system::{BadInput, Exit, create_ignored_dir, print};

use super::history::source::{self, Search};

/// Write the history and its findings as a static site
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgate report                then open target/benchgate/site/index.html
  benchgate report --out public   for GitHub or GitLab Pages")]
pub(super) struct Args {
    /// Where to write it [default: target/benchgate/site]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The project's page, which commits link to [default: from the remote `origin`]
    #[arg(long, value_name = "URL", value_parser = web_address)]
    repository_url: Option<String>,
    #[command(flatten)]
    search: Search,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let checkout = source::checkout()?;
    let timeline = args.search.timeline(checkout.as_ref())?;
    let dir = match &args.out {
        Some(dir) => fs::create_dir_all(dir)
            .map(|()| dir.clone())
            .map_err(|error| BadInput(format!("cannot use --out {}: {error}", dir.display())))?,
        None => {
            let target = env::var_os("CARGO_TARGET_DIR").filter(|dir| !dir.is_empty());
            let own = PathBuf::from(target.unwrap_or("target".into())).join("benchgate");
            create_ignored_dir(&own).map(|()| own.join("site"))?
        }
    };
    let repository = args.repository_url.clone().or_else(|| checkout?.web_address());
    if let Some(file) = benchgate_reports::foreign_file(&dir) {
        let fix = "give --out another folder, or remove that file";
        return Err(BadInput(format!("{} is no page of Benchgate's; {fix}", file.display())).into());
    }
    let index = benchgate_reports::save_site(&timeline, repository.as_deref(), &dir)?;
    print(&match json {
        true => serde_json::json!({ "format": FORMAT_VERSION, "index": index.to_string_lossy() })
            .to_string(),
        false => format!("Report: {}", index.display()),
    })?;
    Ok(Exit::Pass)
}

fn web_address(text: &str) -> Result<String, &'static str> {
    let on_the_web = text.starts_with("https://") || text.starts_with("http://");
    on_the_web.then(|| text.to_owned()).ok_or("expected an address that starts with https://")
}
