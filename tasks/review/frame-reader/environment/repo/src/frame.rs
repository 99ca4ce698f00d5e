use std::io::{self, ErrorKind, Read, Write};

use crate::MAX_MESSAGE;

/// Sends one message.
pub fn write_frame(output: &mut impl Write, message: &[u8]) -> io::Result<()> {
    if message.len() > MAX_MESSAGE {
        return Err(io::Error::new(ErrorKind::InvalidInput, "the message is too long"));
    }
    output.write_all(&(message.len() as u32).to_be_bytes())?;
    output.write(message)?;
    output.flush()
}

/// Receives one message, or `None` if the peer hung up between messages.
pub fn read_frame(input: &mut impl Read) -> io::Result<Option<Vec<u8>>> {
    let Some(header) = read_header(input)? else {
        return Ok(None);
    };
    let length = u32::from_be_bytes(header) as usize;
    let mut message = vec![0; length];
    input.read_exact(&mut message)?;
    Ok(Some(message))
}

fn read_header(input: &mut impl Read) -> io::Result<Option<[u8; 4]>> {
    let mut header = [0; 4];
    let mut filled = 0;
    while filled < header.len() {
        match input.read(&mut header[filled..]) {
            Ok(0) if filled == 0 => return Ok(None),
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(count) => filled += count,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(Some(header))
}
