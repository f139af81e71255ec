//! S3 as the AWS tools use it: profiles, folder markers, slow links, and other readers and writers.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::Barrier;
use std::time::Duration;
use std::{env, fs, thread};

use shardframe::arrow::array::record_batch;
use shardframe::{DataFrame, Format, Location, Output};

use crate::readers::{assert_others_read, write_all};
use crate::s3::server;
use crate::{assert_fails, rows, setting};

/// Tells a child process of this test program what to read.
const PLACE: &str = "SHARDFRAME_TEST_PLACE";

fn variable(ending: &str) -> String {
    env::var(format!("SHARDFRAME_TEST_S3{ending}")).unwrap()
}

fn number(n: i64) -> DataFrame {
    DataFrame::from_batch(&record_batch!(("n", Int64, [n])).unwrap(), 1).unwrap()
}

/// As another program would.
fn put(address: &str, contents: &Path) {
    let mut curl = Command::new("curl");
    curl.args(["-fsS", "-X", "PUT", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3"]);
    curl.args(["--user", &format!("{}:{}", variable("_KEY"), variable("_SECRET"))]);
    curl.args(["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "--data-binary"]);
    // Older releases of curl sign the path as it is given.
    let address = address.replace('=', "%3D");
    curl.arg(format!("@{}", contents.display())).arg(address.replace("s3:/", &variable("")));
    assert!(curl.status().unwrap().success());
}

#[test]
fn others_open_every_folder_in_a_bucket() {
    let Some(server) = server() else { return };
    let Some(python) = setting("SHARDFRAME_TEST_PYTHON", "the test of other readers") else {
        return;
    };
    assert_others_read(&python, &write_all(|name| server("private", name)[1].clone()));
}

#[test]
fn folder_markers_are_not_files() {
    let Some(server) = server() else { return };
    let at = |name: &str| server("private", name)[1].clone();
    let empty = tempfile::NamedTempFile::new().unwrap();
    for marker in ["t/", "t/k=1/", "t/k=2.5/", "t/k=1_%24folder%24"] {
        put(&at(marker).to_string(), empty.path());
    }
    let (hive, one) = (Output::new(Format::Parquet).partition_on(["k"]), shardframe::lit(1));
    for output in [hive.clone().overwrite(true), hive.overwrite(true)] {
        number(7).assign("k", one.clone()).unwrap().write(at("t"), &output).unwrap();
        for place in ["t", "t/", "t/**/*"] {
            assert_eq!(rows(DataFrame::read_parquet(at(place))), ["7 1"]);
        }
    }
    put(&at("made/").to_string(), empty.path());
    put(&at("made/inner/").to_string(), empty.path());
    number(8).to_parquet(at("made")).unwrap();
}

#[test]
fn an_overwrite_leaves_only_its_own_rows_and_an_overtaken_write_fails() {
    static STEPS: Barrier = Barrier::new(2);
    let Some(server) = server() else { return };
    let at = |name: &str| server("private", name)[1].clone();
    let overwrite = Output::new(Format::Parquet).overwrite(true);
    let pausing = |n| {
        let batch = record_batch!(("n", Int64, [n])).unwrap();
        let frame = DataFrame::from_map(&batch.schema(), 1, move |_| {
            (STEPS.wait(), STEPS.wait(), Ok(batch.clone())).2
        });
        frame.unwrap()
    };
    let meanwhile = |n, other: &dyn Fn()| {
        let (frame, place, output) = (pausing(n), at("t"), overwrite.clone());
        let write = thread::spawn(move || frame.write(place, &output));
        STEPS.wait();
        other();
        STEPS.wait();
        write.join().unwrap()
    };
    number(1).to_parquet(at("t")).unwrap();
    meanwhile(2, &|| number(3).to_parquet(at("t/late.parquet")).unwrap()).unwrap();
    assert_eq!(rows(DataFrame::read_parquet(at("t"))), ["2"]);

    let overtaken = meanwhile(4, &|| number(5).write(at("t"), &overwrite).unwrap());
    assert_fails(overtaken, &["a write that began later"]);
    assert_eq!(rows(DataFrame::read_parquet(at("t"))), ["5"]);
}

#[test]
fn a_folder_of_release_0_1_opens_without_the_parts_that_it_does_not_list() {
    let Some(server) = server() else { return };
    let at = |name: &str| server("private", name)[1].clone();
    let saved = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/0.1.0");
    for file in fs::read_dir(saved.join("s3")).unwrap().map(Result::unwrap) {
        put(&at(&format!("t/{}", file.file_name().display())).to_string(), &file.path());
    }
    put(
        &at("t/part-00000-shardframe0123456789abcdef.parquet").to_string(),
        &saved.join("one.parquet"),
    );
    let frame = DataFrame::read_parquet(at("t")).unwrap();
    assert_eq!((frame.index(), frame.len().unwrap()), (Some("k"), 3));

    frame.write(at("t"), &Output::new(Format::Parquet).append()).unwrap();
    assert_eq!(DataFrame::read_parquet(at("t")).unwrap().len().unwrap(), 6);
}

/// Passes connections on to the server, at 10 kB a second each way. Gives its address.
fn slow_link() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(variable("").trim_start_matches("http://")).unwrap();
            let copies = (server.try_clone().unwrap(), client.try_clone().unwrap());
            for (mut from, mut to) in [(client, server), copies] {
                thread::spawn(move || {
                    let mut bytes = [0; 1000];
                    while let Ok(len @ 1..) = from.read(&mut bytes) {
                        let _ = to.write_all(&bytes[..len]);
                        thread::sleep(Duration::from_millis(100));
                    }
                });
            }
        }
    });
    address
}

#[test]
fn a_transfer_may_take_over_half_a_minute() {
    let Some(server) = server() else { return };
    let at = |name: &str| server("private", name)[1].clone();
    let values = Vec::from_iter(0..42_000_i64);
    let frame = DataFrame::from_batch(&record_batch!(("n", Int64, values)).unwrap(), 1).unwrap();
    frame.to_parquet(at("down.parquet")).unwrap();
    let link = slow_link();
    thread::scope(|scope| {
        scope.spawn(|| frame.to_ipc(at("up.arrow").endpoint(&link)).unwrap());
        assert_eq!(rows(DataFrame::read_parquet(at("down.parquet").endpoint(&link))).len(), 42_000);
    });
    assert_eq!(DataFrame::read_ipc(at("up.arrow")).unwrap().len().unwrap(), 42_000);
}

/// The environment belongs to the process, so the test runs itself again for each one.
#[test]
fn a_profile_gives_the_keys_and_the_endpoint() {
    if let Ok(place) = env::var(PLACE) {
        let outcome = DataFrame::read_parquet(Location::new(place)).and_then(|frame| frame.len());
        return println!("{:?}", outcome.map_err(|error| error.to_string()));
    }
    let Some(server) = server() else { return };
    let (place, home) = (server("private", "t")[1].clone(), tempfile::tempdir().unwrap());
    number(1).to_parquet(place.clone()).unwrap();

    let [endpoint, key, secret] = ["", "_KEY", "_SECRET"].map(variable);
    let (aws, answer) = (home.path().join(".aws"), home.path().join("answer.json"));
    fs::create_dir(&aws).unwrap();
    let keys =
        format!(r#"{{"Version": 1, "AccessKeyId": "{key}", "SecretAccessKey": "{secret}"}}"#);
    fs::write(&answer, keys).unwrap();
    let credentials = format!(
        "[default]\naws_access_key_id = nobody\naws_secret_access_key = wrong\n\
         [work]\naws_access_key_id = {key}\naws_secret_access_key = {secret}\n"
    );
    let config = format!(
        "[default]\nendpoint_url = {endpoint}\n[profile work]\nendpoint_url = {endpoint}\n\
         [profile tool]\nendpoint_url = {endpoint}\ncredential_process = cat {}\n\
         [profile keyless]\nendpoint_url = {endpoint}\n",
        answer.display()
    );
    fs::write(aws.join("credentials"), credentials).unwrap();
    fs::write(aws.join("config"), config).unwrap();

    let keys = [("AWS_ACCESS_KEY_ID", &*key), ("AWS_SECRET_ACCESS_KEY", &*secret)];
    for (variables, expected) in [
        (&[("AWS_PROFILE", "work")][..], "Ok(1)"),
        (&[("AWS_PROFILE", "tool")], "Ok(1)"),
        (&[("AWS_PROFILE", "typo")], "`typo`"),
        (&[("AWS_PROFILE", "keyless")], "no credentials"),
        (&[], "403"),
        (&keys, "Ok(1)"),
    ] {
        let mut child = Command::new(env::current_exe().unwrap());
        child.args(["a_profile_gives_the_keys", "--nocapture"]).env_clear();
        child.env("HOME", home.path()).env("PATH", env::var_os("PATH").unwrap());
        child.env("AWS_EC2_METADATA_DISABLED", "true").env(PLACE, place.to_string());
        // Should the profile's endpoint be missed, a request still goes no further than this server.
        child.env("HTTPS_PROXY", &endpoint).envs(variables.iter().copied());
        let output = String::from_utf8(child.output().unwrap().stdout).unwrap();
        assert!(output.contains(expected), "{variables:?}: {output}");
    }
}
