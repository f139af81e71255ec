//! The flags that describe a side. Every combination of their values is one cell.

use std::collections::BTreeMap;
use std::str::FromStr;

use anyhow::{Result, bail};
use benchgate_build::{Configuration, Repository, Revision, Side, Toolchain, Wanted};
use benchgate_system::{BadInput, say, secrets};

/// Each cell is measured in full, so more than this is a mistake that would run for days.
const MOST_CELLS: usize = 256;
/// What `--benches-from` calls the work tree.
const WORK_TREE: &str = ".";
const BENCHES_FROM: &str = "benches-from";

#[derive(clap::Args)]
#[command(next_help_heading = "What a side is built and run with")]
pub(crate) struct Matrix {
    /// Versions of a dependency: 1.2.3, 1.2, git:REV, URL#REV or locked
    #[arg(long, value_name = "NAME=V1,V2")]
    dep: Vec<Named<Wanted>>,
    /// Toolchains: rustup's names, or the paths of folders that have bin/rustc
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    toolchain: Vec<String>,
    /// Cargo profiles, in place of `bench`
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    cargo_profile: Vec<String>,
    /// One side's further features; give it once for each side, and '' for none
    #[arg(long, value_name = "FEATURES")]
    feature_set: Vec<String>,
    /// One side's further compiler flags; give it once for each side, and '' for none
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    rustflags: Vec<String>,
    /// Values of an environment variable for the benchmarks; write a comma in a value as \,
    #[arg(long, value_name = "KEY=V1,V2")]
    env: Vec<Named<String>>,
    /// Give every side the benchmarks of this revision; `.` is the work tree
    #[arg(long, value_name = "REV")]
    benches_from: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Named<T> {
    pub(crate) name: String,
    /// Never empty.
    pub(crate) values: Vec<T>,
}

impl<T: FromStr<Err: ToString>> FromStr for Named<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let named = text.split_once('=').filter(|(name, _)| !name.is_empty());
        let (name, values) = named.ok_or("expected a name and its values, such as NAME=1,2")?;
        // No argument can hold a zero byte.
        let values = values.replace("\\,", "\0");
        let values = values.split(',').map(|value| value.replace('\0', ",").parse::<T>());
        let values = values.collect::<Result<_, _>>().map_err(|error| error.to_string())?;
        Ok(Self { name: name.to_owned(), values })
    }
}

/// One value of one axis.
struct Choice {
    /// Of the axis.
    name: String,
    /// The value as it may be shown and stored.
    shown: String,
    value: Value,
}

enum Value {
    Dependency(Wanted),
    Toolchain(Toolchain),
    Profile,
    Features(Vec<String>),
    Rustflags(Vec<String>),
    Variable(String),
    Benches(Revision),
}

/// One combination of values.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cell {
    pub(crate) configuration: Configuration,
    /// The names and shown values of what decides its build.
    built_with: Vec<(String, String)>,
    /// The same for its variables.
    run_with: Vec<(String, String)>,
}

impl Matrix {
    /// Those that share a build follow each other. Only `--benches-from` needs the repository.
    pub(crate) fn cells(&self, repository: Option<&Repository>) -> Result<Vec<Cell>> {
        let axes = self.axes(repository)?;
        let count = axes.iter().map(Vec::len).fold(1, usize::saturating_mul);
        if count > MOST_CELLS {
            bail!(BadInput(format!(
                "these flags make {count} combinations; the limit is {MOST_CELLS}"
            )));
        }
        let mut cells = vec![Cell::default()];
        for axis in &axes {
            let with_each = |cell: Cell| axis.iter().map(move |choice| cell.clone().with(choice));
            cells = cells.into_iter().flat_map(with_each).collect();
        }
        Ok(cells)
    }

    /// For a command that builds all its sides alike.
    pub(crate) fn only_cell(&self, repository: &Repository) -> Result<Cell> {
        let axes = self.axes(Some(repository))?;
        if let Some(axis) = axes.iter().find(|axis| axis.len() > 1) {
            let name = &axis[0].name;
            bail!(BadInput(format!(
                "give one value of {name} here; `benchgate ab` compares several"
            )));
        }
        Ok(axes.iter().flatten().fold(Cell::default(), Cell::with))
    }

    /// For two sides. Of two values, each side takes its own.
    pub(crate) fn two_cells(&self, repository: &Repository) -> Result<[Cell; 2]> {
        let mut cells = [Cell::default(), Cell::default()];
        for axis in self.axes(Some(repository))? {
            let is_variable = matches!(axis[0].value, Value::Variable(_));
            if axis.len() > if is_variable { 1 } else { 2 } {
                let name = &axis[0].name;
                bail!(BadInput(format!(
                    "{name} has too many values here; `benchgate ab` compares them"
                )));
            }
            let [first, second] = cells;
            cells = [first.with(&axis[0]), second.with(&axis[axis.len() - 1])];
        }
        Ok(cells)
    }

    /// None is empty, and the variables are last.
    fn axes(&self, repository: Option<&Repository>) -> Result<Vec<Vec<Choice>>> {
        let choice = |name: &str, shown: &str, value| Choice {
            name: name.to_owned(),
            shown: secrets::mask(shown),
            value,
        };
        let axis = |name, texts: &[String], value: &dyn Fn(&str) -> Result<Value>| {
            texts
                .iter()
                .map(|text| Ok(choice(name, text, value(text)?)))
                .collect::<Result<Vec<_>>>()
        };
        let mut axes = Vec::new();
        for Named { name, values } in &self.dep {
            let each = |it: &Wanted| choice(name, &it.to_string(), Value::Dependency(it.clone()));
            axes.push(values.iter().map(each).collect());
        }
        let toolchain = |name: &str| Ok(Value::Toolchain(Toolchain::find(name)?));
        axes.push(axis("toolchain", &self.toolchain, &toolchain)?);
        axes.push(axis("cargo-profile", &self.cargo_profile, &|_| Ok(Value::Profile))?);
        axes.push(axis("feature-set", &self.feature_set, &features)?);
        axes.push(axis("rustflags", &self.rustflags, &rustflags)?);
        if let Some(repository) = repository {
            let source = |name: &str| {
                let name = Some(name).filter(|&name| name != WORK_TREE);
                Ok(Value::Benches(repository.resolve_or_work_tree(name)?))
            };
            axes.push(axis(BENCHES_FROM, self.benches_from.as_slice(), &source)?);
        }
        axes.extend(self.env.iter().map(variable));
        axes.retain(|axis| !axis.is_empty());
        Ok(axes)
    }

    pub(crate) fn has_dependencies(&self) -> bool {
        !self.dep.is_empty()
    }
}

fn features(list: &str) -> Result<Value> {
    Ok(Value::Features(crate::options::names_in(list).collect()))
}

fn rustflags(line: &str) -> Result<Value> {
    let unclosed = || BadInput(format!("--rustflags {line} has a quote that is not closed"));
    Ok(Value::Rustflags(shlex::split(line).ok_or_else(unclosed)?))
}

/// Masked values are numbered, to stay apart.
fn variable(Named { name, values }: &Named<String>) -> Vec<Choice> {
    if name.ends_with("RUSTFLAGS") {
        say!("warning: --env sets {name} for the benchmarks. For their build, use --rustflags");
    }
    values.iter().for_each(|value| secrets::note_variable(name, value));
    let choice = |(value, number): (&String, usize)| {
        let masked = match secrets::is_secret(name, value) {
            true => secrets::MASK.to_owned(),
            false => secrets::mask(value),
        };
        let is_ambiguous = masked != *value && values.len() > 1;
        let shown = if is_ambiguous { format!("{masked}#{number}") } else { masked };
        Choice { name: name.clone(), shown, value: Value::Variable(value.clone()) }
    };
    values.iter().zip(1..).map(choice).collect()
}

/// Runs of cells that differ only in their variables.
pub(crate) fn sharing_a_build(cells: &[Cell]) -> impl Iterator<Item = &[Cell]> {
    cells.chunk_by(|a, b| a.built_with == b.built_with)
}

impl Cell {
    fn with(mut self, Choice { name, shown, value }: &Choice) -> Self {
        let own = &mut self.configuration;
        match value {
            Value::Dependency(wanted) => own.dependencies.push((name.clone(), wanted.clone())),
            Value::Toolchain(toolchain) => own.toolchain = Some(toolchain.clone()),
            Value::Profile => own.profile = Some(shown.clone()),
            Value::Features(features) => own.features.clone_from(features),
            Value::Rustflags(flags) => own.rustflags.clone_from(flags),
            Value::Variable(value) => own.env.push((name.clone(), value.clone())),
            Value::Benches(revision) => own.benches_from = Some(revision.clone()),
        }
        let is_variable = matches!(value, Value::Variable(_));
        let list = if is_variable { &mut self.run_with } else { &mut self.built_with };
        list.push((name.clone(), shown.clone()));
        self
    }

    /// With the benchmarks of another revision, or with each side's own.
    pub(crate) fn with_benches(&self, source: Option<&Revision>) -> Self {
        let mut cell = self.clone();
        cell.configuration.benches_from = source.cloned();
        cell
    }

    /// What it shares with the other cells of its build.
    pub(crate) fn without_variables(&self) -> Self {
        let mut cell = self.clone();
        cell.configuration.env.clear();
        Self { run_with: Vec::new(), ..cell }
    }

    pub(crate) fn side(&self, revision: &Revision) -> Side {
        let mut side =
            Side { revision: revision.clone(), configuration: self.configuration.clone() };
        side.revision.subject.label = self.label(&revision.subject.label);
        if let Some(source) = &self.configuration.benches_from
            && source.commit() != revision.commit()
        {
            side.revision.subject.label += &format!(" (benchmarks from {})", source.subject.label);
        }
        side
    }

    /// What a revision or a command is called in this cell.
    pub(crate) fn label(&self, name: &str) -> String {
        match self.tag() {
            tag if tag.is_empty() => name.to_owned(),
            tag => format!("{name} with {tag}"),
        }
    }

    /// What tells it from the others of its matrix.
    pub(crate) fn tag(&self) -> String {
        let word = |(name, value): &(String, String)| format!("{name}={value}");
        let quoted = |pair: &(String, String)| {
            let (name, value) = pair;
            let is_plain = !value.is_empty() && !value.contains(' ');
            if is_plain { word(pair) } else { format!("{name}='{value}'") }
        };
        let built_with = self.built_with.iter().filter(|(name, _)| name != BENCHES_FROM);
        Vec::from_iter(built_with.map(quoted).chain(self.run_with.iter().map(word))).join(" ")
    }

    /// What the history keeps it apart by.
    pub(crate) fn settings(&self) -> BTreeMap<String, String> {
        self.built_with.iter().chain(&self.run_with).cloned().collect()
    }
}
