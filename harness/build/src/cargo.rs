//! Asks Cargo which bench targets use the probe, and has it build them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use cargo_config2::Config;
use cargo_metadata::{Message, Metadata, Package};

use benchgate_system::process::capture;

const PROBE_PACKAGE: &str = "benchgate-probe";
/// Aligns every function to 64 bytes. Without it, an edit elsewhere can move a
/// hot loop across a cache line and change its time by 30%.
pub const ALIGNMENT_FLAGS: [&str; 2] = ["-C", "llvm-args=-align-all-functions=6"];

pub(super) struct BenchTarget {
    /// `package/target`.
    pub(super) name: String,
    pub(super) package_dir: PathBuf,
    /// None if it was not built, because its package cannot reach the probe.
    pub(super) executable: Option<PathBuf>,
}

/// The root of the workspace that contains `folder`, if Cargo can tell.
pub(super) fn workspace_root(folder: &Path) -> Option<PathBuf> {
    let mut locate = cargo(folder, "locate-project");
    locate.args(["--workspace", "--message-format", "plain"]);
    let (status, path) = capture(locate.stderr(Stdio::null())).ok()?;
    let manifest = String::from_utf8(path).ok().filter(|_| status.success())?;
    Path::new(manifest.trim_end()).parent()?.canonicalize().ok()
}

/// Builds the workspace's bench targets that may use the probe, and lists all.
pub(super) fn build(workspace: &Path, target_dir: &Path, align: bool) -> Result<Vec<BenchTarget>> {
    let listing = run(cargo(workspace, "metadata").args(["--no-deps", "--format-version=1"]))?;
    let metadata: Metadata = serde_json::from_slice(&listing)?;
    let users = probe_users(&metadata.packages);
    let benches = || {
        metadata.packages.iter().flat_map(|package| {
            let benches = package.targets.iter().filter(|target| target.is_bench());
            benches.map(move |target| (package, target))
        })
    };

    // One invocation, so that features are unified and dependencies built once.
    let mut command = cargo(workspace, "bench");
    command.args(["--no-run", "--message-format=json-render-diagnostics"]);
    command.arg("--target-dir").arg(target_dir);
    let mut wanted = false;
    for (package, target) in benches().filter(|(p, _)| users.contains(p.name.as_str())) {
        wanted = true;
        command.args(["--package", &package.id.repr, "--bench", &target.name]);
        for feature in &target.required_features {
            command.arg("--features").arg(match feature.contains('/') {
                true => feature.clone(),
                false => format!("{}/{feature}", package.name),
            });
        }
    }
    if align {
        command.env("CARGO_ENCODED_RUSTFLAGS", aligned_rustflags(workspace)?);
    }
    let messages = if wanted { run(&mut command)? } else { vec![] };
    let artifacts: Vec<_> = Message::parse_stream(messages.as_slice())
        .filter_map(|message| match message {
            Ok(Message::CompilerArtifact(built)) if built.target.is_bench() => Some(built),
            _ => None,
        })
        .collect();

    let describe = benches().map(|(package, target)| BenchTarget {
        name: format!("{}/{}", package.name, target.name),
        package_dir: package.manifest_path.with_file_name("").into(),
        executable: (artifacts.iter())
            .find(|built| built.package_id == package.id && built.target.name == target.name)
            .and_then(|built| Some(built.executable.clone()?.into())),
    });
    Ok(describe.collect())
}

/// The members that depend on the probe, directly or through other members.
fn probe_users(members: &[Package]) -> BTreeSet<&str> {
    let mut users = BTreeSet::from([PROBE_PACKAGE]);
    while let Some(user) = members.iter().find(|member| {
        !users.contains(member.name.as_str())
            && (member.dependencies.iter()).any(|needed| users.contains(needed.name.as_str()))
    }) {
        users.insert(user.name.as_str());
    }
    users
}

/// The user's flags, from wherever Cargo would take them, and ours. Cargo reads
/// only one source of flags, so ours alone would hide theirs.
fn aligned_rustflags(workspace: &Path) -> Result<String> {
    let read = || {
        let config = Config::load_with_cwd(workspace)?;
        match config.build_target_for_config([""; 0])?.first() {
            Some(target) => config.rustflags(target),
            None => Ok(None),
        }
    };
    let flags = read().context("cannot read Cargo's configuration; try --no-align")?;
    let mut flags = flags.unwrap_or_default().flags;
    if !flags.iter().any(|f| f.contains("-align-all-functions")) {
        flags.extend(ALIGNMENT_FLAGS.map(String::from));
    }
    Ok(flags.join("\x1f"))
}

fn cargo(folder: &Path, subcommand: &str) -> Command {
    let mut command = Command::new("cargo");
    command.current_dir(folder).arg(subcommand);
    command
}

fn run(command: &mut Command) -> Result<Vec<u8>> {
    let (status, output) = capture(command).context("cannot run `cargo`; is it on the PATH?")?;
    if !status.success() {
        bail!("Cargo failed ({status}); its messages are above");
    }
    Ok(output)
}
