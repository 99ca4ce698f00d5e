//! Poundwise's own trace files.

use std::path::Path;

use serde::de::IgnoredAny;

use super::{Format, Identity};
use crate::file::{Stored, VERSION};
use crate::read::recognise::Fields;
use crate::read::{Error, input};
use crate::{Evidence, Trace};

pub(super) fn recognise(fields: &Fields) -> Option<Identity> {
    fields.has("poundwise_trace").then(|| Format::Own.into())
}

/// A gateway's recording of a free-standing run is no trial: the agent's own log repeats it.
pub(super) fn is_trial(trace: &Trace) -> bool {
    let labels = &trace.labels;
    labels.task.is_some() || labels.variant.is_some() || trace.evidence != Evidence::Measured
}

pub(super) fn read(path: &Path) -> Result<Trace, Error> {
    match input::document::<Stored<Trace>>(path) {
        Ok(Stored { poundwise_trace: VERSION, trace }) => {
            Ok(Trace { source: String::new(), ..trace })
        }
        outcome => {
            let version = input::document::<Stored<IgnoredAny>>(path)?.poundwise_trace;
            let reason =
                format!("it is a version {version} trace, not {VERSION}; update Poundwise");
            Err(outcome
                .err()
                .filter(|_| version == VERSION)
                .unwrap_or(Error::unusable(path, reason)))
        }
    }
}
