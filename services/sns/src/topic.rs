//! A topic's record, and how a call names one.

use std::collections::BTreeMap;
use std::sync::Arc;

use growler_policy::Policy;
use growler_protocol::{Arn, Call, Facts, Result, is_account_id, paging, partition_of};
use growler_storage::{Key, Record, Snapshot};
use serde::{Deserialize, Serialize};

use crate::{Sns, errors};

const PAGE_SIZE: usize = 100;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Topic {
    pub(crate) account: String,
    pub(crate) region: String,
    pub(crate) name: String,
    pub(crate) policy: Policy,
    /// Those that have been set, checked and as they are shown.
    pub(crate) attributes: BTreeMap<String, String>,
    pub(crate) data_protection_policy: Option<String>,
    pub(crate) tags: BTreeMap<String, String>,
    /// How many messages a FIFO topic has numbered.
    pub(crate) published: u64,
}

impl Record for Topic {
    const TABLE: &'static str = "topics";
}

impl Topic {
    pub(crate) fn id(&self) -> TopicId<'_> {
        TopicId { account: &self.account, region: &self.region, name: &self.name }
    }

    /// Its own key, and the prefix of everything that is stored for it.
    pub(crate) fn key(&self) -> Key {
        self.id().key()
    }

    pub(crate) fn arn(&self) -> String {
        self.id().arn()
    }

    pub(crate) fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.get(name).map(String::as_str)
    }

    pub(crate) fn is_fifo(&self) -> bool {
        self.attributes.contains_key("FifoTopic")
    }

    /// This topic as `snapshot` has it.
    pub(crate) fn current(&self, snapshot: &Snapshot) -> Result<Arc<Self>> {
        self.id().find(snapshot).ok_or_else(errors::no_topic)
    }
}

/// Names a topic that may not exist.
#[derive(Clone, Copy)]
pub(crate) struct TopicId<'a> {
    pub(crate) account: &'a str,
    pub(crate) region: &'a str,
    pub(crate) name: &'a str,
}

impl<'a> TopicId<'a> {
    /// Reads the ARN in `parameter`. A signed call reaches only its own region; a link in a message has none.
    pub(crate) fn parse(call: &Call, parameter: &str, text: &'a str) -> Result<Self> {
        let parts = text.split(':').count();
        if parts < 6 {
            return Err(errors::invalid_because(
                parameter,
                format_args!("An ARN must have at least 6 elements, not {parts}"),
            ));
        }
        let id = Arn::parse(text).and_then(Self::from_arn);
        id.filter(|id| call.credential().is_none() || id.region == call.region())
            .ok_or_else(|| errors::invalid(parameter))
    }

    pub(crate) fn from_arn(arn: Arn<'a>) -> Option<Self> {
        let ours = arn.service == "sns" && arn.partition == partition_of(arn.region) && is_account_id(arn.account);
        ours.then_some(Self { account: arn.account, region: arn.region, name: arn.resource })
    }

    pub(crate) fn key(self) -> Key {
        Key::of([self.account, self.region, self.name])
    }

    pub(crate) fn arn(self) -> String {
        Arn::regional("sns", self.region, self.account, self.name).to_string()
    }

    pub(crate) fn find(self, snapshot: &Snapshot) -> Option<Arc<Topic>> {
        snapshot.get_shared(&self.key())
    }
}

impl Sns {
    /// The topic that `TopicArn` names, if the caller may do `action` to it.
    pub(crate) fn topic_at(&self, call: &Call, arn: &str, action: &str) -> Result<Arc<Topic>> {
        self.authorize(call, TopicId::parse(call, "TopicArn", arn)?, action, |_| ())?.ok_or_else(errors::no_topic)
    }

    /// Returns the topic if it exists. A denial comes first, so that it does not tell.
    pub(crate) fn authorize(
        &self,
        call: &Call,
        id: TopicId<'_>,
        action: &str,
        describe: impl Fn(&mut Facts),
    ) -> Result<Option<Arc<Topic>>> {
        let topic = id.find(&self.store.read());
        call.authorize(action, &id.arn(), |facts| {
            if let Some(topic) = &topic {
                facts.policy("topic policy", Some(&topic.policy)).tags("aws:ResourceTag", &topic.tags);
            }
            describe(facts);
        })
        .map_err(errors::denied)?;
        Ok(topic)
    }

    /// For an action that names no topic.
    pub(crate) fn authorize_account(&self, call: &Call, action: &str) -> Result<()> {
        call.authorize(action, &call.arn("sns", "*"), |_| ()).map_err(errors::denied)
    }

    /// Changes the record of `topic`, which `change` may check against the rest of the store.
    pub(crate) async fn update(
        &self,
        topic: &Topic,
        change: impl FnOnce(&mut Topic, &Snapshot) -> Result<()>,
    ) -> Result<()> {
        self.store
            .write(|transaction| {
                let mut topic = Arc::unwrap_or_clone(topic.current(transaction)?);
                change(&mut topic, transaction)?;
                transaction.put(&topic.key(), topic);
                Ok(())
            })
            .await
    }
}

/// One page of any of SNS's listings.
pub(crate) fn page<'a, R: Record, T>(
    snapshot: &'a Snapshot,
    prefix: &Key,
    token: Option<&str>,
    pick: impl FnMut(&'a R) -> Option<T>,
) -> Result<paging::Page<T>> {
    let token = token.filter(|token| !token.is_empty());
    paging::page(snapshot, prefix, token, PAGE_SIZE, pick).map_err(|_| errors::invalid("NextToken"))
}
