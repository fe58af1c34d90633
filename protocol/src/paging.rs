//! Continuation tokens: cursors that survive creates and deletes, and are tied to the listing that made them.

use std::ops::Bound;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use growler_storage::{Key, Record, Snapshot};
use sha2::{Digest, Sha256};

const SEAL_LEN: usize = 8;
/// The AWS CLI would take a token that begins with a hyphen for an option.
const FIRST_LETTER: char = 't';

/// A token that this listing did not issue.
#[derive(Debug, PartialEq, Eq)]
pub struct BadToken;

pub struct Page<T> {
    pub items: Vec<T>,
    /// Absent on the last page.
    pub next: Option<String>,
}

/// Up to `size` of the records under `prefix` that `pick` accepts, from where `token` left off.
pub fn page<'a, R: Record, T>(
    snapshot: &'a Snapshot,
    prefix: &Key,
    token: Option<&str>,
    size: usize,
    mut pick: impl FnMut(&'a R) -> Option<T>,
) -> Result<Page<T>, BadToken> {
    let listing = [R::TABLE.as_bytes(), prefix.as_bytes()].concat();
    let after = token.map(|token| open(&listing, token)).transpose()?;
    let after = after.map(|rest| Key::from_bytes([prefix.as_bytes(), &rest].concat()));
    let found = snapshot.scan_from::<R>(prefix, after.as_ref().map_or(Bound::Unbounded, Bound::Excluded));
    let mut found = found.filter_map(|(key, record)| Some((key, pick(record)?)));

    let (keys, items): (Vec<&Key>, Vec<T>) = found.by_ref().take(size).unzip();
    let last = keys.last().filter(|_| found.next().is_some());
    Ok(Page { items, next: last.map(|key| seal(&listing, &key.as_bytes()[prefix.as_bytes().len()..])) })
}

/// As [`page`], for items that are not records. `resume` yields those after a cursor, or all, each with its own cursor.
pub fn page_of<C: AsRef<[u8]>, T, I: Iterator<Item = (C, T)>>(
    listing: &[u8],
    token: Option<&str>,
    size: usize,
    resume: impl FnOnce(Option<Vec<u8>>) -> I,
) -> Result<Page<T>, BadToken> {
    let mut rest = resume(token.map(|token| open(listing, token)).transpose()?);
    let (cursors, items): (Vec<C>, Vec<T>) = rest.by_ref().take(size).unzip();
    let last = cursors.last().filter(|_| rest.next().is_some());
    Ok(Page { items, next: last.map(|cursor| seal(listing, cursor.as_ref())) })
}

/// Makes a token of `cursor` that only [`open`] with the same `listing` takes.
pub fn seal(listing: &[u8], cursor: &[u8]) -> String {
    format!(
        "{FIRST_LETTER}{}",
        BASE64_URL_SAFE_NO_PAD.encode([&checksum(listing, cursor)[..SEAL_LEN], cursor].concat())
    )
}

pub fn open(listing: &[u8], token: &str) -> Result<Vec<u8>, BadToken> {
    let sealed =
        BASE64_URL_SAFE_NO_PAD.decode(token.strip_prefix(FIRST_LETTER).ok_or(BadToken)?).map_err(|_| BadToken)?;
    let (seal, cursor) = sealed.split_at_checked(SEAL_LEN).ok_or(BadToken)?;
    (*seal == checksum(listing, cursor)[..SEAL_LEN]).then(|| cursor.to_vec()).ok_or(BadToken)
}

fn checksum(listing: &[u8], cursor: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(Sha256::digest(listing)).chain_update(cursor).finalize().into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_token_opens_only_whole_and_in_its_own_listing(cursor: Vec<u8>, cut: prop::sample::Index) {
            let token = seal(b"tables", &cursor);
            prop_assert_eq!(open(b"tables", &token), Ok(cursor));
            prop_assert_eq!(open(b"table", &token), Err(BadToken));
            prop_assert_eq!(open(b"tables", &token[..cut.index(token.len())]), Err(BadToken));
        }
    }
}
