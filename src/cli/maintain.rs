//! `growler maintain`: runs table maintenance on the running server, and prints what it did.

use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::Args;
use growler_config::Settings;
use http::Method;
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use super::client::{Address, Client};

const ROUTE: &str = "/_floci/s3tables/maintenance";
/// Work that is over sooner than this shows no progress.
const POLL: Duration = Duration::from_millis(500);
/// Without a terminal there is no bar, and every so many polls print a line.
const POLLS_PER_LINE: u32 = 10;
const WORK: [(&str, &str); 4] = [
    ("channel", "streamed rows"),
    ("icebergCompaction", "compaction"),
    ("icebergSnapshotManagement", "snapshot management"),
    ("icebergUnreferencedFileRemoval", "file removal"),
];
const COUNTS: [(&str, &str); 8] = [
    ("rowsCommitted", "rows committed"),
    ("dataFilesRemoved", "data files replaced"),
    ("deleteFilesRemoved", "delete files applied"),
    ("dataFilesAdded", "written"),
    ("snapshotsExpired", "snapshots expired"),
    ("filesMadeNoncurrent", "files made noncurrent"),
    ("filesDeleted", "files deleted"),
    ("filesCopied", "files copied"),
];

#[derive(Args)]
pub(super) struct Options {
    /// Only this table [default: every table]
    #[arg(long, alias = "table", value_name = "ARN")]
    table_arn: Option<String>,
    /// Judge the ages of snapshots and files as if this many hours had passed
    #[arg(long, value_name = "HOURS", default_value_t = 0)]
    advance_hours: u32,
    /// Print the server's report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    address: Address,
}

pub(super) fn run(settings: &Settings, options: Options) -> anyhow::Result<()> {
    let (client, watcher) = (options.address.client(settings)?, options.address.client(settings)?.within(POLL));
    let request = json!({"tableARN": options.table_arn, "advanceHours": options.advance_hours});
    let reply = std::thread::scope(|scope| {
        let (_working, finished) = mpsc::channel::<()>();
        scope.spawn(move || show_progress(&watcher, &finished));
        client.json(Method::POST, ROUTE, Some(&request))
    })?;

    let tables = reply["tables"].as_array().with_context(|| format!("{} is not a growler", client.url()))?;
    let mut out = io::stdout().lock();
    if options.json {
        writeln!(out, "{reply:#}")?;
    } else if tables.is_empty() {
        writeln!(out, "There are no tables.")?;
    } else {
        tables.iter().try_for_each(|table| print_table(&mut out, table))?;
    }
    let failures = tables.iter().flat_map(work_on).filter(|(_, work)| !work["failureMessage"].is_null()).count();
    ensure!(failures == 0, "{failures} of the jobs failed");
    Ok(())
}

fn show_progress(client: &Client, finished: &mpsc::Receiver<()>) {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}");
    let bar = ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    for poll in (0..).take_while(|_| finished.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout)) {
        let Some(now) = client.json(Method::GET, ROUTE, None).ok().filter(|now| now["running"] == true) else {
            continue;
        };
        let [done, total] = ["bytesDone", "bytesTotal"].map(|key| now[key].as_u64().unwrap_or(0));
        let place = format!("table {} of {}", now["table"], now["tables"]);
        if bar.is_hidden() && poll % POLLS_PER_LINE == 0 {
            _ = writeln!(io::stderr(), "{place}: {} of {} compacted", HumanBytes(done), HumanBytes(total));
        }
        bar.set_message(place);
        bar.set_length(total);
        bar.set_position(done);
    }
    bar.finish_and_clear();
}

/// Each piece of work in a table's report, with a name for it.
fn work_on(table: &Value) -> impl Iterator<Item = (String, &Value)> {
    let jobs = WORK.into_iter().filter_map(|(key, name)| Some((name.to_owned(), table.get(key)?)));
    let replicas = table["replication"].as_array().into_iter().flatten();
    jobs.chain(replicas.map(|work| (format!("replication to {}", text(&work["destinationTableBucketARN"])), work)))
}

fn print_table(out: &mut impl Write, table: &Value) -> io::Result<()> {
    writeln!(out, "{}.{}  {}", text(&table["namespace"]), text(&table["name"]), text(&table["tableARN"]))?;
    for (name, work) in work_on(table) {
        writeln!(out, "  {name}: {}", outcome(work))?;
    }
    for moment in ["before", "after"] {
        let totals = &table[moment];
        let Some(bytes) = totals["bytes"].as_u64() else { continue };
        let (data, deletes, snapshots) = (&totals["dataFiles"], &totals["deleteFiles"], &totals["snapshots"]);
        writeln!(
            out,
            "  {moment}: {data} data files, {deletes} delete files, {}, {snapshots} snapshots",
            HumanBytes(bytes)
        )?;
    }
    Ok(())
}

fn outcome(work: &Value) -> String {
    let counted = COUNTS.iter().filter(|(key, _)| work[key].as_u64().is_some_and(|count| count > 0));
    let counts: Vec<_> = counted.map(|(key, what)| format!("{} {what}", work[key])).collect();
    match &work["failureMessage"] {
        Value::Null if work["status"] == "Disabled" => "disabled".to_owned(),
        Value::Null if counts.is_empty() => "nothing to do".to_owned(),
        Value::Null => counts.join(", "),
        message => format!("FAILED: {}", text(message)),
    }
}

/// Names and messages are users' text, and must not steer the terminal.
fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().replace(char::is_control, " ")
}
