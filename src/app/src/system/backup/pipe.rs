//! Adapts async HTTP bodies to the blocking I/O of the tar crate.

use std::io::{self, BufWriter, Read, Write};
use std::pin::Pin;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, stream};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_util::io::StreamReader;

const CHUNK_BYTES: usize = 64 << 10;
const MAX_QUEUED_CHUNKS: usize = 4;
/// A client that has stopped reading would otherwise keep everyone else from making a backup.
const SEND_TIMEOUT: Duration = Duration::from_secs(60);

type PipeItem = io::Result<Bytes>;

/// Runs `write` on a blocking thread, and streams what it writes.
pub fn stream_from_writer(
    write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static,
) -> impl Stream<Item = PipeItem> {
    let (chunks, queued) = mpsc::channel(MAX_QUEUED_CHUNKS);
    let writer = tokio::task::spawn_blocking(move || {
        let mut out = BufWriter::with_capacity(CHUNK_BYTES, ChannelWriter(chunks));
        write(&mut out).and_then(|()| out.flush())
    });
    stream::unfold(Some((queued, writer)), async |state| {
        let (mut queued, writer) = state?;
        match queued.recv().await {
            Some(chunk) => Some((Ok(chunk), Some((queued, writer)))),
            None => Some((Err(writer.await.map_err(io::Error::other).flatten().err()?), None)),
        }
    })
}

/// The reader must be used on one of the runtime's blocking threads.
pub fn reader_from_stream(chunks: impl Stream<Item = PipeItem> + Send + 'static) -> impl Read + Send {
    BlockingReader(Box::pin(StreamReader::new(chunks)))
}

struct ChannelWriter(mpsc::Sender<Bytes>);

impl Write for ChannelWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent =
            Handle::current().block_on(self.0.send_timeout(Bytes::copy_from_slice(bytes), SEND_TIMEOUT));
        sent.map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct BlockingReader(Pin<Box<dyn AsyncRead + Send>>);

impl Read for BlockingReader {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        Handle::current().block_on(self.0.read(bytes))
    }
}
