//! One page of a listing, with keys rolled up at a delimiter.

use std::ops::Bound;

use growler_storage::Key;

pub struct Walk<'q> {
    pub bucket: &'q str,
    pub prefix: &'q str,
    /// Empty for none.
    pub delimiter: &'q str,
    /// The key or common prefix that the page comes after.
    pub marker: &'q str,
    pub limit: usize,
}

pub struct Page<'s, T> {
    pub items: Vec<T>,
    pub common_prefixes: Vec<&'s str>,
    /// The last key or common prefix, if more follow.
    pub next_marker: Option<&'s str>,
}

impl Walk<'_> {
    /// A bound just after everything that is stored under the marker's key.
    pub fn after_marker(&self) -> Key {
        Key::of([self.bucket, self.marker]).beyond()
    }

    /// Reads the items after `start`. `scan` gives those under a prefix from a bound on, each with its object key.
    /// A common prefix costs one seek, however many keys it holds.
    pub fn page<'s, T, I>(&self, start: Key, scan: impl Fn(&Key, Bound<&Key>) -> I) -> Page<'s, T>
    where
        I: Iterator<Item = (&'s str, T)>,
    {
        let under = |prefix| Key::of([self.bucket]).starting_with(prefix);
        let within = under(self.prefix);
        let mut page = Page { items: Vec::new(), common_prefixes: Vec::new(), next_marker: None };
        let (mut items, mut last) = (scan(&within, Bound::Excluded(&start)), None);
        while let Some((key, item)) = items.next() {
            let common = self.common_prefix(key);
            if let Some(common) = common {
                items = scan(&within, Bound::Excluded(&under(common).beyond()));
                if common <= self.marker {
                    continue;
                }
            }
            if page.items.len() + page.common_prefixes.len() == self.limit {
                page.next_marker = last;
                break;
            }
            last = common.or(Some(key));
            match common {
                Some(common) => page.common_prefixes.push(common),
                None => page.items.push(item),
            }
        }
        page
    }

    fn common_prefix<'s>(&self, key: &'s str) -> Option<&'s str> {
        if self.delimiter.is_empty() {
            return None;
        }
        let found = key.get(self.prefix.len()..)?.find(self.delimiter)?;
        key.get(..self.prefix.len() + found + self.delimiter.len())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn pages_show_each_key_and_common_prefix_once(
            keys in prop::collection::btree_set("[ab/\\x00\\x01é]{1,5}", 0..30),
            prefix in "[ab/]{0,1}",
            delimiter in "[b/\\x00]{0,2}",
            limit in 1..5_usize,
        ) {
            let table: BTreeMap<_, _> = keys.iter().map(|key| (Key::of(["bucket", key]), key.as_str())).collect();
            let scan = |within: &Key, start: Bound<&Key>| {
                let later = table.range((start, Bound::Unbounded));
                let found = later.filter(|(key, _)| key.as_bytes().starts_with(within.as_bytes()));
                found.map(|(_, key)| (*key, *key)).collect::<Vec<_>>().into_iter()
            };
            let (mut listed, mut marker) = (Vec::new(), Some(""));
            while let Some(after) = marker {
                let walk = Walk { bucket: "bucket", prefix: &prefix, delimiter: &delimiter, marker: after, limit };
                let page = walk.page(walk.after_marker(), scan);
                listed.extend(page.items.into_iter().chain(page.common_prefixes).collect::<BTreeSet<_>>());
                marker = page.next_marker;
            }
            let rests = keys.iter().filter_map(|key| key.strip_prefix(&prefix));
            let rolled_up = rests.map(|rest| match rest.split_once(&delimiter) {
                Some((folder, _)) if !delimiter.is_empty() => format!("{prefix}{folder}{delimiter}"),
                _ => format!("{prefix}{rest}"),
            });
            prop_assert_eq!(listed, Vec::from_iter(rolled_up.collect::<BTreeSet<_>>()));
        }
    }
}
