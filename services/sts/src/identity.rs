//! Who a caller is.

use growler_protocol::{Call, Result};

use crate::Sts;
use crate::api::{GetCallerIdentityRequest, GetCallerIdentityResponse};

impl Sts {
    pub(crate) async fn get_caller_identity(
        &self,
        call: &Call,
        _: GetCallerIdentityRequest,
    ) -> Result<GetCallerIdentityResponse> {
        call.needs_no_permission();
        let caller = call.caller();
        Ok(GetCallerIdentityResponse {
            user_id: Some(caller.user_id().to_owned()),
            account: Some(caller.account().to_owned()),
            arn: Some(caller.arn(call.partition())),
        })
    }
}
