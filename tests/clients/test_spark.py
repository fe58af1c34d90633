"""Spark through the REST catalog and through AWS's own, cross-checked with the other engines."""

import polars as pl
import pytest

from engines import SPARK_EXAMPLE, duckdb_sql, spark_sql
from support import ENDPOINT, SCHEMA, contents, fails, ids, rows


@pytest.fixture(params=SPARK_EXAMPLE["CATALOGS"])
def kind(request):
    return request.param


@pytest.fixture
def sql(spark, kind, namespace):
    return spark_sql(spark, namespace, kind)


@pytest.fixture
def load(catalog, namespace):
    """Open a table with PyIceberg."""
    return lambda name: catalog.load_table((namespace["namespace"], name))


def test_the_example(spark, capsys):
    SPARK_EXAMPLE["main"]()
    assert capsys.readouterr().out == "[('Lima', 50), ('Oslo', 30)]\n"


def test_partitioned_table_is_read_by_every_engine(sql, load, namespace, tmp_path):
    sql("CREATE TABLE t (id BIGINT, url STRING, at DATE) USING iceberg PARTITIONED BY (url, month(at), bucket(2, id))")
    sql("INSERT INTO t VALUES (1, '/a b', DATE '2025-01-02'), (2, '/é+', DATE '2025-02-03')")
    expected = [(1, "/a b"), (2, "/é+")]
    assert sql("SELECT id, url FROM t") == expected

    table = load("t")
    assert [str(field.transform) for field in table.spec().fields] == ["identity", "month", "bucket[2]"]
    assert contents(table, selected_fields=("id", "url")) == expected
    storage = {"aws_endpoint_url": ENDPOINT, "aws_allow_http": "true"}
    assert pl.scan_iceberg(table, storage_options=storage).select("id", "url").sort("id").collect().rows() == expected
    with duckdb_sql(namespace, tmp_path) as duck:
        assert duck("SELECT id, url FROM t ORDER BY id") == expected


def test_reads_and_extends_what_pyiceberg_and_duckdb_wrote(sql, catalog, namespace, tmp_path):
    table = catalog.create_table((namespace["namespace"], "t"), SCHEMA)
    table.append(rows(1, 2))
    with duckdb_sql(namespace, tmp_path) as duck:
        duck("INSERT INTO t VALUES (3, '/duck')")
        duck("DELETE FROM t WHERE id = 2")
    assert sql("SELECT * FROM t") == [(1, "/"), (3, "/duck")]
    sql("INSERT INTO t VALUES (4, '/spark')")
    assert ids(table.refresh()) == [1, 3, 4]


@pytest.mark.parametrize(
    ("version", "mode"),
    [(1, "copy-on-write"), (2, "copy-on-write"), (2, "merge-on-read"), (3, "merge-on-read")],
)
def test_update_delete_and_merge(sql, load, namespace, tmp_path, version, mode):
    modes = ", ".join(f"'write.{verb}.mode' = '{mode}'" for verb in ("update", "delete", "merge"))
    sql(f"CREATE TABLE t (id BIGINT, url STRING) USING iceberg TBLPROPERTIES ('format-version' = {version}, {modes})")
    sql("INSERT INTO t SELECT id, 'first' FROM range(1, 5, 1, 1)")
    sql("UPDATE t SET url = 'updated' WHERE id = 1")
    sql("DELETE FROM t WHERE id = 2")
    sql("""
        MERGE INTO t USING (SELECT * FROM VALUES (3, 'merged'), (5, 'new') AS rows(id, url)) s ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *
    """)
    expected = [(1, "updated"), (3, "merged"), (4, "first"), (5, "new")]
    assert sql("SELECT * FROM t") == expected
    assert bool(sql(f"SELECT file_path FROM {namespace['namespace']}.t.delete_files")) == (mode == "merge-on-read")

    table = load("t")
    assert (table.format_version, contents(table)) == (version, expected)
    with duckdb_sql(namespace, tmp_path) as duck:
        assert duck("SELECT * FROM t ORDER BY id") == expected


def test_alter(sql, load, namespace):
    sql("CREATE TABLE t (id INT, url STRING, spare INT) USING iceberg")
    sql("INSERT INTO t VALUES (1, '/', 0)")
    for change in (
        "ADD COLUMN score DOUBLE",
        "RENAME COLUMN url TO path",
        "ALTER COLUMN id TYPE BIGINT",
        "DROP COLUMN spare",
        "ADD PARTITION FIELD bucket(4, id)",
        "WRITE ORDERED BY path",
        "SET TBLPROPERTIES ('team' = 'data', 'tier' = 'gold')",
        "UNSET TBLPROPERTIES ('tier')",
        f"RENAME TO {namespace['namespace']}.renamed",
    ):
        sql(f"ALTER TABLE t {change}")
    sql("INSERT INTO renamed VALUES (2, '/b', 0.5)")
    assert [name for _, name, _ in sql("SHOW TABLES")] == ["renamed"]

    table = load("renamed")
    columns = [(field.name, str(field.field_type)) for field in table.schema().fields]
    assert columns == [("id", "long"), ("path", "string"), ("score", "double")]
    assert [field.source_id for field in (*table.spec().fields, *table.sort_order().fields)] == [1, 2]
    assert (table.properties["team"], table.properties.get("tier")) == ("data", None)
    assert contents(table) == sql("SELECT * FROM renamed") == [(1, "/", None), (2, "/b", 0.5)]


def test_time_travel_branches_and_metadata_tables(sql, load, namespace):
    t = f"{namespace['namespace']}.t"  # Spark takes the t of a bare t.history for a namespace
    sql("CREATE TABLE t (id BIGINT) USING iceberg")
    sql("INSERT INTO t VALUES (1)")
    sql("ALTER TABLE t CREATE TAG first")
    sql("INSERT INTO t VALUES (2)")
    first, second = load("t").snapshots()
    assert sql(f"SELECT snapshot_id FROM {t}.history") == sorted([(first.snapshot_id,), (second.snapshot_id,)])
    assert sql(f"SELECT operation FROM {t}.snapshots") == [("append",)] * 2
    assert sql(f"SELECT sum(record_count) FROM {t}.files") == [(2,)]
    assert sql(f"SELECT count(*) FROM {t}.metadata_log_entries") == [(4,)]

    [(committed,)] = sql(f"SELECT string(committed_at) FROM {t}.snapshots WHERE snapshot_id = {first.snapshot_id}")
    for moment in (f"VERSION AS OF {first.snapshot_id}", "VERSION AS OF 'first'", f"TIMESTAMP AS OF '{committed}'"):
        assert sql(f"SELECT * FROM t {moment}") == [(1,)]

    sql("ALTER TABLE t CREATE BRANCH audit")
    sql(f"INSERT INTO {t}.branch_audit VALUES (3)")
    assert sql(f"SELECT name, type FROM {t}.refs") == [("audit", "BRANCH"), ("first", "TAG"), ("main", "BRANCH")]
    assert sql("SELECT * FROM t VERSION AS OF 'audit'") == [(1,), (2,), (3,)]
    assert ids(load("t")) == [1, 2]


def test_drop_needs_purge(spark, kind, sql, s3tables, namespace):
    sql("CREATE TABLE t (id BIGINT) USING iceberg")
    sql("INSERT INTO t VALUES (1)")
    with pytest.raises(Exception, match="purge"):
        sql("DROP TABLE t")
    assert sql("SELECT * FROM t") == [(1,)]
    if kind == "rest":
        sql("DROP TABLE t PURGE")
    else:
        # Spark keeps PURGE from any other catalog, so AWS's refuses before it sends a request.
        with pytest.raises(Exception, match="purge=false"):
            sql("DROP TABLE t PURGE")
        iceberg = spark._jsparkSession.sessionState().catalogManager().currentCatalog().icebergCatalog()
        name = spark._jvm.org.apache.iceberg.catalog.TableIdentifier.parse(f"{namespace['namespace']}.t")
        assert iceberg.dropTable(name, True)
    with fails("NotFoundException", 404):
        s3tables.get_table(**namespace, name="t")


@pytest.mark.parametrize("kind", ["rest"])
def test_create_table_as_select_is_refused(sql):
    with pytest.raises(Exception, match="Stage-create is currently not supported"):
        sql("CREATE TABLE t USING iceberg AS SELECT 1 AS id")
    assert sql("SHOW TABLES") == []
