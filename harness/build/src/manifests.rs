//! Reads and edits the `Cargo.toml` files of a revision's own copy. The user's are never written.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, Item, TableLike, value};
use walkdir::WalkDir;

const DEPENDENCY_TABLES: [&str; 5] = [
    "dependencies",
    "dev-dependencies",
    "build-dependencies",
    "dev_dependencies",
    "build_dependencies",
];

pub(crate) fn read(path: &Path) -> Result<DocumentMut> {
    let parse = || -> Result<_> { Ok(fs::read_to_string(path)?.parse()?) };
    parse().with_context(|| format!("cannot read {}", path.display()))
}

/// Writes a new file in place of the old, which may be a link to one of the user's.
pub(crate) fn replace(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    (fs::remove_file(path).and_then(|()| fs::write(path, content)))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Every manifest under a folder that can be read. Cargo reports any other that matters.
pub(crate) fn all_under(tree: &Path) -> impl Iterator<Item = (PathBuf, DocumentMut)> {
    // Cargo checks vendored crates against their checksums, so they must stay as they are.
    let is_ours = |entry: &walkdir::DirEntry| {
        !(entry.file_type().is_dir() && entry.path().join(".cargo-checksum.json").exists())
    };
    let files = WalkDir::new(tree).into_iter().filter_entry(is_ours).flatten();
    let paths = files.filter(|file| file.file_name() == "Cargo.toml").map(|file| file.into_path());
    paths.filter_map(|path| read(&path).ok().map(|manifest| (path, manifest)))
}

/// Whether a bench target has `harness = false`, which `cargo metadata` does not tell.
pub(crate) fn has_own_harness(manifest: &Path, bench: &str) -> Result<bool> {
    let manifest = read(manifest)?;
    let declared = manifest.get("bench");
    let mut targets = (0..).map_while(|index: usize| declared?.get(index));
    let target = targets.find(|target| target.get("name").and_then(Item::as_str) == Some(bench));
    Ok(target.and_then(|target| target.get("harness")?.as_bool()) == Some(false))
}

/// Whether `cargo bench` runs the `#[bench]` functions of a package's library.
pub(crate) fn benches_its_library(manifest: &Path) -> Result<bool> {
    let manifest = read(manifest)?;
    let setting = |key| manifest.get("lib")?.get(key)?.as_bool();
    Ok(setting("bench") != Some(false) && setting("harness") != Some(false))
}

/// Calls `visit` with the key and the entry of each dependency, patches included.
pub(crate) fn each_dependency(manifest: &mut DocumentMut, mut visit: impl FnMut(&str, &mut Item)) {
    fn children(item: &mut Item) -> impl Iterator<Item = (toml_edit::KeyMut<'_>, &mut Item)> {
        item.as_table_like_mut().into_iter().flat_map(TableLike::iter_mut)
    }
    fn tables_in(item: &mut Item) -> impl Iterator<Item = &mut Item> {
        children(item)
            .filter(|(key, _)| DEPENDENCY_TABLES.contains(&key.get()))
            .map(|(_, table)| table)
    }
    for (key, item) in manifest.iter_mut() {
        let tables: Vec<_> = match key.get() {
            "workspace" => tables_in(item).collect(),
            "target" => children(item).flat_map(|(_, platform)| tables_in(platform)).collect(),
            "patch" => children(item).map(|(_, table)| table).collect(),
            key if DEPENDENCY_TABLES.contains(&key) => vec![item],
            _ => Vec::new(),
        };
        tables.into_iter().flat_map(children).for_each(|(key, entry)| visit(key.get(), entry));
    }
}

/// For every platform.
pub(crate) fn remove_dev_dependencies(manifest: &mut DocumentMut, is_meant: impl Fn(&str) -> bool) {
    let remove_from = |parent: &mut dyn TableLike| {
        for name in DEPENDENCY_TABLES.into_iter().filter(|name| name.starts_with("dev")) {
            let Some(table) = parent.get_mut(name).and_then(Item::as_table_like_mut) else {
                continue;
            };
            let keys = Vec::from_iter(table.iter().map(|(key, _)| key.to_owned()));
            keys.iter().filter(|key| is_meant(key)).for_each(|key| _ = table.remove(key));
        }
    };
    remove_from(manifest.as_table_mut());
    let platforms = manifest.get_mut("target").and_then(Item::as_table_like_mut);
    for (_, platform) in platforms.into_iter().flat_map(TableLike::iter_mut) {
        platform.as_table_like_mut().map(remove_from);
    }
}

/// Points each path dependency that leaves the repository at its real place, since the copy in
/// `tree` has none of the neighbours that the original in `root` has.
pub(crate) fn anchor_outside_paths(tree: &Path, root: &Path) -> Result<()> {
    for (path, mut manifest) in all_under(tree) {
        let original = root.join(path.strip_prefix(tree)?).with_file_name("");
        let mut changed = false;
        each_dependency(&mut manifest, |_, entry| {
            let Some(relative) = entry.get("path").and_then(Item::as_str) else { return };
            // The way back in, as in `../project/core`, depends on a name that the copy lacks.
            let stays_inside = normalised(&path.with_file_name(relative)).starts_with(tree);
            let real = normalised(&original.join(relative));
            let anchored = match real.strip_prefix(root) {
                _ if stays_inside => return,
                Ok(inside) => {
                    let depth = original.components().count() - root.components().count();
                    Path::new(&"../".repeat(depth)).join(".").join(inside)
                }
                Err(_) => real,
            };
            entry["path"] = value(anchored.to_string_lossy().as_ref());
            changed = true;
        });
        if changed {
            replace(&path, manifest.to_string())?;
        }
    }
    Ok(())
}

/// Resolves `..` as Cargo does, without following links.
pub(crate) fn normalised(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut path, component| {
        match component {
            Component::ParentDir => drop(path.pop()),
            other => path.push(other),
        }
        path
    })
}
