//! Whether a caller may touch a parameter.

use std::sync::Arc;

use growler_protocol::{Call, Error, Facts, Result};
use growler_storage::{Snapshot, Transaction};

use crate::Ssm;
use crate::name::Name;
use crate::parameter::Parameter;

/// All that sharing a parameter can open to another account.
const CROSS_ACCOUNT: [&str; 3] = ["GetParameter", "GetParameters", "GetParameterHistory"];

/// Fails unless the caller may perform the call's operation on `name`. Returns the parameter, if there is one.
pub(crate) fn authorized(
    state: &Snapshot,
    call: &Call,
    name: Name<'_>,
    describe: impl Fn(&mut Facts),
) -> Result<Option<Arc<Parameter>>> {
    let (operation, found) = (call.operation(), state.get_shared::<Parameter>(&name.place()));
    call.authorize(&format!("ssm:{operation}"), &name.arn(), |facts| {
        facts.same_account_only = !CROSS_ACCOUNT.contains(&operation);
        if let Some(parameter) = &found {
            facts.tags("aws:ResourceTag", &parameter.tags).tags("ssm:resourceTag", &parameter.tags);
            for (id, share) in &parameter.shares {
                facts.policy(id, Some(&share.policy));
            }
        }
        describe(facts);
    })?;
    Ok(found)
}

impl Ssm {
    /// Changes a parameter, if the caller may. Each family of operations has its own error for one that is `missing`.
    pub(crate) async fn edit<T>(
        &self,
        call: &Call,
        name: Name<'_>,
        missing: fn(&str) -> Error,
        describe: impl Fn(&mut Facts),
        edit: impl FnOnce(&Snapshot, &mut Parameter) -> Result<T>,
    ) -> Result<T> {
        let edit_stored = |change: &mut Transaction| {
            let found = authorized(change, call, name, describe)?.ok_or_else(|| missing(&name.to_string()))?;
            let mut parameter = Parameter::clone(&found);
            let outcome = edit(change, &mut parameter)?;
            parameter.save(change);
            Ok(outcome)
        };
        self.store.write(edit_stored).await
    }
}
