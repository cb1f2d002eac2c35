//! Polls the desktop with one thread for each kind of reading, so that a hung program blocks only one.

use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::anyhow;
use parking_lot::{Condvar, Mutex};

use crate::device::{self, FileManagers, Focus, ReadError, Reader};
use crate::state::{DesktopState, Window};
use crate::terminal::Terminal;

const WINDOW_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// Other programs are queried this often. When a lock is reported, the box drops the preceding second.
const READER_POLL_INTERVAL: Duration = Duration::from_millis(200);
const REOPEN_DELAY: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct SharedState {
    pub state: Mutex<DesktopState>,
    pub changed: Condvar,
}

impl SharedState {
    fn update(&self, change: impl FnOnce(&mut DesktopState)) {
        change(&mut self.state.lock());
        self.changed.notify_all();
    }
}

/// Spawns threads that never return. The first failure ends the program, so that it cannot half work.
pub struct Threads(pub mpsc::Sender<anyhow::Error>);

impl Threads {
    pub fn spawn(
        &self,
        name: &'static str,
        work: impl FnOnce() -> anyhow::Result<Infallible> + Send + 'static,
    ) {
        let failures = self.0.clone();
        thread::spawn(move || {
            let outcome = catch_unwind(AssertUnwindSafe(work));
            let Err(error) = outcome.unwrap_or_else(|_| Err(anyhow!("the thread '{name}' panicked")));
            failures.send(error)
        });
    }
}

pub fn start(threads: &Threads, shared: &Arc<SharedState>, terminal: &Terminal) -> anyhow::Result<()> {
    let mut desktop = device::Desktop::open()?;
    if let Some(limitations) = device::limitations() {
        terminal.log(limitations);
    }
    watch_locks(threads, shared, terminal);

    let windows = shared.clone();
    threads.spawn("windows", move || {
        loop {
            let list = desktop.windows()?;
            windows.update(|state| state.update_windows(list, Instant::now()));
            sleep(WINDOW_POLL_INTERVAL);
        }
    });
    watch_reader::<Focus>(threads, shared, terminal, DesktopState::foreground, DesktopState::update_text);
    watch_reader::<FileManagers>(
        threads,
        shared,
        terminal,
        DesktopState::file_manager,
        DesktopState::update_selection,
    );
    Ok(())
}

/// Each source is queried once before this returns, so that no report is sent before a lock is known.
fn watch_locks(threads: &Threads, shared: &Arc<SharedState>, terminal: &Terminal) {
    let mut is_known = false;
    for mut source in device::lock_sources() {
        let shared = shared.clone();
        let name = source.name;
        let mut poll = move || {
            let answer = (source.is_locked)().ok()?;
            shared.update(|state| state.update_lock(name, answer == Some(true)));
            answer
        };
        is_known |= poll().is_some();
        threads.spawn(name, move || {
            loop {
                sleep(READER_POLL_INTERVAL);
                poll();
            }
        });
    }
    if !is_known {
        terminal.log("Nothing here says whether the screen is locked, so a lock may go unreported.");
    }
}

fn watch_reader<R: Reader + 'static>(
    threads: &Threads,
    shared: &Arc<SharedState>,
    terminal: &Terminal,
    target: fn(&DesktopState) -> Option<Window>,
    update: fn(&mut DesktopState, &Window, R::Reading, Instant),
) {
    let shared = shared.clone();
    let terminal = terminal.clone();
    let poll_reader = move |mut reader: R| {
        loop {
            let window = target(&shared.state.lock());
            if let Some(window) = window {
                match reader.read(&window) {
                    Ok(reading) => shared.update(|state| update(state, &window, reading, Instant::now())),
                    Err(ReadError::NoReply) => {}
                    Err(ReadError::Disconnected) => return,
                }
            }
            sleep(READER_POLL_INTERVAL);
        }
    };
    threads.spawn(R::NAME, move || {
        let mut has_warned = false;
        loop {
            match R::open() {
                Ok(reader) => {
                    has_warned = false;
                    poll_reader(reader);
                }
                Err(_) if has_warned => {}
                Err(error) => {
                    has_warned = true;
                    terminal.log(&format!("Cannot see {}: {error:#}", R::NAME));
                }
            }
            sleep(REOPEN_DELAY);
        }
    });
}
