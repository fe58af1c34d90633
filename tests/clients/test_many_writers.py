"""Writers that race on one table."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from pyiceberg.exceptions import CommitFailedException

from support import SCHEMA, ids, rows

WRITERS, APPENDS = 8, 25


@pytest.mark.unenforced  # it is slow, and the switches have no bearing on it
def test_eight_writers_leave_exactly_two_hundred_appends(connect, bucket, catalog, namespace):
    total = WRITERS * APPENDS
    # A lost race costs PyIceberg two new files, so waiting longer than its default finishes sooner.
    backoff = {"commit.retry.min-wait-ms": "1500", "commit.retry.max-wait-ms": "5000"}
    events = catalog.create_table((namespace["namespace"], "events"), SCHEMA, properties=backoff)

    def append(table, row):
        # Each lost race is another writer's commit, so this many attempts always suffice.
        for _ in range(total):
            try:
                return table.refresh().append(rows(row))
            except CommitFailedException:
                continue
        pytest.fail(f"row {row} never committed")

    def write(writer):
        table = connect(bucket).load_table(events.name())
        for row in range(writer, total, WRITERS):
            append(table, row)

    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(write, range(WRITERS)))

    assert ids(events.refresh()) == list(range(total))
    snapshots = events.snapshots()
    assert [snapshot.sequence_number for snapshot in snapshots] == list(range(1, total + 1))
    assert [child.parent_snapshot_id for child in snapshots[1:]] == [parent.snapshot_id for parent in snapshots[:-1]]
