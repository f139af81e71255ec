//! Reads a table or a query from a database, split by ranges of a column.
//!
//! Every statement is put together from [`Fragment`]s, so values are always bound and names
//! always quoted.

#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;
mod state;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{DataType, Field, Int64Type, Schema, SchemaRef};
use shardframe_kernels::{batch_of, bytes_of, concat};
use shardframe_wire::{Portable, Recipe};

use self::state::State;
use crate::{Cause, Error, Known, Opened, Result, Source, with_causes};

/// So many rows tell the size of a row.
const MEASURED_ROWS: u64 = 1000;

/// A piece of a statement.
#[derive(Clone)]
pub enum Fragment {
    /// Keywords and punctuation.
    Sql(&'static str),
    /// A name, which is quoted.
    Column(String),
    /// One value, which is bound.
    Value(ArrayRef),
}

/// What rows come from.
pub enum Origin {
    /// A table or a view, by its name.
    Table(String),
    /// A `SELECT`.
    Query(String),
}

/// How large the partitions are.
#[derive(Clone, Copy, Debug)]
pub enum Split {
    /// At most so many.
    Partitions(usize),
    /// About so many bytes each.
    Bytes(usize),
}

/// What to read.
pub struct Request {
    /// The table or query.
    pub origin: Origin,
    /// The values of a query's own placeholders.
    pub parameters: Vec<ArrayRef>,
    /// The column to split by, and how.
    pub split: Option<(String, Split)>,
    /// `None` for all.
    pub columns: Option<Vec<String>>,
    /// Empty for all rows.
    pub filter: Vec<Fragment>,
    /// The most rows to read.
    pub limit: Option<u64>,
}

/// Text with numbered placeholders, and their values.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
struct Statement {
    text: String,
    #[serde(with = "shardframe_kernels::as_ipc")]
    values: Vec<ArrayRef>,
    placeholder: char,
}

impl Statement {
    fn sql(mut self, text: &str) -> Self {
        self.text += text;
        self
    }

    fn value(mut self, value: ArrayRef) -> Self {
        self.values.push(value);
        let placeholder = format!("{}{}", self.placeholder, self.values.len());
        self.sql(&placeholder)
    }

    fn fragments(self, fragments: &[Fragment]) -> Self {
        fragments.iter().fold(self, |statement, fragment| match fragment {
            Fragment::Sql(text) => statement.sql(text),
            Fragment::Column(name) => statement.sql(&quoted(name)),
            Fragment::Value(value) => statement.value(value.clone()),
        })
    }

    /// `SELECT columns FROM (self)`.
    fn select(&self, columns: &str) -> Self {
        Self { text: format!("SELECT {columns} FROM ({}\n) AS source", self.text), ..self.clone() }
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// One read-only transaction, in which every statement sees the same rows.
trait Connection: Send {
    /// The columns of a statement, in the types that the database gives them.
    fn describe(&mut self, statement: &Statement) -> Result<Vec<Field>, Cause>;

    /// Runs a statement whose columns have these `fields`.
    fn fetch(&mut self, statement: &Statement, fields: &[Field]) -> Result<Vec<ArrayRef>, Cause>;

    /// Settles the types that depend on which of a statement's rows are read.
    fn settle(&mut self, _: &Statement, _: &mut [Field]) -> Result<(), Cause> {
        Ok(())
    }

    /// A name by which other connections can [join](Database::join) this one's view, if they can.
    fn share_snapshot(&mut self) -> Result<Option<String>, Cause> {
        Ok(None)
    }

    /// If they cannot: for runs of so many rows, a hash that does not depend on their order.
    fn digests(&mut self, _: &Statement, _lengths: &[u64]) -> Result<Vec<u64>, Cause> {
        Err("the database has neither snapshots nor digests".into())
    }
}

/// A way to connect.
trait Database: Send + Sync {
    /// Where it is, without a password.
    fn place(&self) -> String;
    fn placeholder(&self) -> char;
    fn connect(&self) -> Result<Box<dyn Connection>, Cause>;

    /// Connects to a snapshot. With `is_optional`, it fails rather than wait for a free connection.
    fn join(&self, _snapshot: &str, _is_optional: bool) -> Result<Box<dyn Connection>, Cause> {
        Err("the database has no snapshots".into())
    }

    /// Whether a column of this type sorts there as it does here, so that it can be an index.
    fn sorts_alike(&self, data_type: &DataType) -> bool;
}

fn database(url: &str) -> Result<Box<dyn Database>, Cause> {
    // The address is never part of a message, since any part of a mistyped one may be the password.
    match url.split_once("://") {
        #[cfg(feature = "sqlite")]
        Some(("sqlite", path)) => Ok(Box::new(sqlite::Sqlite(std::path::absolute(path)?))),
        #[cfg(feature = "postgres")]
        Some(("postgres" | "postgresql", _)) => Ok(Box::new(postgres::Postgres::new(url)?)),
        _ => Err("its address must start with sqlite:// or postgres://, and shardframe needs the \
                  feature of that name"
            .into()),
    }
}

fn refused(place: &str, cause: &Cause) -> Error {
    Error::Database(format!("cannot read {place}: {}", with_causes(&**cause)))
}

/// Asks for the types, the number of rows, and the borders of the partitions.
pub fn read(url: &str, request: Request) -> Result<Opened> {
    let here = database(url).map_err(|cause| refused("the database", &cause))?;
    let place = here.place();
    // A worker has a working folder of its own.
    let url = if url.starts_with("sqlite://") { format!("sqlite://{place}") } else { url.into() };
    let database = Portable::with(here, Recipe::new(url, |url| database(&url)));
    let table = Table::plan(database, request).map_err(|cause| refused(&place, &cause))?;
    Ok(Portable::new(table, |table| table))
}

#[derive(serde::Serialize, serde::Deserialize)]
struct Table {
    database: Portable<Box<dyn Database>>,
    is_query: bool,
    /// All columns of the rows that pass the filter.
    rows: Statement,
    count: u64,
    #[serde(with = "shardframe_kernels::as_ipc")]
    schema: SchemaRef,
    /// The column to split by, quoted, and where each partition but the first starts.
    #[serde(with = "shardframe_kernels::as_ipc")]
    split: Option<(String, ArrayRef)>,
    known: Known,
    /// Without a split, one statement reads all rows, as they are then.
    state: Option<State>,
}

impl Table {
    fn plan(database: Portable<Box<dyn Database>>, request: Request) -> Result<Self, Cause> {
        let mut connection = database.connect()?;
        let (source, fields) = source_of(&mut *connection, database.placeholder(), &request)?;
        // SQLite would take an unknown name in quotes for a string.
        let find = |name: &String| {
            let names = || {
                Vec::from_iter(fields.iter().map(|field| format!("`{}`", field.name()))).join(", ")
            };
            let field = fields.iter().find(|field| field.name() == name).cloned();
            field.ok_or_else(|| format!("there is no column `{name}`; there are {}", names()))
        };
        for fragment in &request.filter {
            if let Fragment::Column(name) = fragment {
                find(name)?;
            }
        }
        let chosen = request.columns.as_ref().map(|names| names.iter().map(find).collect());
        let mut chosen: Vec<_> = chosen.unwrap_or_else(|| Ok(fields.clone()))?;
        let split = request
            .split
            .as_ref()
            .map(|(name, split)| find(name).map(|field| (field, *split)))
            .transpose()?;

        let mut rows = source.select("*");
        if !request.filter.is_empty() {
            rows = rows.sql(" WHERE ").fragments(&request.filter);
        }
        if let Some(limit) = request.limit {
            let order = split
                .as_ref()
                .map(|(field, _)| format!(" ORDER BY {} NULLS LAST", quoted(field.name())));
            rows = rows.sql(&format!(
                "{} LIMIT {}",
                order.unwrap_or_default(),
                limit.min(i64::MAX as u64)
            ));
        }
        let is_query = matches!(request.origin, Origin::Query(_));
        let count = count_of(&mut *connection, &rows)?;
        chosen.extend(split.as_ref().map(|(field, _)| field.clone()));
        connection.settle(&rows, &mut chosen)?;
        let split = split.and_then(|(_, split)| Some((chosen.pop()?, split)));

        let (schema, known) = (Arc::new(Schema::new(chosen)), Known::default());
        let mut table =
            Self { database, is_query, rows, count, schema, split: None, known, state: None };
        if let Some((field, split)) = split {
            let partitions = if request.limit.is_some() {
                1
            } else {
                table.partitions_for(&mut *connection, split)?
            };
            let lengths = table.split_by(&mut *connection, &field, partitions)?;
            let order = format!(" ORDER BY {} NULLS LAST", quoted(field.name()));
            table.state = Some(State::keep(connection, &table.whole().sql(&order), lengths)?);
        }
        Ok(table)
    }

    fn partitions_for(&self, connection: &mut dyn Connection, split: Split) -> Result<u64, Cause> {
        let bytes = match split {
            Split::Partitions(partitions) => return Ok(partitions as u64),
            Split::Bytes(bytes) => bytes,
        };
        let (statement, fields) = self.select(&self.all_columns());
        let sample =
            connection.fetch(&statement.sql(&format!(" LIMIT {MEASURED_ROWS}")), &fields)?;
        let row_bytes = bytes_of(&sample) as f64 / sample[0].len().max(1) as f64;
        Ok((row_bytes * self.count as f64 / bytes as f64).ceil().clamp(1.0, 1e6) as u64)
    }

    /// At quantiles, so that gaps and skew in the column do no harm. Counts each one's rows.
    fn split_by(
        &mut self,
        connection: &mut dyn Connection,
        field: &Field,
        partitions: u64,
    ) -> Result<Vec<u64>, Cause> {
        let column = quoted(field.name());
        let ranks = format!(
            "{column} AS v, row_number() OVER (ORDER BY {column}) AS r, count(*) OVER () AS n, \
             rank() OVER (ORDER BY {column}) - 1 AS smaller"
        );
        let partitions = partitions.min(self.count).max(1);
        // True where row r is the first to reach another multiple of n / partitions.
        let is_start = format!("(r - 1) * {partitions} % n < {partitions}");
        let ranked = self.rows.select(&ranks).sql(&format!(" WHERE {column} IS NOT NULL"));
        let ends = ranked
            .select(&format!("v, {is_start}, smaller"))
            .sql(&format!(" WHERE {is_start} OR r = n ORDER BY r"));
        let [is_start, smaller] =
            [DataType::Boolean, DataType::Int64].map(|own| Field::new("", own, true));
        let ends = connection.fetch(&ends, &[field.clone(), is_start, smaller])?;
        let smaller = ends[2].as_primitive::<Int64Type>();
        let mut first_rows = Vec::from_iter(ends[1].as_boolean().values().set_indices());
        first_rows.dedup_by_key(|at| smaller.value(*at));
        let mut starts = Vec::from_iter(first_rows.iter().map(|&at| ends[0].slice(at, 1)));
        let join =
            |values: &[ArrayRef]| concat(field.data_type(), values.iter().map(AsRef::as_ref));
        self.split = Some((column, join(starts.get(1..).unwrap_or_default())?));
        if self.database.sorts_alike(field.data_type())
            && self.schema.index_of(field.name()).is_ok()
        {
            starts.extend(ends[0].len().checked_sub(1).map(|last| ends[0].slice(last, 1)));
            let divisions = if starts.is_empty() {
                arrow::array::new_null_array(field.data_type(), 2)
            } else {
                join(&starts)?
            };
            self.known.index = Some((field.name().clone(), divisions));
        }
        let mut offsets = vec![0];
        offsets.extend(first_rows.iter().skip(1).map(|&at| smaller.value(at).unsigned_abs()));
        offsets.push(self.count);
        Ok(offsets.windows(2).map(|pair| pair[1].saturating_sub(pair[0])).collect())
    }

    fn all_columns(&self) -> Vec<usize> {
        (0..self.schema.fields().len()).collect()
    }

    fn whole(&self) -> Statement {
        self.select(&self.all_columns()).0
    }

    /// Without columns it selects a constant, so that the rows can be counted.
    fn select(&self, columns: &[usize]) -> (Statement, Vec<Field>) {
        let fields =
            Vec::from_iter(columns.iter().map(|&column| self.schema.field(column).clone()));
        match Vec::from_iter(fields.iter().map(|field| quoted(field.name()))).join(", ") {
            names if names.is_empty() => {
                (self.rows.select("1"), vec![Field::new("", DataType::Int64, true)])
            }
            names => (self.rows.select(&names), fields),
        }
    }

    /// Keeps `statement` to the rows of a partition.
    fn within(&self, partition: usize, statement: Statement) -> Statement {
        let Some((column, borders)) = &self.split else { return statement };
        let mut statement = statement.sql(" WHERE 1 = 1");
        let is_last = partition == borders.len();
        if let Some(before) = partition.checked_sub(1) {
            let nulls = if is_last { format!(" OR {column} IS NULL") } else { String::new() };
            statement = statement.sql(&format!(" AND ({column} >= "));
            statement = statement.value(borders.slice(before, 1)).sql(&format!("{nulls})"));
        }
        if !is_last {
            statement = statement.sql(&format!(" AND {column} < "));
            statement = statement.value(borders.slice(partition, 1));
        }
        statement
    }

    fn read_partition(&self, partition: usize, columns: &[usize]) -> Result<RecordBatch, Cause> {
        let (statement, fields) = self.select(columns);
        let mut statement = self.within(partition, statement);
        if let Some((column, _)) = &self.split {
            statement = statement.sql(&format!(" ORDER BY {column} NULLS LAST"));
        }
        let read = |connection: &mut dyn Connection| {
            let mut arrays = connection.fetch(&statement, &fields)?;
            let rows = arrays[0].len();
            arrays.truncate(columns.len());
            Ok((batch_of(self.schema.project(columns)?.into(), arrays, rows)?, rows))
        };
        match &self.state {
            Some(state) => {
                let whole = self.within(partition, self.whole());
                state.read(&**self.database, (partition, &whole), read)
            }
            None => Ok(read(&mut *self.database.connect()?)?.0),
        }
    }
}

fn source_of(
    connection: &mut dyn Connection,
    placeholder: char,
    request: &Request,
) -> Result<(Statement, Vec<Field>), Cause> {
    let mut described = |text: String| {
        let statement = Statement { text, values: request.parameters.clone(), placeholder };
        connection.describe(&statement).map(|fields| (statement, fields))
    };
    match &request.origin {
        Origin::Query(query) => described(query.trim().trim_end_matches(';').to_owned()),
        Origin::Table(name) => {
            described(format!("SELECT * FROM {}", quoted(name))).or_else(|error| {
                let (schema, table) = name.split_once('.').ok_or(error)?;
                described(format!("SELECT * FROM {}.{}", quoted(schema), quoted(table)))
            })
        }
    }
}

fn count_of(connection: &mut dyn Connection, rows: &Statement) -> Result<u64, Cause> {
    let count =
        connection.fetch(&rows.select("count(*)"), &[Field::new("", DataType::Int64, true)])?;
    Ok(count[0].as_primitive::<Int64Type>().value(0).unsigned_abs())
}

impl Source for Table {
    fn name(&self) -> &'static str {
        if self.is_query { "read_sql_query" } else { "read_sql_table" }
    }

    fn place(&self) -> String {
        self.database.place()
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn blocks(&self) -> usize {
        self.split.as_ref().map_or(0, |(_, borders)| borders.len()) + 1
    }

    fn partitions(&self) -> Vec<Range<usize>> {
        (0..self.blocks()).map(|block| block..block + 1).collect()
    }

    fn rows(&self) -> u64 {
        self.count
    }

    fn known(&self) -> &Known {
        &self.known
    }

    fn read(&self, block: usize, columns: &[usize]) -> Result<RecordBatch> {
        self.read_partition(block, columns).map_err(|cause| refused(&self.place(), &cause))
    }
}
