//! Counts a session's totals once, when each run that resumed it printed them to a file of its own.

use rustc_hash::FxHashMap;

use crate::{ModelUsage, Trace, Usage, totals};

/// The totals in one file.
#[derive(Clone)]
pub(super) struct Printed {
    session: String,
    by_model: Vec<ModelUsage>,
    cost: Option<f64>,
    /// The part that the file has no requests for.
    unattributed: Usage,
}

impl Printed {
    pub fn of(trace: &Trace, session: String) -> Self {
        let billed = trace.billed().map(|(model, usage)| ModelUsage::new(model, usage));
        Self {
            session,
            by_model: totals::beyond(billed, std::iter::empty()),
            cost: trace.stated_cost_usd,
            unattributed: trace.unattributed.iter().map(|rest| rest.usage).sum(),
        }
    }

    fn usage(&self) -> Usage {
        self.by_model.iter().map(|total| total.usage).sum()
    }

    /// Takes these totals off those of a later run.
    pub fn take_off(&self, trace: &mut Trace) {
        for total in &self.by_model {
            if let Some(index) = totals::position(&trace.unattributed, &total.model) {
                let rest = &mut trace.unattributed[index].usage;
                *rest = rest.beyond(total.usage);
            }
        }
        trace.unattributed.retain(|rest| rest.usage.total() > 0);
        trace.stated_cost_usd =
            trace.stated_cost_usd.zip(self.cost).map(|(own, earlier)| own - earlier);
    }
}

/// For each file, the largest totals of its session that its own include.
pub(super) fn earlier(files: &[Option<Printed>]) -> Vec<Option<Printed>> {
    let mut ordered: Vec<(usize, &Printed)> = files
        .iter()
        .enumerate()
        .filter_map(|(index, file)| Some((index, file.as_ref()?)))
        .collect();
    ordered.sort_by_key(|(_, file)| file.usage().total());
    let (mut sessions, mut found) =
        (FxHashMap::<_, Vec<&Printed>>::default(), vec![None; files.len()]);
    for (index, file) in ordered {
        let smaller = sessions.entry(&file.session).or_default();
        let is_included = |other: &&&Printed| other.usage().beyond(file.unattributed).total() == 0;
        found[index] = smaller.iter().rfind(is_included).map(|other| (*other).clone());
        smaller.push(file);
    }
    found
}
