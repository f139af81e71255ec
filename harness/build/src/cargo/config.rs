//! Reads Cargo's configuration files.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cargo_config2::{ResolveOptions, Walk};
use toml::{Table, Value};

/// Deeper than this, files include each other.
const DEEPEST_INCLUDE: usize = 16;
/// The values that are paths, relative to the folder above their file's.
const PATHS: [&str; 5] =
    ["paths", "patch.*.*.path", "source.*.directory", "source.*.local-registry", "http.cainfo"];
/// Those that are such paths only if they have a slash.
const PROGRAMS: [&str; 5] = [
    "build.rustc",
    "build.rustc-wrapper",
    "build.rustc-workspace-wrapper",
    "target.*.linker",
    "target.*.runner",
];
/// Other lists are joined across files.
const COMMAND_LINES: [&str; 2] = ["runner", "credential-provider"];

/// What Cargo would use in one folder.
pub(crate) struct Config {
    /// The platform that is built for.
    pub(crate) triple: String,
    pub(crate) rustflags: Vec<String>,
    pub(crate) rustc: PathBuf,
    pub(crate) rustc_wrapper: Option<PathBuf>,
    /// What starts a benchmark, with its arguments.
    pub(crate) runner: Vec<OsString>,
    /// All files, merged.
    pub(crate) table: Table,
}

impl Config {
    pub(crate) fn read(folder: &Path) -> Result<Self> {
        let read = || -> Result<_> {
            // The library applies the environment and `cfg` tables, but follows no `include`.
            let (table, scratch) = (merged(Walk::new(folder))?, tempfile::tempdir()?);
            write(&table, scratch.path())?;
            let options = ResolveOptions::default().cargo_home(None);
            let config = cargo_config2::Config::load_with_options(scratch.path(), options)?;
            let target = config.build_target_for_config([""; 0])?.pop().context("no target")?;
            let runner = config.runner(&target)?.into_iter();
            Ok(Self {
                triple: target.triple().to_owned(),
                rustflags: config.rustflags(&target)?.unwrap_or_default().flags,
                runner: runner.flat_map(|it| [it.path.into()].into_iter().chain(it.args)).collect(),
                rustc: config.build.rustc.unwrap_or("rustc".into()),
                rustc_wrapper: config.build.rustc_wrapper,
                table,
            })
        };
        read().context("cannot read Cargo's configuration")
    }
}

/// Gives the checkouts under `trees` the configuration that Cargo finds above the repository.
pub(crate) fn bring_from_above(repository: &Path, trees: &Path) -> Result<()> {
    let found_anyway = Vec::from_iter(Walk::new(trees).flat_map(fs::canonicalize));
    let above = repository.parent().into_iter().flat_map(|dir| Walk::with_cargo_home(dir, None));
    let missed =
        above.filter(|file| file.canonicalize().is_ok_and(|it| !found_anyway.contains(&it)));
    write(&merged(missed)?, trees)
}

fn write(config: &Table, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder.join(".cargo"))?;
    // It may hold a registry's token.
    let mut options = File::options();
    options.create(true).write(true).truncate(true).mode(0o600);
    Ok(options.open(folder.join(".cargo/config.toml"))?.write_all(config.to_string().as_bytes())?)
}

/// The first file takes precedence.
fn merged(files: impl Iterator<Item = PathBuf>) -> Result<Table> {
    let mut all = Table::new();
    for file in Vec::from_iter(files).iter().rev() {
        merge(&mut all, load(file, 0)?);
    }
    Ok(all)
}

/// With what it includes, and with absolute paths.
fn load(file: &Path, depth: usize) -> Result<Table> {
    ensure!(depth <= DEEPEST_INCLUDE, "{} includes itself", file.display());
    let parse = || -> Result<Table> { Ok(fs::read_to_string(file)?.parse()?) };
    let mut own = parse().with_context(|| format!("cannot read {}", file.display()))?;
    let folder = file.parent().unwrap_or(file);
    make_paths_absolute(&mut own, folder.parent().unwrap_or(folder));

    let mut all = Table::new();
    let includes = own.remove("include");
    for include in includes.iter().filter_map(Value::as_array).flatten() {
        let path = include.get("path").unwrap_or(include).as_str().unwrap_or_default();
        let is_optional = include.get("optional").and_then(Value::as_bool) == Some(true);
        if !is_optional || folder.join(path).exists() {
            merge(&mut all, load(&folder.join(path), depth + 1)?);
        }
    }
    merge(&mut all, own);
    Ok(all)
}

fn merge(low: &mut Table, high: Table) {
    for (key, value) in high {
        match (low.get_mut(&key), value) {
            (Some(Value::Table(low)), Value::Table(high)) => merge(low, high),
            (Some(Value::Array(low)), Value::Array(high)) if !COMMAND_LINES.contains(&&*key) => {
                low.extend(high);
            }
            (_, value) => _ = low.insert(key, value),
        }
    }
}

fn make_paths_absolute(config: &mut Table, root: &Path) {
    let anchor = |value: &mut Value| {
        if let Value::String(path) = value {
            *path = root.join(&path).to_string_lossy().into_owned();
        }
    };
    for pattern in PATHS {
        visit(config, pattern, &mut |value| match value {
            Value::Array(paths) => paths.iter_mut().for_each(anchor),
            path => anchor(path),
        });
    }
    for pattern in PROGRAMS {
        visit(config, pattern, &mut |value| {
            if let (true, Some(line)) = (pattern.ends_with("runner"), value.as_str()) {
                // As a list, since the root may have a space in it.
                *value = Value::Array(line.split_whitespace().map(Value::from).collect());
            }
            let program = if value.is_array() { value.get_mut(0) } else { Some(value) };
            program.filter(|it| it.as_str().is_some_and(|it| it.contains('/'))).map(anchor);
        });
    }
    visit(config, "env.*", &mut |variable| {
        if variable.get("relative").and_then(Value::as_bool) == Some(true) {
            variable.get_mut("value").map(anchor);
        }
    });
}

/// Calls `action` with each value at a dotted path, in which `*` is any key.
fn visit(table: &mut Table, pattern: &str, action: &mut dyn FnMut(&mut Value)) {
    let (first, rest) = pattern.split_once('.').unwrap_or((pattern, ""));
    for (_, value) in table.iter_mut().filter(|(key, _)| first == "*" || *key == first) {
        match value {
            value if rest.is_empty() => action(value),
            Value::Table(inner) => visit(inner, rest, action),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn included_files_come_first_and_paths_keep_their_meaning() {
        let dir = tempfile::tempdir().unwrap();
        let folder = dir.path().join(".cargo");
        fs::create_dir(&folder).unwrap();
        let own = "include = ['more.toml', { path = 'absent.toml', optional = true }]\n\
            build.rustflags = ['own']\ntarget.t = { runner = './run now', linker = 'cc' }";
        let more = "build.rustflags = ['included']\ntarget.t.runner = ['other']\n\
            source.vendored.directory = 'vendor'";
        fs::write(folder.join("config.toml"), own).unwrap();
        fs::write(folder.join("more.toml"), more).unwrap();

        let root = dir.path().display();
        let expected = format!(
            "build.rustflags = ['included', 'own']\nsource.vendored.directory = '{root}/vendor'\n\
             target.t = {{ runner = ['{root}/./run', 'now'], linker = 'cc' }}"
        );
        assert_eq!(load(&folder.join("config.toml"), 0).unwrap(), expected.parse().unwrap());

        fs::write(folder.join("more.toml"), "include = ['config.toml']").unwrap();
        let error = load(&folder.join("config.toml"), 0).unwrap_err();
        assert!(error.to_string().contains("includes itself"));
    }
}
