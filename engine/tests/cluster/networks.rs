//! Workers that are elsewhere, of another kind, or behind TLS.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::Duration;

use shardframe::How;
use shardframe::testing::{Rows, assert_frame_eq};

use crate::frames::{shuffle_join, table};
use crate::servers::Servers;
use crate::{Outcome, assert_fails, here, options, python, tests};

tests![
    workers_that_share_no_network_or_folder_join_by_shuffle,
    a_worker_of_another_architecture_is_refused,
    dasks_tls_settings_are_used,
];

fn shell(script: &str) {
    assert!(Command::new("sh").args(["-ec", script]).status().unwrap().success(), "{script}");
}

fn assert_join_is_right() -> Outcome {
    let (there, local) = (table(18)?, table(18)?.with_settings(here()));
    let [there, local] = [there, local].map(|frame| shuffle_join(&frame, How::Outer));
    assert_frame_eq(&there?, &local?, Rows::InAnyOrder);
    Ok(())
}

pub const JOIN_ACROSS_NAMESPACES: &str = "--join-across-namespaces";

/// It runs in namespaces of its own, so the machine's network is not touched.
pub fn join_across_namespaces() -> Outcome {
    shell(
        "mount -t tmpfs none /run; ip link set lo up
        ip link add hub type bridge; ip address add 10.0.0.1/24 dev hub; ip link set hub up
        for n in 2 3; do
            ip netns add w$n; ip link add port$n type veth peer name own netns w$n
            ip link set port$n master hub up
            ip -n w$n address add 10.0.0.$n/24 dev own; ip -n w$n link set own up
            ip -n w$n link set lo up
        done",
    );
    let mut servers = Servers::scheduler(&["--host", "10.0.0.1"], Vec::new());
    // Each worker gets an empty folder over the one that all would use for temporary files.
    let hide = r#"mount -t tmpfs none "$TMPDIR" && exec "$@""#;
    for (name, host) in [("w2", "10.0.0.2"), ("w3", "10.0.0.3")] {
        servers
            .add_worker(&["ip", "netns", "exec", name, "sh", "-c", hide, "sh"], &["--host", host]);
    }
    let cluster = servers.connect()?;
    assert_join_is_right()?;
    // The workers cannot see this folder, so they hand their partitions over.
    let (path, frame) = (servers.folder.path().join("parts"), table(5)?);
    frame.to_parquet(&path)?;
    let written = shardframe::DataFrame::read_parquet(path)?.with_settings(here());
    assert_frame_eq(&written, &frame.with_settings(here()), Rows::InOrder);
    let usage = cluster.usage()?;
    assert!(usage.workers.len() == 2 && usage.workers.iter().all(|worker| worker.tasks > 0));
    assert!(!usage.transfer.is_zero());
    Ok(())
}

fn workers_that_share_no_network_or_folder_join_by_shuffle() -> Outcome {
    let (apart, folder) = (["--map-root-user", "--net", "--mount"], tempfile::tempdir()?);
    let can =
        Command::new("unshare").args(apart).args(["ip", "link", "add", "type", "veth"]).status();
    if !can.is_ok_and(|status| status.success()) {
        eprintln!("skipped: workers in network namespaces, since this system makes none");
        return Ok(());
    }
    let mut inside = Command::new("unshare");
    inside.args(apart).arg(std::env::current_exe()?).arg(JOIN_ACROSS_NAMESPACES);
    assert!(inside.env("TMPDIR", folder.path()).status()?.success());
    Ok(())
}

fn a_worker_of_another_architecture_is_refused() -> Outcome {
    let mut servers = Servers::start(0);
    // It makes the system call itself a 32-bit one.
    servers.add_worker(&["setarch", "linux32"], &["--host", "127.0.0.1"]);
    assert_fails(
        servers.connect(),
        &["cannot run this program", "is built for Linux", "like the workers"],
    );
    Ok(())
}

fn dasks_tls_settings_are_used() -> Outcome {
    let folder = tempfile::tempdir()?;
    let [pem, wrapper] =
        ["both.pem", "python"].map(|name| folder.path().join(name).display().to_string());
    shell(&format!(
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout '{pem}' -out '{pem}' 2>/dev/null"
    ));
    let names = ["CA_FILE", "SCHEDULER__CERT", "WORKER__CERT", "CLIENT__CERT"];
    let mut settings =
        Vec::from(names.map(|name| (format!("DASK_DISTRIBUTED__COMM__TLS__{name}"), pem.clone())));
    settings.push(("DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION".to_owned(), "True".to_owned()));
    // A Python with these settings, since this process must not change its own environment.
    let exports: String =
        settings.iter().map(|(name, value)| format!("export {name}='{value}'\n")).collect();
    std::fs::write(&wrapper, format!("#!/bin/sh\n{exports}exec '{}' \"$@\"\n", python().unwrap()))?;
    std::fs::set_permissions(&wrapper, PermissionsExt::from_mode(0o700))?;

    let host = ["--host", "127.0.0.1", "--protocol", "tls"];
    let mut servers = Servers::scheduler(&host, settings);
    servers.add_worker(&[], &host);
    assert_fails(
        options().timeout(Duration::from_secs(2)).connect(&servers.address),
        &["cannot reach"],
    );
    let secure = options().python(&wrapper);
    let cluster = secure.connect(&servers.address)?;
    assert_join_is_right()?;
    assert!(
        cluster.address().starts_with("tls://") && secure.local(1)?.address().starts_with("tls://")
    );
    Ok(())
}
