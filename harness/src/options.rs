//! The flags that every measuring command takes. A flag wins over `benchgate.toml`.

use std::path::PathBuf;

use benchgate_build::{BuildOptions, Commands, Selection};
use benchgate_measure::{Rule, Settings, Total};
use benchgate_stats::Metric;

use crate::config::Config;
use crate::units::{Measurable, Method, Pattern, Percentage, Time};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Where to write the reports [default: target/benchgate]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// Exit with 4 unless a change beyond the threshold is ruled out
    #[arg(long)]
    pub(crate) strict: bool,
    /// Show which functions gained time, in the benchmarks that changed
    #[arg(long)]
    pub(crate) profile: bool,
    #[command(flatten)]
    measuring: Measuring,
    #[command(flatten)]
    pub(crate) building: Building,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Measuring")]
struct Measuring {
    /// Compare only the benchmarks whose names match
    #[arg(long, value_name = "REGEX")]
    filter: Option<Pattern>,
    /// The smallest change of time that matters [default: 2%]
    #[arg(long, value_name = "PERCENT")]
    threshold: Option<Percentage>,
    /// Measuring time for each benchmark [default: 15s]
    #[arg(long, value_name = "TIME")]
    budget: Option<Time>,
    /// Measuring time for all benchmarks together [default for ab and gate, without --budget: about 100s]
    #[arg(long, value_name = "TIME", overrides_with = "total")]
    total: Option<Time>,
    /// Also measure cpu_time, allocations or instructions, to explain the time
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    metrics: Vec<Measurable>,
    /// How long one setup, iteration or command may take before it counts as a hang [default: 2m]
    #[arg(long, value_name = "TIME")]
    timeout: Option<Time>,
    /// How to run criterion benchmarks [default: in lock-step]
    #[arg(long)]
    method: Option<Method>,
    /// Run two commands at once on one CPU, if they are single-threaded and cannot collide
    #[arg(long)]
    concurrent: bool,
    /// Run the benchmarks ahead of the machine's other work, which needs root and can starve it
    #[arg(long, overrides_with = "no_priority")]
    priority: bool,
    /// Run them at normal priority, whatever benchgate.toml says
    #[arg(long, overrides_with = "priority")]
    no_priority: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Building")]
pub(crate) struct Building {
    /// Only this package's bench targets [default: the whole workspace]
    #[arg(short, long = "package", value_name = "NAME")]
    packages: Vec<String>,
    /// Only this bench target
    #[arg(long = "bench", value_name = "NAME")]
    benches: Vec<String>,
    /// Features to turn on, separated by commas or spaces
    #[arg(short = 'F', long, value_name = "FEATURES")]
    features: Vec<String>,
    /// Turn every feature on
    #[arg(long)]
    all_features: bool,
    /// Leave the default features off
    #[arg(long)]
    no_default_features: bool,
    /// The project's Cargo.toml, if it is not the one around this folder
    #[arg(long, value_name = "PATH")]
    pub(crate) manifest_path: Option<PathBuf>,
    /// Do not align functions to 64 bytes
    #[arg(long)]
    no_align: bool,
    /// Keep one link order, heap and stack for all pairs of processes
    #[arg(long)]
    no_shuffle: bool,
    /// Do not build the project's own crates with one codegen unit
    #[arg(long)]
    keep_codegen_units: bool,
}

impl Options {
    pub(crate) fn settings(&self, config: &Config) -> Settings {
        let (flags, default) = (&self.measuring, Settings::default());
        let rules = config.rules.iter().map(|rule| Rule {
            pattern: rule.pattern.0.clone(),
            thresholds: rule.thresholds(),
            sampling: rule.method.map(Into::into),
        });
        Settings {
            filter: flags.filter.as_ref().or(config.filter.as_ref()).map(|filter| filter.0.clone()),
            threshold: flags
                .threshold
                .or(config.threshold)
                .map_or(default.threshold, |share| share.0),
            budget: flags.budget.or(config.budget).map_or(default.budget, |time| time.0),
            total: flags.total.or(config.total).map_or(default.total, |time| Total::Strict(time.0)),
            metrics: self.metrics(config),
            shuffle: self.shuffles(config),
            timeout: flags.timeout.or(config.timeout).map_or(default.timeout, |time| time.0),
            raise_priority: flags.priority || config.priority && !flags.no_priority,
            sampling: flags.method.map(Into::into),
            concurrent: flags.concurrent || config.commands.as_ref().is_some_and(|c| c.concurrent),
            rules: rules.collect(),
            ..default
        }
    }

    /// For `ab` and `gate`, which someone waits for.
    pub(crate) fn settings_for_a_change(&self, config: &Config) -> Settings {
        let settings = self.settings(config);
        let is_open =
            settings.total == Total::Unlimited && self.measuring.budget.or(config.budget).is_none();
        let total = if is_open { Total::USUAL } else { settings.total };
        Settings { total, skip_untouched: true, ..settings }
    }

    fn metrics(&self, config: &Config) -> Vec<Metric> {
        let given = &self.measuring.metrics;
        let named = if given.is_empty() { &config.metrics } else { given };
        named.iter().map(|metric| metric.0).collect()
    }

    fn shuffles(&self, config: &Config) -> bool {
        !(self.building.no_shuffle || config.cargo.no_shuffle)
    }

    pub(crate) fn build_options(&self, config: &Config) -> BuildOptions {
        let (flags, cargo) = (&self.building, &config.cargo);
        let either = |given: &[String], configured: &[String]| {
            let lists = if given.is_empty() { configured } else { given };
            lists.iter().flat_map(|list| names_in(list)).collect()
        };
        BuildOptions {
            commands: (config.commands.as_ref()).map(|c| Commands {
                folder: None,
                build: c.build.clone(),
                benchmarks: c.benchmarks.clone(),
            }),
            base_commands: None,
            selection: Selection {
                packages: either(&flags.packages, &cargo.packages),
                benches: either(&flags.benches, &cargo.benches),
                features: either(&flags.features, &cargo.features),
                optional_features: Vec::new(),
                all_features: flags.all_features || cargo.all_features,
                no_default_features: flags.no_default_features || cargo.no_default_features,
            },
            align: !(flags.no_align || cargo.no_align),
            shuffle: self.shuffles(config),
            one_codegen_unit: !(flags.keep_codegen_units || cargo.keep_codegen_units),
            keep_symbols: self.profile
                || self.metrics(config).contains(&Metric::instructions())
                || config.rules.iter().any(|rule| rule.instructions.is_some()),
        }
    }
}

/// Cargo separates them by commas or spaces.
pub(crate) fn names_in(list: &str) -> impl Iterator<Item = String> {
    list.split([',', ' ']).filter(|name| !name.is_empty()).map(String::from)
}
