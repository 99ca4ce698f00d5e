//! List prices: the bundled table, and a user's file on top of it.

mod bill;
mod file;
mod listing;
mod rates;
mod repricing;
#[cfg(test)]
mod tests;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use poundwise_trace::{Request, Service, Usage};
use rustc_hash::FxHashMap;

use crate::{ModelName, Regime};
pub use bill::{Agreement, Bill};
use file::PriceFile;
pub use listing::Unpriced;
use listing::{Listing, bedrock_region};
pub use rates::{Cost, Price, Rates};

const OVERLAY: &str = include_str!("../../data/overlay.toml");

static BUNDLED: LazyLock<Table> = LazyLock::new(|| {
    let file = serde_json::from_str(include_str!("../../data/prices.json"));
    let table = Table::new(file.expect("the bundled table is valid"), None);
    let mut table = table.expect("its long-context rates are valid");
    let overlay = Table::new(toml::from_str(OVERLAY).expect("the overlay is valid"), Some(&table));
    table.models.extend(overlay.expect("its long-context rates are valid").models);
    table
});

/// Prices by model. It is cheap to make and to clone.
#[derive(Debug, Clone, Default)]
pub struct Prices {
    overrides: Option<Arc<Table>>,
}

/// Why a price file can't be used.
#[derive(Debug, thiserror::Error)]
pub enum PriceError {
    /// The file can't be opened, or is not UTF-8 text.
    #[error("can't read the price file {}: {reason}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        reason: io::Error,
    },
    /// The file does not have the shape of a price file.
    #[error(
        "{}: {reason}\nWrite one table per model, in dollars per million tokens:\n  \
         [models.\"my-model\"]\n  input = 3.0\n  cache_read = 0.3\n  output = 15.0",
        path.display()
    )]
    Invalid {
        /// The file.
        path: PathBuf,
        /// The place and the fault.
        reason: String,
    },
}

#[derive(Debug)]
struct Table {
    date: Option<String>,
    models: FxHashMap<String, Listing>,
}

impl Table {
    fn new(file: PriceFile, beneath: Option<&Table>) -> Result<Self, String> {
        let mut models = FxHashMap::default();
        for (written, entry) in &file.models {
            let name = ModelName::new(written);
            let listing = entry.listing(name.regime(), beneath.and_then(|table| table.find(&name)));
            let mut listing = listing.ok_or_else(|| {
                format!("`{written}` may have one `long_context` table, which needs `above`")
            })?;
            // Rates that are given under a region's name include its surcharge.
            listing.regional = bedrock_region(written).map(|_| 1.0).or(listing.regional);
            if models.get(name.as_str()).is_some_and(|other| *other != listing) {
                return Err(format!("`{written}` is priced twice, under two spellings"));
            }
            models.insert(name.as_str().to_owned(), listing);
        }
        let date = file.date.map(|date| date.as_str().map_or_else(|| date.to_string(), Into::into));
        Ok(Self { date, models })
    }

    fn find(&self, name: &ModelName) -> Option<&Listing> {
        self.models.get(name.as_str()).or_else(|| {
            // From GPT-5.6 on, `pro` is a mode of reasoning that is billed at the model's own rates.
            let has_modes = name.regime() == Regime::OpenAiBreakpoints;
            let plain = name.undated().strip_suffix("-pro").filter(|_| has_modes);
            self.models.get(name.undated()).or_else(|| self.models.get(plain?))
        })
    }
}

impl Prices {
    /// The table that ships in the binary.
    pub fn bundled() -> Self {
        Self::default()
    }

    /// The bundled table, with the models in a TOML file added or replaced if one is named.
    pub fn load(overrides: Option<&Path>) -> Result<Self, PriceError> {
        let Some(path) = overrides else { return Ok(Self::bundled()) };
        let text = poundwise_files::read_text(path)
            .map_err(|reason| PriceError::Read { path: path.to_owned(), reason })?;
        let table = toml::from_str(&text)
            .map_err(|error| error.to_string().trim_end().to_owned())
            .and_then(|file| Table::new(file, Some(&BUNDLED)))
            .map_err(|reason| PriceError::Invalid { path: path.to_owned(), reason })?;
        Ok(Self { overrides: Some(Arc::new(table)) })
    }

    /// The day on which the prices were taken: the override file's `date`, or the bundled table's.
    pub fn date(&self) -> &str {
        let own = self.overrides.as_ref().and_then(|table| table.date.as_deref());
        own.or(BUNDLED.date.as_deref()).unwrap_or_default()
    }

    /// A model's standard rates and limits. A name that is merely like a known one has no price.
    pub fn get(&self, model: &str) -> Option<&Price> {
        self.listing(model).map(|listing| &listing.price)
    }

    /// The price of a request that is served in this way, with the fees for its searches.
    pub fn of(&self, model: &str, service: &Service) -> Result<Price, Unpriced> {
        self.listing(model).ok_or_else(|| Unpriced::Model(model.into()))?.at(model, service)
    }

    /// What a request cost, at its own tier and region.
    pub fn cost_of(&self, request: &Request) -> Option<Cost> {
        Some(self.of(&request.model, &request.service).ok()?.cost(&request.usage))
    }

    fn listing(&self, model: &str) -> Option<&Listing> {
        // Most names are in their one spelling already.
        if let (None, Some(listing)) = (&self.overrides, BUNDLED.models.get(model)) {
            return Some(listing);
        }
        let name = ModelName::new(model);
        let own = self.overrides.as_ref().and_then(|table| {
            // An experiment says `openai/my-model` where the server's replies say `my-model`.
            let bare = || table.find(&ModelName::new(model.split_once('/')?.1));
            table.find(&name).or_else(bare)
        });
        own.or_else(|| BUNDLED.find(&name))
    }

    /// What one request would cost at the standard tier.
    pub fn cost(&self, model: &str, usage: &Usage) -> Option<Cost> {
        Some(self.of(model, &Service::default()).ok()?.cost(usage))
    }
}
