//! Leases on MinIO, which `.ci/with-servers` starts.

use std::process::Command;

use crate::contenders::contend;
use crate::support::{Ran, Sandbox, finish};

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run under .ci/with-servers"))
}

fn command(host: &Sandbox, words: &str) -> Command {
    let mut command = host.command(&words.split(' ').collect::<Vec<_>>());
    command.env("AWS_ENDPOINT_URL", variable("TEST_MINIO_URL"));
    command.env("AWS_ACCESS_KEY_ID", variable("TEST_MINIO_KEY"));
    command.env("AWS_SECRET_ACCESS_KEY", variable("TEST_MINIO_SECRET"));
    command.env("AWS_EC2_METADATA_DISABLED", "true");
    command
}

fn run(host: &Sandbox, words: &str) -> Ran {
    finish(&mut command(host, words), "")
}

/// Projects that share nothing but a new prefix, and the command that probes it.
fn hosts<const N: usize>() -> ([Sandbox; N], String) {
    let url = format!("s3://{}/{:016x}/", variable("TEST_MINIO_BUCKET"), fastrand::u64(..));
    let host = |_| {
        let host = Sandbox::new();
        host.put("drift-witness.toml", format!("[claims]\nurl = '{url}'\nclock_skew = '100ms'"));
        host
    };
    (std::array::from_fn(host), format!("probe {url}"))
}

#[test]
#[ignore = "needs MinIO; run under .ci/with-servers"]
fn a_lease_passes_between_hosts_and_the_loser_cannot_write() {
    let ([a, b], probe) = hosts();
    run(&a, "claim take ../é%2F --ttl 1h").exits(1).says("probe");
    for host in [&a, &b] {
        run(host, &probe).exits(0);
    }
    run(&a, "claim take ../é%2F --ttl 1h").exits(0);
    run(&b, "claim take ../é%2F --ttl 1h").exits(1);
    run(&a, "write f").exits(0);
    run(&a, "claim renew ../é%2F --ttl 1ms").exits(0);
    assert_eq!(run(&b, "claim take ../é%2F --ttl 1h --wait 1m").exits(0).out, "2\n");
    run(&a, "write f").exits(1).says("is lost");
    run(&b, "claim release ../é%2F").exits(0);
    run(&a, "claim status ../é%2F").exits(0).says("free").says("taken over");
}

#[test]
#[ignore = "needs MinIO; run under .ci/with-servers"]
fn eight_hosts_killed_at_random_are_never_two_valid_holders() {
    let (hosts, probe) = hosts::<8>();
    for host in &hosts {
        run(host, &probe).exits(0);
    }
    contend(30, |number| command(&hosts[number as usize], "claim run job --wait 1m --ttl 1s"));
}
