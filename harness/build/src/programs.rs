//! Turns what Cargo built in the shared folder into one revision's own programs.

use std::path::{Path, PathBuf};

use anyhow::Result;
use benchgate_measure::{Kind, Origin, Program};
use benchgate_system::{interrupt, say};

use crate::checkout::{SOURCE, TARGET, relocated};
use crate::executable::{self, Copied};
use crate::relinking::Relinker;
use crate::targets::{Built, UNKNOWN_HARNESS};
use crate::{Build, Recipe, cargo};

pub(crate) fn copy_out(
    built: Built,
    common: &Path,
    build: &mut Build,
    recipe: &Recipe,
) -> Result<()> {
    let (own, tree) = (build.checkout.dir.path(), build.checkout.tree());
    let source = common.join(SOURCE);
    let with_own = |path: &PathBuf| Some((path.clone(), relocated(path, common, own)?));
    let paths = Vec::from_iter([&source].into_iter().chain(&built.binaries).filter_map(with_own));
    for (binary, copy) in &paths[1..] {
        executable::copy_out(binary, copy, &paths)?;
    }
    let folder = build.checkout.project_dir();
    let (target, lld) = (common.join(TARGET), cargo::lld_folder(&folder)?);
    let relinker = Relinker { paths: &paths, target: &target, folder, lld };

    for (index, bench) in built.benches.into_iter().enumerate() {
        let name = bench.name;
        let original = match bench.executable {
            Ok(original) => original,
            Err(reason) => {
                build.skipped.insert(name, reason);
                continue;
            }
        };
        let copy = own.join(format!("bench-{index}"));
        let Copied { kinds, digest } = executable::copy_out(&original, &copy, &paths)?;
        let Some(&kind) = kinds.first() else {
            build.skipped.insert(name, UNKNOWN_HARNESS.to_owned());
            continue;
        };
        if kind == Kind::Criterion {
            say!("warning: {name} cannot run in lock-step, as the hook does not fit its criterion");
        }
        let link =
            recipe.shuffle.then(|| relinker.link_of(&original, &copy.with_extension("link")));
        interrupt::check()?;
        if let Some(Err(cause)) = &link {
            say!("warning: {name} cannot be linked again, so its intervals are wider: {cause:#}");
        }
        let folder = relocated(&bench.package_dir, &source, &tree).unwrap_or(bench.package_dir);
        build.contender.programs.push(Program {
            fallback: kinds.get(1).copied().filter(|_| kind == Kind::Hooked),
            env: vec![("CARGO_MANIFEST_DIR".into(), folder.clone().into())],
            link: link.and_then(Result::ok),
            origin: Some(Origin { digest, folders: vec![tree.clone(), own.join(TARGET)] }),
            ..Program::new(name, kind, copy, folder)
        });
    }
    Ok(())
}
