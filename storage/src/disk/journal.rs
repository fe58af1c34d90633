//! The batches that the database has yet to take.
//!
//! sled's flush waits for the device, which surviving the death of the process does not need. An append here is one
//! system call, and sled gets many batches at once.
//!
//! An entry is the CRC-32 of its body, and that body as a field. A body is the batch's number, and then a name and a
//! record as fields for each change. A field is its length and its bytes, and an empty record is a removal. Numbers are
//! little-endian, of 64 bits but for the CRC.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::Batch;

const MOST_BYTES: usize = 512 << 10;

pub(super) struct Journal {
    path: PathBuf,
    file: File,
    len: usize,
}

impl Journal {
    /// An empty one, in place of any at `path`.
    pub(super) fn create(path: PathBuf) -> io::Result<Self> {
        Ok(Self { file: File::create(&path)?, path, len: 0 })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(super) fn clear(&mut self) -> io::Result<()> {
        self.len = 0;
        self.file.set_len(0)
    }

    pub(super) fn has_room_for(&self, batch: &Batch) -> bool {
        let sizes = batch.records.iter().map(|(name, record)| name.len() + record.as_ref().map_or(0, Vec::len));
        self.len + sizes.sum::<usize>() <= MOST_BYTES
    }

    pub(super) fn append(&mut self, batch: &Batch) -> io::Result<()> {
        let mut body = batch.number.to_le_bytes().to_vec();
        for (name, record) in &batch.records {
            push_field(&mut body, name);
            push_field(&mut body, record.as_deref().unwrap_or_default());
        }
        let mut entry = crc32fast::hash(&body).to_le_bytes().to_vec();
        push_field(&mut entry, &body);
        self.file.write_all_at(&entry, self.len as u64)?;
        self.len += entry.len();
        Ok(())
    }
}

/// The batches that follow number `after` without a gap, as one. A torn or damaged entry ends them.
pub(super) fn read(path: &Path, after: u64) -> io::Result<Batch> {
    let content = if path.exists() { fs::read(path)? } else { Vec::new() };
    let (mut rest, mut all) = (&content[..], Batch { number: after, ..Batch::default() });
    while let Some(batch) = take_entry(&mut rest) {
        if batch.number.checked_sub(1) == Some(all.number) {
            all.add(batch);
        }
    }
    Ok(all)
}

fn take_entry(rest: &mut &[u8]) -> Option<Batch> {
    let checksum = u32::from_le_bytes(take(rest)?);
    let body = &mut take_field(rest).filter(|body| crc32fast::hash(body) == checksum)?;
    let mut batch = Batch { number: u64::from_le_bytes(take(body)?), ..Batch::default() };
    while !body.is_empty() {
        let (name, record) = (take_field(body)?, take_field(body)?);
        batch.records.insert(name.to_vec(), (!record.is_empty()).then(|| record.to_vec()));
    }
    Some(batch)
}

fn push_field(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend((bytes.len() as u64).to_le_bytes());
    out.extend(bytes);
}

fn take_field<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = usize::try_from(u64::from_le_bytes(take(rest)?)).ok()?;
    rest.split_off(..len)
}

fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    rest.split_off(..N)?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_map, vec};
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_torn_journal_gives_the_whole_batches_that_the_database_lacks(
            all in vec(btree_map(vec(0..3u8, 1..3), prop::option::of(vec(any::<u8>(), 1..40)), 1..4), 1..8),
            after in 0..8u64,
            kept in 0..1000_usize,
        ) {
            let scratch = tempfile::tempdir().unwrap();
            let mut journal = Journal::create(scratch.path().join("journal")).unwrap();
            let mut wanted = Batch { number: after, ..Batch::default() };
            for (number, records) in (1..).zip(all) {
                let batch = Batch { number, records };
                journal.append(&batch).unwrap();
                if number > after && journal.len <= kept {
                    wanted.add(batch);
                }
            }
            // Past the end this adds zeros, as a file system may.
            journal.file.set_len(kept as u64).unwrap();
            prop_assert_eq!(read(journal.path(), after).unwrap(), wanted);
        }
    }

    #[test]
    fn nothing_follows_a_gap() {
        let scratch = tempfile::tempdir().unwrap();
        let mut journal = Journal::create(scratch.path().join("journal")).unwrap();
        for number in [3, 4, 6, 7] {
            journal.append(&Batch { number, ..Batch::default() }).unwrap();
        }
        assert_eq!([1, 2].map(|after| read(journal.path(), after).unwrap().number), [1, 4]);
    }
}
