//! Compaction: small files are merged and deletes applied, partition by partition.
//!
//! Every data file that any delete applies to is rewritten, so the commit can drop all the delete
//! files that the job saw. New files keep the sequence number of the snapshot that was read, so
//! equality deletes committed meanwhile still apply to them.

mod plan;
mod sort;

use std::collections::{HashMap, HashSet};
use std::num::NonZero;
use std::sync::atomic::{AtomicU64, Ordering};

use iceberg::spec::Operation;
use parking_lot::Mutex;

use self::plan::Task;
use self::sort::{SortKey, Sorter};
use crate::data::{Columns, Deletes, Layout, RollingWriter, Scan};
use crate::manifest::{Change, Contents, LiveFile, NewFile};
use crate::session::{Scratch, Session};
use crate::{Error, Metadata, Result};

/// How often the work is redone because a writer changed the files that it read.
const REWRITE_ATTEMPTS: usize = 5;
/// Each worker holds one row group in memory, so their number is capped whatever the machine.
const MAX_WORKERS: usize = 3;

/// How to compact.
#[derive(Clone, Copy, Debug)]
pub struct Compaction {
    /// The size that files are merged toward.
    pub target_file_bytes: u64,
    /// How rows are ordered.
    pub strategy: Strategy,
}

/// How a compacted partition's rows are ordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// `Sort` if the table has a sort order, otherwise `Binpack`.
    Auto,
    /// As they were written.
    Binpack,
    /// By the table's sort order.
    Sort,
    /// Along a Z-order curve through the sort order's fields.
    ZOrder,
}

/// What a compaction did. All zeroes means that nothing was committed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Compacted {
    /// Data files replaced.
    pub data_files_removed: usize,
    /// Delete files and deletion vectors dropped.
    pub delete_files_removed: usize,
    /// Data files written.
    pub data_files_added: usize,
}

/// How far a running compaction has come.
#[derive(Debug, Default)]
pub struct Progress {
    done: AtomicU64,
    total: AtomicU64,
}

impl Progress {
    /// The bytes of input rewritten so far, and those planned.
    pub fn bytes(&self) -> (u64, u64) {
        (self.done.load(Ordering::Relaxed), self.total.load(Ordering::Relaxed))
    }
}

pub(crate) fn compact(session: &Session, settings: Compaction, progress: &Progress) -> Result<Compacted> {
    for _ in 0..REWRITE_ATTEMPTS {
        let Some(base) = session.load()? else { return Ok(Compacted::default()) };
        let Some(snapshot) = base.iceberg().current_snapshot() else { return Ok(Compacted::default()) };
        let contents = Contents::current(session, &base)?;
        let job = Job::new(session, &base, &contents, settings, progress)?;

        let tasks = job.plan(contents.data_files());
        let mut removed: HashSet<_> = tasks.iter().flat_map(|task| &task.files).map(|file| file.id()).collect();
        let data_files_removed = removed.len();
        removed.extend(contents.files().filter(|file| !file.is_data()).map(LiveFile::id));
        if removed.is_empty() {
            return Ok(Compacted::default());
        }
        let added = job.merge_leftovers(job.run(&tasks)?)?;
        let done = Compacted {
            data_files_removed,
            delete_files_removed: removed.len() - data_files_removed,
            data_files_added: added.len(),
        };
        let change = Change {
            operation: Operation::Replace,
            added,
            removed,
            data_sequence_number: Some(snapshot.sequence_number()),
        };
        if job.commit(&change, &contents)? {
            return Ok(done);
        }
    }
    Err(Error::conflict(format!("Writers changed the files being compacted, {REWRITE_ATTEMPTS} times in a row.")))
}

/// One attempt, on one snapshot.
struct Job<'a> {
    session: &'a Session,
    base: &'a Metadata,
    progress: &'a Progress,
    target_bytes: u64,
    workers: usize,
    layout: Layout,
    sort_key: Option<SortKey>,
    deletes: Deletes,
    scratch: Scratch,
}

impl<'a> Job<'a> {
    fn new(
        session: &'a Session,
        base: &'a Metadata,
        contents: &Contents,
        settings: Compaction,
        progress: &'a Progress,
    ) -> Result<Self> {
        let table = base.iceberg();
        let mut fields = base.stored_columns()?;
        if let Some(name) = base.fixed_column() {
            return Err(Error::unsupported(format!(
                "The column {name} has the type fixed, which compaction does not support."
            )));
        }
        if base.format_version() >= 3 {
            fields.extend(Scan::lineage_columns());
        }
        let mut layout = Layout::new(Columns::new(fields)?, table.properties())?;
        if let Some(codec) = layout.refused_codec() {
            return Err(Error::unsupported(format!(
                "The table is compressed with {codec}, which compaction does not support."
            )));
        }
        let sort_key = SortKey::new(settings.strategy, table.default_sort_order())?;
        layout.sort_order_id = sort_key.as_ref().map_or(0, SortKey::sort_order_id);
        Ok(Self {
            session,
            base,
            progress,
            target_bytes: settings.target_file_bytes,
            workers: std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_WORKERS),
            layout,
            sort_key,
            deletes: Deletes::load(session, base, contents.files())?,
            scratch: Scratch::new(session),
        })
    }

    /// A sort needs all of its partition, so only `binpack` shares one among workers.
    fn plan<'f>(&self, files: Vec<&'f LiveFile>) -> Vec<Task<'f>> {
        let lanes = if self.sort_key.is_some() { 1 } else { self.workers };
        plan::tasks(files, self.target_bytes, lanes, |file| self.deletes.apply_to(file))
    }

    /// Workers that shared a partition each leave a last, small file, which a second run would merge.
    fn merge_leftovers(&self, mut added: Vec<NewFile>) -> Result<Vec<NewFile>> {
        let leftovers = plan::tasks(added.iter().map(|new| &new.file).collect(), self.target_bytes, 1, |_| false);
        let merged = self.run(&leftovers)?;
        let replaced: HashSet<_> =
            leftovers.iter().flat_map(|task| &task.files).map(|file| file.path.clone()).collect();
        for path in &replaced {
            self.scratch.discard(path);
        }
        added.retain(|new| !replaced.contains(&new.file.path));
        added.extend(merged);
        Ok(added)
    }

    fn run(&self, tasks: &[Task]) -> Result<Vec<NewFile>> {
        self.progress
            .total
            .fetch_add(tasks.iter().flat_map(|task| &task.files).map(|file| file.bytes).sum(), Ordering::Relaxed);
        let queue = Mutex::new(tasks.iter());
        let next_task = || queue.lock().next();
        let work = || {
            let written = std::iter::from_fn(next_task).map(|task| self.rewrite(task)).collect::<Result<Vec<_>>>();
            written.inspect_err(|_| *queue.lock() = [].iter())
        };
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..self.workers.min(tasks.len())).map(|_| scope.spawn(work)).collect();
            let mut added = Vec::new();
            for worker in workers {
                added.extend(
                    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?.into_iter().flatten(),
                );
            }
            Ok(added)
        })
    }

    fn rewrite(&self, task: &Task) -> Result<Vec<NewFile>> {
        let mut scan = Scan::new(self.session, self.base, &self.deletes, task.partition, &self.layout.columns)?;
        scan.strict_codecs = true;
        let mut writer =
            RollingWriter::new(self.session, &self.scratch, &self.layout, task.partition, self.target_bytes);
        let mut sorter =
            self.sort_key.as_ref().map(|key| Sorter::new(self.session, &self.layout, key, self.target_bytes));
        for file in &task.files {
            for batch in scan.rows(file)? {
                match &mut sorter {
                    Some(sorter) => sorter.push(batch?)?,
                    None => writer.write(&batch?)?,
                }
            }
            self.progress.done.fetch_add(file.bytes, Ordering::Relaxed);
        }
        if let Some(sorter) = sorter {
            sorter.drain(|batch| writer.write(batch))?;
        }
        writer.finish()
    }

    /// Commits on whatever is current by now. `false` if the work no longer holds and must be redone.
    fn commit(&self, change: &Change, planned: &Contents) -> Result<bool> {
        let mut latest = None;
        self.session.retry(|current| {
            let contents = latest.as_ref().unwrap_or(planned).refreshed(self.session, current)?;
            if !self.still_holds(change, planned, current, &contents)? {
                return Ok(Some(false));
            }
            let landed = change.commit(self.session, current, &contents, &self.scratch)?;
            latest = Some(contents);
            Ok(landed.then_some(true))
        })
    }

    /// Whether committing `change` on `current` would leave exactly the rows that `current` has.
    fn still_holds(
        &self,
        change: &Change,
        planned: &Contents,
        current: &Metadata,
        contents: &Contents,
    ) -> Result<bool> {
        let identity = |metadata: &Metadata| {
            (metadata.format_version(), metadata.iceberg().uuid(), metadata.iceberg().current_schema_id())
        };
        let read_at = change.data_sequence_number.unwrap_or_default();
        if identity(current) != identity(self.base) || current.iceberg().last_sequence_number() < read_at {
            return Ok(false);
        }
        let lineage = |file: &LiveFile| (file.sequence_number, file.first_row_id);
        let before: HashMap<_, _> = planned.files().map(|file| (file.id(), lineage(file))).collect();
        let (kept, new): (Vec<_>, Vec<_>) =
            contents.files().partition(|file| before.get(&file.id()) == Some(&lineage(file)));
        let replaced: Vec<_> = kept.into_iter().filter(|file| change.removed.contains(&file.id())).collect();
        if replaced.len() != change.removed.len() {
            return Ok(false);
        }
        // A new file with an old number, as after a rollback, may be subject to the deletes being dropped.
        let drops_deletes = replaced.iter().any(|file| !file.is_data());
        if new.iter().any(|file| file.sequence_number <= read_at && (drops_deletes || !file.is_data())) {
            return Ok(false);
        }
        // New position deletes name files, and would miss their rows' new home.
        let replaced_data = || replaced.iter().copied().filter(|file| file.is_data());
        let new_deletes = Deletes::load(
            self.session,
            current,
            replaced_data().chain(new.into_iter().filter(|file| !file.is_data())),
        )?;
        Ok(replaced_data().all(|file| new_deletes.positions(file).is_none()))
    }
}
