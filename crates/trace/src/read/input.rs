//! Files as lines or whole documents, within limits.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::problems::Damage;
use super::{Detail, Error};

/// The longest line. Real ones reach some tens of megabytes when they hold images.
const MAX_LINE_BYTES: usize = 128 << 20;

/// The largest JSON document, in a file or unpacked from an archive.
const MAX_DOCUMENT_BYTES: u64 = 512 << 20;

/// Small enough to stay in the processor's cache between being read and being parsed.
const BUFFER_BYTES: usize = 96 << 10;

/// What a run's readers share: how much to read, and what they had to skip.
pub(super) struct Reader {
    pub detail: Detail,
    pub damaged: Vec<Damage>,
    pub problems: Vec<Error>,
}

/// A line that is not the record it should be.
pub(super) struct Damaged;

impl Reader {
    pub fn new(detail: Detail) -> Self {
        Self { detail, damaged: Vec::new(), problems: Vec::new() }
    }

    /// Visits each line that is not blank, and counts the damaged ones.
    pub fn lines(
        &mut self,
        path: &Path,
        mut visit: impl FnMut(&[u8]) -> Result<(), Damaged>,
    ) -> Result<(), Error> {
        let unreadable = |source| Error::unreadable(path, source);
        let mut lines = Lines::new(open(path).map_err(unreadable)?, BUFFER_BYTES);
        let (mut number, mut first_line, mut count) = (0, None, 0);
        while let Some(line) = lines.next().map_err(unreadable)? {
            number += 1;
            if number == 1
                && line.starts_with(b"[")
                && let Some(records) = array(path)?
            {
                count =
                    records.iter().filter(|record| visit(record.get().as_bytes()).is_err()).count();
                first_line = (count > 0).then_some(1);
                break;
            }
            if !line.is_empty() && visit(line).is_err() {
                first_line.get_or_insert(number);
                count += 1;
            }
        }
        let damage = |first_line| Damage { path: path.to_owned(), first_line, lines: count };
        self.damaged.extend(first_line.map(damage));
        Ok(())
    }
}

/// The records of a log that was saved as one JSON array, as `claude --output-format json` does.
pub(super) fn array(path: &Path) -> Result<Option<Vec<Box<RawValue>>>, Error> {
    Ok(serde_json::from_slice(&bytes(path)?).ok())
}

/// Parses one record. A sound record of a type that isn't `needed` may have any shape.
pub(super) fn record<'a, T: Deserialize<'a>>(
    line: &'a [u8],
    needed: &[&str],
) -> Result<Option<T>, Damaged> {
    #[derive(Deserialize)]
    struct Typed<'a> {
        #[serde(rename = "type", default, borrow)]
        kind: Cow<'a, str>,
    }
    // Checking the whole line at once is much faster than checking each of its keys.
    let line = str::from_utf8(line).map_err(|_| Damaged)?;
    serde_json::from_str(line).map(Some).or_else(|_| match serde_json::from_str(line) {
        Ok(Typed { kind }) if !needed.contains(&&*kind) => Ok(None),
        _ => Err(Damaged),
    })
}

/// Passes over a record without parsing it, but notices one that was cut short.
pub(super) fn skip(line: &[u8]) -> Result<(), Damaged> {
    if line.starts_with(b"{") && line.ends_with(b"}") { Ok(()) } else { Err(Damaged) }
}

/// Parses a file that is one JSON document.
pub(super) fn document<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    parse(path, &bytes(path)?)
}

/// Parses a document that came from `path`.
pub(super) fn parse<'a, T: Deserialize<'a>>(path: &Path, json: &'a [u8]) -> Result<T, Error> {
    serde_json::from_slice(json).map_err(|fault| Error::damaged(path, fault))
}

/// A whole file, as UTF-8.
pub(super) fn bytes(path: &Path) -> Result<Vec<u8>, Error> {
    let unreadable = |source| Error::unreadable(path, source);
    let size = path.metadata().map_err(unreadable)?.len();
    bounded(path, open(path).map_err(unreadable)?, size)
}

/// Everything in a stream that claims to hold `size` bytes.
pub(super) fn bounded(path: &Path, stream: impl Read, size: u64) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    if size <= MAX_DOCUMENT_BYTES {
        bytes.reserve(size as usize);
        let read = stream.take(MAX_DOCUMENT_BYTES + 1).read_to_end(&mut bytes);
        if read.map_err(|source| Error::unreadable(path, source))? as u64 <= MAX_DOCUMENT_BYTES {
            return Ok(with_finite_numbers(bytes));
        }
    }
    let limit = MAX_DOCUMENT_BYTES >> 20;
    Err(Error::unusable(
        path,
        format!("it holds a JSON document of over {limit} MiB; split it by run"),
    ))
}

/// Python writes `NaN` and `Infinity`, which are not JSON. They become null.
fn with_finite_numbers(json: Vec<u8>) -> Vec<u8> {
    const WORDS: [&[u8]; 3] = [b"NaN", b"-Infinity", b"Infinity"];
    if WORDS.iter().all(|word| memchr::memmem::find(&json, word).is_none()) {
        return json;
    }
    let (mut clean, mut rest, mut in_string) = (Vec::with_capacity(json.len()), &json[..], false);
    while let Some(&byte) = rest.first() {
        let word = WORDS.iter().find(|word| !in_string && rest.starts_with(word));
        let length =
            word.map_or(if byte == b'\\' { rest.len().min(2) } else { 1 }, |word| word.len());
        clean.extend_from_slice(if word.is_some() { b"null" } else { &rest[..length] });
        in_string ^= byte == b'"';
        rest = &rest[length..];
    }
    clean
}

pub(super) fn open(path: &Path) -> io::Result<impl Read + use<>> {
    let mut decoder = DecodeReaderBytesBuilder::new();
    Ok(decoder.utf8_passthru(true).strip_bom(true).build(File::open(path)?))
}

/// Lines that are copied only when they straddle two reads.
pub(super) struct Lines<R> {
    source: BufReader<R>,
    lent: usize,
    straddling: Vec<u8>,
    /// The byte that ended the last line. After a plain line feed, only those are looked for.
    ending: Option<u8>,
}

impl<R: Read> Lines<R> {
    pub fn new(source: R, capacity: usize) -> Self {
        Self {
            source: BufReader::with_capacity(capacity, source),
            lent: 0,
            straddling: Vec::new(),
            ending: None,
        }
    }

    /// The next line, trimmed. One past the limit is cut there, which makes it a damaged record.
    pub fn next(&mut self) -> io::Result<Option<&[u8]>> {
        self.straddling.clear();
        loop {
            self.source.consume(std::mem::take(&mut self.lent));
            let buffer = self.source.fill_buf()?;
            if buffer.is_empty() {
                return Ok((!self.straddling.is_empty()).then(|| self.straddling.trim_ascii()));
            }
            if self.ending.take_if(|ending| *ending == b'\r').is_some() && buffer[0] == b'\n' {
                self.lent = 1;
                continue;
            }
            let end = match self.ending {
                Some(ending) => memchr::memchr(ending, buffer),
                None => memchr::memchr2(b'\n', b'\r', buffer),
            };
            self.ending = end.map(|end| buffer[end]).or(self.ending);
            self.lent = end.map_or(buffer.len(), |end| end + 1);
            if end.is_some() && self.straddling.is_empty() {
                return Ok(Some(self.source.buffer()[..self.lent].trim_ascii()));
            }
            let room = MAX_LINE_BYTES - self.straddling.len();
            self.straddling.extend_from_slice(&buffer[..self.lent.min(room)]);
            if end.is_some() {
                return Ok(Some(self.straddling.trim_ascii()));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn lines_do_not_depend_on_the_buffer(
            text in "[ab\n ]{0,40}", ending in "\n|\r\n|\r", capacity in 1..9_usize,
        ) {
            let saved = text.replace('\n', &ending);
            let mut lines = Lines::new(saved.as_bytes(), capacity);
            for expected in text.lines() {
                prop_assert_eq!(lines.next().unwrap(), Some(expected.trim().as_bytes()));
            }
            prop_assert_eq!(lines.next().unwrap(), None);
        }
    }

    #[test]
    fn an_oversized_document_is_refused_unread() {
        let error = bounded(Path::new("big.json"), io::repeat(b' '), u64::MAX).unwrap_err();
        assert!(error.to_string().contains("over 512 MiB"));
    }

    #[test]
    fn only_numbers_that_are_not_finite_become_null() {
        let clean = with_finite_numbers(br#"[NaN, "a \" NaN", -Infinity, -1]"#.to_vec());
        assert_eq!(clean, br#"[null, "a \" NaN", null, -1]"#);
    }
}
