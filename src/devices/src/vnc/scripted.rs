//! A VNC server whose every byte a test decides, for the faults and races that real ones do not show on demand.

use std::io::Write;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use base::config::VncAddress;
use socket2::{Domain, Socket, Type};

use super::wire::{ClientMessage, ReadFields, encoding};

pub const PATIENCE: Duration = Duration::from_secs(60);
pub const SIDE: u16 = 32;

pub struct ScriptedServer {
    listener: TcpListener,
    pub address: VncAddress,
    /// Keeps the port from others after the listener has closed.
    reservation: Socket,
}

pub struct Peer(pub TcpStream);

impl ScriptedServer {
    pub fn start() -> Self {
        let reservation = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        reservation.set_reuse_address(true).unwrap();
        reservation.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
        let address = reservation.local_addr().unwrap().as_socket().unwrap();
        Self {
            listener: TcpListener::bind(address).unwrap(),
            address: address.to_string().parse().unwrap(),
            reservation,
        }
    }

    /// Refuses connections from now on. While the result lives, only a server that asks for this port can get it.
    pub fn close(self) -> (VncAddress, Socket) {
        (self.address, self.reservation)
    }

    pub fn accept(&self) -> Peer {
        let socket = self.listener.accept().unwrap().0;
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        Peer(socket)
    }

    /// Lets a client in, and answers its first request with `news` and a pixel.
    pub fn admit(&self, news: &[Vec<u8>]) -> Peer {
        let mut peer = self.accept();
        peer.send(&[&b"RFB 003.008\n\x01\x01\0\0\0\0"[..], &server_init(SIDE, SIDE)].concat());
        assert_eq!(&peer.0.array().unwrap(), b"RFB 003.008\n\x01\x01");
        peer.wait_for(ClientMessage::PING);
        peer.send(&update(&[news, &[filled([0, 0, 1, 1], 0)]].concat()));
        peer
    }
}

impl Peer {
    pub fn send(&mut self, bytes: &[u8]) {
        self.0.write_all(bytes).unwrap();
    }

    /// Returns the client's next message, other than those that set the format and the encodings.
    pub fn receive(&mut self) -> Vec<u8> {
        let header: [u8; 4] = self.0.array().unwrap();
        let length = match header {
            [0, ..] => 20,
            [2, _, _, count] => 4 + 4 * usize::from(count),
            [3, ..] => 10,
            [4, ..] => 8,
            [5, ..] => 6,
            [255, ..] => 12,
            _ => panic!("{header:?}"),
        };
        let message = [&header[..], &self.0.vec(length - 4).unwrap()].concat();
        if header[0] < 3 { self.receive() } else { message }
    }

    pub fn wait_for(&mut self, message: ClientMessage) {
        while self.receive() != message.bytes() {}
    }
}

pub fn server_init(width: u16, height: u16) -> Vec<u8> {
    [&width.to_be_bytes()[..], &height.to_be_bytes(), &[0; 16], b"\0\0\0\x02vm"].concat()
}

pub fn update(rectangles: &[Vec<u8>]) -> Vec<u8> {
    [vec![0, 0, 0, rectangles.len() as u8], rectangles.concat()].concat()
}

/// `area` is x, y, width and height.
pub fn rectangle(area: [u16; 4], encoding: i32, data: &[u8]) -> Vec<u8> {
    [area.map(u16::to_be_bytes).as_flattened(), &encoding.to_be_bytes(), data].concat()
}

pub fn filled(area: [u16; 4], grey: u8) -> Vec<u8> {
    rectangle(area, encoding::RAW, &vec![grey; usize::from(area[2]) * usize::from(area[3]) * 4])
}

pub fn leds(is_caps_lock_on: bool) -> Vec<u8> {
    rectangle([0; 4], encoding::QEMU_LEDS, &[u8::from(is_caps_lock_on) << 2])
}

/// Returns the news by which QEMU makes itself known.
pub fn qemu(is_absolute: bool) -> [Vec<u8>; 2] {
    let pointer_mode = rectangle([is_absolute.into(), 0, 0, 0], encoding::QEMU_POINTER_MODE, &[]);
    [rectangle([0; 4], encoding::QEMU_KEY_EVENTS, &[]), pointer_mode]
}
