//! Turns an AWS API model into types, routes and constraints for growler. A service's `build.rs` calls it.
//!
//! For the API `name` it reads three files of the service's `model/` folder:
//! - `name.json`: botocore's model, as `refresh_models.py` vendors it.
//! - `name.patch.json`, if there is one: a JSON merge patch, for where AWS departs from its model.
//! - `name.served`: the operations that have a handler, one a line.

mod model;
mod operations;
mod pattern;
mod shapes;

use std::path::Path;

use model::Model;

/// Writes `$OUT_DIR/<name>.rs`, which holds `MODEL`, the types of the served operations, and a dispatcher that calls
/// `handlers`' method for each: `async fn create_table(&self, &Call, CreateTableRequest) -> Result<CreateTableResponse>`.
pub fn generate(name: &str, handlers: &str) {
    println!("cargo::rerun-if-changed=model");
    let model = Model::load(Path::new("model"), name).unwrap_or_else(|error| panic!("model/{name}: {error}"));
    let code = format!("{}\n{}", shapes::generate(&model), operations::generate(&model, handlers));
    let out = std::env::var("OUT_DIR").expect("cargo sets OUT_DIR for a build script");
    std::fs::write(Path::new(&out).join(format!("{name}.rs")), code).expect("OUT_DIR is writable");
}
