//! Turns what Cargo built in the shared folder into one side's own programs.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use benchgate_system::program::{Kind, Program};
use benchgate_system::{interrupt, say};

use crate::Build;
use crate::cargo::Config;
use crate::checkout::{SOURCE, TARGET, relocated};
use crate::executable::{self, Copied};
use crate::relinking::Relinker;
use crate::targets::{Built, UNKNOWN_HARNESS};

pub(crate) fn copy_out(
    built: Built,
    common: &Path,
    build: &mut Build,
    config: &Config,
    shuffle: bool,
) -> Result<()> {
    let (checkout, own) = (&build.checkout, build.checkout.dir.path());
    let with_own = |path: &PathBuf| Some((path.clone(), relocated(path, common, own)?));
    // Cargo gives benchmarks the last for their own files, as `CARGO_TARGET_TMPDIR`.
    let places = [common.join(SOURCE), common.join(TARGET).join("tmp")];
    let paths = Vec::from_iter(places.iter().chain(&built.needed).filter_map(with_own));
    fs::create_dir_all(own.join(TARGET).join("tmp"))?;
    for (original, copy) in &paths[places.len()..] {
        executable::copy_all(original, copy, &paths)?;
    }
    let everything = [(common.to_owned(), own.to_owned())];
    let in_own_tree = |text: OsString| {
        let mut bytes = text.into_vec();
        executable::relocate(&mut bytes, &everything);
        OsString::from_vec(bytes)
    };
    let libraries = checkout.ask_compiler(config, "--print=target-libdir")?;
    let relinker = Relinker {
        paths: &paths,
        target: &common.join(TARGET),
        folder: checkout.project_dir(),
        lld: Path::new(&libraries).with_file_name("bin/gcc-ld"),
    };

    for (index, bench) in built.benches.into_iter().enumerate() {
        let name = bench.name;
        let run = match bench.run {
            Ok(run) => run,
            Err(reason) => {
                build.skipped.insert(name, reason);
                continue;
            }
        };
        let copy = own.join(format!("bench-{index}"));
        let Copied { kinds, digest } = executable::copy_out(&run.executable, &copy, &paths)?;
        let Some(&kind) = kinds.first() else {
            build.skipped.insert(name, UNKNOWN_HARNESS.to_owned());
            continue;
        };
        if kind == Kind::Criterion {
            say!("warning: {name} cannot run in lock-step, as the hook does not fit its criterion");
        }
        let link = shuffle.then(|| relinker.link_of(&run.executable, &copy.with_extension("link")));
        interrupt::check()?;
        if let Some(Err(cause)) = &link {
            say!("warning: {name} cannot be linked again, so its intervals are wider: {cause:#}");
        }
        build.executables.programs.push(Program {
            fallback: kinds.get(1).copied().filter(|_| kind == Kind::Hooked),
            runner: config.runner.iter().cloned().map(in_own_tree).collect(),
            env: run.env.into_iter().map(|(key, value)| (key, in_own_tree(value))).collect(),
            link: link.and_then(Result::ok),
            origin: Some(checkout.origin(digest)),
            ..Program::new(name, kind, copy, in_own_tree(run.folder.into()).into())
        });
    }
    Ok(())
}
