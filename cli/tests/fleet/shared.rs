//! Leases on a server that several hosts share.

use serde_json::{Value, json};

use crate::holder::Holder;
use crate::look;
use crate::stub::Stub;
use crate::support::wait_until;

const TAKE: [&str; 5] = ["claim", "take", "job", "--ttl", "1h"];

#[test]
fn a_holder_stops_at_its_expiry_and_a_stranger_waits_out_the_skew() {
    let stub = Stub::start();
    let (holder, wary, hasty) =
        (stub.host("30s", "1h"), stub.host("30s", "1h"), stub.host("30s", "0s"));
    holder.run(&TAKE).exits(0);
    hasty.run(&TAKE).exits(1);
    holder.run(&["claim", "renew", "job", "--ttl", "1ms"]).exits(0);
    wait_until(|| look(&hasty)["state"] == "abandoned");
    holder.run(&["verify"]).exits(1).says("expired");
    wary.run(&TAKE).exits(1);
    assert_eq!(hasty.run(&TAKE).exits(0).out, "2\n");
}

#[test]
fn a_record_from_another_host_without_a_lease_is_unknown_however_old() {
    let stub = Stub::start();
    let project = stub.host("30s", "0s");
    stub.host("30s", "0s").run(&TAKE).exits(0);
    {
        let record = &mut stub.state.lock().unwrap().record;
        let mut entry: Value = serde_json::from_slice(record).unwrap();
        entry["grant"]["proof"] = json!({ "lock": { "inode": 1, "boot": 1, "machine": "other" } });
        entry["grant"]["holder"]["since"] = json!("2001-01-01T00:00:00Z");
        *record = entry.to_string().into();
    }
    assert_eq!(look(&project)["state"], "unknown");
    project.run(&TAKE).exits(3).says("revoke");
    project.run(&["claim", "revoke", "job"]).exits(0);
    assert_eq!(project.run(&TAKE).exits(0).out, "2\n");
}

#[test]
fn a_damaged_record_is_an_error_and_is_left_alone() {
    let stub = Stub::start();
    stub.state.lock().unwrap().record = "{".into();
    stub.host("30s", "0s").run(&TAKE).exits(2).says("cannot be read");
    assert_eq!(stub.state.lock().unwrap().record, b"{");
}

#[test]
fn a_server_that_does_not_answer_leaves_the_claim_unknown() {
    let stub = Stub::start();
    let project = stub.host("100ms", "0s");
    stub.state.lock().unwrap().hangs = true;
    assert_eq!(
        project.run(&["claim", "status", "job", "--json"]).exits(3).json()["state"],
        "unknown"
    );
    project.run(&TAKE).exits(3);
    let status = project.run(&["status", "--json"]).exits(0).json();
    assert_eq!([&status["health"], &status["claims"][0]["state"]], ["unknown"; 2]);
}

#[test]
fn a_renewal_that_hangs_does_not_let_the_command_outlive_its_lease() {
    let stub = Stub::start();
    let project = stub.host("1m", "0s");
    let mut holder = Holder::start(&project, &["--ttl", "2s"]);
    stub.state.lock().unwrap().hangs = true;
    holder.tell("sleep 6 >/dev/null; echo survived; exit");
    assert_eq!(holder.drain(), "");
    assert_eq!(holder.wait_for_wrapper(), Some(3));
    stub.state.lock().unwrap().hangs = false;
    wait_until(|| look(&project)["state"] == "abandoned");
}

#[test]
fn a_server_that_is_briefly_away_is_no_loss() {
    let stub = Stub::start();
    let project = stub.host("1s", "0s");
    let mut holder = Holder::start(&project, &["--ttl", "8s"]);
    let granted = look(&project)["expires"].clone();
    stub.state.lock().unwrap().hangs = true;
    std::thread::sleep(std::time::Duration::from_millis(3000));
    stub.state.lock().unwrap().hangs = false;
    wait_until(|| look(&project)["expires"].as_str() > granted.as_str());
    holder.tell("exit 0");
    assert_eq!(holder.wait_for_wrapper(), Some(0));
}
