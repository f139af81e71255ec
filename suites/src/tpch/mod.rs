//! The 22 queries of TPC-H, from Parquet files. Their times are not official TPC-H results.

mod generate;
mod queries;
mod sql;

use std::path::Path;

use shardframe::{DataFrame, How, Merge, Result, Table};

pub use generate::{generate, scale_from_env};
pub use queries::QUERIES;

/// One query, with the specification's validation values as its parameters.
#[derive(Clone, Copy, Debug)]
pub struct Query {
    /// What reports and `--only` call it.
    pub name: &'static str,
    plan: fn(Tables) -> Result<DataFrame>,
}

impl Query {
    /// The answer, still lazy. `folder` has `lineitem.parquet` and the seven other tables.
    pub fn plan(&self, folder: &Path) -> Result<DataFrame> {
        (self.plan)(Tables(folder))
    }

    /// The same question in the specification's SQL.
    pub fn sql(&self) -> String {
        sql::text(QUERIES.iter().take_while(|query| query.name != self.name).count() + 1)
    }

    /// Opens the files, and plans and computes the answer.
    pub fn run(&self, folder: &Path) -> Result<Table> {
        self.plan(folder)?.compute()
    }
}

#[derive(Clone, Copy)]
struct Tables<'a>(&'a Path);

impl Tables<'_> {
    fn read(self, table: &str) -> Result<DataFrame> {
        DataFrame::read_parquet(self.0.join(format!("{table}.parquet")))
    }
}

/// Pairs of a left and a right key.
type Keys<'a> = &'a [(&'a str, &'a str)];

fn on(keys: Keys, how: How) -> Merge {
    Merge::new(keys.iter().map(|pair| pair.0), how).right_on(keys.iter().map(|pair| pair.1))
}

/// No two tables share a column's name, so every join names its keys on both sides.
trait Join {
    fn inner(&self, right: DataFrame, keys: Keys) -> Result<DataFrame>;
}

impl Join for DataFrame {
    fn inner(&self, right: DataFrame, keys: Keys) -> Result<DataFrame> {
        self.merge_with(&right, &on(keys, How::Inner))
    }
}
