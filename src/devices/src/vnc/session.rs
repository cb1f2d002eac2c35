//! Connects to a server, and reads from it until the connection ends.

use std::io::{self, BufReader, ErrorKind, Read};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use base::config::{Secret, VncAddress};
use socket2::{SockRef, TcpKeepalive};

use super::VncFault;
use super::connection::Connection;
use super::decoder::Decoder;
use super::framebuffer::Framebuffer;
use super::handshake::handshake;
use super::painter::Painter;
use super::wire::{ClientMessage, encoding};
use crate::worker::WorkerContext;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// A host name is tried at this many of its addresses.
const MAX_ADDRESSES: usize = 4;
/// The kernel gives up on data that is unacknowledged for this long, so that no key arrives much later.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(3);
/// A read or a write blocks for at most this long.
const IO_TIMEOUT: Duration = Duration::from_millis(200);
const READ_BUFFER_BYTES: usize = 64 * 1024;

#[derive(Clone)]
pub struct SessionConfig {
    pub address: VncAddress,
    pub password: Option<Secret>,
    /// A server that is silent for this long, although it has been asked for something, counts as dead.
    pub silence_timeout: Duration,
    /// Asks for ZRLE even on this machine, where compressing costs more than it saves.
    pub always_compresses: bool,
}

/// Runs one session. `on_ready` is called once the server has told how it takes input.
pub fn run(
    config: &SessionConfig,
    context: &WorkerContext,
    on_ready: impl FnOnce(Arc<Connection>),
) -> Result<std::convert::Infallible, VncFault> {
    let connection = Arc::new(Connection::new(connect(&config.address)?));
    let outcome = read_updates(&connection, config, context, on_ready);
    connection.close();
    outcome
}

fn connect(address: &VncAddress) -> Result<TcpStream, VncFault> {
    let mut outcome = Err(io::Error::other("its name has no address"));
    for address in (address.host.as_str(), address.port).to_socket_addrs()?.take(MAX_ADDRESSES) {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT));
    }
    let socket = outcome.map_err(|error| match error.kind() {
        ErrorKind::TimedOut => VncFault::Unreachable("the connection timed out".into()),
        _ => error.into(),
    })?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(IO_TIMEOUT))?;
    socket.set_write_timeout(Some(IO_TIMEOUT))?;
    let options = SockRef::from(&socket);
    options.set_tcp_user_timeout(Some(DELIVERY_TIMEOUT))?;
    options.set_tcp_keepalive(
        &TcpKeepalive::new().with_time(DELIVERY_TIMEOUT).with_interval(DELIVERY_TIMEOUT),
    )?;
    Ok(socket)
}

fn read_updates(
    connection: &Arc<Connection>,
    config: &SessionConfig,
    context: &WorkerContext,
    on_ready: impl FnOnce(Arc<Connection>),
) -> Result<std::convert::Infallible, VncFault> {
    let reader = SocketReader { connection, context, timeout: config.silence_timeout, is_ready: false };
    let mut input = BufReader::with_capacity(READ_BUFFER_BYTES, reader);
    let mut decoder = Decoder::new(handshake(&mut input, &connection.socket, config.password.as_ref())?)?;
    let compresses = config.always_compresses || !connection.socket.peer_addr()?.ip().is_loopback();
    connection.send(ClientMessage::UseBgrx)?;
    connection.send(encodings(compresses, false))?;

    // A server says which extensions it has before, or with, its first pixels.
    connection.send(ClientMessage::PING)?;
    while decoder.framebuffer.is_blank() {
        let size = decoder.framebuffer.size();
        decoder.read_update(&mut input)?;
        if decoder.framebuffer.size() != size {
            connection.send(ClientMessage::PING)?;
        }
    }
    if decoder.server.is_qemu() {
        connection.send(encodings(compresses, true))?;
    }

    let mut on_ready = Some(on_ready);
    let mut painter = Painter::default();
    input.get_mut().is_ready = true;
    loop {
        if !connection.is_watched() {
            painter = Painter::default();
            decoder.framebuffer = Framebuffer::new(decoder.framebuffer.size())?;
        }
        let picture = painter.paint(&mut decoder, connection.pointer())?;
        connection.publish(&decoder, picture);
        if let Some(on_ready) = on_ready.take() {
            on_ready(Arc::clone(connection));
        }
        painter.prepare()?;
        decoder.read_update(&mut input)?;
    }
}

/// Other servers draw the pointer for a client that does not ask for its shape, and so show where it truly
/// is. QEMU never draws the pointer of a graphics card that has one of its own.
fn encodings(compresses: bool, wants_cursor: bool) -> ClientMessage {
    use encoding::*;
    let best = if compresses { ZRLE } else { RAW };
    let always = [COPY_RECT, best, DESKTOP_SIZE, QEMU_KEY_EVENTS, QEMU_POINTER_MODE, QEMU_LEDS];
    ClientMessage::SetEncodings(always.into_iter().chain(wants_cursor.then_some(CURSOR)).collect())
}

/// Reads from the socket for as long as the thread should run and the server is alive.
struct SocketReader<'a> {
    connection: &'a Connection,
    context: &'a WorkerContext,
    timeout: Duration,
    is_ready: bool,
}

impl Read for SocketReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut silent_since = Timestamp::now();
        let mut has_pinged = false;
        while self.context.keep_running() {
            match (&self.connection.socket).read(buffer) {
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                outcome => return outcome,
            }
            if self.is_ready && !self.connection.is_watched() {
                // Even a ping would fetch pixels. TCP's keepalive still notices a machine that has gone.
                (silent_since, has_pinged) = (Timestamp::now(), false);
            } else if self.is_ready && !has_pinged {
                if silent_since.elapsed() > self.timeout / 4 {
                    self.connection.send(ClientMessage::PING).map_err(|_| ErrorKind::BrokenPipe)?;
                    (silent_since, has_pinged) = (Timestamp::now(), true);
                }
            } else if silent_since.elapsed() > self.timeout {
                return Err(ErrorKind::TimedOut.into());
            }
        }
        Err(ErrorKind::ConnectionAborted.into())
    }
}
