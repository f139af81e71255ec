//! A sum of negated squares, with a task for each square and each negation.

use anyhow::Result;
use shardframe::Client;

use crate::pipes::Metadata;

pub fn square(x: i64) -> i64 {
    x * x
}

pub fn negate(x: i64) -> i64 {
    -x
}

pub fn sum(all: Vec<i64>) -> i64 {
    all.iter().sum()
}

pub fn run(count: u32) -> Result<Metadata> {
    let client = Client::default();
    let squares = client.map(square, 0..i64::from(count));
    let negated = client.map(negate, squares);
    let total = client.submit(sum, negated).result()?;
    Ok(Metadata::from([("sum", total.into())]))
}
