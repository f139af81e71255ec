//! Seeded random queries over random tables agree with polars.

mod expressions;
mod group_by;
mod tables;

/// `ORACLE_SEEDS=10000` runs more than the few that keep the tests quick.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("ORACLE_SEEDS").map_or(300, |count| count.parse().unwrap())
}
