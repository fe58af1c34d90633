use std::io::Write;

use proptest::prelude::*;

use crate::common::{ALL, BIND_ADDRESS, DEFAULT_ACCOUNT_ID, DEFAULT_REGION, HOSTNAME, PORT, VALIDATE_SIGNATURES};
use crate::{BindAddress, ConfigError, Settings, Sources};

fn environment(variables: &[(&str, &str)]) -> Sources {
    let environment = variables.iter().map(|(name, value)| (name.into(), value.into())).collect();
    Sources { environment, ..Sources::default() }
}

fn load(sources: Sources) -> Result<Settings, ConfigError> {
    Settings::load(&ALL.iter().copied().cloned().collect::<Vec<_>>(), sources)
}

fn origin<'a>(settings: &'a Settings, variable: &str) -> &'a str {
    &settings.entries().iter().find(|entry| entry.variable == variable).unwrap().origin
}

#[test]
fn later_sources_win_and_each_value_knows_its_origin() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let text = "\u{feff}port = 1\r\ndefault-region = 'eu-west-1'\r\nhostname = 'file'\r\n[auth]\r\nvalidate_signatures = true\r\n";
    file.write_all(text.as_bytes()).unwrap();
    let mut sources = environment(&[("FLOCI_PORT", "2"), ("FLOCI_HOSTNAME", "growler")]);
    sources.file = Some(file.path().to_owned());
    sources.flags = vec![("port".to_owned(), "3".to_owned())];
    let settings = load(sources).unwrap();

    assert_eq!((settings.get(&PORT), origin(&settings, "FLOCI_PORT")), (3, "command line"));
    assert_eq!(settings.get(&HOSTNAME).unwrap().name, "growler");
    assert_eq!(origin(&settings, "FLOCI_HOSTNAME"), "environment");
    assert_eq!(settings.get(&DEFAULT_REGION).0, "eu-west-1");
    assert_eq!(origin(&settings, "FLOCI_DEFAULT_REGION"), file.path().to_str().unwrap());
    assert!(settings.get(&VALIDATE_SIGNATURES));
    assert_eq!(origin(&settings, "FLOCI_DEFAULT_ACCOUNT_ID"), "default");
}

#[test]
fn values_are_read_as_people_type_them() {
    for typed in ["TRUE", " yes ", "on\r", "\"1\"", "' On '"] {
        let settings = load(environment(&[("FLOCI_AUTH_VALIDATE_SIGNATURES", typed)])).unwrap();
        assert!(settings.get(&VALIDATE_SIGNATURES), "{typed:?}");
    }
    let settings = load(environment(&[("FLOCI_PORT", "\"\""), ("FLOCI_DEFAULT_ACCOUNT_ID", "000000000042")])).unwrap();
    assert_eq!(settings.get(&PORT), 4566);
    assert_eq!(settings.get(&DEFAULT_ACCOUNT_ID).0, "000000000042");
}

#[test]
fn a_bad_value_is_named_with_what_is_allowed() {
    let message = |variables| load(environment(variables)).err().unwrap().to_string();
    assert_eq!(
        message(&[("FLOCI_PORT", "70000")]),
        "FLOCI_PORT is \"70000\" (from environment), but must be a whole number from 0 to 65535"
    );
    assert!(message(&[("EDGE_PORT", "x")]).contains("from EDGE_PORT"));
    assert!(message(&[("FLOCI_HOSTNAME", "user@host")]).contains("a host name"));
    assert!(message(&[("FLOCI_BASE_URL", "localhost:4566")]).contains("a URL"));
}

#[test]
fn an_unknown_name_is_a_warning_with_the_nearest_one() {
    let settings = load(environment(&[("FLOCI_PROT", "1"), ("FLOCI_SERVICES_LAMBDA_MEMORY", "1")])).unwrap();
    let [typo, foreign] = settings.warnings() else { panic!("{:?}", settings.warnings()) };
    assert!(typo.ends_with("did you mean FLOCI_PORT?"), "{typo}");
    assert!(foreign.ends_with("is ignored"), "{foreign}");
}

#[test]
fn aliases_lose_to_the_floci_name() {
    let listen = ("GATEWAY_LISTEN", "0.0.0.0:4510,0.0.0.0:443");
    let settings = load(environment(&[listen, ("DEBUG", "express:*")])).unwrap();
    assert_eq!(settings.get(&PORT), 4510);
    assert_eq!(settings.get(&BIND_ADDRESS), BindAddress::Only([0, 0, 0, 0].into()));
    assert_eq!(load(environment(&[listen, ("FLOCI_PORT", "9")])).unwrap().get(&PORT), 9);
}

proptest! {
    #[test]
    fn any_value_loads_or_is_named(index in 0..ALL.len(), value in "[ -~é\r]{0,12}") {
        let name = crate::setting::variable(&ALL[index].path);
        if let Err(error) = load(environment(&[(&name, &value)])) {
            prop_assert!(error.to_string().starts_with(&name));
        }
    }
}
