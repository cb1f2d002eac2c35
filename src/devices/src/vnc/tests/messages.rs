//! Tests the handshake and the decoder on given bytes.

use base::config::Secret;
use protocol::Size;

use crate::vnc::VncFault;
use crate::vnc::decoder::Decoder;
use crate::vnc::handshake::handshake;
use crate::vnc::scripted::{filled, rectangle, server_init, update};
use crate::vnc::wire::encoding;

type Parts<'a> = &'a [&'a [u8]];

const OK: &[u8] = &[0; 4];
const CHALLENGE: &[u8] = b"0123456789abcdef";
/// OpenSSL's DES gives this for the challenge and "password".
const RESPONSE: &[u8] = b"\x56\x45\xab\xeb\x5f\x1e\x64\x75\xe8\xfe\xb1\x1b\xeb\x66\xea\x19";

/// Returns what the client has sent.
fn shake(server: Parts, password: Option<&str>) -> Result<Vec<u8>, VncFault> {
    let mut sent = Vec::new();
    let input = [server.concat(), server_init(640, 480)].concat();
    let size = handshake(&mut &input[..], &mut sent, password.map(Secret::new).as_ref())?;
    assert_eq!(size, Size { width: 640, height: 480 });
    Ok(sent)
}

#[test]
fn each_version_opens_a_shared_session_with_and_without_a_password() {
    let cases: [(Parts, Parts); 7] = [
        (&[b"RFB 003.003\n\0\0\0\x01"], &[b"RFB 003.003\n"]),
        (&[b"RFB 003.005\n\0\0\0\x02", CHALLENGE, OK], &[b"RFB 003.003\n", RESPONSE]),
        (&[b"RFB 003.007\n\x01\x01"], &[b"RFB 003.007\n\x01"]),
        (&[b"RFB 003.007\n\x01\x02", CHALLENGE, OK], &[b"RFB 003.007\n\x02", RESPONSE]),
        (&[b"RFB 003.008\n\x02\x13\x01", OK], &[b"RFB 003.008\n\x01"]),
        (&[b"RFB 003.889\n\x02\x1e\x02", CHALLENGE, OK], &[b"RFB 003.008\n\x02", RESPONSE]),
        (&[b"RFB 005.000\n\x01\x01", OK], &[b"RFB 003.008\n\x01"]),
    ];
    for (server, client) in cases {
        let shared = [client.concat(), vec![1]].concat();
        assert_eq!(shake(server, Some("password, of which eight bytes count")), Ok(shared));
    }
}

#[test]
fn each_way_of_being_kept_out_has_its_fault() {
    let cases: [(Parts, _, _); 7] = [
        (&[b"SSH-2.0-OpenSSH\r\n"], None, VncFault::NotVnc),
        (&[b"RFB 000.000\n"], None, VncFault::NotVnc),
        (&[b"RFB 003.008\n\x01\x02"], None, VncFault::NoPassword),
        (&[b"RFB 003.008\n\x01\x02", CHALLENGE, b"\0\0\0\x01"], Some("a"), VncFault::WrongPassword),
        (
            &[b"RFB 003.008\n\x02\x13\x63"],
            Some("a"),
            VncFault::UnsupportedSecurity("VeNCrypt, type 99".into()),
        ),
        (&[b"RFB 003.003\n\0\0\0\0\0\0\0\x09Too\x1bmany\n"], None, VncFault::Rejected("Too many".into())),
        (&[b"RFB 003.008\n\0\xff\xff\xff\xff", &[b'a'; 999]], None, VncFault::Rejected("a".repeat(200))),
    ];
    for (server, password, fault) in cases {
        assert_eq!(shake(server, password), Err(fault));
    }
}

fn read(message: &[u8]) -> Result<(), VncFault> {
    Decoder::new(Size { width: 8, height: 8 })?.read_update(&mut { message })
}

fn zrle(tiles: &[u8]) -> Vec<u8> {
    let mut deflated = Vec::with_capacity(1 << 16);
    let mut zlib = flate2::Compress::new(flate2::Compression::best(), true);
    zlib.compress_vec(tiles, &mut deflated, flate2::FlushCompress::Sync).unwrap();
    rectangle([0, 0, 8, 8], encoding::ZRLE, &[&(deflated.len() as u32).to_be_bytes()[..], &deflated].concat())
}

#[test]
fn sizes_and_indices_from_the_server_are_bounded() {
    assert_eq!(read(&update(&[zrle(b"\x80abc\x3f"), filled([8, 8, 0, 0], 0)])), Ok(()));
    for hostile in [
        filled([1, 0, 8, 1], 0),
        rectangle([0xffff; 4], encoding::RAW, &[]),
        rectangle([0, 0, 8, 8], encoding::COPY_RECT, &[0, 0, 0, 1]),
        rectangle([0xffff; 4], encoding::CURSOR, &[]),
        rectangle([0, 0, 8, 8], encoding::ZRLE, &[0xff; 4]),
        rectangle([0, 0, 8, 8], 7, &[]),
        zrle(b"\x80abc\x40"),
        zrle(b"\x82abcdef\x02"),
        zrle(b"\x01a"),
        zrle(&[1; 100_000]),
    ] {
        let fault = read(&update(std::slice::from_ref(&hostile)));
        assert!(matches!(fault, Err(VncFault::Malformed(_))), "{fault:?} for {hostile:?}");
    }
    let huge = read(&update(&[rectangle([0xffff; 4], encoding::DESKTOP_SIZE, &[])]));
    assert!(matches!(huge, Err(VncFault::TooLarge(_))));
}

#[test]
fn other_messages_are_passed_over() {
    let others: [&[u8]; 3] = [b"\x02", b"\x03\0\0\0\0\0\0\x02hi", b"\x01\0\0\0\0\x01rrggbb"];
    assert_eq!(read(&[others.concat(), update(&[])].concat()), Ok(()));
    assert_eq!(read(b"\x03\0\0\0\xff\xff\xff\xffhi"), Err(VncFault::Closed));
}

#[test]
fn a_session_with_damaged_bytes_never_breaks_the_decoder() {
    let sessions: [&[u8]; 2] = [
        include_bytes!("../../../../../tests/fuzz/seeds/vnc/qemu"),
        include_bytes!("../../../../../tests/fuzz/seeds/vnc/zrle"),
    ];
    let mut rng = fastrand::Rng::with_seed(5900);
    for session in sessions.repeat(2000) {
        let mut damaged = session.to_vec();
        for _ in 0..rng.usize(1..4) {
            damaged[rng.usize(..session.len())] = [0, 1, 0x80, 0xff, rng.u8(..)][rng.usize(..5)];
        }
        crate::vnc::fuzz::vnc(&damaged);
    }
}
