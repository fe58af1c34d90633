//! `Marker` and `MaxItems`.

use growler_protocol::paging::{self, BadToken, Page};
use growler_protocol::{Call, Error, Result};
use growler_storage::{Key, Record, Snapshot};

use crate::errors::validation;
use crate::index::{Item, Link};
use crate::records::Kind;
use crate::target::authorize_account;

const DEFAULT_SIZE: usize = 100;

#[derive(Clone, Copy)]
pub(super) struct Pager<'a> {
    marker: Option<&'a str>,
    size: usize,
}

fn bad_marker(_: BadToken) -> Error {
    validation("Invalid Marker.")
}

impl<'a> Pager<'a> {
    pub(super) fn new(marker: Option<&'a str>, max_items: Option<i32>) -> Self {
        Self { marker, size: max_items.and_then(|size| size.try_into().ok()).unwrap_or(DEFAULT_SIZE) }
    }

    /// Authorizes and makes a listing of the account's records of one kind.
    pub(super) fn of_kind<R: Item, T>(
        self,
        call: &Call,
        snapshot: &Snapshot,
        kind: Kind,
        path_prefix: Option<&str>,
        view: impl Fn(&R) -> T,
    ) -> Result<Page<T>> {
        authorize_account(call)?;
        let pick = |record: &R| record.header().is_under(path_prefix).then(|| view(record));
        self.scan(snapshot, &kind.all(call.account()), pick)
    }

    /// The records to which the links under `prefix` lead.
    pub(super) fn linked<'s, R: Item, T>(
        self,
        snapshot: &'s Snapshot,
        prefix: &Key,
        pick: impl Fn(&'s R) -> Option<T>,
    ) -> Result<Page<T>> {
        self.scan(snapshot, prefix, |link: &Link| pick(link.follow(snapshot)?))
    }

    fn scan<'s, R: Record, T>(
        self,
        snapshot: &'s Snapshot,
        prefix: &Key,
        pick: impl Fn(&'s R) -> Option<T>,
    ) -> Result<Page<T>> {
        paging::page(snapshot, prefix, self.marker, self.size, pick).map_err(bad_marker)
    }

    /// Pages a short list whose items come with ascending cursors.
    pub(super) fn sorted<T>(
        self,
        call: &Call,
        items: impl IntoIterator<Item = (impl AsRef<[u8]>, T)>,
    ) -> Result<Page<T>> {
        let resume = |after: Option<Vec<u8>>| {
            items.into_iter().skip_while(move |(cursor, _)| Some(cursor.as_ref()) <= after.as_deref())
        };
        paging::page_of(call.operation().as_bytes(), self.marker, self.size, resume).map_err(bad_marker)
    }
}
