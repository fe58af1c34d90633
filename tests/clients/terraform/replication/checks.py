from support import fails

UPDATES = 2


def configurations(stack):
    s3tables = stack.client("s3tables")
    return (
        s3tables.get_table_bucket_replication(tableBucketARN=stack.ids["aws_s3tables_table_bucket_replication"]),
        s3tables.get_table_replication(tableArn=stack.ids["aws_s3tables_table_replication"]),
    )


def updated(stack):
    rules = [{"destinations": [{"destinationTableBucketARN": stack.ids['aws_s3tables_table_bucket.all["second"]']}]}]
    for got in configurations(stack):
        assert got["configuration"]["rules"] == rules


def drift(stack):
    s3tables, (of_bucket, of_table) = stack.client("s3tables"), configurations(stack)
    bucket, table = stack.ids["aws_s3tables_table_bucket_replication"], stack.ids["aws_s3tables_table_replication"]
    s3tables.delete_table_bucket_replication(tableBucketARN=bucket, versionToken=of_bucket["versionToken"])
    s3tables.delete_table_replication(tableArn=table, versionToken=of_table["versionToken"])
    return {"aws_s3tables_table_bucket_replication.this": "create", "aws_s3tables_table_replication.this": "create"}


def destroyed(stack):
    source = stack.ids["aws_s3tables_table_bucket_replication"]
    with fails("NotFoundException", 404):
        stack.client("s3tables").get_table_bucket_replication(tableBucketARN=source)
