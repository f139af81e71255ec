-- Most runs share their dependencies with the one before, so each set is kept once.
CREATE TABLE dependency_sets (
    key INTEGER PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    versions TEXT NOT NULL -- JSON: {"name": ["version"]}
) STRICT;

CREATE TABLE runs (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    measured_at_ms INTEGER NOT NULL,
    tool TEXT NOT NULL,
    commit_id TEXT,
    patch_id TEXT,
    summary TEXT,
    authored_at INTEGER,
    committed_at INTEGER,
    toolchain TEXT NOT NULL,
    dependencies INTEGER NOT NULL REFERENCES dependency_sets,
    settings TEXT NOT NULL, -- JSON
    machine TEXT NOT NULL, -- JSON
    machine_class TEXT NOT NULL,
    reference_commit TEXT,
    reference_toolchain TEXT,
    reference_dependencies INTEGER REFERENCES dependency_sets
) STRICT;
CREATE INDEX runs_by_commit ON runs (commit_id);
CREATE INDEX runs_by_patch ON runs (patch_id);

CREATE TABLE series (
    key INTEGER PRIMARY KEY,
    benchmark TEXT NOT NULL,
    metric TEXT NOT NULL,
    unit TEXT NOT NULL,
    higher_is_better INTEGER NOT NULL,
    UNIQUE (benchmark, metric, unit, higher_is_better)
) STRICT;

CREATE TABLE results (
    run INTEGER NOT NULL REFERENCES runs,
    position INTEGER NOT NULL,
    series INTEGER NOT NULL REFERENCES series,
    outcome TEXT NOT NULL, -- samples, pairs, failed or skipped
    value REAL, -- the median sample, or the median ratio of the pairs
    reference_value REAL, -- the median of the pairs' side A
    workload TEXT,
    reason TEXT,
    PRIMARY KEY (run, position)
) STRICT, WITHOUT ROWID;

-- Apart from the results, so that detection does not read them.
CREATE TABLE samples (
    run INTEGER PRIMARY KEY REFERENCES runs,
    -- For each result in turn: how many numbers follow, then its samples, or the
    -- a, b and ratio of each pair. All are little-endian 64-bit floats.
    numbers BLOB NOT NULL
) STRICT;

CREATE TABLE renames (
    id TEXT PRIMARY KEY,
    at_ms INTEGER NOT NULL,
    old_name TEXT NOT NULL,
    new_name TEXT NOT NULL
) STRICT;
