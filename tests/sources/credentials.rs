//! URLs that hold a secret.

use drift_witness::sources::refuse_credentials;
use drift_witness::{ErrorKind, ReadSet, Subject};

pub const WITH_SECRETS: [&str; 12] = [
    "https://alice:hunter2@127.0.0.1/f",
    "https://hunter2@127.0.0.1/f",
    "https://alice:hunter2/x@127.0.0.1/f",
    "HTTP:///alice:hunter2@127.0.0.1/f",
    "s3://key:hunter2@bucket/f",
    "https://127.0.0.1/f?X-Amz-Expires=60&X-Amz-Signature=hunter2",
    "https://127.0.0.1/f?sv=2024&sig=hunter2",
    "https://127.0.0.1/f?access_token=hunter2",
    "https://127.0.0.1/f?access%5Ftoken=hunter2",
    "https://127.0.0.1/f?a=1;apiKey=hunter2",
    "https://127.0.0.1/f#access_token=hunter2",
    "https://127.0.0.1/f?key=AIzahunter2",
];

#[test]
fn a_url_with_a_secret_is_refused_without_repeating_it_even_where_nothing_serves_it() {
    let reads = ReadSet::new(std::env::temp_dir()).unwrap();
    for url in WITH_SECRETS {
        for error in
            [refuse_credentials(url).unwrap_err(), reads.track(Subject::parse(url)).unwrap_err()]
        {
            assert_eq!(error.kind(), ErrorKind::Invalid, "{url}");
            assert!(!format!("{error:?}").contains("hunter2"), "{error}");
        }
    }
    assert_eq!(reads.subjects().unwrap(), []);
}

#[test]
fn ordinary_names_are_not_taken_for_secrets() {
    for name in [
        "https://registry.example/@scope/name",
        "https://[::1]:8080/a@2x.png",
        "https://kv.example:8443/get?key=limit&page_token=2&mail=a@b.example",
        "https://docs.example/token?q=password&%=%é",
        "notes/token=1@home",
    ] {
        assert!(refuse_credentials(name).is_ok(), "{name}");
    }
}
