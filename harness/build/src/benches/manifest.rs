//! Edits a checkout's manifests, so that they build another revision's benchmarks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cargo_metadata::{Dependency, DependencyKind, Package};
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Item, Table, value};

use super::{Benches, folder_of, named};
use crate::{Checkout, dependencies, manifests, mirror};

const MANIFEST: &str = "Cargo.toml";

pub(super) struct Editor<'a> {
    benches: &'a Benches,
    checkout: &'a Checkout,
    /// The checkout's own packages.
    members: &'a [Package],
    added: BTreeSet<PathBuf>,
}

impl<'a> Editor<'a> {
    pub(super) fn new(
        benches: &'a Benches,
        checkout: &'a Checkout,
        members: &'a [Package],
    ) -> Self {
        Self { benches, checkout, members, added: BTreeSet::new() }
    }

    /// Gives `counterpart` the bench targets of `package`, and the crates among `words` that they use.
    pub(super) fn replace_benches(
        &mut self,
        package: &Package,
        counterpart: &Package,
        words: &BTreeSet<String>,
    ) -> Result<()> {
        let key_of = |it: &Dependency| it.rename.clone().unwrap_or_else(|| it.name.clone());
        // The measured code keeps its own versions.
        let own = counterpart.dependencies.iter().filter(|it| it.kind == DependencyKind::Normal);
        let own = BTreeSet::from_iter(own.map(key_of));
        let mut entries = Vec::new();
        for dependency in package.dependencies.iter().filter(|it| it.kind != DependencyKind::Build)
        {
            let key = key_of(dependency);
            if words.contains(&key.replace('-', "_")) && !own.contains(&key) {
                entries.push((key, &dependency.target, self.entry(dependency, counterpart)?));
            }
        }

        // Only now, since adding a package may have edited it.
        let path = counterpart.manifest_path.as_std_path();
        let mut manifest = manifests::read(path)?;
        manifests::remove_dev_dependencies(&mut manifest, |key| {
            entries.iter().any(|it| it.0 == key)
        });
        for (key, platform, entry) in entries {
            let table = match platform {
                Some(platform) => &mut manifest["target"][platform.to_string()],
                None => manifest.as_item_mut(),
            };
            table["dev-dependencies"][key] = value(entry);
        }
        manifest["package"]["autobenches"] = value(false);
        manifest["bench"] = Item::ArrayOfTables(bench_tables(package, counterpart)?);
        manifests::replace(path, manifest.to_string())
    }

    /// Spelt out, since the checkout's workspace may lack what it inherits.
    fn entry(&mut self, dependency: &Dependency, user: &Package) -> Result<InlineTable> {
        let mut entry = InlineTable::from_iter([("package", &dependency.name)]);
        entry.insert("default-features", dependency.uses_default_features.into());
        entry.insert("features", Array::from_iter(&dependency.features).into());
        match &dependency.path {
            Some(path) => {
                let folder = self.folder_for(&dependency.name, path.as_ref())?;
                entry.insert("path", self.path_from(folder_of(user), &folder).into());
            }
            None => entry.extend(dependencies::source_keys(dependency)),
        }
        Ok(entry)
    }

    /// Where the checkout has a path dependency. One that it lacks is added.
    fn folder_for(&mut self, name: &str, original: &Path) -> Result<PathBuf> {
        if let Some(own) = named(self.members, name) {
            return Ok(folder_of(own).to_owned());
        }
        let folder = self.benches.same_place(original, self.checkout);
        match named(&self.benches.members, name) {
            Some(package) => self.add_package(package)?,
            None if !folder.exists() => mirror::mirror(original, &folder)?,
            None => {}
        }
        Ok(folder)
    }

    /// Copies a package that the checkout lacks, such as one that only holds benchmarks.
    pub(super) fn add_package(&mut self, package: &Package) -> Result<()> {
        let folder = self.benches.same_place(folder_of(package), self.checkout);
        if !self.added.insert(folder.clone()) {
            return Ok(());
        }
        let holds_measured_code = self.members.iter().any(|it| folder_of(it).starts_with(&folder));
        anyhow::ensure!(
            !holds_measured_code && !folder.is_symlink() && !mirror::is_behind_a_link(&folder),
            "it has other code where the package {} would go",
            package.name
        );
        mirror::mirror(folder_of(package), &folder)?;
        let mut manifest = manifests::read(&folder.join(MANIFEST))?;
        drop_versions_of_paths(&mut manifest);
        manifests::replace(&folder.join(MANIFEST), manifest.to_string())?;
        self.add_member(&folder)?;
        for dependency in &package.dependencies {
            if let Some(path) = &dependency.path {
                self.folder_for(&dependency.name, path.as_ref())?;
            }
        }
        Ok(())
    }

    /// The workspace also gets what the member may inherit, where it has nothing of that name.
    fn add_member(&self, folder: &Path) -> Result<()> {
        let root = self.checkout.project_dir();
        let mut theirs = manifests::read(&self.benches.checkout.project_dir().join(MANIFEST))?;
        drop_versions_of_paths(&mut theirs);
        let mut manifest = manifests::read(&root.join(MANIFEST))?;
        let workspace = &mut manifest["workspace"];
        for part in ["package", "dependencies", "lints"] {
            let inherited = theirs.get("workspace").and_then(|it| it.get(part)?.as_table_like());
            for (key, item) in inherited.iter().flat_map(|table| table.iter()) {
                if let Ok(inline) = item.clone().into_value() {
                    workspace[part][key].or_insert(value(inline));
                }
            }
        }
        if let Some(members) = workspace["members"].or_insert(value(Array::new())).as_array_mut() {
            members.push(self.path_from(&root, folder));
        }
        manifests::replace(&root.join(MANIFEST), manifest.to_string())
    }

    /// Relative within the tree, since the tree is built in another place.
    fn path_from(&self, start: &Path, end: &Path) -> String {
        let inside = end.starts_with(self.checkout.tree());
        let path = pathdiff::diff_paths(end, start).filter(|_| inside);
        path.map_or(end.to_owned(), |path| Path::new(".").join(path)).to_string_lossy().into_owned()
    }
}

fn bench_tables(package: &Package, counterpart: &Package) -> Result<ArrayOfTables> {
    let mut tables = ArrayOfTables::new();
    for target in package.targets.iter().filter(|target| target.is_bench()) {
        let path = pathdiff::diff_paths(&target.src_path, folder_of(package)).unwrap_or_default();
        let own_harness = manifests::has_own_harness(package.manifest_path.as_ref(), &target.name)?;
        let features = target.required_features.iter();
        let features = features.filter(|&feature| counterpart.features.contains_key(feature));
        let mut table = Table::new();
        table["name"] = value(&target.name);
        table["path"] = value(path.to_string_lossy().as_ref());
        table["harness"] = value(!own_harness);
        table["required-features"] = value(Array::from_iter(features));
        if target.edition != counterpart.edition {
            table["edition"] = value(target.edition.as_str());
        }
        tables.push(table);
    }
    Ok(tables)
}

/// The checkout's own crates have older versions than these ask for.
fn drop_versions_of_paths(manifest: &mut DocumentMut) {
    manifests::each_dependency(manifest, |_, entry| {
        if let Some(table) = entry.as_table_like_mut().filter(|table| table.contains_key("path")) {
            table.remove("version");
        }
    });
}
