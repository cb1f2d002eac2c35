//! Tests the client on its thread: against a scripted server, and against TigerVNC's.

mod messages;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use gstreamer_video::VideoFormat;
use protocol::Size;
use x11rb::connection::Connection as _;
use x11rb::protocol::xproto::{ConnectionExt as _, CreateGCAux, ImageFormat};

use super::scripted::*;
use super::wire::encoding;
use super::*;
use crate::media::{self, RawFrame};

const SCREEN: Size = Size { width: SIDE as u32, height: SIDE as u32 };
const WHOLE: [u16; 4] = [0, 0, SIDE, SIDE];

fn client(address: &VncAddress, silence_timeout: Duration) -> Arc<VncClient> {
    media::init().unwrap();
    let address = address.clone();
    VncClient::with_config(SessionConfig {
        address,
        password: None,
        silence_timeout,
        always_compresses: true,
    })
}

fn until<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Timestamp::now();
    loop {
        match attempt() {
            Some(found) => return found,
            None => assert!(start.elapsed() < PATIENCE),
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn watch(client: &VncClient) -> Viewer {
    Viewer::new(until(|| client.connection(PATIENCE)?.ok()))
}

fn wait_for_fault(client: &VncClient, fault: VncFault) {
    until(|| client.connection(PATIENCE)?.err().filter(|error| error.fault == fault));
}

/// Returns every sample of a frame: Y, then U, then V.
fn samples(frame: &RawFrame) -> Vec<u8> {
    let plane = |index| frame.read_component(index, |component| component.to_grey().into_raw()).unwrap();
    (0..3).flat_map(plane).collect()
}

fn next_luma(viewer: &mut Viewer) -> (Size, Vec<u8>) {
    assert!(viewer.wait_for_change(PATIENCE));
    let frame = viewer.shown.as_ref().unwrap();
    (frame.size(), samples(frame)[..frame.size().area() as usize].to_vec())
}

fn request(is_incremental: bool, size: Size) -> Vec<u8> {
    ClientMessage::RequestUpdate { is_incremental, size }.bytes()
}

#[test]
fn a_server_that_never_speaks_or_stops_answering_is_given_up_and_tried_again() {
    let server = ScriptedServer::start();
    let client = client(&server.address, Duration::from_secs(1));
    let _mute = server.accept();
    wait_for_fault(&client, VncFault::Silent);

    let mut frozen = server.admit(&[]);
    let _viewer = watch(&client);
    assert_eq!(frozen.receive(), ClientMessage::PING.bytes());
    wait_for_fault(&client, VncFault::Silent);

    let _closed = server.close();
    wait_for_fault(&client, VncFault::Refused);
}

#[test]
fn a_new_size_gives_no_picture_until_all_of_it_has_come() {
    let server = ScriptedServer::start();
    let client = client(&server.address, PATIENCE);
    let mut peer = server.admit(&[]);
    let mut viewer = watch(&client);
    peer.send(&update(&[filled(WHOLE, 0)]));
    assert_eq!(next_luma(&mut viewer).0, SCREEN);

    let odd = Size { width: 19, height: 17 };
    peer.send(&update(&[rectangle([0, 0, 19, 17], encoding::DESKTOP_SIZE, &[]), filled([0, 0, 19, 9], 255)]));
    until(|| (viewer.connection.size() == odd).then_some(()));
    assert!(!viewer.wait_for_change(Duration::ZERO));
    viewer.request().unwrap();
    assert_eq!(peer.receive(), request(false, odd));
    peer.send(&update(&[filled([0, 9, 19, 8], 255)]));
    let (size, luma) = next_luma(&mut viewer);
    assert!(size == odd && luma.iter().all(|&level| level > 230), "{luma:?}");
    viewer.request().unwrap();
    assert_eq!(peer.receive(), request(true, odd));
}

#[test]
fn what_comes_during_a_pause_is_not_kept() {
    let server = ScriptedServer::start();
    let client = client(&server.address, PATIENCE);
    let mut peer = server.admit(&[]);
    let connection = Arc::clone(&watch(&client).connection);
    peer.send(&update(&[filled(WHOLE, 255), leds(true)]));
    until(|| connection.caps_lock());

    let mut viewer = watch(&client);
    peer.send(&update(&[filled([0, 0, 1, 1], 0), leds(false)]));
    until(|| connection.caps_lock().filter(|is_on| !is_on));
    assert!(!viewer.wait_for_change(Duration::ZERO));
    viewer.request().unwrap();
    assert_eq!(peer.receive(), request(false, SCREEN));
}

#[test]
fn qemu_is_kept_polling_and_its_pointer_is_drawn_where_we_put_it() {
    let server = ScriptedServer::start();
    let client = client(&server.address, PATIENCE);
    let mut peer = server.admit(&qemu(true));
    let mut viewer = watch(&client);
    viewer.prompt().unwrap();
    peer.wait_for(ClientMessage::KEEP_QEMU_POLLING);
    let dot = rectangle([1, 0, 2, 1], encoding::CURSOR, &[&[255; 8][..], &[0x40]].concat());
    peer.send(&update(&[filled(WHOLE, 0), dot]));
    let bright = |(_, luma): (Size, Vec<u8>)| Vec::from_iter((0..luma.len()).filter(|&at| luma[at] > 128));
    assert!(bright(next_luma(&mut viewer)).is_empty());

    for [x, y] in [[5, 20], [31, 2]] {
        viewer.connection.point(0, [x, y]).unwrap();
        peer.wait_for(ClientMessage::PING);
        peer.send(&update(&[filled([0, 0, 1, 1], 0)]));
        assert_eq!(bright(next_luma(&mut viewer)), [usize::from(y * SIDE + x)]);
    }
}

struct Xvnc(Child);

impl Drop for Xvnc {
    /// Sends SIGTERM rather than SIGKILL, so that the server removes its socket.
    fn drop(&mut self) {
        Command::new("sh").args(["-c", &format!("kill {}", self.0.id())]).status().unwrap();
        self.0.wait().unwrap();
    }
}

/// Returns pixels in `colours` colours and in runs of up to `longest`, which decide how a tile is encoded.
fn pattern(count: usize, colours: usize, longest: usize, rng: &mut fastrand::Rng) -> Vec<u8> {
    let palette = Vec::from_iter((0..colours).map(|_| rng.u32(..1 << 24).to_le_bytes()));
    let runs = std::iter::repeat_with(|| vec![palette[rng.usize(..colours)]; rng.usize(1..=longest)]);
    runs.flatten().take(count).flatten().collect()
}

#[test]
fn every_kind_of_tile_from_tigervnc_gives_the_frame_that_converting_its_screen_would() {
    let (width, height) = (203, 151);
    let (address, _reservation) = ScriptedServer::start().close();
    let options = format!("-displayfd 1 -geometry {width}x{height} -depth 24 -rfbport {}", address.port);
    let mut xvnc = Command::new("Xtigervnc");
    xvnc.args(options.split(' ')).args(["-localhost", "-SecurityTypes", "None", "-nocursor"]);
    let Ok(mut xvnc) = xvnc.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().map(Xvnc) else {
        return std::io::stderr().write_all(b"skipped: needs TigerVNC's server\n").unwrap();
    };
    let number = BufReader::new(xvnc.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (x11, _) = x11rb::connect(Some(&format!(":{number}"))).unwrap();
    let (root, pen) = (x11.setup().roots[0].root, x11.generate_id().unwrap());
    x11.create_gc(pen, root, &CreateGCAux::new()).unwrap();
    let client = client(&address, PATIENCE);
    let mut viewer = watch(&client);
    let mut assert_follows = |what: &str| {
        let image = x11.get_image(ImageFormat::Z_PIXMAP, root, 0, 0, width, height, !0).unwrap().reply();
        let size = Size { width: width.into(), height: height.into() };
        let whole = RawFrame::from_pixels(VideoFormat::Bgrx, size, image.unwrap().data, Timestamp::now());
        let expected = Some(samples(&whole.unwrap()));
        eprintln!("waiting for {what}");
        until(|| {
            viewer.request().unwrap();
            viewer.wait_for_change(Duration::ZERO);
            (viewer.shown.as_ref().map(samples) == expected).then_some(())
        });
    };

    let mut rng = fastrand::Rng::with_seed(20);
    for (colours, longest) in [(1, 1), (2, 1), (3, 1), (16, 1), (5, 600), (100, 9), (9999, 9), (9999, 1)] {
        let (x, y) = (rng.i16(0..70), rng.i16(0..80));
        let pixels = pattern(131 * 69, colours, longest, &mut rng);
        x11.put_image(ImageFormat::Z_PIXMAP, root, pen, 131, 69, x, y, 0, 24, &pixels).unwrap();
        assert_follows(&format!("{colours} colours in runs of {longest}"));
    }
    for (from, to) in [(0, 7), (11, 2)] {
        x11.copy_area(root, root, pen, from, from, to, to, 190, 140).unwrap();
        assert_follows("an overlapping copy");
    }
}
