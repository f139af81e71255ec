//! The measured program's end of the socket.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::{BorrowedFd, RawFd};

use crate::protocol::Request;

pub(crate) struct Channel(BufReader<File>);

impl Channel {
    pub(crate) fn open(descriptor: &str) -> Self {
        let Some(raw) = descriptor.parse::<RawFd>().ok().filter(|&raw| raw >= 0) else {
            fail(format_args!("`{descriptor}` is not a file descriptor"));
        };
        // SAFETY: Benchgate leaves this descriptor open for us and nothing here
        // closes it. It is only duplicated, which fails cleanly if it is not open.
        match unsafe { BorrowedFd::borrow_raw(raw) }.try_clone_to_owned() {
            Ok(socket) => Self(BufReader::new(socket.into())),
            Err(error) => fail(format_args!("cannot reach Benchgate: {error}")),
        }
    }

    pub(crate) fn send(&mut self, line: impl Display) {
        if let Err(error) = self.0.get_mut().write_all(format!("{line}\n").as_bytes()) {
            fail(format_args!("cannot reach Benchgate: {error}"));
        }
    }

    /// The next request, or none once Benchgate has hung up.
    pub(crate) fn receive(&mut self) -> Option<Request> {
        let mut line = String::new();
        self.0.read_line(&mut line).ok().filter(|&read| read > 0)?;
        let line = line.trim_end();
        Request::parse(line).or_else(|| fail(format_args!("unknown request `{line}`")))
    }
}

/// Ends the program. Benchgate shows the message as the reason for the failure.
pub(crate) fn fail(message: impl Display) -> ! {
    eprintln!("benchgate-probe: {message}");
    std::process::exit(2)
}
