//! Which benchmarks the environment asks for.

use std::collections::HashMap;

use suites::h2o::{Shape, Storage, Tables, WORKLOADS, Workload, all_workloads};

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
    pub rows: usize,
}

pub(crate) struct Plan {
    pub engine: Engine,
    pub series: Vec<Series>,
    /// By their number of rows. None is made until a workload runs.
    tables: HashMap<usize, Tables>,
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
        let mut series = series_of(&setting("H2O_SUITE"), shape.rows)?;
        series.retain(|series| {
            engine == Engine::Shardframe || series.workload.storage == Storage::Memory
        });
        let tables = |series: &Series| {
            (series.rows, Tables::generated(&Shape { rows: series.rows, ..shape.clone() }))
        };
        Ok(Self { engine, tables: series.iter().map(tables).collect(), series })
    }

    pub fn tables_of(&self, series: &Series) -> &Tables {
        &self.tables[&series.rows]
    }
}

fn series_of(suite: &str, rows: usize) -> Result<Vec<Series>, String> {
    let plain =
        |workload: &Workload| Series { name: workload.name.to_owned(), workload: *workload, rows };
    let variants = |workload: &Workload| {
        let (workload, sizes) = (*workload, [(rows, "large"), (rows.div_ceil(10), "small")]);
        let storages = [Storage::Memory, Storage::Parquet, Storage::Csv];
        let variants = sizes.into_iter().flat_map(move |(rows, size)| {
            storages.map(|storage| {
                let name = format!("{}_{size}_{}", workload.name, storage.name());
                Series { name, workload: workload.from(storage), rows }
            })
        });
        // The first is the plain one.
        variants.skip(1)
    };
    let questions = all_workloads().filter(|workload| workload.has_peers);
    match suite {
        "" | "quick" => Ok(WORKLOADS.iter().map(plain).collect()),
        "all" => Ok(all_workloads().map(plain).collect()),
        "full" => Ok(all_workloads().map(plain).chain(questions.flat_map(variants)).collect()),
        other => Err(format!("H2O_SUITE must be `quick`, `all` or `full`, not `{other}`")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_full_suite_has_each_question_at_two_sizes_from_three_places() {
        let series = series_of("full", 1000).unwrap();
        let joins = series.iter().filter(|series| series.workload.name == "j5");
        let joins: Vec<_> =
            joins.map(|series| format!("{} {}", series.name, series.rows)).collect();
        let expected = "j5 1000, j5_large_parquet 1000, j5_large_csv 1000, j5_small_memory 100, \
                        j5_small_parquet 100, j5_small_csv 100";
        assert_eq!(joins.join(", "), expected);
        assert!(series_of("everything", 1000).is_err());
    }
}
