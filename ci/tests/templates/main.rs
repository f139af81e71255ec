//! Runs the action and the CI templates, with stand-ins for the services around their shell steps.

#[allow(dead_code)]
#[path = "../benchgate/fixture.rs"]
mod fixture;

mod command_lines;
mod comment;
mod github;
mod gitlab;
mod project;
mod services;
