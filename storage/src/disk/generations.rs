//! Which database is the current one: `records/<generation>`, as `records/HEAD` names it.
//!
//! A new generation begins at each start, as a copy, because sled writes to whatever it opens, and a folder that turns
//! out to be damaged must stay as it was. One also begins when the log has grown far past its live records.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use super::database::Database;
use super::journal::{self, Journal};
use super::{Batch, Change, Disk, Visit, damaged};

const HEAD: &str = "HEAD";
const JOURNAL: &str = "JOURNAL";
/// A database is rewritten once it is larger than this many times its live records, plus `SLACK`.
const MOST_OVERHEAD: u64 = 6;
const SLACK: u64 = 8 << 20;

pub(crate) struct Generations {
    folder: PathBuf,
    head: File,
    generation: u64,
    database: Database,
    journal: Journal,
    /// How many batches the two hold together.
    saved: u64,
    /// The size on disk and the live bytes just after the last rewrite.
    rewritten: (u64, u64),
}

impl Generations {
    /// Gives every record to `visit`. If that or anything else fails, the folder is as it was.
    pub(crate) fn open(folder: &Path, visit: Visit<'_>) -> io::Result<Self> {
        let (current, batches) = read_head(folder)?;
        let (generation, copy) = (current + 1, path_of(folder, current + 1));
        let mut load = || {
            remove_all(&copy)?;
            if current > 0 {
                copy_folder(&path_of(folder, current), &copy)?;
            }
            // sled asserts things about its files.
            let database = catch_unwind(AssertUnwindSafe(|| recover(&copy, &folder.join(JOURNAL), visit)));
            let database = database.map_err(|_| damaged("its database cannot be read"))??;
            if database.tally.batches < batches {
                return Err(damaged(format!("it holds {} of its {batches} saved changes", database.tally.batches)));
            }
            Ok(database)
        };
        let database = load().inspect_err(|_| drop(remove_all(&copy)))?;
        let head = File::options().write(true).open(folder.join(HEAD))?;
        let saved = database.tally.batches;
        write_head(&head, generation, saved)?;
        // Only now does the current generation hold what the old journal did.
        let journal = Journal::create(folder.join(JOURNAL))?;
        let opened = Self { folder: folder.to_owned(), head, generation, database, journal, saved, rewritten: (0, 0) };
        opened.retire_others()?;
        Ok(opened)
    }

    fn retire_others(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.folder)? {
            let path = entry?.path();
            let generation = path.file_name().and_then(|name| name.to_str()?.parse::<u64>().ok());
            if generation.is_some_and(|other| other != self.generation) {
                remove_all(&path)?;
            }
        }
        Ok(())
    }

    /// Moves the journal's batches to the database, together with `last`.
    fn settle(&mut self, last: Batch) -> io::Result<()> {
        let mut all = journal::read(self.journal.path(), self.database.tally.batches)?;
        if all.number + 1 != last.number {
            return Err(damaged(format!("records/{JOURNAL} has lost changes")));
        }
        all.add(last);
        self.database.save(all)?;
        self.journal.clear()
    }

    fn rewrite_if_bloated(&mut self) -> io::Result<()> {
        let (size, live) = (self.database.size_on_disk()?, self.database.tally.bytes);
        // A rewrite that did not get under the bound must not be repeated at once.
        let has_changed = size > 2 * self.rewritten.0 || 2 * live < self.rewritten.1;
        if size > MOST_OVERHEAD * live + SLACK && has_changed {
            let next = path_of(&self.folder, self.generation + 1);
            self.database = self.database.rewrite(&next).inspect_err(|_| drop(remove_all(&next)))?;
            self.generation += 1;
            write_head(&self.head, self.generation, self.saved)?;
            self.retire_others()?;
            self.rewritten = (self.database.size_on_disk()?, live);
        }
        Ok(())
    }
}

impl Disk for Generations {
    fn save(&mut self, changes: Vec<Change<'_>>) -> io::Result<()> {
        // Before the changes, so that a rewrite's failure is never reported for changes that were saved.
        if self.journal.is_empty() {
            self.rewrite_if_bloated()?;
        }
        self.saved += 1;
        let records = changes.into_iter().map(|change| (change.name(), change.record)).collect();
        let batch = Batch { number: self.saved, records };
        if self.journal.has_room_for(&batch) {
            self.journal.append(&batch)?;
        } else {
            self.settle(batch)?;
        }
        write_head(&self.head, self.generation, self.saved)
    }
}

/// The database at `path`, brought up to date with the journal.
fn recover(path: &Path, journal: &Path, visit: Visit<'_>) -> io::Result<Database> {
    let mut database = Database::open(path)?;
    let missed = journal::read(journal, database.tally.batches)?;
    if missed.number > database.tally.batches {
        database.save(missed)?;
    }
    database.visit(visit)?;
    Ok(database)
}

fn path_of(folder: &Path, generation: u64) -> PathBuf {
    folder.join(generation.to_string())
}

/// One write of a fixed length, which the death of the process cannot tear.
fn write_head(head: &File, generation: u64, batches: u64) -> io::Result<()> {
    head.write_all_at(format!("{generation:020} {batches:020}\n").as_bytes(), 0)
}

/// The current generation, 0 if there is none yet, and the least number of batches that it and the journal hold.
fn read_head(folder: &Path) -> io::Result<(u64, u64)> {
    let path = folder.join(HEAD);
    let content = if path.exists() { fs::read(&path)? } else { Vec::new() };
    let has_generations = || Ok::<_, io::Error>(fs::read_dir(folder)?.flatten().any(|entry| entry.path() != path));
    if content.is_empty() && !has_generations()? {
        write_head(&File::create(path)?, 0, 0)?;
        return Ok((0, 0));
    }
    let text = String::from_utf8_lossy(&content);
    let numbers = text
        .trim()
        .split_once(' ')
        .and_then(|(first, second)| Some((first.parse::<u32>().ok()?.into(), second.parse().ok()?)));
    match numbers {
        Some((0, 0)) => Ok((0, 0)),
        Some((generation, batches)) if path_of(folder, generation).is_dir() => Ok((generation, batches)),
        _ => Err(damaged(format!("records/{HEAD} does not name a database that is there"))),
    }
}

fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy_folder(&entry.path(), &target)
        } else {
            fs::copy(entry.path(), target).map(drop)
        }?;
    }
    Ok(())
}

fn remove_all(path: &Path) -> io::Result<()> {
    if path.exists() { fs::remove_dir_all(path) } else { Ok(()) }
}
