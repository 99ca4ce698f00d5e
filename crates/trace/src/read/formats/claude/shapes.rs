//! The system prompt and tools, which the newest versions log once for each shape of request.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::Setup;
use crate::read::content::{Function, Words};

#[derive(Default)]
pub(super) struct Shapes {
    setups: FxHashMap<String, Setup>,
    /// Each request's shape, by the name that its reply knows it by.
    requests: FxHashMap<String, String>,
}

#[derive(Deserialize)]
struct Shape<'a> {
    #[serde(borrow)]
    system: Option<Words<'a>>,
    tools: Option<Vec<Function>>,
}

impl Shapes {
    pub fn define(&mut self, hash: &str, shape: &RawValue) {
        let Ok(Shape { system, tools }) = serde_json::from_str(shape.get()) else { return };
        let system = match system {
            Some(Words::Parts(parts)) => {
                parts.iter().filter_map(|part| Some(part.text.as_ref()?.text())).collect()
            }
            whole => whole.iter().map(Words::text).collect(),
        };
        self.setups.insert(
            hash.to_owned(),
            Setup { system, tools: tools.into_iter().flatten().map(Into::into).collect() },
        );
    }

    pub fn assign(&mut self, request: &str, hash: &str) {
        self.requests.insert(request.to_owned(), hash.to_owned());
    }

    /// A request's setup, if its shape is not the `current` one, which it then becomes.
    pub fn changed(&mut self, request: &str, current: &mut String) -> Option<Setup> {
        *current = self.requests.remove(request).filter(|hash| hash != current)?;
        self.setups.get(current).cloned()
    }
}
