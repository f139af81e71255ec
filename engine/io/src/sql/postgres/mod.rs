//! PostgreSQL. All that is set is set for one transaction, since behind a pooler the session goes
//! on to other clients.

mod tls;
mod values;

use std::time::Duration;

use arrow::array::{ArrayRef, AsArray, BinaryBuilder};
use arrow::datatypes::{DataType, Field, Int64Type};
use postgres::config::Host;
use postgres::fallible_iterator::FallibleIterator;
use postgres::{Client, Config};
use postgres_native_tls::MakeTlsConnector;

use self::values::{ANY_NUMERIC, Bound, Raw, array_of, binary_type, numeric_type, type_of};
use super::{Connection, Database, Statement, quoted};
use crate::{Cause, with_causes};

const CONNECT_TIME: Duration = Duration::from_secs(30);

/// A pooler with no connection to spare accepts a client, and lets its first statement wait.
const POOL_TIME: Duration = Duration::from_secs(2);

const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY";

const SNAPSHOT_ENDED: &str = "the snapshot that the frame was made from has ended, with the frame \
                              or with its connection; make the frame again";

pub(super) struct Postgres {
    config: Config,
    tls: MakeTlsConnector,
}

impl Postgres {
    pub fn new(url: &str) -> Result<Self, Cause> {
        // The driver ends the password at the first `@`, and would take the rest for the host.
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        let is_clear = rest
            .split_once('@')
            .is_none_or(|(login, host)| !login.contains(['/', '?']) && !host.contains('@'));
        let unclear = "its address is not like postgres://user:password@host:5432/name; \
                       percent-encode any `@`, `/` or `?` in the password";
        let (url, tls) = tls::split_off(is_clear.then_some(url).ok_or(unclear)?)?;
        let mut config: Config = url.parse().map_err(|_| unclear)?;
        config.ssl_mode(tls.mode);
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIME);
        }
        Ok(Self { config, tls: MakeTlsConnector::new(tls.connector) })
    }

    fn client(&self) -> Result<Client, Cause> {
        Ok(self.config.connect(self.tls.clone())?)
    }
}

impl Database for Postgres {
    fn place(&self) -> String {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(host)) => host,
            _ => "",
        };
        format!("postgres://{host}/{}", self.config.get_dbname().unwrap_or_default())
    }

    fn placeholder(&self) -> char {
        '$'
    }

    fn connect(&self) -> Result<Box<dyn Connection>, Cause> {
        let mut transaction = Transaction(Some(self.client()?));
        transaction.client().batch_execute(BEGIN)?;
        Ok(Box::new(transaction))
    }

    fn join(&self, snapshot: &str, is_optional: bool) -> Result<Box<dyn Connection>, Cause> {
        let mut client = self.client()?;
        if is_optional && let Err(error) = client.is_valid(POOL_TIME) {
            // To close it waits for that statement too.
            std::thread::spawn(move || drop(client));
            return Err(error.into());
        }
        let mut transaction = Transaction(Some(client));
        let import =
            format!("{BEGIN}; SET TRANSACTION SNAPSHOT '{}'", snapshot.replace('\'', "''"));
        let imported = transaction.client().batch_execute(&import);
        imported.map_err(|error| format!("{SNAPSHOT_ENDED} ({})", with_causes(&error)))?;
        Ok(Box::new(transaction))
    }

    fn sorts_alike(&self, data_type: &DataType) -> bool {
        // Text has a collation.
        data_type.is_integer() || data_type.is_temporal()
    }
}

/// The client is taken only when it is dropped.
struct Transaction(Option<Client>);

impl Transaction {
    fn client(&mut self) -> &mut Client {
        self.0.as_mut().expect("it has not been dropped")
    }

    /// Afterwards no lock is held, so a frame blocks no change to its table, and a failure has not
    /// spoilt the transaction.
    fn in_savepoint<T>(
        &mut self,
        work: impl FnOnce(&mut Client) -> Result<T, Cause>,
    ) -> Result<T, Cause> {
        let client = self.client();
        let started = client.batch_execute("SAVEPOINT statement");
        started.map_err(|error| format!("{SNAPSHOT_ENDED} ({})", with_causes(&error)))?;
        let outcome = work(client);
        let ended = client.batch_execute("ROLLBACK TO statement; RELEASE statement");
        outcome.and_then(|result| Ok(ended.map(|()| result)?))
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        // The client blocks on a runtime of its own, and a frame may be dropped inside another.
        if let Some(mut client) = self.0.take() {
            let _ = std::thread::spawn(move || client.batch_execute("ROLLBACK")).join();
        }
    }
}

impl Connection for Transaction {
    fn describe(&mut self, statement: &Statement) -> Result<Vec<Field>, Cause> {
        self.in_savepoint(|client| {
            let prepared = client.prepare(&statement.text)?;
            let columns = prepared.columns().iter();
            Ok(columns.map(|column| Field::new(column.name(), type_of(column), true)).collect())
        })
    }

    fn fetch(&mut self, statement: &Statement, fields: &[Field]) -> Result<Vec<ArrayRef>, Cause> {
        self.in_savepoint(|client| fetch(client, statement, fields))
    }

    fn settle(&mut self, rows: &Statement, fields: &mut [Field]) -> Result<(), Cause> {
        let open = Vec::from_iter(fields.iter_mut().filter(|f| *f.data_type() == ANY_NUMERIC));
        if open.is_empty() {
            return Ok(());
        }
        let digits = open.iter().map(|field| {
            let name = quoted(field.name());
            let whole = format!("length(ltrim(trunc(abs({name}))::text, '0'))");
            format!("coalesce(max({whole}), 0), coalesce(max(scale({name})), 0)")
        });
        let statement = rows.select(&Vec::from_iter(digits).join(", "));
        let counts = vec![Field::new("", DataType::Int64, true); 2 * open.len()];
        for (field, digits) in open.into_iter().zip(self.fetch(&statement, &counts)?.chunks(2)) {
            let [whole, scale] = [0, 1].map(|at| digits[at].as_primitive::<Int64Type>().value(0));
            field.set_data_type(numeric_type(whole, scale));
        }
        Ok(())
    }

    fn share_snapshot(&mut self) -> Result<Option<String>, Cause> {
        Ok(Some(self.client().query_one("SELECT pg_export_snapshot()", &[])?.try_get(0)?))
    }
}

fn fetch(
    client: &mut Client,
    statement: &Statement,
    fields: &[Field],
) -> Result<Vec<ArrayRef>, Cause> {
    let values = statement.values.iter().map(Bound::of).collect::<Result<Vec<_>, _>>()?;
    let (mut text, mut prepared) = (statement.text.clone(), client.prepare(&statement.text)?);
    let is_binary =
        Vec::from_iter(prepared.columns().iter().map(|c| binary_type(c.type_()).is_some()));
    if is_binary.contains(&false) {
        let names = Vec::from_iter((0..fields.len()).map(|at| format!("c{at}")));
        let casts = names
            .iter()
            .zip(is_binary)
            .map(|(name, as_is)| format!("{name}{}", if as_is { "" } else { "::text" }));
        let wrapped = statement.select(&Vec::from_iter(casts).join(", "));
        text = format!("{} ({})", wrapped.text, names.join(", "));
    }
    let types = values.iter().zip(prepared.params()).map(|(value, own)| value.type_for(own));
    let types = Vec::from_iter(types);
    if text != statement.text || types != prepared.params() {
        prepared = client.prepare_typed(&text, &types)?;
    }

    let mut columns = Vec::from_iter(fields.iter().map(|_| BinaryBuilder::new()));
    let mut rows = client.query_raw(&prepared, &values)?;
    while let Some(row) = rows.next()? {
        for (at, column) in columns.iter_mut().enumerate() {
            let value = row.try_get::<_, Option<Raw>>(at)?.map(|raw| raw.0);
            if column.values_slice().len() + value.map_or(0, <[u8]>::len) > i32::MAX as usize {
                return Err("a column of one partition is over 2 GiB; use more partitions".into());
            }
            column.append_option(value);
        }
    }
    let arrays =
        columns.iter_mut().zip(prepared.columns()).zip(fields).map(|((raw, column), field)| {
            let array = array_of(&raw.finish(), column.type_(), field.data_type());
            array.map_err(|cause| format!("column `{}`: {cause}", field.name()).into())
        });
    arrays.collect()
}
