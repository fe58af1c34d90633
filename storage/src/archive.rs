//! All state as one tar file, which a server in any mode can load.
//!
//! Its entries are `FORMAT`; `CONTENTS`, which counts each table's records for people and tests; then for each service,
//! `<service>/blob-<n>` and `<service>/records-<n>.jsonl`, with each blob before the records that name it; then `CRC32`,
//! of the names and contents of all the others.

use std::io::{self, Read, Write};
use std::sync::Arc;

use serde_json::value::RawValue;
use tokio::runtime::Handle;

use crate::blob::context::{self, Numbering};
use crate::folder::FORMAT;
use crate::snapshot::SharedKey;
use crate::{ArchiveError, Blob, Key, Snapshot, Store};

const FIRST_ENTRY: &str = "FORMAT";
const CONTENTS: &str = "CONTENTS";
const LAST_ENTRY: &str = "CRC32";
/// A file of records ends at the first line that takes it past this size.
const BATCH_BYTES: usize = 1 << 20;
/// Far above a batch and its last record.
const MOST_BATCH_BYTES: u64 = 64 << 20;
const PIECE: usize = 256 << 10;

/// Every service's state at one moment.
pub struct Archive(pub(crate) Vec<(&'static str, Arc<Snapshot>)>);

impl Archive {
    /// Blocks.
    pub fn write(&self, out: impl Write) -> io::Result<()> {
        let mut writer = Writer { tar: tar::Builder::new(out), crc: crc32fast::Hasher::new() };
        writer.text(FIRST_ENTRY, format!("{FORMAT}\n").as_bytes())?;
        writer.text(CONTENTS, self.contents().concat().as_bytes())?;
        for (service, state) in &self.0 {
            writer.service(service, state)?;
        }
        writer.text(LAST_ENTRY, checksum_line(&writer.crc).as_bytes())?;
        writer.tar.into_inner()?.flush()
    }

    fn contents(&self) -> Vec<String> {
        let tables = self.0.iter().flat_map(|(service, state)| state.tables.iter().map(move |table| (service, table)));
        tables.map(|(service, (table, rows))| format!("{service} {table} {}\n", rows.len())).collect()
    }

    /// Blocks, on a thread that has a tokio runtime. Blobs go to their stores at once, and vanish again if the archive
    /// is dropped. A service that it lacks is empty.
    pub(crate) fn read(stores: &[(&'static str, Store)], input: impl Read) -> Result<Self, ArchiveError> {
        let mut loaders: Vec<_> = stores.iter().map(|(service, store)| Loader::new(service, store)).collect();
        let (mut tar, mut crc) = (tar::Archive::new(input), crc32fast::Hasher::new());
        // Raw, so that no long name or sparse file is expanded.
        for (index, entry) in tar.entries()?.raw(true).enumerate() {
            let mut entry = entry.map_err(|cause| if index == 0 { ArchiveError::Foreign } else { cause.into() })?;
            let (name, len) = (String::from_utf8_lossy(&entry.path_bytes()).into_owned(), entry.size());
            if index > 0 && name == LAST_ENTRY {
                let intact = read_whole(&mut entry, len)? == checksum_line(&crc).as_bytes();
                return intact
                    .then(|| Self(loaders.into_iter().map(Loader::finish).collect()))
                    .ok_or(ArchiveError::Checksum);
            }
            crc.update(name.as_bytes());
            let mut content = Summed(&mut entry, &mut crc);
            if index == 0 {
                check_format(&name, &read_whole(&mut content, len.min(16))?)?;
                continue;
            }
            let (service, file) = name.split_once('/').unwrap_or_default();
            let loader = loaders.iter_mut().find(|loader| loader.service == service);
            match loader {
                Some(loader) if file.starts_with("blob-") => loader.blob(&mut content, len)?,
                Some(loader) if file.starts_with("records-") => loader.records(&read_whole(&mut content, len)?)?,
                _ if name == CONTENTS => drop(read_whole(&mut content, len)?),
                _ => return Err(ArchiveError::Unknown(name)),
            }
        }
        Err(ArchiveError::CutShort)
    }
}

fn checksum_line(crc: &crc32fast::Hasher) -> String {
    format!("{:08x}\n", crc.clone().finalize())
}

fn check_format(name: &str, content: &[u8]) -> Result<(), ArchiveError> {
    match String::from_utf8_lossy(content).trim().parse() {
        Ok(FORMAT) if name == FIRST_ENTRY => Ok(()),
        Ok(found) if name == FIRST_ENTRY && found > FORMAT => Err(ArchiveError::Newer { found, known: FORMAT }),
        _ => Err(ArchiveError::Foreign),
    }
}

fn read_whole(content: &mut impl Read, len: u64) -> Result<Vec<u8>, ArchiveError> {
    if len > MOST_BATCH_BYTES {
        return Err(ArchiveError::Record(format!("a file of records exceeds {MOST_BATCH_BYTES} bytes")));
    }
    let mut bytes = Vec::new();
    content.take(len).read_to_end(&mut bytes)?;
    (bytes.len() as u64 == len).then_some(bytes).ok_or(ArchiveError::CutShort)
}

/// Adds what is read to a checksum.
struct Summed<'a, R>(R, &'a mut crc32fast::Hasher);

impl<R: Read> Read for Summed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.0.read(buffer)?;
        self.1.update(&buffer[..len]);
        Ok(len)
    }
}

struct Writer<W: Write> {
    tar: tar::Builder<W>,
    crc: crc32fast::Hasher,
}

impl<W: Write> Writer<W> {
    fn entry(&mut self, name: &str, len: u64, content: impl Read) -> io::Result<()> {
        let mut header = tar::Header::new_gnu();
        header.set_size(len);
        header.set_mode(0o600);
        self.crc.update(name.as_bytes());
        self.tar.append_data(&mut header, name, Summed(content, &mut self.crc))
    }

    fn text(&mut self, name: &str, content: &[u8]) -> io::Result<()> {
        self.entry(name, content.len() as u64, content)
    }

    fn service(&mut self, service: &str, state: &Snapshot) -> io::Result<()> {
        let mut rows =
            state.tables.iter().flat_map(|(table, rows)| rows.iter().map(move |row| (table, row))).peekable();
        let (mut numbering, mut blobs_written) = (Numbering::default(), 0);
        for batch in 0.. {
            let mut lines = Vec::new();
            while let Some((table, (key, record))) = rows.next_if(|_| lines.len() < BATCH_BYTES) {
                let record = RawValue::from_string(
                    String::from_utf8_lossy(&numbering.during(|| record.encode())?).into_owned(),
                )?;
                serde_json::to_writer(&mut lines, &(table, String::from_utf8_lossy(key.key().as_bytes()), record))?;
                lines.push(b'\n');
            }
            if lines.is_empty() {
                break;
            }
            for blob in &numbering.blobs()[blobs_written..] {
                self.entry(&format!("{service}/blob-{blobs_written}"), blob.len(), blob.reader()?)?;
                blobs_written += 1;
            }
            self.text(&format!("{service}/records-{batch}.jsonl"), &lines)?;
        }
        Ok(())
    }
}

/// One service's state, as it comes out of an archive.
struct Loader<'a> {
    service: &'static str,
    store: &'a Store,
    state: Snapshot,
    blobs: Vec<Blob>,
}

impl<'a> Loader<'a> {
    fn new(service: &'static str, store: &'a Store) -> Self {
        Self { service, store, state: Snapshot::empty(store.tables()), blobs: Vec::new() }
    }

    fn blob(&mut self, content: &mut impl Read, len: u64) -> Result<(), ArchiveError> {
        let (runtime, mut writer) = (Handle::current(), self.store.blob_writer(Some(len)));
        let mut piece = vec![0; usize::try_from(len).map_or(PIECE, |len| len.min(PIECE))];
        while let read @ 1.. = content.read(&mut piece)? {
            runtime.block_on(writer.write(&piece[..read]))?;
        }
        let blob = runtime.block_on(writer.finish())?;
        (blob.len() == len).then(|| self.blobs.push(blob)).ok_or(ArchiveError::CutShort)
    }

    fn records(&mut self, lines: &[u8]) -> Result<(), ArchiveError> {
        let Self { service, store, state, blobs } = self;
        context::restoring(blobs, || {
            for line in serde_json::Deserializer::from_slice(lines).into_iter::<(&str, String, &RawValue)>() {
                let (table, key, record) = line.map_err(|error| ArchiveError::Record(error.to_string()))?;
                let key = SharedKey::new(&Key::from_bytes(key.into_bytes()));
                state
                    .load(service, store.tables(), table, key, record.get().as_bytes())
                    .map_err(ArchiveError::Record)?;
            }
            Ok(())
        })
    }

    fn finish(self) -> (&'static str, Arc<Snapshot>) {
        (self.service, Arc::new(self.state))
    }
}
