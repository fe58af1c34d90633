//! A topic's access policy and its data protection policy.

use growler_policy::{Glob, Kind, Policy, PolicyError, Statement};
use growler_protocol::{Call, Error, Result, is_account_id};
use growler_sqs::shared::permissions::{self, Permission};
use serde_json::{Value, json};

use crate::api::{
    AddPermissionInput, GetDataProtectionPolicyInput, GetDataProtectionPolicyResponse, PutDataProtectionPolicyInput,
    RemovePermissionInput,
};
use crate::topic::{Topic, TopicId};
use crate::{Sns, errors};

const MOST_POLICY_BYTES: usize = 30 << 10;
/// In the order of AWS's default policy.
const DEFAULT_ACTIONS: [&str; 8] = [
    "GetTopicAttributes",
    "SetTopicAttributes",
    "AddPermission",
    "RemovePermission",
    "DeleteTopic",
    "Subscribe",
    "ListSubscriptionsByTopic",
    "Publish",
];
/// With those above, all that a topic's policy may name.
const OTHER_ACTIONS: [&str; 4] =
    ["Receive", "ListTagsForResource", "GetDataProtectionPolicy", "PutDataProtectionPolicy"];

pub(crate) fn default_for(topic: TopicId<'_>) -> Policy {
    let statement = json!({
        "Sid": "__default_statement_ID",
        "Effect": "Allow",
        "Principal": {"AWS": "*"},
        "Action": DEFAULT_ACTIONS.map(|action| format!("SNS:{action}")),
        "Resource": topic.arn(),
        "Condition": {"StringEquals": {"AWS:SourceOwner": topic.account}},
    });
    Policy::lenient(
        &json!({"Version": "2008-10-17", "Id": "__default_policy_ID", "Statement": [statement]}).to_string(),
    )
}

pub(crate) fn parse(text: &str) -> Result<Policy> {
    if text.len() > MOST_POLICY_BYTES {
        return Err(errors::invalid("Policy size exceeded"));
    }
    let policy = Policy::parse(text, Kind::Resource).map_err(|fault| match fault {
        PolicyError::BadPrincipal(_) => no_principal().with_hint(fault.to_string()),
        _ => errors::invalid(format_args!("Policy Error: {fault}")),
    })?;
    let stray = policy.statements().iter().flat_map(Statement::actions).find(|action| !is_in_scope(action));
    if let Some(action) = stray {
        let hint = format!("a topic's policy cannot name {action}");
        return Err(errors::invalid("Policy statement action out of service scope!").with_hint(hint));
    }
    Ok(policy)
}

fn no_principal() -> Error {
    errors::invalid("Policy Error: PrincipalNotFound")
}

/// AWS refuses `sns:*` here, since it takes in actions that no topic can grant.
fn is_in_scope(action: &str) -> bool {
    let action = action.to_ascii_lowercase();
    let Some(name) = action.strip_prefix("sns:").filter(|name| *name != "*") else { return false };
    let pattern = Glob::new(name);
    DEFAULT_ACTIONS.iter().chain(&OTHER_ACTIONS).any(|known| pattern.matches(&known.to_ascii_lowercase()))
}

impl Topic {
    /// AWS refuses a policy that names a user or role that does not exist.
    pub(crate) fn check_principals(&self, call: &Call) -> Result<()> {
        call.unknown_principal(&self.policy)
            .map_or(Ok(()), |arn| Err(no_principal().with_hint(format!("{arn} does not exist"))))
    }

    /// An empty text removes it.
    pub(crate) fn set_data_protection_policy(&mut self, text: &str) -> Result<()> {
        let refuse = |reason| Err(errors::invalid_because("DataProtectionPolicy", reason));
        let is_complete = |policy: Value| {
            policy["Name"].is_string() && policy["Version"].is_string() && policy["Statement"].is_array()
        };
        if !text.is_empty() && self.is_fifo() {
            return refuse("FIFO topics do not support one");
        }
        if !text.is_empty() && (text.len() > MOST_POLICY_BYTES || !serde_json::from_str(text).is_ok_and(is_complete)) {
            return refuse("it must be JSON of at most 30 KiB with a Name, a Version and a Statement list");
        }
        self.data_protection_policy = Some(text.to_owned()).filter(|text| !text.is_empty());
        Ok(())
    }
}

impl Sns {
    pub(crate) async fn add_permission(&self, call: &Call, input: AddPermissionInput) -> Result<()> {
        let topic = self.topic_at(call, &input.topic_arn, "SNS:AddPermission")?;
        let AddPermissionInput { label, aws_account_id: accounts, action_name: actions, topic_arn: resource } = &input;
        if accounts.is_empty() || !accounts.iter().all(|account| is_account_id(account)) {
            return Err(no_principal());
        }
        let permission = Permission { label, accounts, service: "SNS", actions, resource };
        self.update(&topic, |topic, _| {
            let policy = permissions::add(topic.policy.text(), &permission, call.partition());
            topic.set("Policy", &policy.ok_or_else(|| errors::invalid("Statement already exists"))?)
        })
        .await
    }

    pub(crate) async fn remove_permission(&self, call: &Call, input: RemovePermissionInput) -> Result<()> {
        let topic = self.topic_at(call, &input.topic_arn, "SNS:RemovePermission")?;
        self.update(&topic, |topic, _| {
            if let Some(policy) = permissions::remove(&topic.policy, &input.label) {
                topic.policy = policy;
            }
            Ok(())
        })
        .await
    }

    pub(crate) async fn get_data_protection_policy(
        &self,
        call: &Call,
        input: GetDataProtectionPolicyInput,
    ) -> Result<GetDataProtectionPolicyResponse> {
        let topic = self.topic_at(call, &input.resource_arn, "SNS:GetDataProtectionPolicy")?;
        Ok(GetDataProtectionPolicyResponse { data_protection_policy: topic.data_protection_policy.clone() })
    }

    pub(crate) async fn put_data_protection_policy(
        &self,
        call: &Call,
        input: PutDataProtectionPolicyInput,
    ) -> Result<()> {
        let topic = self.topic_at(call, &input.resource_arn, "SNS:PutDataProtectionPolicy")?;
        self.update(&topic, |topic, _| topic.set_data_protection_policy(&input.data_protection_policy)).await
    }
}
