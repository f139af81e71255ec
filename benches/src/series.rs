//! Which benchmarks the environment asks for.

use std::collections::HashMap;
use std::rc::Rc;

use shardframe::cluster::Cluster;
use suites::h2o::{Shape, Skew, Storage, Tables, WORKLOADS, Workload, all_workloads};

use crate::cluster::Venue;

/// What computes the answers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Engine {
    Shardframe,
    #[cfg(feature = "polars")]
    Polars,
}

/// One benchmark.
pub(crate) struct Series {
    pub name: String,
    pub workload: Workload,
    pub shape: Shape,
}

pub(crate) struct Plan {
    pub engine: Engine,
    pub series: Vec<Series>,
    venue: Venue,
    /// None is made until a workload runs.
    tables: HashMap<Shape, Rc<Tables>>,
}

/// What one benchmark runs on.
pub(crate) struct Stage {
    pub tables: Rc<Tables>,
    pub cluster: Option<Cluster>,
}

impl Plan {
    pub fn from_env() -> Result<Self, String> {
        let setting = |name| std::env::var(name).unwrap_or_default();
        let shape = Shape::from_env().map_err(|error| error.to_string())?;
        let engine = match setting("H2O_ENGINE").as_str() {
            "" | "shardframe" => Engine::Shardframe,
            #[cfg(feature = "polars")]
            "polars" => Engine::Polars,
            other => {
                let known = "`shardframe`, or `polars` with the feature of that name";
                return Err(format!("H2O_ENGINE must be {known}, not `{other}`"));
            }
        };
        let venue = Venue::from_settings(setting)?;
        if engine != Engine::Shardframe && !matches!(venue, Venue::ThisProcess) {
            return Err(
                "only H2O_ENGINE=shardframe runs on a cluster; set H2O_WORKERS=0".to_owned()
            );
        }
        let mut series = series_of(&setting("H2O_SUITE"), &shape)?;
        series.retain(|series| {
            engine == Engine::Shardframe || series.workload.storage == Storage::Memory
        });
        let tables =
            |series: &Series| (series.shape.clone(), Tables::generated(&series.shape).into());
        Ok(Self { engine, venue, tables: series.iter().map(tables).collect(), series })
    }

    /// Each benchmark gets a cluster of its own, or the tables and freed pages of those before it
    /// would count towards its workers' memory.
    pub fn stage(&self, series: &Series) -> shardframe::Result<Stage> {
        let cluster = self.venue.open()?;
        let tables = match cluster {
            Some(_) => Tables::generated(&series.shape).into(),
            None => self.tables[&series.shape].clone(),
        };
        series.workload.prepare(&tables)?;
        Ok(Stage { tables, cluster })
    }
}

fn series_of(suite: &str, shape: &Shape) -> Result<Vec<Series>, String> {
    let plain = |workload: &Workload| Series {
        name: workload.name.to_owned(),
        workload: *workload,
        shape: shape.clone(),
    };
    let all = all_workloads().map(plain);
    match suite {
        "" | "quick" => Ok(WORKLOADS.iter().map(plain).collect()),
        "all" => Ok(all.collect()),
        "release" => Ok(all.chain(on_other_tables(shape)).collect()),
        "full" => Ok(all.chain(on_other_tables(shape)).chain(from_other_places(shape)).collect()),
        other => {
            Err(format!("H2O_SUITE must be `quick`, `all`, `release` or `full`, not `{other}`"))
        }
    }
}

fn questions() -> impl Iterator<Item = &'static Workload> {
    all_workloads().filter(|workload| workload.has_peers)
}

/// Each question on keys that take other paths through the engine.
fn on_other_tables(shape: &Shape) -> Vec<Series> {
    // With whether it changes the tables of the joins too.
    let kinds = [
        ("sparse", Shape { sparse: true, ..shape.clone() }, true),
        ("nulls", Shape { null_percent: 5, ..shape.clone() }, true),
        ("sorted", Shape { sorted: true, ..shape.clone() }, false),
        ("half", Shape { skew: Skew::Half, ..shape.clone() }, false),
        ("zipf", Shape { skew: Skew::Zipf, ..shape.clone() }, false),
    ];
    let mut series = Vec::new();
    for (kind, shape, changes_joins) in kinds {
        for &workload in
            questions().filter(|workload| changes_joins || workload.tables().len() == 1)
        {
            series.push(Series {
                name: format!("{}_{kind}", workload.name),
                workload,
                shape: shape.clone(),
            });
        }
    }
    series
}

/// Each question at two sizes, from memory and from files.
fn from_other_places(shape: &Shape) -> Vec<Series> {
    let sizes = [(shape.rows, "large"), (shape.rows.div_ceil(10), "small")];
    let storages = [Storage::Memory, Storage::Parquet, Storage::Csv];
    let places = sizes.into_iter().flat_map(|size| storages.map(|storage| (size, storage)));
    let mut series = Vec::new();
    for workload in questions() {
        // The first is the plain one.
        for ((rows, size), storage) in places.clone().skip(1) {
            let name = format!("{}_{size}_{}", workload.name, storage.name());
            let (workload, shape) = (workload.from(storage), Shape { rows, ..shape.clone() });
            series.push(Series { name, workload, shape });
        }
    }
    series
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_full_suite_has_each_question_on_other_keys_and_at_two_sizes_from_three_places() {
        let shape = Shape { rows: 1000, ..Shape::default() };
        let series = series_of("full", &shape).unwrap();
        let joins = series.iter().filter(|series| series.workload.name == "j5");
        let joins: Vec<_> =
            joins.map(|series| format!("{} {}", series.name, series.shape.rows)).collect();
        let expected = "j5 1000, j5_sparse 1000, j5_nulls 1000, j5_large_parquet 1000, \
                        j5_large_csv 1000, j5_small_memory 100, j5_small_parquet 100, j5_small_csv 100";
        assert_eq!(joins.join(", "), expected);
        assert!(series_of("everything", &shape).is_err());
    }
}
