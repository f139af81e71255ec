//! Finds the files that belong to a package's benchmarks.
//!
//! They are the folder of each bench target, and whatever its sources name in a string or as a
//! module. A file that the measured code may use too is never replaced, since a change in it is a
//! change of that code.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cargo_metadata::{Package, Target};
use regex::Regex;
use walkdir::WalkDir;

use super::folder_of;
use crate::manifests::normalised;

/// A string on one line, or the name of a module that has a file of its own.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""((?:[^"\\\n]|\\.)*)"|\bmod\s+(\w+)\s*;"#).expect("the pattern is valid")
});
/// What says how code is built. No benchmark brings these along.
const BUILD_FILES: [&str; 6] =
    ["Cargo.toml", "Cargo.lock", ".cargo", ".git", "rust-toolchain", "rust-toolchain.toml"];

#[derive(Default)]
pub(super) struct Files {
    pub(super) sources: BTreeSet<PathBuf>,
    pub(super) data: BTreeSet<PathBuf>,
    /// Those that the measured code may use too.
    pub(super) shared: BTreeSet<PathBuf>,
    /// The folders that are taken whole.
    pub(super) folders: BTreeSet<PathBuf>,
}

pub(super) struct Finder<'a> {
    tree: PathBuf,
    members: &'a [Package],
    /// Every file and folder of the tree.
    paths: BTreeSet<PathBuf>,
    /// The folders and files of libraries, programs and build scripts.
    code: BTreeSet<PathBuf>,
    /// The folders and files that those name.
    named_by_code: BTreeSet<PathBuf>,
}

impl<'a> Finder<'a> {
    pub(super) fn new(tree: &Path, members: &'a [Package]) -> Self {
        let paths = walk(tree).map(|entry| entry.into_path()).collect();
        let (code, named_by_code) = Default::default();
        let mut finder = Self { tree: tree.to_owned(), members, paths, code, named_by_code };
        for package in members {
            let is_code = |it: &&Target| !(it.is_bench() || it.is_test() || it.is_example());
            let roots = package.targets.iter().filter(is_code).map(|it| it.src_path.as_std_path());
            let mut sources = BTreeSet::new();
            for root in roots {
                let place = root.parent().filter(|&it| it != folder_of(package)).unwrap_or(root);
                if finder.code.insert(place.to_owned()) {
                    sources.extend(under(place).filter(|file| is_rust(file)));
                }
            }
            sources.retain(|source| !is_bench_root(source, package));
            let named = finder.named_from(sources, package, |_| true);
            finder.named_by_code.extend(named);
        }
        finder
    }

    pub(super) fn files_of(&self, package: &Package) -> Files {
        let mut places = BTreeSet::new();
        for target in package.targets.iter().filter(|target| target.is_bench()) {
            let root = target.src_path.as_std_path();
            let usual = folder_of(package).join("benches");
            let folder =
                if root.starts_with(&usual) { &usual } else { root.parent().unwrap_or(root) };
            let is_its_own = !self.holds_a_package(folder) && !is_within(folder, &self.code);
            places.insert(if is_its_own { folder } else { root }.to_owned());
        }
        let own = places.clone();
        let sources = own.iter().flat_map(|place| under(place)).filter(|file| is_rust(file));
        places.extend(self.named_from(sources.collect(), package, |it| !is_within(it, &self.code)));
        places.retain(|place| place.starts_with(&self.tree));

        let mut files = Files::default();
        for file in places.iter().flat_map(|place| under(place)) {
            let is_own_source = is_rust(&file) && is_within(&file, &own);
            let is_shared = is_within(&file, &self.code) || is_within(&file, &self.named_by_code);
            match (is_shared && !is_own_source, is_rust(&file)) {
                (true, _) => files.shared.insert(file),
                // Rust in a folder that is only named is input, as for a parser.
                (false, true) if is_own_source || places.contains(&file) => {
                    files.sources.insert(file)
                }
                (false, _) => files.data.insert(file),
            };
        }
        let is_whole = |place: &PathBuf| {
            let is_shared = is_within(place, &self.code) || is_within(place, &self.named_by_code);
            place.is_dir() && (own.contains(place) || !is_shared)
        };
        Files { folders: places.into_iter().filter(is_whole).collect(), ..files }
    }

    /// What these sources name, and what the named sources that pass `follows` name in turn.
    fn named_from(
        &self,
        sources: BTreeSet<PathBuf>,
        package: &Package,
        follows: impl Fn(&Path) -> bool,
    ) -> BTreeSet<PathBuf> {
        let (mut named, mut open) = (BTreeSet::new(), Vec::from_iter(sources.iter().cloned()));
        while let Some(source) = open.pop() {
            for path in self.named_by(&source, package) {
                let is_new = named.insert(path.clone()) && !sources.contains(&path);
                if is_new && is_rust(&path) && follows(&path) {
                    open.push(path);
                }
            }
        }
        named
    }

    fn named_by(&self, source: &Path, package: &Package) -> Vec<PathBuf> {
        let text = fs::read_to_string(source).unwrap_or_default();
        let beside = source.with_file_name("");
        let mut candidates = Vec::new();
        for found in NAME.captures_iter(&text) {
            if let Some(module) = found.get(2).map(|name| name.as_str()) {
                let files = [format!("{module}.rs"), format!("{module}/mod.rs")];
                candidates.extend(files.map(|file| beside.join(file)));
            } else if let Some(path) = fixed_part(&found[1]) {
                let starts = [&beside, folder_of(package), &self.tree];
                candidates.extend(starts.map(|start| normalised(&start.join(path))));
            }
        }
        candidates.retain(|path| self.paths.contains(path) && !self.holds_a_package(path));
        candidates
    }

    fn holds_a_package(&self, path: &Path) -> bool {
        path == self.tree || self.members.iter().any(|it| folder_of(it).starts_with(path))
    }
}

/// The part of a path that does not vary: `data` of `{}/data/{name}.json` or `data/*.json`.
fn fixed_part(text: &str) -> Option<&str> {
    let after_variable = text.split_once("}/").filter(|(start, _)| start.starts_with('{'));
    let path = after_variable.map_or(text, |(_, rest)| rest).trim_start_matches('/');
    let path = match path.find(['{', '*']) {
        Some(at) => &path[..path[..at].rfind('/')?],
        None => path,
    };
    // Dots and slashes alone are mostly not meant as a path.
    path.contains(|c| c != '.' && c != '/').then_some(path)
}

fn is_bench_root(file: &Path, package: &Package) -> bool {
    package.targets.iter().any(|target| target.is_bench() && target.src_path == file)
}

fn is_within(path: &Path, places: &BTreeSet<PathBuf>) -> bool {
    path.ancestors().any(|place| places.contains(place))
}

pub(super) fn is_rust(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rs")
}

/// The file itself, or the files and links in a folder, without those of packages within it.
pub(super) fn under(place: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_a_package =
        |it: &walkdir::DirEntry| it.depth() > 0 && it.path().join("Cargo.toml").exists();
    let entries = WalkDir::new(place).follow_root_links(false).into_iter();
    let entries = entries.filter_entry(move |it| !is_a_package(it) && !is_a_build_file(it));
    entries.flatten().filter(|it| !it.file_type().is_dir()).map(|entry| entry.into_path())
}

fn walk(tree: &Path) -> impl Iterator<Item = walkdir::DirEntry> {
    WalkDir::new(tree).into_iter().filter_entry(|entry| !is_a_build_file(entry)).flatten()
}

fn is_a_build_file(entry: &walkdir::DirEntry) -> bool {
    BUILD_FILES.iter().any(|name| entry.file_name() == *name)
}

#[cfg(test)]
mod tests {
    use super::fixed_part;

    #[test]
    fn a_path_that_varies_names_its_folder() {
        for (text, fixed) in [
            ("/tests/big.json", Some("tests/big.json")),
            ("{}/data/{name}.json", Some("data")),
            ("texts/*.txt", Some("texts")),
            ("{name}.json", None),
            ("../", None),
            ("", None),
        ] {
            assert_eq!(fixed_part(text), fixed, "{text}");
        }
    }
}
