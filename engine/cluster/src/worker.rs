//! The program as a worker's process: it runs one task after another for `worker.py`.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{Receiver, channel};

use rustix::process::{Signal, getpid, kill_process_group};
use rustix::stdio::dup2_stdin;
use serde::Deserialize;
use shardframe_graph::remote::{Encoded, Operations, Recipe, Step, run_step};
use shardframe_graph::{Error, TaskError, Value};

use crate::message::{Failure, Shape, receive_bytes, receive_header, receive_values, send};

/// The only argument that a worker starts the program with.
pub(crate) const ARGUMENT: &str = "--shardframe-worker";

/// The first values are the `new_recipes`, and the others the inputs.
#[derive(Deserialize)]
struct Request {
    forget_recipes: bool,
    new_recipes: Vec<u64>,
    steps: Vec<Step>,
}

type Task = (Request, Vec<Vec<u8>>, Result<Vec<Value>, TaskError>);

/// Ends the process when the worker closes the socket or dies, even in the middle of a task.
pub(crate) fn serve() -> ! {
    let outcome = io::stdin().as_fd().try_clone_to_owned().and_then(|socket| {
        // What a user's function starts must not inherit the socket.
        dup2_stdin(File::open("/dev/null")?)?;
        let (socket, (sender, tasks)) = (UnixStream::from(socket), channel());
        let mut from = BufReader::new(socket.try_clone()?);
        std::thread::spawn(move || {
            while receive(&mut from).is_ok_and(|task| sender.send(task).is_ok()) {}
            end(0)
        });
        work(&socket, tasks)
    });
    end(i32::from(outcome.is_err()))
}

/// A worker starts it in a group of its own, which has whatever its tasks have started.
fn end(status: i32) -> ! {
    // It fails only if there is no such group.
    let _ = kill_process_group(getpid(), Signal::KILL);
    std::process::exit(status)
}

fn receive(from: &mut impl io::Read) -> io::Result<Task> {
    let (request, shapes) = receive_header::<Request>(from)?;
    let (recipes, inputs) = shapes.split_at(request.new_recipes.len());
    let recipes = recipes.iter().map(|shape| match shape {
        Shape::Whole(len) => receive_bytes(from, *len),
        Shape::Parts(_) => Err(io::ErrorKind::InvalidData.into()),
    });
    Ok((request, recipes.collect::<io::Result<_>>()?, receive_values(from, inputs)?))
}

fn work(to: &UnixStream, tasks: Receiver<Task>) -> io::Result<()> {
    let mut made = HashMap::new();
    send(to, &None::<Failure>, &[])?;
    for task in tasks {
        match run(&mut made, task) {
            Ok(result) => send(to, &None::<Failure>, &[result])?,
            Err(failure) => send(to, &failure, &[])?,
        }
    }
    Ok(())
}

fn run(
    made: &mut HashMap<u64, Operations>,
    (request, recipes, inputs): Task,
) -> Result<Encoded, Failure> {
    let Request { forget_recipes, new_recipes, steps } = request;
    let failed = |step: &Step, cause: TaskError| Failure::Failed {
        task: step.key.clone(),
        message: cause.to_string(),
    };
    if forget_recipes {
        made.clear();
    }
    let mut recipes: HashMap<_, _> = new_recipes.into_iter().zip(recipes).collect();
    let mut values = inputs.map_err(|cause| failed(&steps[0], cause))?;
    for step in &steps {
        if let Some(bytes) = recipes.remove(&step.recipe) {
            made.insert(
                step.recipe,
                Recipe::follow_bytes(bytes).map_err(|cause| failed(step, cause))?,
            );
        }
        values =
            vec![run_step(step, &made[&step.recipe], values).map_err(|error| match error {
                Error::TaskPanicked { task, message } => Failure::Panicked { task, message },
                Error::TaskFailed { task, cause } => {
                    Failure::Failed { task, message: cause.to_string() }
                }
                other => failed(step, other.into()),
            })?];
    }
    Encoded::of(&values[0]).map_err(|cause| failed(&steps[steps.len() - 1], cause))
}
