// The AWS SDK for JavaScript: create a table, look it up, and commit new metadata by hand.
// Needs: npm install @aws-sdk/client-s3 @aws-sdk/client-s3tables
import { randomUUID } from "node:crypto";
import { S3 } from "@aws-sdk/client-s3";
import { ConflictException, S3Tables } from "@aws-sdk/client-s3tables";

// Both clients take the endpoint, the region and the credentials from the environment.
const tables = new S3Tables();
const s3 = new S3({ forcePathStyle: true });

function object(location) {
  const { host, pathname } = new URL(location);
  return { Bucket: host, Key: pathname.slice(1) };
}

const { arn: tableBucketARN } = await tables.createTableBucket({ name: `shop-${randomUUID()}` });
const table = { tableBucketARN, namespace: "sales", name: "orders" };
const fields = [
  { name: "id", type: "long", required: true },
  { name: "url", type: "string" },
];
await tables.createNamespace({ tableBucketARN, namespace: [table.namespace] });
await tables.createTable({ ...table, format: "ICEBERG", metadata: { iceberg: { schema: { fields } } } });

const { namespaces } = await tables.listNamespaces({ tableBucketARN });
const { tables: listed } = await tables.listTables({ tableBucketARN });
const { format, createdAt } = await tables.getTable(table);
const { status } = await tables.getTableMaintenanceJobStatus(table);
console.log("bucket:", tableBucketARN);
console.log("table:", namespaces[0].namespace[0], listed[0].name, format);
console.log("created:", createdAt.toISOString());
console.log("compaction:", status.icebergCompaction.status);

// A commit: read the token, write the next metadata file, and point the table at it.
const { versionToken, metadataLocation: current, warehouseLocation } = await tables.getTableMetadataLocation(table);
const metadata = JSON.parse(await (await s3.getObject(object(current))).Body.transformToString());
metadata.properties.writer = "javascript";
const metadataLocation = `${warehouseLocation}/metadata/00001-${randomUUID()}.metadata.json`;
await s3.putObject({ ...object(metadataLocation), Body: JSON.stringify(metadata) });
await tables.updateTableMetadataLocation({ ...table, versionToken, metadataLocation });

// That used the token up. A writer that still holds it must read the table again.
try {
  await tables.updateTableMetadataLocation({ ...table, versionToken, metadataLocation: current });
} catch (error) {
  if (!(error instanceof ConflictException)) throw error;
  console.log("stale token:", error.message);
}
