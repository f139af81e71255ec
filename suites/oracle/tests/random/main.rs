//! Seeded random queries over random tables agree with polars.

mod conversion;
mod expressions;
mod group_by;
mod pipelines;
mod tables;

/// `ORACLE_SEEDS=10000`, or `5000..10000`, runs more than the few that keep the tests quick.
fn seeds() -> std::ops::Range<u64> {
    let seeds = std::env::var("ORACLE_SEEDS").unwrap_or("300".to_owned());
    let (start, end) = seeds.split_once("..").unwrap_or(("0", &seeds));
    start.parse().unwrap()..end.parse().unwrap()
}
