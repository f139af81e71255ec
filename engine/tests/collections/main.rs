//! Arrays, bags and models, and all collections together.

mod array;
mod bag;
mod ml;
mod together;

#[track_caller]
fn assert_fails<T, E: std::fmt::Display>(result: Result<T, E>, part: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.contains(part), "`{part}` is not in: {message}");
}
