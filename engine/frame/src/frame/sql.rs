//! Reads from a database.

use shardframe_io::sql::{self, Origin, Request, Split};

use super::check_npartitions;
use crate::{DataFrame, Error, Expr, Literal, Result};

/// What to read of a table or a query, and how to split it. By default all, in one partition.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Sql {
    split: Option<(String, Split)>,
    columns: Option<Vec<String>>,
    filters: Vec<Expr>,
    limit: Option<u64>,
    parameters: Vec<Literal>,
}

impl Sql {
    /// Splits into at most so many partitions of about equal rows, by the values of a column.
    pub fn npartitions(self, index_column: &str, npartitions: usize) -> Self {
        Self { split: Some((index_column.to_owned(), Split::Partitions(npartitions))), ..self }
    }

    /// Splits into partitions of about so many bytes in memory, by the values of a column.
    pub fn bytes_per_partition(self, index_column: &str, bytes: usize) -> Self {
        Self { split: Some((index_column.to_owned(), Split::Bytes(bytes))), ..self }
    }

    /// Only these columns.
    pub fn columns(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { columns: Some(columns.into_iter().map(Into::into).collect()), ..self }
    }

    /// Only the rows that pass. The database tests them, by its own rules of comparison.
    pub fn filter(mut self, predicate: Expr) -> Self {
        self.filters.push(predicate);
        self
    }

    /// At most so many rows, in one partition: the first by the index column, if there is one.
    pub fn limit(self, rows: u64) -> Self {
        Self { limit: Some(rows), ..self }
    }

    /// The value of a query's next placeholder: `?1` and on in SQLite, `$1` in PostgreSQL.
    pub fn bind(mut self, value: impl Into<Literal>) -> Self {
        self.parameters.push(value.into());
        self
    }

    fn read(&self, url: &str, origin: Origin) -> Result<DataFrame> {
        match self.split {
            Some((_, Split::Partitions(npartitions))) => check_npartitions(npartitions)?,
            Some((_, Split::Bytes(0))) => {
                return Err(Error::InvalidArgument(
                    "a partition needs at least one byte".to_owned(),
                ));
            }
            _ => {}
        }
        let filter = self.filters.iter().cloned().reduce(|all, next| all & next);
        let request = Request {
            origin,
            parameters: self.parameters.iter().map(Literal::to_array).collect::<Result<_>>()?,
            split: self.split.clone(),
            columns: self.columns.clone(),
            filter: filter.map_or(Ok(Vec::new()), |filter| filter.to_sql())?,
            limit: self.limit,
        };
        DataFrame::scan(sql::read(url, request))
    }
}

impl DataFrame {
    /// A table or view of the database at `sqlite://PATH` or `postgres://...`.
    ///
    /// The types and the borders of the partitions are asked for now, and the rows when they are
    /// needed. A name with a dot is looked for as it is, and then as `schema.table`.
    pub fn read_sql_table(url: &str, table: &str, options: &Sql) -> Result<Self> {
        options.read(url, Origin::Table(table.to_owned()))
    }

    /// The result of a `SELECT`, which is run once for each partition.
    pub fn read_sql_query(url: &str, query: &str, options: &Sql) -> Result<Self> {
        options.read(url, Origin::Query(query.to_owned()))
    }
}
