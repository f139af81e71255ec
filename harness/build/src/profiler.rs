//! Builds the sampling library, so that a project needs no dependency or change to be profiled.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::cargo::{self, cargo};

const SOURCE: &str = include_str!("../sampler/lib.rs");
const MANIFEST: &str = r#"[package]
name = "benchgate-sampler"
version = "0.0.0"
edition = "2021"

[lib]
path = "lib.rs"
crate-type = ["cdylib"]

[dependencies]
libc = "0.2"
pprof = "0.15"

[profile.dev]
debug = false
opt-level = 1

[workspace]
"#;

pub(crate) fn build(dir: &Path) -> Result<PathBuf> {
    fs::create_dir_all(dir)?;
    for (name, text) in [("Cargo.toml", MANIFEST), ("lib.rs", SOURCE)] {
        // Cargo rebuilds whatever has a new time.
        if fs::read_to_string(dir.join(name)).ok().as_deref() != Some(text) {
            fs::write(dir.join(name), text)?;
        }
    }
    let built = cargo::artifacts(&mut cargo(dir, "build"), &dir.join("target"))?;
    let library = built.into_iter().rfind(|built| built.target.is_cdylib());
    Ok(library
        .and_then(|built| built.filenames.into_iter().next())
        .context("Cargo made no library")?
        .into())
}
