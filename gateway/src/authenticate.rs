//! Finds out who is calling.

use growler_protocol::{Call, Caller, Credential, Response, Result, is_account_id};

use crate::stage::{Exchange, Next, Stage};

pub(crate) struct Authenticate;

impl Stage for Authenticate {
    async fn run(&self, exchange: Exchange, next: impl Next) -> Result<Response> {
        let call = &exchange.call;
        if let Some(fault) = call.credential_fault() {
            return Err(Credential::malformed(call, fault));
        }
        call.set_caller(identify(call));
        next.run(exchange).await
    }
}

fn identify(call: &Call) -> Caller {
    let world = call.world();
    match call.credential() {
        Some(credential) if is_account_id(&credential.access_key) => Caller::root(&credential.access_key),
        None if world.enforces_policies => Caller::anonymous(&world.default_account),
        _ => Caller::root(&world.default_account),
    }
}
