use std::process::{Command, Output};

use growler_testkit::{Server, command};

fn run(command: &mut Command) -> (bool, String, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    (status.success(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

#[test]
fn version_and_help() {
    assert_eq!(run(command().arg("--version")).1, format!("growler {}\n", env!("CARGO_PKG_VERSION")));
    let (succeeded, help, _) = run(command().arg("--help"));
    assert!(succeeded && help.contains("--port") && help.contains("config"), "{help}");
}

#[test]
fn config_shows_each_value_with_its_origin_and_no_secret() {
    let scratch = tempfile::tempdir().unwrap();
    std::fs::write(scratch.path().join("growler.toml"), "port = 1\n[storage.services.s3tables]\nmode = 'wal'\n")
        .unwrap();
    let environment =
        [("FLOCI_DEFAULT_REGION", "eu-west-1"), ("FLOCI_AUTH_ROOT_SECRET_ACCESS_KEY", "hunter2"), ("FLOCI_PROT", "2")];
    let arguments = ["config", "--config", "growler.toml", "--port", "3"];
    let (succeeded, shown, warnings) = run(command().args(arguments).envs(environment).current_dir(&scratch));

    let lines: Vec<String> = shown.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for wanted in [
        "FLOCI_PORT=3 # command line",
        "FLOCI_DEFAULT_REGION=eu-west-1 # environment",
        "FLOCI_STORAGE_SERVICES_S3TABLES_MODE=wal # growler.toml",
        "FLOCI_STORAGE_MODE=memory # default",
    ] {
        assert!(lines.contains(&wanted.to_owned()), "{wanted} is not in {shown}");
    }
    assert!(succeeded && !shown.contains("hunter2"));
    assert!(warnings.contains("FLOCI_PROT") && warnings.contains("did you mean FLOCI_PORT?"), "{warnings}");
}

#[test]
fn a_bad_value_stops_the_start_up() {
    let (succeeded, log, error) = run(command().env("FLOCI_PORT", "0").env("FLOCI_STORAGE_SERVICES_STS_MODE", "disk"));
    assert!(!succeeded && log.is_empty());
    assert_eq!(
        error,
        "growler: FLOCI_STORAGE_SERVICES_STS_MODE is \"disk\" (from environment), but must be one of memory, persistent, hybrid, wal\n"
    );
}

#[test]
fn a_port_in_use_is_named() {
    let server = Server::start();
    let port = server.address().rsplit(':').next().unwrap();
    let (succeeded, _, error) = run(command().env("FLOCI_PORT", port));
    assert!(!succeeded && error.contains(&format!("cannot listen on port {port}")), "{error}");
}
