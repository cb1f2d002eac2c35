//! Connects to an X11 display, with a bound on every wait.
//!
//! x11rb waits for ever, so a server that is frozen, or that another client has grabbed, would hold the thread.

use std::io::{self, ErrorKind, IoSlice};
use std::net::{TcpStream, ToSocketAddrs};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use socket2::{Domain, SockAddr, Socket, Type};
use x11rb::reexports::x11rb_protocol::parse_display::{ConnectAddress, parse_display};
use x11rb::reexports::x11rb_protocol::xauth::{Family, get_auth};
use x11rb::rust_connection::{ConnectError, DefaultStream, PollMode, RustConnection, Stream};
use x11rb::utils::RawFdContainer;

const REPLY_TIMEOUT: Duration = Duration::from_secs(3);

pub type X11Connection = RustConnection<BoundedStream>;

/// Also returns the number of the display's screen. A server that does not answer gives [`ErrorKind::TimedOut`].
pub fn connect(name: &str) -> io::Result<(X11Connection, usize)> {
    let display = parse_display(Some(name)).map_err(io::Error::other)?;
    let mut opened = Err(io::Error::other("it has no address"));
    for address in display.connect_instruction() {
        opened = opened.or_else(|_| open(&address));
    }
    let (stream, (family, address)) = opened?;
    let (method, cookie) = get_auth(family, &address, display.display).ok().flatten().unwrap_or_default();
    let (stream, screen) = (BoundedStream { stream, has_timed_out: false.into() }, display.screen.into());
    match RustConnection::connect_to_stream_with_auth_info(stream, screen, method, cookie) {
        Ok(connection) => Ok((connection, screen)),
        Err(ConnectError::IoError(error)) => Err(error),
        Err(error) => Err(io::Error::other(error)),
    }
}

fn open(address: &ConnectAddress<'_>) -> io::Result<(DefaultStream, (Family, Vec<u8>))> {
    match *address {
        ConnectAddress::Socket(ref path) => {
            let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
            // This also bounds the wait for room in a frozen server's backlog.
            socket.set_write_timeout(Some(REPLY_TIMEOUT))?;
            socket.connect(&SockAddr::unix(path)?)?;
            DefaultStream::from_unix_stream(socket.into())
        }
        ConnectAddress::Hostname(host, port) => {
            let mut addresses = (host, port).to_socket_addrs()?;
            let attempt = |address| TcpStream::connect_timeout(&address, REPLY_TIMEOUT);
            let first = attempt(addresses.next().ok_or(ErrorKind::AddrNotAvailable)?);
            DefaultStream::from_tcp_stream(
                first.or_else(|error| addresses.next().map_or(Err(error), attempt))?,
            )
        }
        _ => Err(ErrorKind::Unsupported.into()),
    }
}

pub struct BoundedStream {
    stream: DefaultStream,
    /// Every later wait then fails at once, so that the timeouts of several requests do not add up.
    has_timed_out: AtomicBool,
}

impl Stream for BoundedStream {
    fn poll(&self, mode: PollMode) -> io::Result<()> {
        let mut events = PollFlags::empty();
        events.set(PollFlags::POLLIN, mode.readable());
        events.set(PollFlags::POLLOUT, mode.writable());
        let timeout = PollTimeout::try_from(REPLY_TIMEOUT).expect("it is short");
        while !self.has_timed_out.load(Ordering::Relaxed) {
            match poll(&mut [PollFd::new(self.stream.as_fd(), events)], timeout) {
                Ok(0) => self.has_timed_out.store(true, Ordering::Relaxed),
                Err(Errno::EINTR) => {}
                outcome => return Ok(outcome.map(drop)?),
            }
        }
        Err(io::Error::new(ErrorKind::TimedOut, "its server does not answer"))
    }

    fn read(&self, buffer: &mut [u8], fds: &mut Vec<RawFdContainer>) -> io::Result<usize> {
        self.stream.read(buffer, fds)
    }

    fn write(&self, buffer: &[u8], fds: &mut Vec<RawFdContainer>) -> io::Result<usize> {
        self.stream.write(buffer, fds)
    }

    fn write_vectored(&self, buffers: &[IoSlice<'_>], fds: &mut Vec<RawFdContainer>) -> io::Result<usize> {
        self.stream.write_vectored(buffers, fds)
    }
}
