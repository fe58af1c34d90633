//! AssumeRoleWithWebIdentity. A token's claims are checked, but not its signature: that would mean fetching keys.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use growler_iam::validation;
use growler_protocol::{Arn, Call, Result, Timestamp};
use serde_json::{Map, Value};

use crate::federation::{Visitor, check_expiry, invalid_token};
use crate::{Sts, api, roles};

/// The payload of a JSON Web Token.
#[derive(Default)]
struct Claims(Map<String, Value>);

impl Claims {
    fn of(token: &str) -> Option<Self> {
        let [_, payload, _] = token.trim().split('.').collect::<Vec<_>>()[..] else { return None };
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload.trim_end_matches('=')).ok()?).ok().map(Self)
    }

    fn all(&self, name: &str) -> Vec<String> {
        let values = self.0.get(name).map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
        values.into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
    }

    fn first(&self, name: &str) -> Option<String> {
        self.all(name).into_iter().next()
    }

    /// The issuer without its scheme, as in the provider's ARN and in condition keys.
    fn provider_name(&self) -> String {
        self.first("iss").unwrap_or_default().trim_start_matches("https://").to_owned()
    }

    fn condition_keys(&self) -> Vec<(String, Vec<String>)> {
        let provider = self.provider_name();
        self.0.keys().map(|name| (format!("{provider}:{name}"), self.all(name))).collect()
    }
}

impl Sts {
    /// Checks the token against the provider that IAM has on record.
    fn check_provider(&self, provider: &str, claims: &Claims) -> Result<()> {
        let issuer = claims.first("iss").ok_or_else(|| invalid_token("The ID Token provided is not a valid JWT."))?;
        let unknown = || invalid_token(format!("No OpenIDConnect provider found in your account for {issuer}"));
        let accepted = self.iam.audiences(provider).ok_or_else(unknown)?;
        if !claims.all("aud").iter().any(|audience| accepted.contains(audience)) {
            return Err(invalid_token("Incorrect token audience"));
        }
        Ok(())
    }

    pub(crate) async fn assume_role_with_web_identity(
        &self,
        call: &Call,
        input: api::AssumeRoleWithWebIdentityRequest,
    ) -> Result<api::AssumeRoleWithWebIdentityResponse> {
        call.needs_no_permission();
        let name = input.role_session_name.ok_or_else(|| validation("RoleSessionName must be specified."))?;
        roles::check_arn(&input.role_arn)?;
        let claims = Claims::of(&input.web_identity_token).unwrap_or_default();
        check_expiry(call, claims.0.get("exp").and_then(Value::as_i64).map(Timestamp::from_seconds))?;
        let account = Arn::parse(&input.role_arn).map_or("", |arn| arn.account);
        let provider = format!("arn:{}:iam::{account}:oidc-provider/{}", call.partition(), claims.provider_name());
        if call.world().checks_callers() {
            self.check_provider(&provider, &claims)?;
        }
        let visitor = Visitor { provider: &provider, session_name: &name, claims: claims.condition_keys() };
        let (mut session, lifetime) = self.admit(call, visitor, &input.role_arn, input.duration_seconds)?;
        Ok(api::AssumeRoleWithWebIdentityResponse {
            packed_policy_size: self.limit(&mut session, input.policy.as_deref(), input.policy_arns)?,
            subject_from_web_identity_token: claims.first("sub"),
            audience: claims.first("aud"),
            provider: claims.first("iss").map(|_| provider),
            assumed_role_user: Some(roles::user_of(&session)),
            credentials: Some(self.issue(call, session, lifetime).await?),
            ..Default::default()
        })
    }
}
