//! Tests that talk to playback over its wire APIs.

mod refusals;
mod scripts;
mod steps;

use poundwise_playback::{Attempt, Playback, Script};

async fn attempt(script: &str, originals: Option<&std::path::Path>) -> Attempt {
    let script = Script::parse(script, "playback.toml".as_ref()).unwrap();
    Playback::start().await.unwrap().attempt(script, originals.map(Into::into))
}
