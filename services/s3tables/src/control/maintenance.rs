//! Maintenance settings and job status. A Put merges field by field: what it leaves out keeps its value.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use growler_protocol::{Call, Result};

use super::action;
use crate::S3Tables;
use crate::api::{
    GetTableBucketMaintenanceConfigurationRequest, GetTableBucketMaintenanceConfigurationResponse,
    GetTableMaintenanceConfigurationRequest, GetTableMaintenanceConfigurationResponse,
    GetTableMaintenanceJobStatusRequest, GetTableMaintenanceJobStatusResponse, IcebergCompactionSettings,
    IcebergSnapshotManagementSettings, IcebergUnreferencedFileRemovalSettings,
    PutTableBucketMaintenanceConfigurationRequest, PutTableMaintenanceConfigurationRequest,
    TableBucketMaintenanceConfigurationValue, TableBucketMaintenanceSettings, TableMaintenanceConfigurationValue,
    TableMaintenanceJobStatusValue, TableMaintenanceSettings,
};
use crate::errors::bad_request;
use crate::records::{Bucket, Compaction, SnapshotManagement, Strategy, Table};

const COMPACTION: &str = "icebergCompaction";
const SNAPSHOT_MANAGEMENT: &str = "icebergSnapshotManagement";
const FILE_REMOVAL: &str = "icebergUnreferencedFileRemoval";
const TARGET_FILE_SIZE_MB: RangeInclusive<i32> = 64..=512;

impl S3Tables {
    pub(crate) async fn put_table_bucket_maintenance_configuration(
        &self,
        call: &Call,
        input: PutTableBucketMaintenanceConfigurationRequest,
    ) -> Result<()> {
        let given =
            input.value.settings.and_then(|settings| settings.iceberg_unreferenced_file_removal).unwrap_or_default();
        let merge = |bucket: &mut Bucket| {
            let stored = &mut bucket.file_removal;
            stored.enabled = input.value.status.as_deref().map_or(stored.enabled, is_enabled);
            stored.unreferenced_days = given.unreferenced_days.unwrap_or(stored.unreferenced_days);
            stored.non_current_days = given.non_current_days.unwrap_or(stored.non_current_days);
            Ok(())
        };
        self.change_bucket(call, &input.table_bucket_arn, merge).await
    }

    pub(crate) async fn get_table_bucket_maintenance_configuration(
        &self,
        call: &Call,
        input: GetTableBucketMaintenanceConfigurationRequest,
    ) -> Result<GetTableBucketMaintenanceConfigurationResponse> {
        let stored = self.read_bucket(call, &input.table_bucket_arn, |bucket| Ok(bucket.file_removal))?;
        let settings = IcebergUnreferencedFileRemovalSettings {
            unreferenced_days: Some(stored.unreferenced_days),
            non_current_days: Some(stored.non_current_days),
        };
        let value = TableBucketMaintenanceConfigurationValue {
            status: Some(status(stored.enabled)),
            settings: Some(TableBucketMaintenanceSettings { iceberg_unreferenced_file_removal: Some(settings) }),
        };
        let configuration = BTreeMap::from([(FILE_REMOVAL.to_owned(), value)]);
        Ok(GetTableBucketMaintenanceConfigurationResponse { table_bucket_arn: input.table_bucket_arn, configuration })
    }

    /// Settings under the other type's key are dropped without a word, as on AWS.
    pub(crate) async fn put_table_maintenance_configuration(
        &self,
        call: &Call,
        input: PutTableMaintenanceConfigurationRequest,
    ) -> Result<()> {
        let address = self.table_address(call, &input.table_bucket_arn, &input.namespace, &input.name)?;
        let (enabled, settings) =
            (input.value.status.as_deref().map(is_enabled), input.value.settings.unwrap_or_default());
        let merge = |table: &mut Table| {
            table.touch(call.now());
            if input.r#type == COMPACTION {
                merge_compaction(table, enabled, settings.iceberg_compaction.unwrap_or_default())
            } else {
                merge_snapshot_management(
                    &mut table.snapshot_management,
                    enabled,
                    settings.iceberg_snapshot_management.unwrap_or_default(),
                )
            }
        };
        self.change_table(&address, merge).await
    }

    pub(crate) async fn get_table_maintenance_configuration(
        &self,
        call: &Call,
        input: GetTableMaintenanceConfigurationRequest,
    ) -> Result<GetTableMaintenanceConfigurationResponse> {
        self.read_table(&self.table_address(call, &input.table_bucket_arn, &input.namespace, &input.name)?, |table| {
            let configuration = BTreeMap::from([
                (COMPACTION.to_owned(), compaction_value(table.compaction)),
                (SNAPSHOT_MANAGEMENT.to_owned(), snapshot_management_value(table.snapshot_management)),
            ]);
            Ok(GetTableMaintenanceConfigurationResponse { table_arn: table.arn.clone(), configuration })
        })
    }

    pub(crate) async fn get_table_maintenance_job_status(
        &self,
        call: &Call,
        input: GetTableMaintenanceJobStatusRequest,
    ) -> Result<GetTableMaintenanceJobStatusResponse> {
        let state = self.store.read();
        let table = self
            .table_address(call, &input.table_bucket_arn, &input.namespace, &input.name)?
            .open(&state, &action(call))?;
        let jobs = [
            (COMPACTION, table.compaction.enabled),
            (SNAPSHOT_MANAGEMENT, table.snapshot_management.enabled),
            (FILE_REMOVAL, table.bucket.bucket(&state)?.file_removal.enabled),
        ];
        let status = jobs.map(|(job, enabled)| {
            let status = if enabled { "Not_Yet_Run" } else { "Disabled" }.to_owned();
            (job.to_owned(), TableMaintenanceJobStatusValue { status, ..TableMaintenanceJobStatusValue::default() })
        });
        Ok(GetTableMaintenanceJobStatusResponse { table_arn: table.arn.clone(), status: status.into() })
    }
}

fn merge_compaction(table: &mut Table, enabled: Option<bool>, given: IcebergCompactionSettings) -> Result<()> {
    if given.target_file_size_mb.is_some_and(|size| !TARGET_FILE_SIZE_MB.contains(&size)) {
        return Err(bad_request(
            "The specified compaction file size is invalid. Minimum value: 64 MB, maximum value: 512 MB.",
        ));
    }
    let strategy = Strategy::ALL.into_iter().find(|strategy| given.strategy.as_deref() == Some(strategy.name()));
    if matches!(strategy, Some(Strategy::Sort | Strategy::ZOrder)) && table.metadata_location().is_none() {
        return Err(bad_request("The table metadata location is not specified."));
    }
    let stored = &mut table.compaction;
    stored.enabled = enabled.unwrap_or(stored.enabled);
    stored.target_file_size_mb = given.target_file_size_mb.unwrap_or(stored.target_file_size_mb);
    stored.strategy = strategy.unwrap_or(stored.strategy);
    Ok(())
}

fn merge_snapshot_management(
    stored: &mut SnapshotManagement,
    enabled: Option<bool>,
    given: IcebergSnapshotManagementSettings,
) -> Result<()> {
    let positive = |name: &str, given: Option<i32>, stored: i32| match given {
        Some(..=0) => Err(bad_request(format!("The specified {name} is invalid. Value must be a positive integer."))),
        _ => Ok(given.unwrap_or(stored)),
    };
    stored.enabled = enabled.unwrap_or(stored.enabled);
    stored.min_snapshots_to_keep =
        positive("minSnapshotsToKeep", given.min_snapshots_to_keep, stored.min_snapshots_to_keep)?;
    stored.max_snapshot_age_hours =
        positive("maxSnapshotAgeHours", given.max_snapshot_age_hours, stored.max_snapshot_age_hours)?;
    Ok(())
}

fn compaction_value(stored: Compaction) -> TableMaintenanceConfigurationValue {
    let own = IcebergCompactionSettings {
        target_file_size_mb: Some(stored.target_file_size_mb),
        strategy: Some(stored.strategy.name().to_owned()),
    };
    let settings = TableMaintenanceSettings { iceberg_compaction: Some(own), iceberg_snapshot_management: None };
    TableMaintenanceConfigurationValue { status: Some(status(stored.enabled)), settings: Some(settings) }
}

fn snapshot_management_value(stored: SnapshotManagement) -> TableMaintenanceConfigurationValue {
    let own = IcebergSnapshotManagementSettings {
        min_snapshots_to_keep: Some(stored.min_snapshots_to_keep),
        max_snapshot_age_hours: Some(stored.max_snapshot_age_hours),
    };
    let settings = TableMaintenanceSettings { iceberg_compaction: None, iceberg_snapshot_management: Some(own) };
    TableMaintenanceConfigurationValue { status: Some(status(stored.enabled)), settings: Some(settings) }
}

pub(super) fn is_enabled(status: &str) -> bool {
    status == "enabled"
}

pub(super) fn status(enabled: bool) -> String {
    if enabled { "enabled" } else { "disabled" }.to_owned()
}
