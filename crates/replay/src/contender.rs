//! The variants to replay, checked before any log is read.

use poundwise_billing::Prices;
use poundwise_variant::{Lever, Levers, Mode, Named, ORIGINALS, Variant, View, presets};

use crate::{AS_RECORDED, Error};

/// What `--variant` takes to try every preset.
const ALL: &str = "all";

/// The name of the variant that joins the winners.
pub(crate) const COMBINED: &str = "combined";

/// A variant that is ready to replay.
#[derive(Debug, Clone)]
pub struct Contender {
    pub(crate) name: String,
    pub(crate) variant: Variant,
    pub(crate) levers: Levers,
    /// For results that a recorded lever has already taken the line numbers from.
    pub(crate) compression: Levers,
    /// Whether the user named it, so that it is reported even if no log suits it.
    pub(crate) is_named: bool,
}

impl Contender {
    /// Checks that the variant can be replayed.
    pub fn new(Named { name, variant }: Named, prices: &Prices) -> Result<Self, Error> {
        let in_variant = |fault| Error::Variant { name: name.clone(), fault };
        variant.check(Mode::Replay, None).map_err(in_variant)?;
        let subagents = &variant.subagents;
        let models = [&subagents.search, &subagents.run, &subagents.summarize].map(Option::as_ref);
        if let Some(model) = models.into_iter().flatten().find(|model| prices.get(model).is_none())
        {
            return Err(Error::Unpriced { name, model: model.clone() });
        }
        let levers = Levers::new(&variant, ORIGINALS).map_err(in_variant)?;
        let compression = Variant { view: View::default(), ..variant.clone() };
        let compression = Levers::new(&compression, ORIGINALS).map_err(in_variant)?;
        Ok(Self { name, variant, levers, compression, is_named: true })
    }

    /// The variants that these names ask for, and whether one of the names was `all`.
    pub(crate) fn choose(names: &[String], prices: &Prices) -> Result<(Vec<Self>, bool), Error> {
        let is_survey = names.iter().any(|name| name == ALL);
        let mut chosen: Vec<Self> = Vec::new();
        for name in names.iter().filter(|name| *name != ALL) {
            let new = Self::new(Variant::load(name)?, prices)?;
            let earlier = chosen.iter().find(|other| other.name == new.name);
            let is_baseline = new.name == AS_RECORDED && new.variant != Variant::default();
            let is_reserved = is_baseline || is_survey && new.name == COMBINED;
            if is_reserved || earlier.is_some_and(|other| other.variant != new.variant) {
                return Err(Error::SameName(new.name));
            }
            if earlier.is_none() {
                chosen.push(new);
            }
        }
        for preset in if is_survey { presets() } else { Vec::new() } {
            if preset.name != AS_RECORDED && chosen.iter().all(|other| other.name != preset.name) {
                chosen.push(Self { is_named: false, ..Self::new(preset, prices)? });
            }
        }
        Ok((chosen, is_survey))
    }

    /// The winners as one variant, leaving out each that conflicts with a better one. It is `None`
    /// unless two or more remain. Their names come with it.
    pub(crate) fn together(
        winners: &[&str],
        all: &[Self],
        prices: &Prices,
    ) -> Result<Option<(Self, Vec<String>)>, Error> {
        let (mut names, mut variant) = (Vec::new(), Variant::default());
        for winner in winners.iter().flat_map(|name| all.iter().find(|each| each.name == *name)) {
            if let Some(more) = variant.combined(&winner.variant).filter(|more| *more != variant) {
                names.push(winner.name.clone());
                variant = more;
            }
        }
        if names.len() < 2 {
            return Ok(None);
        }
        Ok(Some((Self::new(Named { name: COMBINED.into(), variant }, prices)?, names)))
    }

    pub(crate) fn sets_cache(&self) -> bool {
        self.variant.sets(Lever::Lifetime) || self.variant.sets(Lever::Breakpoints)
    }
}
