//! Checks sides out, and builds them.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use benchgate_stats::Subject;
use benchgate_system::program::{Executables, Program};
use benchgate_system::{BadInput, process, say};

use crate::benches::{BenchEdits, Benches};
use crate::cache::Cache;
use crate::cargo::{self, Cargo};
use crate::checkout::{SOURCE, TARGET};
use crate::dependencies::SharedLock;
use crate::{
    Build, BuildOptions, Checkout, Commands, Configuration, Lock, Repository, Revision, Side,
};
use crate::{manifests, mirror, profiler, programs, settings, targets};

/// A comparison has this many builds. A longer command also trims the cache as it goes.
const BUILDS_WITHOUT_TRIMMING: usize = 3;

/// Builds the revisions of one project. Other commands in its repository wait while it lives.
pub struct Builder<'a> {
    repository: &'a Repository,
    options: BuildOptions,
    /// The project, relative to the repository's root.
    project: PathBuf,
    /// For a side that names no toolchain.
    cargo: Cargo,
    pub(crate) shared_lock: SharedLock,
    /// By commit. The work tree's are read once, so that later edits reach no side.
    benches: RefCell<HashMap<Option<String>, Rc<Benches>>>,
    builds: Cell<usize>,
    cache: Cache,
}

impl<'a> Builder<'a> {
    /// Waits until the repository's cache is free. `folder` is a project with commands, or lies
    /// anywhere in a Cargo workspace.
    pub fn open(repository: &'a Repository, folder: &Path, options: BuildOptions) -> Result<Self> {
        let (root, folder) = (repository.root(), folder.canonicalize()?);
        let project_dir =
            if options.commands.is_some() { folder } else { workspace_near(repository, &folder) };
        let project = project_dir.strip_prefix(root).map(Path::to_owned).unwrap_or_default();
        let cache = Cache::open(repository)?;
        if options.commands.is_none() {
            cargo::config::bring_from_above(root, &cache.trees())?;
        }
        Ok(Self {
            repository,
            options,
            cargo: Cargo::usual(&project_dir),
            shared_lock: SharedLock::open(root, &project, cache.dir()),
            project,
            benches: RefCell::default(),
            builds: Cell::new(0),
            cache,
        })
    }

    /// A folder for whatever must outlast a run.
    pub fn dir(&self) -> &Path {
        self.cache.dir()
    }

    /// What all sides have in common.
    pub fn options(&self) -> &BuildOptions {
        &self.options
    }

    /// The sampling library for profiles, which is built the first time that it is asked for.
    pub fn profiler(&self) -> Result<PathBuf> {
        profiler::build(&self.cargo, &self.dir().join("profiler"))
            .context("cannot build the profiler")
    }

    /// Takes a side's files. Later edits to the work tree do not reach them.
    pub fn check_out(&self, Side { revision, configuration }: &Side) -> Result<Checkout> {
        if let (Some(_), Some(flag)) = (&self.options.commands, configuration.cargo_only_flag()) {
            bail!(BadInput(format!("{flag} is for Cargo's bench targets, and not for commands")));
        }
        let mut checkout = self.export(revision, configuration)?;
        if self.options.commands.is_none() {
            self.shared_lock.lend(&mut checkout)?;
            checkout.fit_lock_to_cargo()?;
        }
        if let Some(source) = &configuration.benches_from {
            let (from, to) = (&source.subject.label, &revision.subject.label);
            let copied = self.benches_of(source)?.copy_into(&checkout);
            copied.with_context(|| format!("cannot give {to} the benchmarks of {from}"))?;
        }
        if configuration.update {
            self.update_dependencies(&checkout)?;
            checkout.subject.label += ", updated";
        }
        for (name, wanted) in &configuration.dependencies {
            say!("Setting {name} to {wanted}");
            self.set_dependency(&checkout, name, wanted)?;
        }
        Ok(checkout)
    }

    /// What the benchmarks of `new` have that those of `old` lack, or have in another form.
    pub fn bench_edits(&self, old: &Revision, new: &Revision) -> Result<BenchEdits> {
        if self.options.commands.is_some() {
            return Ok(BenchEdits::None);
        }
        let (new, old) = (self.benches_of(new)?, self.export(old, &Configuration::default())?);
        new.edits_since(&old)
    }

    fn benches_of(&self, revision: &Revision) -> Result<Rc<Benches>> {
        let key = revision.commit().map(String::from);
        if let Some(known) = self.benches.borrow().get(&key) {
            return Ok(known.clone());
        }
        let checkout = self.export(revision, &Configuration::default())?;
        let benches = Rc::new(Benches::of(checkout, &self.options.selection)?);
        self.benches.borrow_mut().insert(key, benches.clone());
        Ok(benches)
    }

    fn export(&self, revision: &Revision, configuration: &Configuration) -> Result<Checkout> {
        let checkout = self.empty_checkout(revision.subject.clone(), configuration)?;
        let exported = self.repository.export(revision, &checkout.tree());
        exported.with_context(|| format!("cannot check out {}", revision.subject.label))?;
        if self.options.commands.is_none() {
            if !checkout.project_dir().join("Cargo.toml").is_file() {
                bail!(BadInput(format!(
                    "{} has no {}. Run this in a Cargo project, give --manifest-path, or name a \
                     project's commands in benchgate.toml",
                    revision.subject.label,
                    self.project.join("Cargo.toml").display()
                )));
            }
            manifests::anchor_outside_paths(&checkout.tree(), self.repository.root())?;
        }
        Ok(checkout)
    }

    /// A copy of a build's files, to be changed and built in this configuration.
    pub(crate) fn copy_of(&self, build: &Build, configuration: &Configuration) -> Result<Checkout> {
        let copy = self.empty_checkout(build.executables.subject.clone(), configuration)?;
        mirror::mirror(&build.checkout.tree(), &copy.tree())?;
        copy.fit_lock_to_cargo()?;
        Ok(copy)
    }

    fn empty_checkout(&self, subject: Subject, configuration: &Configuration) -> Result<Checkout> {
        Ok(Checkout {
            subject,
            cargo: configuration.toolchain.as_ref().map_or_else(|| self.cargo.clone(), Cargo::of),
            configuration: configuration.clone(),
            dir: self.cache.new_tree()?,
            project: self.project.clone(),
            has_shared_lock: false,
        })
    }

    /// Checks a side out, and builds it.
    pub fn build_side(&self, side: &Side) -> Result<Build> {
        self.build(self.check_out(side)?)
    }

    /// Builds a side that has been checked out.
    pub fn build(&self, checkout: Checkout) -> Result<Build> {
        self.build_by(checkout, self.options.commands.as_ref())
    }

    /// Builds a gate's base, by its own commands if it has any.
    pub fn build_base(&self, side: &Side) -> Result<Build> {
        let BuildOptions { commands, base_commands, .. } = &self.options;
        self.build_by(self.check_out(side)?, base_commands.as_ref().or(commands.as_ref()))
    }

    fn build_by(&self, checkout: Checkout, commands: Option<&Commands>) -> Result<Build> {
        say!("Building {}", checkout.subject);
        if self.builds.replace(self.builds.get() + 1) >= BUILDS_WITHOUT_TRIMMING {
            self.cache.trim().context("cannot keep the cache within its limit")?;
        }
        let mut build = Build {
            executables: Executables { subject: checkout.subject.clone(), programs: Vec::new() },
            skipped: BTreeMap::new(),
            lock: Lock::default(),
            toolchain: String::new(),
            added_rustflags: Vec::new(),
            one_codegen_unit: false,
            settings: BTreeMap::new(),
            checkout,
        };
        let built = match commands {
            Some(commands) => build_by_command(&mut build, commands),
            None => self.build_with_cargo(&mut build),
        };
        built.with_context(|| format!("cannot build {}", build.executables.subject.label))?;
        build.lock = build.checkout.lock()?;
        build.executables.add_variables(&build.checkout.configuration.env);
        Ok(build)
    }

    fn build_with_cargo(&self, build: &mut Build) -> Result<()> {
        let (common, checkout) = (self.cache.common(), &build.checkout);
        let source = common.join(SOURCE);
        mirror::mirror(&checkout.tree(), &source)
            .with_context(|| format!("cannot update {}", source.display()))?;
        let workspace = source.join(&self.project);
        let config = cargo::Config::read(&workspace)?;
        let job = targets::Job {
            cargo: &checkout.cargo,
            config: &config,
            configuration: &checkout.configuration,
            options: &self.options,
            source: &source,
            workspace: &workspace,
            target: &common.join(TARGET),
        };
        let built = targets::build(&job)?;
        self.shared_lock.take_back(&workspace, checkout)?;

        build.toolchain = checkout.ask_compiler(&config, "--version")?;
        build.settings = settings::of(build, &config)?;
        build.one_codegen_unit = self.options.one_codegen_unit;
        if self.options.align {
            build.added_rustflags = targets::ALIGNMENT_FLAGS.map(String::from).into();
        }
        programs::copy_out(built, &common, build, &config, self.options.shuffle)
    }
}

/// The workspace around `folder` or, failing that, the one below it.
pub fn workspace_near(repository: &Repository, folder: &Path) -> PathBuf {
    let root = repository.root();
    let mut around = folder.ancestors().take_while(|dir| dir.starts_with(root));
    let package = around.find(|dir| dir.join("Cargo.toml").is_file()).map(Path::to_owned);
    let package =
        package.or_else(|| repository.only_project_under(folder)).unwrap_or(root.to_owned());
    cargo::workspace_root(&package).unwrap_or(package)
}

/// In the revision's own tree, since what other tools build often holds its own path.
fn build_by_command(build: &mut Build, commands: &Commands) -> Result<()> {
    let checkout = &build.checkout;
    let named = commands.folder.as_ref().map(|folder| checkout.tree().join(folder));
    let folder = named.unwrap_or_else(|| checkout.project_dir());
    if let Some(line) = &commands.build {
        let mut command = Program::shell("build".to_owned(), line, folder.clone()).command();
        // Standard output is kept for the result.
        let status = process::run(checkout.cargo.prepare(&mut command).stdout(std::io::stderr()))?;
        if !status.success() {
            bail!("`{line}` failed ({status}); its messages are above");
        }
    }
    let benchmark = |(name, line): (&String, &String)| Program {
        workload: Some(line.clone()),
        origin: Some(checkout.origin(String::new())),
        ..Program::shell(name.clone(), line, folder.clone())
    };
    build.executables.programs = commands.benchmarks.iter().map(benchmark).collect();
    Ok(())
}
