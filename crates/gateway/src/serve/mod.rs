//! Decides who may come in, and what may go out.

mod credentials;
pub(crate) mod foreign;
mod http;
mod socket;
mod unasked_usage;

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::Request;
use axum::http::header::CONTENT_ENCODING;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method};
use axum::response::Response;
use parking_lot::Mutex;
use poundwise_wire::serving::{dialect, refuse, versioned};
use poundwise_wire::{Api, Failure};

use crate::state::SessionState;
use crate::way::Way;

/// The sessions that one listener admits, by token.
pub(crate) type Sessions = Arc<Mutex<HashMap<String, Arc<SessionState>>>>;

/// What a request asks for. Nothing else is forwarded: with the real key, an agent could otherwise
/// start batches or store files that nobody meters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Route {
    Model(Api),
    Socket,
    /// Costs nothing: token counts and lists of models.
    Free(Api),
}

/// An admitted request, and where it goes.
struct Call {
    session: Arc<SessionState>,
    way: Way,
    method: Method,
    /// The path and query, without the token.
    target: String,
    /// How the agent compressed the body, which is sent on uncompressed.
    encoding: Option<HeaderValue>,
}

pub(crate) async fn handle(sessions: Sessions, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    let dialect = dialect(&parts.headers);
    let Some((session, path)) = admit(&sessions, &parts) else {
        return refuse(dialect, &turn_away_stranger(&sessions, &parts));
    };
    let path = versioned(path);
    let Some(route) = route(&parts.method, &path, dialect) else {
        let unknown = || format!("the gateway does not forward {} {path}", parts.method);
        let failure = Failure::new(404, "", foreign::reason(&path).unwrap_or_else(unknown));
        // Agents probe a server in other ways as they start, which says nothing of their work.
        let is_work = parts.method == Method::POST;
        return refuse(dialect, &if is_work { session.turn_away(failure) } else { failure });
    };
    let api = match route {
        Route::Model(api) | Route::Free(api) => api,
        Route::Socket => Api::Responses,
    };
    let mut headers = end_to_end(&parts.headers);
    let encoding = headers.remove(CONTENT_ENCODING);
    let Some(upstream) = credentials::upstream(&session, api, &mut headers) else {
        let why =
            format!("the agent called the {api} API, which this trial's model does not offer");
        return refuse(api, &session.turn_away(Failure::new(404, "", why)));
    };
    let target = parts.uri.query().map_or_else(|| path.clone(), |query| format!("{path}?{query}"));
    let mut way = Way { upstream, api, headers };
    // A feature that came only with the first batch could cost the cached tools and system prompt.
    if session.clears_results {
        way.ask_for_context_editing();
    }
    let call = Call { session, way, method: parts.method.clone(), target, encoding };
    let answer = match route {
        Route::Model(_) => http::model(call, body).await,
        Route::Free(_) => http::free(call, body).await,
        Route::Socket => socket::open(call, parts).await,
    };
    answer.unwrap_or_else(|failure| refuse(api, &failure))
}

/// The session whose token the request carries, and the request's path without that token.
fn admit<'p>(sessions: &Sessions, parts: &'p Parts) -> Option<(Arc<SessionState>, &'p str)> {
    let (find, path) = (|token: &str| sessions.lock().get(token).cloned(), parts.uri.path());
    let first = path.split('/').nth(1).unwrap_or_default();
    let in_path = find(first).map(|session| (session, &path[1 + first.len()..]));
    in_path
        .or_else(|| credentials::of(&parts.headers).find_map(find).map(|session| (session, path)))
}

/// The answer to a request with no session's token. Where there is only one session, a call to a
/// model is taken to be its agent's, so that the user can be told why that agent got nowhere.
fn turn_away_stranger(sessions: &Sessions, parts: &Parts) -> Failure {
    let path = versioned(parts.uri.path());
    let foreign = foreign::reason(&path);
    let is_for_model = foreign.is_some() || Api::at(&path).is_some();
    let why = "the request does not carry this trial's token as its API key";
    let failure = Failure::new(401, "invalid_api_key", foreign.as_deref().unwrap_or(why));
    let sessions = sessions.lock();
    match sessions.values().next().filter(|_| sessions.len() == 1 && is_for_model) {
        Some(session) => session.turn_away(failure),
        None => Failure { message: format!("Poundwise: {}", failure.message), ..failure },
    }
}

fn route(method: &Method, path: &str, dialect: Api) -> Option<Route> {
    let is_name = |name: &str| {
        name.starts_with(char::is_alphanumeric)
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.:@".contains(letter))
    };
    match (method.as_str(), path) {
        ("POST", "/v1/messages/count_tokens") => Some(Route::Free(Api::Messages)),
        ("POST", "/v1/responses/input_tokens") => Some(Route::Free(Api::Responses)),
        ("POST", "/v1/responses/compact") => Some(Route::Model(Api::Responses)),
        ("POST", _) => Api::at(path).map(Route::Model),
        ("GET", "/v1/responses") => Some(Route::Socket),
        ("GET", "/v1/models") => Some(Route::Free(dialect)),
        ("GET", _) => {
            path.strip_prefix("/v1/models/").is_some_and(is_name).then_some(Route::Free(dialect))
        }
        _ => None,
    }
}

/// The headers that are not about one connection. Replies must be readable, so no compression is
/// asked for.
fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    const OWN: [&str; 10] = [
        "host",
        "connection",
        "keep-alive",
        "upgrade",
        "te",
        "trailer",
        "expect",
        "transfer-encoding",
        "content-length",
        "accept-encoding",
    ];
    let mut kept = headers.clone();
    remove_if(&mut kept, |name, _| {
        OWN.contains(&name) || name.starts_with("sec-websocket-") || name.starts_with("proxy-")
    });
    kept
}

fn remove_if(headers: &mut HeaderMap, unwanted: impl Fn(&str, &str) -> bool) {
    let names: Vec<HeaderName> = (headers.iter())
        .filter(|(name, value)| unwanted(name.as_str(), value.to_str().unwrap_or_default()))
        .map(|(name, _)| name.clone())
        .collect();
    for name in names {
        headers.remove(name);
    }
}

fn hung_up() -> Failure {
    Failure::transport("the agent closed the connection")
}
