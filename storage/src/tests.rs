use std::collections::BTreeMap;
use std::io;
use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use growler_testkit::Damage;
use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use crate::disk::{Change, Disk, Generations};
use crate::{Blob, Key, Mode, OpenError, Plan, Record, Storage, StorageError, Store, Table, Transaction};

#[derive(Serialize, Deserialize)]
struct Note(Blob);

impl Record for Note {
    const TABLE: &'static str = "notes";
}

fn plans(mode: Mode) -> Vec<Plan> {
    vec![Plan { service: "test", tables: vec![Table::of::<Note>()], mode, flush_interval: Duration::from_hours(1) }]
}

fn open(path: &Path, mode: Mode) -> (Storage, Store) {
    let storage = Storage::open(path, plans(mode)).unwrap();
    let store = storage.store("test");
    (storage, store)
}

async fn change<T>(store: &Store, change: impl FnOnce(&mut Transaction) -> T) -> Result<T, StorageError> {
    store.write(|tx| Ok(change(tx))).await
}

async fn put(store: &Store, name: &str, content: Vec<u8>) -> Result<(), StorageError> {
    let blob = store.put_blob(content.into()).await?;
    change(store, |tx| tx.put(&Key::of([name]), Note(blob))).await
}

async fn contents(store: &Store) -> BTreeMap<Key, Bytes> {
    let mut found = BTreeMap::new();
    for (key, note) in store.read().scan::<Note>(&Key::ALL) {
        found.insert(key.clone(), note.0.read(0..u64::MAX).await.unwrap());
    }
    found
}

fn blob_files(path: &Path) -> usize {
    std::fs::read_dir(path.join("blobs/test")).map_or(0, Iterator::count)
}

#[tokio::test]
async fn memory_mode_makes_no_folder() {
    let scratch = tempfile::tempdir().unwrap();
    let (_storage, store) = open(&scratch.path().join("data"), Mode::Memory);
    put(&store, "a", vec![1; 1 << 20]).await.unwrap();
    assert!(!scratch.path().join("data").exists());
}

#[tokio::test]
async fn a_refused_transaction_changes_nothing() {
    let store = Store::in_memory(vec![Table::of::<Note>()]);
    put(&store, "a", vec![1]).await.unwrap();
    let refused = store.write(|tx| {
        tx.remove_all::<Note>(&Key::ALL);
        Err::<(), _>(StorageError::new("no"))
    });
    assert!(refused.await.is_err());
    assert_eq!(contents(&store).await.len(), 1);
}

#[tokio::test]
async fn a_file_outlives_its_record_until_saved_and_unread() {
    let scratch = tempfile::tempdir().unwrap();
    let (storage, store) = open(scratch.path(), Mode::Persistent);
    put(&store, "a", vec![1; 2000]).await.unwrap();
    let reader = store.read();
    put(&store, "a", vec![2; 2000]).await.unwrap();
    assert_eq!(blob_files(scratch.path()), 2);
    drop(reader);
    assert_eq!(blob_files(scratch.path()), 1);
    drop(storage);

    let (_storage, store) = open(scratch.path(), Mode::Hybrid);
    put(&store, "a", vec![3; 2000]).await.unwrap();
    assert_eq!(blob_files(scratch.path()), 2, "the disk still names the older one");
}

struct Failing(Generations, Arc<AtomicBool>);

impl Disk for Failing {
    fn save(&mut self, changes: Vec<Change<'_>>) -> io::Result<()> {
        if self.1.load(Ordering::SeqCst) { Err(io::ErrorKind::StorageFull.into()) } else { self.0.save(changes) }
    }
}

#[tokio::test]
async fn a_write_that_is_not_saved_is_never_read() {
    let (scratch, full) = (tempfile::tempdir().unwrap(), Arc::new(AtomicBool::new(false)));
    let disk = |disk| Box::new(Failing(disk, full.clone())) as Box<dyn Disk>;
    let storage = Storage::open_with(scratch.path(), plans(Mode::Persistent), disk).unwrap();
    let store = storage.store("test");
    put(&store, "kept", vec![1]).await.unwrap();
    full.store(true, Ordering::SeqCst);
    assert!(put(&store, "lost", vec![2]).await.is_err());
    assert_eq!(contents(&store).await.into_keys().collect::<Vec<_>>(), [Key::of(["kept"])]);
    assert!(storage.fault().is_some());
}

#[test]
fn a_folder_that_is_not_ours_to_use_is_refused() {
    let scratch = tempfile::tempdir().unwrap();
    let refusal = || Storage::open(scratch.path(), plans(Mode::Hybrid)).err().unwrap();
    let first = open(scratch.path(), Mode::Persistent);
    assert!(matches!(refusal(), OpenError::InUse(_)));
    drop(first);
    std::fs::write(scratch.path().join("FORMAT"), "2\n").unwrap();
    assert!(matches!(refusal(), OpenError::Newer { found: 2, .. }));
    std::fs::write(scratch.path().join("FORMAT"), "").unwrap();
    assert!(matches!(refusal(), OpenError::Damaged { .. }));
    std::fs::remove_file(scratch.path().join("FORMAT")).unwrap();
    assert!(matches!(refusal(), OpenError::Foreign { .. }));
}

#[derive(Clone, Debug)]
enum Step {
    Put(u8, usize),
    Copy(u8, u8),
    Remove(u8),
    Reset,
    Restart(bool),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let name = || 0..5u8;
    let step = prop_oneof![
        6 => (name(), prop::sample::select(vec![0, 10, 1025, 600_000])).prop_map(|(name, len)| Step::Put(name, len)),
        3 => (name(), name()).prop_map(|(from, to)| Step::Copy(from, to)),
        3 => name().prop_map(Step::Remove),
        1 => Just(Step::Reset),
        2 => any::<bool>().prop_map(Step::Restart),
    ];
    prop::collection::vec(step, 1..25)
}

async fn follow(steps: Vec<Step>) {
    let scratch = tempfile::tempdir().unwrap();
    let (mut storage, mut store) = open(scratch.path(), Mode::Persistent);
    let mut model = BTreeMap::<Key, Bytes>::new();
    let key = |name: u8| Key::of([&name.to_string()]);
    for (round, step) in (0..).zip(steps.into_iter().chain([Step::Restart(true)])) {
        match step {
            Step::Put(name, len) => {
                put(&store, &name.to_string(), vec![round; len]).await.unwrap();
                model.insert(key(name), vec![round; len].into());
            }
            Step::Copy(from, to) => {
                let Some(note) = store.read().get_shared::<Note>(&key(from)) else { continue };
                change(&store, |tx| tx.put(&key(to), Note(note.0.clone()))).await.unwrap();
                model.insert(key(to), model[&key(from)].clone());
            }
            Step::Remove(name) => {
                change(&store, |tx| tx.remove::<Note>(&key(name))).await.unwrap();
                model.remove(&key(name));
            }
            Step::Reset => {
                storage.reset().await.unwrap();
                model.clear();
            }
            Step::Restart(durable) => {
                drop((storage, store));
                (storage, store) = open(scratch.path(), if durable { Mode::Persistent } else { Mode::Hybrid });
            }
        }
        assert_eq!(contents(&store).await, model);
    }
    let distinct: std::collections::BTreeSet<_> = model.values().filter(|content| content.len() > 1024).collect();
    assert_eq!(blob_files(scratch.path()), distinct.len());
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn a_store_agrees_with_a_map_across_restarts(steps in steps()) {
        tokio::runtime::Runtime::new().unwrap().block_on(follow(steps));
    }
}

proptest! {
    #[test]
    fn keys_sort_as_their_parts(left in ["[\0\u{1}\u{2}aé]{0,3}"; 2], right in ["[\0\u{1}\u{2}aé]{0,3}"; 2]) {
        let key = |parts: &[String; 2]| Key::of([&parts[0], &parts[1]]);
        prop_assert_eq!(key(&left).cmp(&key(&right)), left.cmp(&right));
    }

    #[test]
    fn a_scan_is_a_filter(names in prop::collection::btree_set("[\0ab]{0,4}", 0..80), start in "[\0ab]{0,2}", after in "[\0ab]{0,3}") {
        let store = Store::in_memory(vec![Table::of::<Note>()]);
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        for name in &names {
            runtime.block_on(put(&store, name, Vec::new())).unwrap();
        }
        let wanted = names.iter().filter(|name| name.starts_with(&start) && **name > after);
        let mut wanted: Vec<Key> = wanted.map(|name| Key::of([name])).collect();
        let (snapshot, prefix, after) = (store.read(), Key::ALL.starting_with(&start), Key::of([&after]));
        let scan = || snapshot.scan_from::<Note>(&prefix, Bound::Excluded(&after)).map(|(key, _)| key.clone());
        prop_assert_eq!(&scan().collect::<Vec<_>>(), &wanted);
        wanted.reverse();
        prop_assert_eq!(scan().rev().collect::<Vec<_>>(), wanted);
    }
}

fn files(folder: &Path) -> BTreeMap<std::path::PathBuf, Vec<u8>> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(
            |path| if path.is_dir() { files(&path) } else { [(path.clone(), std::fs::read(path).unwrap())].into() },
        )
        .collect()
}

/// A store of small and large notes, one of them shared.
async fn fill(store: &Store) -> BTreeMap<Key, Bytes> {
    for number in 0..60u8 {
        put(store, &format!("note\0{}", number % 40), vec![number; if number == 39 { 3000 } else { 300 }])
            .await
            .unwrap();
    }
    let shared = store.read().get::<Note>(&Key::of(["note\x0039"])).unwrap().0.clone();
    change(store, |tx| tx.put(&Key::of(["copy"]), Note(shared))).await.unwrap();
    contents(store).await
}

async fn load(storage: &Arc<Storage>, bytes: Vec<u8>) -> Result<(), crate::ArchiveError> {
    let reader = storage.clone();
    let archive = tokio::task::spawn_blocking(move || reader.read_archive(&bytes[..])).await.unwrap()?;
    Ok(storage.restore(archive).await?)
}

#[tokio::test]
async fn an_archive_moves_between_modes_and_keeps_blobs_shared() {
    let scratch = tempfile::tempdir().unwrap();
    let (source, store) = open(scratch.path(), Mode::Memory);
    let (wanted, mut bytes) = (fill(&store).await, Vec::new());
    source.archive().write(&mut bytes).unwrap();

    let (target, store) = open(scratch.path(), Mode::Hybrid);
    put(&store, "replaced", vec![0; 2000]).await.unwrap();
    load(&Arc::new(target), bytes).await.unwrap();
    let (_reopened, store) = open(scratch.path(), Mode::Persistent);
    assert_eq!((contents(&store).await, blob_files(scratch.path())), (wanted, 1));
}

#[tokio::test]
async fn endless_overwrites_do_not_grow_the_folder() {
    let scratch = tempfile::tempdir().unwrap();
    let (_storage, store) = open(scratch.path(), Mode::Persistent);
    let blob = store.put_blob(vec![7; 1000].into()).await.unwrap();
    for _ in 0..200 {
        let overwrite =
            |tx: &mut Transaction| (0..200).for_each(|name| tx.put(&Key::ALL.and_number(name), Note(blob.clone())));
        change(&store, overwrite).await.unwrap();
    }
    let size: usize = files(scratch.path()).values().map(Vec::len).sum();
    assert!(size < 16 << 20, "{size} bytes hold 270 kB, written 200 times");
}

#[tokio::test]
async fn a_journal_that_the_database_has_taken_undoes_nothing() {
    let scratch = tempfile::tempdir().unwrap();
    let (path, (storage, store)) = (scratch.path().join("records/JOURNAL"), open(scratch.path(), Mode::Persistent));
    put(&store, "note", vec![1]).await.unwrap();
    let (journal, blob) = (std::fs::read(&path).unwrap(), store.put_blob(vec![2; 1000].into()).await.unwrap());
    let names = (0..1000).map(|name| Key::ALL.and_number(name)).chain([Key::of(["note"])]);
    change(&store, |tx| names.for_each(|name| tx.put(&name, Note(blob.clone())))).await.unwrap();
    let wanted = contents(&store).await;
    drop((storage, store));

    // As after a crash between the database's flush and the emptying of the journal.
    assert_eq!(std::fs::metadata(&path).unwrap().len(), 0);
    std::fs::write(&path, journal).unwrap();
    assert_eq!(contents(&open(scratch.path(), Mode::Persistent).1).await, wanted);
}

/// Most of a tar file or of sled's is padding, so the damage begins at some byte that is not.
/// With no damage, the bytes end there.
fn harmed(bytes: &[u8], place: prop::sample::Index, damage: Option<&Damage>) -> Vec<u8> {
    let used: Vec<usize> = (0..bytes.len()).filter(|at| bytes[*at] != 0).collect();
    let (before, rest) = bytes.split_at(*place.get(&used));
    let (hit, after) = rest.split_at(rest.len().min(16));
    damage.map_or_else(|| before.to_vec(), |damage| [before, &damage.to_bytes(hit), after].concat())
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn a_harmed_archive_loads_whole_or_changes_nothing(place: prop::sample::Index, damage: Option<Damage>) {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let scratch = tempfile::tempdir().unwrap();
            let (source, store) = open(scratch.path(), Mode::Memory);
            let (wanted, mut bytes) = (fill(&store).await, Vec::new());
            source.archive().write(&mut bytes).unwrap();

            let (target, store) = open(scratch.path(), Mode::Hybrid);
            put(&store, "mine", vec![1]).await.unwrap();
            let (target, before) = (Arc::new(target), contents(&store).await);
            let loaded = load(&target, harmed(&bytes, place, damage.as_ref())).await.is_ok();
            assert_eq!((contents(&store).await, blob_files(scratch.path())), if loaded { (wanted, 1) } else { (before, 0) });
        });
    }

    #[test]
    fn a_harmed_folder_opens_whole_or_is_left_as_it_is(which: prop::sample::Index, place: prop::sample::Index, damage: Option<Damage>) {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let scratch = tempfile::tempdir().unwrap();
            let (storage, store) = open(scratch.path(), Mode::Persistent);
            fill(&store).await;
            drop((storage, store));
            // A start moves what there is to the database, so this leaves some there and some in the journal.
            let (storage, store) = open(scratch.path(), Mode::Persistent);
            for number in 0..5 {
                put(&store, &format!("note\0{}", number * 10), vec![number; 100]).await.unwrap();
            }
            let wanted = contents(&store).await;
            drop((storage, store));
            let records = Vec::from_iter(files(&scratch.path().join("records")));
            let (path, bytes) = which.get(&records).clone();
            std::fs::write(path, harmed(&bytes, place, damage.as_ref())).unwrap();

            let before = files(scratch.path());
            match Storage::open(scratch.path(), plans(Mode::Persistent)) {
                Ok(storage) => assert_eq!(contents(&storage.store("test")).await, wanted),
                Err(error) => assert!(matches!(error, OpenError::Damaged { .. }) && files(scratch.path()) == before, "{error}"),
            }
        });
    }
}
