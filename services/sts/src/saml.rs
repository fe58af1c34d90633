//! AssumeRoleWithSAML. An assertion's content is checked, but not its signature.

use base64::prelude::{BASE64_STANDARD, Engine};
use growler_protocol::wire::xml::{self, Node};
use growler_protocol::{Arn, Call, Result, Timestamp};
use sha1::{Digest, Sha1};

use crate::federation::{Visitor, check_expiry, denied, invalid_token};
use crate::{Sts, api, roles};

const ATTRIBUTES: &str = "https://aws.amazon.com/SAML/Attributes/";
const STANDARD_FORMATS: &str = "urn:oasis:names:tc:SAML:2.0:nameid-format:";

/// The `Assertion` element of a SAML response.
struct Assertion(Node);

impl Assertion {
    fn of(encoded: &str) -> Option<Self> {
        let text = String::from_utf8(BASE64_STANDARD.decode(encoded.replace(['\r', '\n'], "")).ok()?).ok()?;
        xml::parse(&text).ok()?.children.into_iter().find(|child| child.name == "Assertion").map(Self)
    }

    /// The values of one of the attributes that AWS defines.
    fn attribute<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        let is_named =
            move |node: &&Node| node.text_at(&["Name"]).and_then(|full| full.strip_prefix(ATTRIBUTES)) == Some(name);
        let attributes = self.0.all("AttributeStatement").flat_map(|statement| statement.all("Attribute"));
        attributes.filter(is_named).flat_map(|node| node.all("AttributeValue")).map(|value| value.text.trim())
    }

    fn confirmation(&self, name: &str) -> Option<&str> {
        self.0.text_at(&["Subject", "SubjectConfirmation", "SubjectConfirmationData", name])
    }

    fn expiry(&self) -> Option<Timestamp> {
        let limits = [self.confirmation("NotOnOrAfter"), self.0.text_at(&["Conditions", "NotOnOrAfter"])];
        limits.into_iter().flatten().filter_map(Timestamp::parse).min()
    }

    fn session_name(&self) -> Result<&str> {
        let is_valid = |name: &&str| {
            (2..=64).contains(&name.len())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_+=,.@-".contains(&byte))
        };
        let invalid = || invalid_token("RoleSessionName in AuthnResponse must match [a-zA-Z_0-9+=,.@-]{2,64}");
        self.attribute("RoleSessionName").next().filter(is_valid).ok_or_else(invalid)
    }

    /// Whether it offers this role through this provider.
    fn offers(&self, role: &str, provider: &str) -> bool {
        self.attribute("Role")
            .any(|pair| [role, provider].iter().all(|arn| pair.split(',').any(|named| named.trim() == *arn)))
    }

    /// What the reply says of the subject. With the subject, the qualifier identifies a person across providers.
    fn summary(&self, provider: Arn<'_>) -> api::AssumeRoleWithSAMLResponse {
        let issuer = self.0.text_at(&["Issuer"]).unwrap_or_default();
        let qualified =
            format!("{issuer}{}{}", provider.account, provider.resource.trim_start_matches("saml-provider"));
        let format = self.0.text_at(&["Subject", "NameID", "Format"]);
        api::AssumeRoleWithSAMLResponse {
            subject: self.0.text_at(&["Subject", "NameID"]).map(str::to_owned),
            subject_type: format.map(|format| format.trim_start_matches(STANDARD_FORMATS).to_owned()),
            issuer: Some(issuer.to_owned()),
            audience: self.confirmation("Recipient").map(str::to_owned),
            name_qualifier: Some(BASE64_STANDARD.encode(Sha1::digest(qualified))),
            ..Default::default()
        }
    }
}

fn condition_keys(summary: &api::AssumeRoleWithSAMLResponse) -> Vec<(String, Vec<String>)> {
    let keys = [
        ("saml:aud", &summary.audience),
        ("saml:iss", &summary.issuer),
        ("saml:namequalifier", &summary.name_qualifier),
        ("saml:sub", &summary.subject),
        ("saml:sub_type", &summary.subject_type),
    ];
    keys.into_iter().map(|(name, value)| (name.to_owned(), value.iter().cloned().collect())).collect()
}

impl Sts {
    pub(crate) async fn assume_role_with_saml(
        &self,
        call: &Call,
        input: api::AssumeRoleWithSAMLRequest,
    ) -> Result<api::AssumeRoleWithSAMLResponse> {
        call.needs_no_permission();
        let (role, provider) = (&input.role_arn, &input.principal_arn);
        let assertion =
            Assertion::of(&input.saml_assertion).ok_or_else(|| invalid_token("Invalid base64 SAMLResponse"))?;
        let known = Arn::parse(provider).zip(self.iam.saml_issuer(provider));
        let (arn, issuer) = known.ok_or_else(|| invalid_token("Specified provider doesn't exist"))?;
        let summary = assertion.summary(arn);
        if summary.issuer != Some(issuer) {
            return Err(invalid_token("Issuer not present in specified provider"));
        }
        check_expiry(call, assertion.expiry())?;
        if !assertion.offers(role, provider) {
            return Err(denied(call, format!("the assertion's Role attribute lacks {role},{provider}")));
        }
        let visitor = Visitor { provider, session_name: assertion.session_name()?, claims: condition_keys(&summary) };
        let (mut session, lifetime) = self.admit(call, visitor, role, input.duration_seconds)?;
        Ok(api::AssumeRoleWithSAMLResponse {
            packed_policy_size: self.limit(&mut session, input.policy.as_deref(), input.policy_arns)?,
            assumed_role_user: Some(roles::user_of(&session)),
            credentials: Some(self.issue(call, session, lifetime).await?),
            ..summary
        })
    }
}
