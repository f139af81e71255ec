//! The program's end of the conversation with `bridge.py`.

use std::collections::HashMap;
use std::io::{self, BufReader};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use shardframe_graph::remote::{Encoded, Ending, Remote, Step, Submission, Work};
use shardframe_graph::{Error, Result, Value};

use crate::lock;
use crate::message::{Failure, receive_header, receive_values, send};

/// The scheduler and Python hold all results of a fetch at once. So the first one is of a few, and
/// their size decides how many the next may have.
const FETCHED_FIRST: usize = 4;
const FETCHED_AT_MOST: usize = 64;
const FETCHED_BYTES: u64 = 256 << 20;

type Answer = Result<(Json, Vec<Value>)>;

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Event {
    Ready { address: String, dashboard_link: Option<String> },
    Ended { id: u64, failure: Option<Failure> },
    Answer { question: u64, content: Json, failure: Option<Failure> },
    Lost { message: String },
}

#[derive(Serialize, Default)]
struct Task {
    name: String,
    inputs: Vec<usize>,
    /// Its position among the message's values.
    data: Option<usize>,
    held: Option<u64>,
    picks: Option<Vec<usize>>,
    steps: Vec<Step>,
}

#[derive(Serialize)]
#[serde(tag = "command", rename = "submit")]
struct Submit {
    recipes: usize,
    tasks: Vec<Task>,
    outputs: Vec<(usize, u64)>,
    retries: usize,
}

pub(crate) struct Bridge {
    pub address: String,
    dashboard_link: Option<String>,
    socket: UnixStream,
    /// Held while a message is written.
    writing: Mutex<()>,
    waiting: Mutex<Waiting>,
}

#[derive(Default)]
struct Waiting {
    endings: HashMap<u64, Arc<Ending>>,
    answers: HashMap<u64, Sender<Answer>>,
    questions: u64,
    /// Why nothing more will be heard.
    end: Option<Error>,
}

impl Bridge {
    /// Sends `start`, and waits for Python to connect. `Ok(None)` if it ended without a word.
    pub fn open(socket: UnixStream, start: &Json) -> Result<Option<Arc<Self>>> {
        let mut from = BufReader::new(socket.try_clone().map_err(Error::other)?);
        let (address, dashboard_link) =
            match send(&socket, start, &[]).and_then(|()| receive_header(&mut from)) {
                Ok((Event::Ready { address, dashboard_link }, _)) => (address, dashboard_link),
                Ok((Event::Lost { message }, _)) => return Err(Error::other(message)),
                _ => return Ok(None),
            };
        let (writing, waiting) = Default::default();
        let bridge = Arc::new(Self { address, dashboard_link, socket, writing, waiting });
        let listener = bridge.clone();
        let listen = move || {
            while listener.hear(&mut from).is_ok() {}
            listener.close("the Python process that talks to the cluster has ended");
        };
        std::thread::Builder::new().name("cluster".into()).spawn(listen).map_err(Error::other)?;
        Ok(Some(bridge))
    }

    fn hear(&self, from: &mut impl io::Read) -> io::Result<()> {
        let (event, shapes) = receive_header(from)?;
        let values = receive_values(from, &shapes)?;
        match event {
            Event::Ended { id, failure } => {
                let ending = lock(&self.waiting).endings.remove(&id);
                if let Some(ending) = ending {
                    ending.end(failure.map_or(Ok(()), |why| Err(why.into_error(&ending.key))));
                }
            }
            Event::Answer { question, content, failure } => {
                let answer = match failure {
                    Some(failure) => Err(failure.into_error("fetch")),
                    None => values.map(|values| (content, values)).map_err(Error::other),
                };
                let asker = lock(&self.waiting).answers.remove(&question);
                // It is sent as the only copy, so that its values can be taken.
                if let Some(asker) = asker {
                    asker.send(answer).unwrap_or_default();
                }
            }
            Event::Lost { message } => self.close(&message),
            Event::Ready { .. } => return Err(io::ErrorKind::InvalidData.into()),
        }
        Ok(())
    }

    /// Fails all that waits, and all that comes later. Only the first reason counts.
    pub fn close(&self, reason: &str) {
        let mut waiting = lock(&self.waiting);
        let error = waiting.end.get_or_insert_with(|| Error::other(reason)).clone();
        let endings = std::mem::take(&mut waiting.endings);
        waiting.answers.clear();
        drop(waiting);
        // It fails only if it is closed already.
        let _ = self.socket.shutdown(Shutdown::Both);
        endings.values().for_each(|ending| ending.end(Err(error.clone())));
    }

    /// If it cannot be sent, Python has ended, and the listening thread tells all that wait.
    fn tell(&self, command: &impl Serialize, values: &[Encoded]) {
        let _writing = lock(&self.writing);
        let _ = send(&self.socket, command, values);
    }

    fn expect<T>(&self, note: impl FnOnce(&mut Waiting) -> T) -> Result<T> {
        let mut waiting = lock(&self.waiting);
        waiting.end.clone().map_or_else(|| Ok(note(&mut waiting)), Err)
    }

    pub fn ask(&self, command: &str, ids: &[u64]) -> Answer {
        let (asker, answer) = channel();
        let question = self.expect(|waiting| {
            waiting.questions += 1;
            waiting.answers.insert(waiting.questions, asker);
            waiting.questions
        })?;
        self.tell(&json!({ "command": command, "question": question, "ids": ids }), &[]);
        answer.recv().unwrap_or_else(|_| self.expect(|_| Default::default()))
    }
}

impl Remote for Bridge {
    fn submit(&self, Submission { recipes, tasks, outputs, retries }: Submission) -> Result<()> {
        let (count, mut values) =
            (recipes.len(), Vec::from_iter(recipes.into_iter().map(Encoded::Whole)));
        // Releasing a result must not overtake the message that refers to it.
        let mut kept = Vec::new();
        let tasks = tasks.into_iter().map(|submitted| {
            let task = Task { name: submitted.name, inputs: submitted.inputs, ..Task::default() };
            match submitted.work {
                Work::Data(value) => {
                    values.push(value);
                    Task { data: Some(values.len() - 1), ..task }
                }
                Work::Held(held) => Task { held: Some(kept.push_mut(held).ending().id), ..task },
                Work::Run { picks, steps } => Task { picks, steps, ..task },
            }
        });
        let (tasks, ids) =
            (tasks.collect(), outputs.iter().map(|(at, end)| (*at, end.id)).collect());
        let endings = outputs.into_iter().map(|(_, ending)| (ending.id, ending));
        self.expect(|waiting| waiting.endings.extend(endings))?;
        self.tell(&Submit { recipes: count, tasks, outputs: ids, retries }, &values);
        Ok(())
    }

    fn fetch(&self, results: &[u64]) -> Result<Vec<Value>> {
        let (mut values, mut count, mut largest) = (Vec::new(), FETCHED_FIRST, 1);
        while values.len() < results.len() {
            let rest = &results[values.len()..];
            let (bytes, some) = self.ask("fetch", &rest[..count.min(rest.len())])?;
            values.extend(some);
            largest = largest.max(bytes.as_u64().unwrap_or_default());
            count = ((FETCHED_BYTES / largest) as usize).clamp(1, FETCHED_AT_MOST);
        }
        Ok(values)
    }

    fn release(&self, result: u64) {
        let ending = lock(&self.waiting).endings.remove(&result);
        drop(ending);
        self.tell(&json!({ "command": "release", "id": result }), &[]);
    }

    fn cancel(&self, result: u64) {
        self.tell(&json!({ "command": "cancel", "id": result }), &[]);
    }

    fn dashboard_link(&self) -> Option<&str> {
        self.dashboard_link.as_deref()
    }
}
