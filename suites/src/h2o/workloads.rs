//! The workloads. `cargo bench`, the harness, the tests and `suites h2o` all run these.

use std::sync::{Arc, LazyLock};

use shardframe::arrow::array::{AsArray, Float64Array, RecordBatch};
use shardframe::arrow::datatypes::{DataType, Field, Float64Type, Schema, SchemaRef};
use shardframe::{DataFrame, How, Result, Table, TaskError, col, corr, size};

use super::{Name, Storage, Tables};

/// One question about the tables.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// What benchmarks, reports and `--only` call it.
    pub name: &'static str,
    /// Whether other engines answer it under the same name. `suites h2o` runs those by default.
    pub has_peers: bool,
    /// Where it finds its tables.
    pub storage: Storage,
    plan: Plan,
}

#[derive(Clone, Copy, Debug)]
enum Plan {
    OfGroupBy(fn(&DataFrame) -> Result<DataFrame>),
    /// Of `X` with a right side, on a key.
    Join(Name, &'static str, How),
}

impl Workload {
    /// The tables that it reads.
    pub fn tables(&self) -> Vec<Name> {
        match self.plan {
            Plan::OfGroupBy(_) => vec![Name::GroupBy],
            Plan::Join(right, ..) => vec![Name::X, right],
        }
    }

    /// Makes or loads its tables, so that this is no part of the first run.
    pub fn prepare(&self, tables: &Tables) -> Result<Vec<DataFrame>> {
        self.tables().into_iter().map(|name| tables.get(name, self.storage)).collect()
    }

    /// The answer, still lazy.
    pub fn plan(&self, tables: &Tables) -> Result<DataFrame> {
        let frames = self.prepare(tables)?;
        match self.plan {
            Plan::OfGroupBy(plan) => plan(&frames[0]),
            Plan::Join(_, key, how) => frames[0].merge(&frames[1], [key], how),
        }
    }

    /// Plans and computes the answer.
    pub fn run(&self, tables: &Tables) -> Result<Table> {
        self.plan(tables)?.compute()
    }

    /// The same question about tables that are kept elsewhere.
    pub const fn from(self, storage: Storage) -> Self {
        Self { storage, ..self }
    }

    const fn new(name: &'static str, plan: fn(&DataFrame) -> Result<DataFrame>) -> Self {
        Self { name, has_peers: true, storage: Storage::Memory, plan: Plan::OfGroupBy(plan) }
    }

    const fn own(name: &'static str, plan: fn(&DataFrame) -> Result<DataFrame>) -> Self {
        Self { has_peers: false, ..Self::new(name, plan) }
    }

    const fn join(name: &'static str, right: Name, key: &'static str, how: How) -> Self {
        Self { name, has_peers: true, storage: Storage::Memory, plan: Plan::Join(right, key, how) }
    }
}

/// The quick suite, and then the rest.
pub fn all_workloads() -> impl Iterator<Item = &'static Workload> {
    WORKLOADS.iter().chain(MORE)
}

const MORE: &[Workload] = &[
    Workload::join("j1", Name::Small, "id1", How::Inner),
    Workload::join("j2", Name::Medium, "id2", How::Inner),
    Workload::join("j3", Name::Medium, "id2", How::Left),
    Workload::join("j4", Name::Medium, "id5", How::Inner),
    Workload::join("j5", Name::Big, "id3", How::Inner),
    Workload::own("set_index", |x| x.set_index("id6")),
    Workload::own("sort", |x| x.sort_values(["id4", "v3"])),
    Workload::own("group_median", |x| x.group_by(["id6"])?.agg([col("v3").median()])),
    Workload::own("scan_parquet", |x| Ok(x.clone())).from(Storage::Parquet),
    Workload::own("scan_csv", |x| Ok(x.clone())).from(Storage::Csv),
];

/// The quick suite, which `cargo bench` runs by default.
pub const WORKLOADS: &[Workload] = &[
    Workload::new("q1", |x| x.group_by(["id1"])?.agg([col("v1").sum()])),
    Workload::new("q2", |x| x.group_by(["id1", "id2"])?.agg([col("v1").sum()])),
    Workload::new("q3", |x| x.group_by(["id3"])?.agg([col("v1").sum(), col("v3").mean()])),
    Workload::new("q4", |x| x.group_by(["id4"])?.agg(["v1", "v2", "v3"].map(|v| col(v).mean()))),
    Workload::new("q5", |x| x.group_by(["id6"])?.agg(["v1", "v2", "v3"].map(|v| col(v).sum()))),
    Workload::new("q6", |x| {
        x.group_by(["id4", "id5"])?.agg([col("v3").median().alias("m"), col("v3").std().alias("s")])
    }),
    Workload::new("q7", |x| {
        let ends = x.group_by(["id3"])?.agg([col("v1").max(), col("v2").min()])?;
        ends.select([col("id3"), (col("v1") - col("v2")).alias("r")])
    }),
    Workload::new("q8", |x| x.group_by(["id6"])?.nlargest(2, "v3")),
    Workload::new("q9", |x| {
        let r = x.group_by(["id2", "id4"])?.agg([corr("v1", "v2").alias("r2")])?;
        r.assign("r2", col("r2").pow(2))
    }),
    Workload::new("q10", |x| {
        let keys = ["id1", "id2", "id3", "id4", "id5", "id6"];
        x.group_by(keys)?.agg([col("v3").sum(), size().alias("n")])
    }),
    Workload::own("groupby_apply_nlargest", apply_nlargest),
    Workload::new("assign_pow", |x| x.assign("v3", col("v3").pow(2))),
];

static LARGEST: LazyLock<SchemaRef> =
    LazyLock::new(|| Arc::new(Schema::new(vec![Field::new("v3", DataType::Float64, true)])));

/// q8 as a Dask user writes it: a shuffle, then a function of their own on each group.
fn apply_nlargest(x: &DataFrame) -> Result<DataFrame> {
    x.select(["id6", "v3"])?.group_by(["id6"])?.apply(&LARGEST, two_largest)
}

pub(crate) fn two_largest(group: RecordBatch) -> Result<RecordBatch, TaskError> {
    let v3 = group["v3"].as_primitive_opt::<Float64Type>().ok_or("`v3` must be Float64")?;
    let mut values = Vec::with_capacity(v3.len());
    values.extend(v3.iter().flatten());
    if values.len() > 2 {
        values.select_nth_unstable_by(1, |a, b| b.total_cmp(a));
    }
    let largest = Float64Array::from_iter_values(values.into_iter().take(2));
    Ok(RecordBatch::try_new(LARGEST.clone(), vec![Arc::new(largest)])?)
}
