//! Builds the sampling library, so that a project needs no dependency or change to be profiled.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cargo_metadata::Message;

use crate::cargo::{self, Cargo};

const SOURCE: &str = include_str!("../sampler/lib.rs");
const LOCK: &str = include_str!("../sampler/lock.toml");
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

pub(crate) fn build(cargo: &Cargo, dir: &Path) -> Result<PathBuf> {
    fs::create_dir_all(dir)?;
    for (name, text) in [("Cargo.toml", MANIFEST), ("Cargo.lock", LOCK), ("lib.rs", SOURCE)] {
        // Cargo rebuilds whatever has a new time.
        if fs::read_to_string(dir.join(name)).ok().as_deref() != Some(text) {
            fs::write(dir.join(name), text)?;
        }
    }
    let messages = cargo::build(cargo.command(dir, "build").arg("--locked"), &dir.join("target"))?;
    let library = messages.into_iter().rev().find_map(|message| match message {
        Message::CompilerArtifact(built) if built.target.is_cdylib() => {
            built.filenames.into_iter().next()
        }
        _ => None,
    });
    Ok(library.context("Cargo made no library")?.into())
}
