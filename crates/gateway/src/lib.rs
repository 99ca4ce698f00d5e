//! The proxy through which every live agent talks to its model.
//!
//! It is the one place that applies levers, records requests, holds the API key and enforces the
//! budget. A [`Gateway`] listens on loopback. Each trial opens a [`Session`] on it, points its
//! agent at the session's address and token, and gets a [`Recording`] at the end.
//!
//! ```
//! use poundwise_billing::Prices;
//! use poundwise_gateway::{Budget, Gateway, Settings, Upstreams};
//! use poundwise_wire::Endpoint;
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let gateway = Gateway::start(Prices::bundled().into(), Budget::new(Some(5.0))).await?;
//! let upstream = Endpoint::new("http://127.0.0.1:8080", Some("the real key"))?;
//! let session = gateway.session(Settings::new(Upstreams::one(upstream)))?;
//! println!("ANTHROPIC_BASE_URL={} ANTHROPIC_API_KEY={}", session.url(), session.token());
//! assert_eq!(session.finish().await.trace.requests().count(), 0);
//! # Ok(())
//! # }
//! ```

mod budget;
mod context;
mod error;
mod estimate;
mod exchange;
mod gateway;
mod health;
mod outgoing;
mod record;
mod rewrite;
mod secrets;
mod serve;
mod session;
mod settings;
mod shared;
mod side;
mod state;
mod way;
pub mod wrap;

pub use budget::{Budget, Charge};
pub use error::Error;
pub use gateway::Gateway;
pub use session::{Recording, Session};
pub use settings::{
    Event, Limits, Logins, Observer, Originals, Settings, Settled, Stopped, Upstreams,
};
