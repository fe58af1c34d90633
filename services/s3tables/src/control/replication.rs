//! Replication settings of buckets and tables.

use growler_protocol::{Call, Error, Result};

use super::action;
use super::maintenance::{is_enabled, status};
use crate::S3Tables;
use crate::address::{TableAddress, bad_bucket_arn, split_arn};
use crate::api::{
    DeleteTableBucketReplicationRequest, DeleteTableReplicationRequest, GetTableBucketReplicationRequest,
    GetTableBucketReplicationResponse, GetTableReplicationRequest, GetTableReplicationResponse,
    GetTableReplicationStatusRequest, GetTableReplicationStatusResponse, PutTableBucketReplicationRequest,
    PutTableBucketReplicationResponse, PutTableReplicationRequest, PutTableReplicationResponse, ReplicationDestination,
    ReplicationMetrics, TableBucketReplicationConfiguration, TableBucketReplicationRule, TableReplicationConfiguration,
    TableReplicationRule,
};
use crate::errors::{bad_request, conflict, not_found, stale_token};
use crate::records::{Bucket, BucketName, Destination, Replication, Table};

const SUCCESS: &str = "success";

impl S3Tables {
    pub(crate) async fn put_table_bucket_replication(
        &self,
        call: &Call,
        input: PutTableBucketReplicationRequest,
    ) -> Result<PutTableBucketReplicationResponse> {
        let TableBucketReplicationConfiguration { role, rules } = input.configuration;
        let put = |bucket: &mut Bucket| {
            let new = parse(call, &bucket.name, role, rules.into_iter().flat_map(|rule| rule.destinations))?;
            replace(&mut bucket.replication, new, input.version_token.as_deref())
        };
        let version_token = self.change_bucket(call, &input.table_bucket_arn, put).await?;
        Ok(PutTableBucketReplicationResponse { version_token, status: SUCCESS.to_owned() })
    }

    pub(crate) async fn get_table_bucket_replication(
        &self,
        call: &Call,
        input: GetTableBucketReplicationRequest,
    ) -> Result<GetTableBucketReplicationResponse> {
        let stored =
            self.read_bucket(call, &input.table_bucket_arn, |bucket| bucket.replication.clone().ok_or_else(unset))?;
        let rules = vec![TableBucketReplicationRule { destinations: destinations(stored.destinations) }];
        let configuration = TableBucketReplicationConfiguration { role: stored.role, rules };
        Ok(GetTableBucketReplicationResponse { version_token: stored.version_token, configuration })
    }

    pub(crate) async fn delete_table_bucket_replication(
        &self,
        call: &Call,
        input: DeleteTableBucketReplicationRequest,
    ) -> Result<()> {
        let delete = |bucket: &mut Bucket| {
            check_token(bucket.replication.take().as_ref(), input.version_token.as_deref(), stale_configuration)
        };
        self.change_bucket(call, &input.table_bucket_arn, delete).await
    }

    pub(crate) async fn put_table_replication(
        &self,
        call: &Call,
        input: PutTableReplicationRequest,
    ) -> Result<PutTableReplicationResponse> {
        let TableReplicationConfiguration { role, rules } = input.configuration;
        let put = |table: &mut Table| {
            let new = parse(call, &table.bucket, role, rules.into_iter().flat_map(|rule| rule.destinations))?;
            replace(&mut table.replication, new, input.version_token.as_deref())
        };
        let version_token = self.change_table(&TableAddress::parse(call, &input.table_arn)?, put).await?;
        Ok(PutTableReplicationResponse { version_token, status: SUCCESS.to_owned() })
    }

    pub(crate) async fn get_table_replication(
        &self,
        call: &Call,
        input: GetTableReplicationRequest,
    ) -> Result<GetTableReplicationResponse> {
        let stored = self.read_table(&TableAddress::parse(call, &input.table_arn)?, |table| {
            table.replication.clone().ok_or_else(unset)
        })?;
        let rules = vec![TableReplicationRule { destinations: destinations(stored.destinations) }];
        let configuration = TableReplicationConfiguration { role: stored.role, rules };
        Ok(GetTableReplicationResponse { version_token: stored.version_token, configuration })
    }

    pub(crate) async fn delete_table_replication(
        &self,
        call: &Call,
        input: DeleteTableReplicationRequest,
    ) -> Result<()> {
        let delete = |table: &mut Table| {
            check_token(table.replication.take().as_ref(), input.version_token.as_deref(), stale_token)
        };
        self.change_table(&TableAddress::parse(call, &input.table_arn)?, delete).await
    }

    /// The bucket's rule counts here, though not for GetTableReplication.
    pub(crate) async fn get_table_replication_status(
        &self,
        call: &Call,
        input: GetTableReplicationStatusRequest,
    ) -> Result<GetTableReplicationStatusResponse> {
        let state = self.store.read();
        let table = TableAddress::parse(call, &input.table_arn)?.open(&state, &action(call))?;
        table.replication.as_ref().or(table.bucket.bucket(&state)?.replication.as_ref()).ok_or_else(unset)?;
        Ok(GetTableReplicationStatusResponse { source_table_arn: table.arn.clone(), destinations: Vec::new() })
    }
}

fn parse(
    call: &Call,
    source: &BucketName,
    role: String,
    given: impl Iterator<Item = ReplicationDestination>,
) -> Result<Replication> {
    call.authorize("iam:PassRole", &role, |facts| {
        facts.key("iam:PassedToService", "replication.s3tables.amazonaws.com");
    })?;
    let mut destinations: Vec<Destination> = Vec::new();
    for ReplicationDestination { destination_table_bucket_arn: bucket_arn, metrics } in given {
        let Some((bucket, None)) = split_arn(&bucket_arn) else { return Err(bad_bucket_arn()) };
        if bucket == *source || destinations.iter().any(|earlier| earlier.bucket_arn == bucket_arn) {
            return Err(bad_request("Each destination table bucket must differ from the source and from the others."));
        }
        destinations.push(Destination { bucket_arn, metrics: metrics.map(|metrics| is_enabled(&metrics.status)) });
    }
    Ok(Replication { version_token: hex::encode(rand::random::<[u8; 10]>()), role, destinations })
}

/// The first Put takes no token, and every later one needs it. Returns the new token.
fn replace(stored: &mut Option<Replication>, new: Replication, token: Option<&str>) -> Result<String> {
    if stored.is_some() || token.is_some() {
        check_token(stored.as_ref(), token, stale_configuration)?;
    }
    Ok(stored.insert(new).version_token.clone())
}

fn check_token(stored: Option<&Replication>, token: Option<&str>, stale: fn() -> Error) -> Result<()> {
    let current = &stored.ok_or_else(unset)?.version_token;
    let token =
        token.filter(|token| !token.is_empty()).ok_or_else(|| bad_request("A version token is not specified."))?;
    (token == current).then_some(()).ok_or_else(stale)
}

fn destinations(stored: Vec<Destination>) -> Vec<ReplicationDestination> {
    let destination = |Destination { bucket_arn, metrics }| ReplicationDestination {
        destination_table_bucket_arn: bucket_arn,
        metrics: metrics.map(|enabled| ReplicationMetrics { status: status(enabled) }),
    };
    stored.into_iter().map(destination).collect()
}

fn unset() -> Error {
    not_found("The specified replication configuration does not exist.")
}

fn stale_configuration() -> Error {
    conflict("The specified version token does not match the configuration.")
}
