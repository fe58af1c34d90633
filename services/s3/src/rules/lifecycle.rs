//! When a bucket's lifecycle rules remove things.

use growler_protocol::Timestamp;

use crate::records::{LifecycleRule, Object, Stamp, Upload, Version};

const DAY: i64 = 86_400;

/// S3 adds the days, then rounds up to midnight UTC.
pub fn midnight_after(start: Timestamp, days: i32) -> Timestamp {
    Timestamp::from_seconds((start.seconds().div_euclid(DAY) + i64::from(days) + 1) * DAY)
}

pub fn is_midnight(time: Timestamp) -> bool {
    time.millis() % (DAY * 1000) == 0
}

impl LifecycleRule {
    fn covers(&self, version: Version<'_>) -> bool {
        let size = version.object().map_or(0, Object::size);
        let has_tag =
            |(key, value)| version.object().is_some_and(|object| object.attributes.tags.get(key) == Some(value));
        version.stamp().key.starts_with(&self.prefix)
            && self.tags.iter().all(has_tag)
            && self.larger_than.is_none_or(|bound| size > bound)
            && self.smaller_than.is_none_or(|bound| size < bound)
    }

    fn expiry(&self, stamp: &Stamp) -> Option<Timestamp> {
        self.expiry_date.or_else(|| Some(midnight_after(stamp.modified, self.expiry_days?)))
    }
}

/// When a current object expires, and the id of the rule that says so.
pub fn expiry<'r>(rules: &'r [LifecycleRule], object: &Object) -> Option<(Timestamp, &'r str)> {
    let covering = rules.iter().filter(|rule| rule.covers(Version::Object(object)));
    covering.filter_map(|rule| Some((rule.expiry(&object.stamp)?, rule.id.as_str()))).min()
}

/// When an upload is aborted, and the id of the rule that says so.
pub fn abort_time<'r>(rules: &'r [LifecycleRule], upload: &Upload) -> Option<(Timestamp, &'r str)> {
    let covering = rules.iter().filter(|rule| upload.key.starts_with(&rule.prefix));
    covering.filter_map(|rule| Some((midnight_after(upload.initiated, rule.abort_days?), rule.id.as_str()))).min()
}

/// What is due for one key.
#[derive(Default)]
pub struct Due {
    pub current_expires: bool,
    /// The versions to remove for good.
    pub removals: Vec<Stamp>,
}

impl Due {
    /// `versions` are all those of the key, the newest first.
    pub fn of(rules: &[LifecycleRule], versions: &[Version<'_>], now: Timestamp) -> Self {
        let mut due = Self::default();
        for (newer_noncurrent, pair) in versions.windows(2).enumerate() {
            let (successor, version) = (pair[0], pair[1]);
            let is_old = |days| midnight_after(successor.stamp().modified, days) <= now;
            let removes = |rule: &LifecycleRule| {
                rule.noncurrent_days.is_some_and(is_old)
                    && newer_noncurrent >= rule.noncurrent_kept
                    && rule.covers(version)
            };
            let is_locked = version
                .object()
                .is_some_and(|object| super::lock::check_removal(&object.attributes, false, now).is_err());
            if !is_locked && rules.iter().any(removes) {
                due.removals.push(version.stamp().clone());
            }
        }
        match versions.first() {
            Some(Version::Object(object)) => {
                due.current_expires = expiry(rules, object).is_some_and(|(time, _)| time <= now);
            }
            Some(&marker) if due.removals.len() + 1 == versions.len() => {
                let removes = |rule: &LifecycleRule| {
                    rule.removes_lone_markers || rule.expiry(marker.stamp()).is_some_and(|time| time <= now)
                };
                if rules.iter().any(|rule| rule.covers(marker) && removes(rule)) {
                    due.removals.push(marker.stamp().clone());
                }
            }
            _ => {}
        }
        due
    }

    pub fn is_nothing(&self) -> bool {
        !self.current_expires && self.removals.is_empty()
    }
}
