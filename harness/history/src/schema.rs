//! The file's format, and the way from each version of it to the next.

use rusqlite::{Connection, TransactionBehavior};

/// "Bgat", in the file's header.
const APPLICATION_ID: i32 = 0x4267_6174;

/// The script at index n takes a file from version n to version n + 1. A released
/// script is never edited.
pub(crate) const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];

#[derive(Debug, thiserror::Error)]
pub(crate) enum Unusable {
    #[error("is not a Benchgate history")]
    Foreign,
    #[error("has format {found}, and this Benchgate reads up to {known}; upgrade Benchgate")]
    Newer { found: usize, known: usize },
    #[error(transparent)]
    Sql(#[from] rusqlite::Error),
}

/// Brings the file up to date, all or nothing. A file that is refused is not written to.
pub(crate) fn migrate(db: &mut Connection, migrations: &[&str]) -> Result<(), Unusable> {
    if version(db, migrations.len())? == migrations.len() {
        return Ok(());
    }
    let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have migrated while this one waited for the lock.
    for script in &migrations[version(&db, migrations.len())?..] {
        db.execute_batch(script)?;
    }
    db.pragma_update(None, "application_id", APPLICATION_ID)?;
    db.pragma_update(None, "user_version", migrations.len() as i64)?;
    Ok(db.commit()?)
}

fn version(db: &Connection, known: usize) -> Result<usize, Unusable> {
    let header = db.query_row(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| Ok((row.get(0)?, row.get::<_, i64>(1)? as usize, row.get::<_, i64>(2)?)),
    );
    match header {
        Ok((0, 0, 0)) => Ok(0),
        Ok((APPLICATION_ID, found, _)) if found > known => Err(Unusable::Newer { found, known }),
        Ok((APPLICATION_ID, found, _)) => Ok(found),
        Err(error) if error.sqlite_error_code() != Some(rusqlite::ErrorCode::NotADatabase) => {
            Err(error.into())
        }
        _ => Err(Unusable::Foreign),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "CREATE TABLE t (a); INSERT INTO t VALUES (7);";

    fn at_first_version() -> Connection {
        let mut db = Connection::open_in_memory().unwrap();
        migrate(&mut db, &[FIRST]).unwrap();
        db
    }

    #[test]
    fn an_old_file_gets_only_the_scripts_that_it_lacks() {
        let mut db = at_first_version();
        migrate(&mut db, &[FIRST, "ALTER TABLE t ADD b DEFAULT 1"]).unwrap();
        assert_eq!(db.query_row("SELECT sum(a + b) FROM t", [], |row| row.get(0)), Ok(8));
        assert_eq!(version(&db, 2).unwrap(), 2);
    }

    #[test]
    fn a_migration_that_fails_leaves_the_old_version_whole() {
        let mut db = at_first_version();
        assert!(migrate(&mut db, &[FIRST, "DELETE FROM t", "nonsense"]).is_err());
        assert_eq!(db.query_row("SELECT a FROM t", [], |row| row.get(0)), Ok(7));
        assert_eq!(version(&db, 1).unwrap(), 1);
    }
}
