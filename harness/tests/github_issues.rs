//! The client against a mock of GitHub's issue endpoints, on loopback.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use benchgate::github::{Error, Need, Notice, Searched, Synced, Tracker};
use serde_json::{Value, json};

/// Small, so that a few issues need several pages.
const PAGE: usize = 2;

thread_local!(static WAITS: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) });

#[derive(Default)]
struct GitHub {
    issues: Vec<Value>,
    /// Given to the next requests with this method: a status, headers and a message.
    refusals: VecDeque<(&'static str, u16, String, &'static str)>,
    drops_labels: bool,
}

struct Mock(Arc<Mutex<GitHub>>, Tracker);

impl Mock {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let api = format!("http://{}", listener.local_addr().unwrap());
        let github = Arc::<Mutex<GitHub>>::default();
        let (served, root) = (github.clone(), api.clone());
        std::thread::spawn(move || {
            listener.incoming().for_each(|s| served.lock().unwrap().serve(&s.unwrap(), &root))
        });
        let wait = |time: std::time::Duration| {
            WAITS.with_borrow_mut(|waits| waits.push(time.as_secs()));
            Ok(())
        };
        Self(github, Tracker { api, repository: "o/r".into(), token: "secret".into(), wait })
    }

    fn sync(&self, notices: &[Notice]) -> Result<Synced, Error> {
        self.1.sync(notices, &Searched::default())
    }

    fn refuse(&self, method: &'static str, status: u16, headers: &str, message: &'static str) {
        self.0.lock().unwrap().refusals.push_back((method, status, headers.into(), message));
    }

    fn states(&self) -> Vec<Value> {
        self.0.lock().unwrap().issues.iter().map(|issue| issue["state"].clone()).collect()
    }
}

impl GitHub {
    fn serve(&mut self, mut stream: &TcpStream, root: &str) {
        let mut reader = BufReader::new(stream);
        let head: Vec<_> =
            (&mut reader).lines().map(Result::unwrap).take_while(|l| !l.is_empty()).collect();
        let header =
            |name: &str| head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        assert_eq!(header("authorization"), Some("Bearer secret"));
        assert!(header("user-agent").is_some() && header("x-github-api-version").is_some());
        let length = header("content-length").map_or(0, |length| length.parse().unwrap());
        let sent: Value = serde_json::from_reader(reader.take(length)).unwrap_or_default();
        let [method, path, _] = head[0].split(' ').collect::<Vec<_>>()[..] else { panic!() };
        let (status, headers, body) = match self
            .refusals
            .pop_front_if(|refusal| refusal.0 == method)
        {
            Some((_, status, headers, message)) => (status, headers, json!({ "message": message })),
            None => self.answer(method, path, sent, root),
        };
        let (body, length) = (body.to_string(), body.to_string().len());
        write!(stream, "HTTP/1.1 {status} X\r\n{headers}connection: close\r\ncontent-length: {length}\r\n\r\n{body}").unwrap();
    }

    fn answer(
        &mut self,
        method: &str,
        path: &str,
        mut sent: Value,
        root: &str,
    ) -> (u16, String, Value) {
        let length = |field: &str| sent[field].as_str().map_or(0, |text| text.chars().count());
        if length("title") > 256 || length("body") > 65_536 {
            return (422, String::new(), json!({ "message": "Validation Failed" }));
        }
        match method {
            "GET" => {
                assert!(path.contains("state=all") && path.contains("labels=benchgate"));
                let (base, page) =
                    path.split_once("&page=").map_or((path, 1), |(b, p)| (b, p.parse().unwrap()));
                let next = format!(", <{root}{base}&page={}>; rel=\"next\"", page + 1);
                let next = if page * PAGE < self.issues.len() { &next } else { "" };
                let issues =
                    self.issues.iter().skip((page - 1) * PAGE).take(PAGE).cloned().collect();
                (200, format!("link: <{root}{base}>; rel=\"first\"{next}\r\n"), issues)
            }
            "POST" => {
                (sent["number"], sent["state"]) = (json!(self.issues.len() + 1), json!("open"));
                if self.drops_labels {
                    sent["labels"] = json!([]);
                }
                self.issues.push(sent.clone());
                (201, String::new(), sent)
            }
            _ => {
                let issue = &mut self.issues
                    [path.rsplit('/').next().unwrap().parse::<usize>().unwrap() - 1];
                issue.as_object_mut().unwrap().append(sent.as_object_mut().unwrap());
                (200, String::new(), issue.clone())
            }
        }
    }
}

fn notice(place: &str, body: &str, need: Need) -> Notice {
    let nearby = vec!["p1".into(), "p2".into()];
    Notice {
        title: "slow".into(),
        body: body.into(),
        need,
        place: place.into(),
        nearby,
        subjects: vec!["s".into()],
    }
}

#[test]
fn a_finding_is_raised_once_updated_closed_and_reopened() {
    let mock = Mock::start();
    let sync = |place, body, need| mock.sync(&[notice(place, body, need)]).unwrap();
    assert_eq!(sync("p1", "+40%", Need::Update), Synced::default());
    assert_eq!(sync("p1", "+40%", Need::Raise).opened, [1]);
    assert_eq!(sync("p1", "+40%", Need::Raise), Synced::default());
    assert_eq!(sync("p2", "+41%, a point later", Need::Raise).updated, [1]);
    assert_eq!(sync("p2", "recovered", Need::Close).closed, [1]);
    assert_eq!(mock.states(), ["closed"]);
    assert_eq!(sync("p2", "+41%", Need::Raise).opened, [1]);

    mock.0.lock().unwrap().issues[0]["state"] = json!("closed");
    assert_eq!(sync("p2", "a person closed it", Need::Raise), Synced::default());
}

#[test]
fn every_page_is_read_and_new_issues_come_ten_at_a_time() {
    let mock = Mock::start();
    let long = |n| Notice {
        title: "é".repeat(999),
        nearby: Vec::new(),
        ..notice(&format!("q{n}"), &"é\n".repeat(50_000), Need::Raise)
    };
    let notices: Vec<_> = (0..13).map(long).collect();
    assert_eq!(mock.sync(&notices).unwrap().postponed, 3);
    assert_eq!(WAITS.take(), [1; 9]);
    assert_eq!(
        mock.sync(&notices).unwrap(),
        Synced { opened: vec![11, 12, 13], ..Synced::default() }
    );
}

#[test]
fn an_issue_without_a_finding_is_closed_only_if_its_series_was_searched() {
    let mock = Mock::start();
    mock.sync(&[notice("p1", "", Need::Raise)]).unwrap();
    let mut pull_request = mock.0.lock().unwrap().issues[0].clone();
    (pull_request["number"], pull_request["pull_request"]) = (json!(2), json!({}));
    mock.0.lock().unwrap().issues.push(pull_request);
    mock.sync(&[]).unwrap();
    assert_eq!(mock.states(), ["open", "open"]);
    mock.1
        .sync(&[], &Searched { places: ["p1".into()].into(), subjects: ["s".into()].into() })
        .unwrap();
    assert_eq!(mock.states(), ["closed", "open"]);
}

#[test]
fn rate_limits_are_waited_out_unless_they_last_too_long() {
    let mock = Mock::start();
    mock.refuse("GET", 403, "", "You have exceeded a secondary rate limit");
    mock.refuse("GET", 502, "", "Bad Gateway");
    mock.refuse("GET", 403, "x-ratelimit-remaining: 0\r\nx-ratelimit-reset: 1\r\n", "");
    mock.refuse("POST", 429, "retry-after: 7\r\n", "");
    assert_eq!(mock.sync(&[notice("p1", "", Need::Raise)]).unwrap().opened, [1]);
    assert_eq!(WAITS.take(), [60, 2, 1, 7]);
    mock.refuse("GET", 429, "retry-after: 3000\r\n", "");
    assert!(mock.sync(&[]).unwrap_err().0.contains("try again in 3000 s"));
}

#[test]
fn a_refusal_names_its_cause_and_a_post_is_not_repeated() {
    let mock = Mock::start();
    for (status, hint) in [
        (401, "GITHUB_TOKEN"),
        (403, "issues: write"),
        (404, "o/r"),
        (410, "turn on"),
        (500, "500"),
    ] {
        mock.refuse("POST", status, "", "no");
        let Error(message) = mock.sync(&[notice("p1", "", Need::Raise)]).unwrap_err();
        assert!(message.contains(hint) && !message.contains("secret"), "{message}");
    }
    assert!(mock.states().is_empty());
    mock.0.lock().unwrap().drops_labels = true;
    assert!(mock.sync(&[notice("p1", "", Need::Raise)]).unwrap_err().0.contains("label"));
    assert_eq!(mock.states(), ["closed"]);
}

#[test]
fn a_redirect_is_followed_only_within_the_api() {
    let (mock, other) = (Mock::start(), Mock::start());
    mock.refuse("POST", 307, &format!("location: {}/repositories/7/issues\r\n", mock.1.api), "");
    assert_eq!(mock.sync(&[notice("p1", "", Need::Raise)]).unwrap().opened, [1]);
    mock.refuse("POST", 307, &format!("location: {}/repos/o/r/issues\r\n", other.1.api), "");
    assert!(mock.sync(&[notice("p1", "", Need::Raise), notice("p9", "", Need::Raise)]).is_err());
    assert!(other.states().is_empty());
}
