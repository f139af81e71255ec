//! Reads a query from SQLite in partitions. Run it with `--features sqlite`.

use shardframe::arrow::datatypes::DataType;
use shardframe::{DataFrame, Sql, col};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("shop.db");
    rusqlite::Connection::open(&path)?.execute_batch(
        "CREATE TABLE orders (id INTEGER PRIMARY KEY, city TEXT, units INTEGER);
         INSERT INTO orders VALUES
             (1, 'Oslo', NULL), (2, 'Oslo', NULL), (3, 'Lima', 7), (4, 'Oslo', 12), (5, 'Oslo', 3)",
    )?;

    // The database runs the filter. Values are bound, and never pasted into the statement.
    let options = Sql::default().bind("Oslo").filter(col("id").gt(1)).npartitions("id", 2);
    let url = format!("sqlite://{}", path.display());
    let orders =
        DataFrame::read_sql_query(&url, "SELECT id, units FROM orders WHERE city = ?1", &options)?;
    println!("{orders}\n");
    assert_eq!((orders.npartitions(), orders.index()), (2, Some("id")));

    // The type comes from the database, so nulls do not turn integers into floats.
    assert_eq!(orders.schema().field(1).data_type(), &DataType::Int64);
    let table = orders.compute()?;
    println!("{table}");
    assert_eq!(table.column::<i64>("units")?, [None, Some(12), Some(3)]);
    Ok(())
}
