//! Writes `docs/operations.md` from the models, and checks that the page is current.

use std::fmt::Write;

use growler_protocol::model::Model;

use crate::services::SERVICES;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/operations.md");
const INTRODUCTION: &str = "# Operations

Any other operation of these services answers `501 NotImplemented` with its name. This page is generated from AWS's
models by `UPDATE_DOCS=1 cargo test --lib operations`.

| Service | Served | In AWS's model |
|---|---:|---:|
";
/// A longer list of what is missing would say no more than the counts do.
const MOST_LISTED_AS_MISSING: usize = 40;

fn names(model: &Model, served: bool) -> Vec<&str> {
    model
        .operations
        .iter()
        .filter(|operation| operation.served.is_some() == served)
        .map(|operation| operation.name)
        .collect()
}

fn page() -> String {
    let (mut table, mut sections) = (INTRODUCTION.to_owned(), String::new());
    for model in SERVICES.iter().flat_map(|service| service.models) {
        let (served, missing) = (names(model, true), names(model, false));
        writeln!(table, "| {} | {} | {} |", model.name, served.len(), model.operations.len()).unwrap();
        writeln!(sections, "\n## {}\n\n{}.", model.name, served.join(", ")).unwrap();
        if (1..=MOST_LISTED_AS_MISSING).contains(&missing.len()) {
            writeln!(sections, "\nNot implemented: {}.", missing.join(", ")).unwrap();
        }
    }
    table + &sections
}

#[test]
fn the_page_of_operations_is_current() {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PATH, page()).unwrap();
    }
    assert!(std::fs::read_to_string(PATH).unwrap() == page(), "run: UPDATE_DOCS=1 cargo test --lib operations");
}
