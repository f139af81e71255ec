//! Chooses the compiler.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, bail};
use benchgate_system::BadInput;
use benchgate_system::process::capture;

pub(super) const RUSTC: &str = "RUSTC";
const RUSTUP_TOOLCHAIN: &str = "RUSTUP_TOOLCHAIN";

type Variables = Vec<(&'static str, Option<OsString>)>;

/// An installed release of Rust.
#[derive(Clone, Debug)]
pub struct Toolchain {
    /// Holds `rustc` and `cargo`.
    bin: PathBuf,
}

impl Toolchain {
    /// By its name in rustup or, if there is a slash in it, by its folder.
    pub fn find(name: &str) -> Result<Self> {
        if name.contains('/') {
            return Self::in_folder(name.as_ref());
        }
        let name = name.trim_start_matches('+');
        anyhow::ensure!(!name.is_empty(), BadInput("--toolchain has an empty name".into()));
        let mut which = Command::new("rustup");
        which.args(["which", &format!("--toolchain={name}"), "rustc"]);
        match answer_of(which.env("RUSTUP_AUTO_INSTALL", "0")) {
            Some(rustc) => Ok(Self { bin: Path::new(&rustc).with_file_name("") }),
            None => bail!(BadInput(format!(
                "the toolchain `{name}` is not installed. Run `rustup toolchain install {name}`, \
                 or give the path of a folder that has bin/rustc"
            ))),
        }
    }

    pub(crate) fn in_folder(folder: &Path) -> Result<Self> {
        let places = [folder.join("bin"), folder.to_owned()];
        match places.into_iter().find(|bin| bin.join("rustc").is_file()) {
            Some(bin) => Ok(Self { bin: bin.canonicalize()? }),
            None => bail!(BadInput(format!("the toolchain {} has no bin/rustc", folder.display()))),
        }
    }

    /// Its folder comes first on the PATH, since it may have a linker of its own.
    pub(super) fn variables(&self) -> Variables {
        let mut path = self.bin.clone().into_os_string();
        path.extend([":".into(), env::var_os("PATH").unwrap_or_default()]);
        vec![("PATH", Some(path)), (RUSTC, Some(self.bin.join("rustc").into()))]
    }
}

/// Under `cargo benchgate`, rustup names the work tree's toolchain in a variable, which would
/// overrule what each revision pins. One that the user chose, as in `cargo +nightly benchgate` or by
/// `rustup override`, holds for all.
pub(super) fn usual_variables(project: &Path) -> Variables {
    let given = env::var(RUSTUP_TOOLCHAIN).ok();
    let is_under_cargo = env::var_os("CARGO").is_some();
    if given.is_some() && !is_under_cargo {
        return Vec::new();
    }
    let active_in = |folder: &Path| {
        let mut show = Command::new("rustup");
        show.args(["show", "active-toolchain"]).env_remove(RUSTUP_TOOLCHAIN).current_dir(folder);
        let line = answer_of(&mut show)?;
        let (name, reason) = line.split_once(" (")?;
        Some((name.to_owned(), reason.contains("directory override")))
    };
    if given.is_some() && active_in(".".as_ref()).map(|(name, _)| name) != given {
        return Vec::new();
    }
    let overriding = active_in(project).filter(|&(_, is_override)| is_override);
    vec![(RUSTUP_TOOLCHAIN, overriding.map(|(name, _)| name.into()))]
}

fn answer_of(command: &mut Command) -> Option<String> {
    let (status, output) = capture(command.stderr(Stdio::null())).ok()?;
    status.success().then(|| String::from_utf8_lossy(&output).trim().to_owned())
}
