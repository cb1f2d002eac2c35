//! One thread for each kind of reading, so that a program that hangs holds up only its own.

use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::anyhow;
use parking_lot::{Condvar, Mutex};

use crate::device::{self, Fault, Reader};
use crate::sight::{Sight, Window};
use crate::terminal::Terminal;

const PACE: Duration = Duration::from_millis(100);
/// For what must be asked of other programs. When a lock is reported, the box drops the second before.
const ASKING_PACE: Duration = Duration::from_millis(200);
const REOPEN_AFTER: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Shared {
    pub sight: Mutex<Sight>,
    pub seen: Condvar,
}

impl Shared {
    fn see(&self, reading: impl FnOnce(&mut Sight)) {
        reading(&mut self.sight.lock());
        self.seen.notify_all();
    }
}

/// Threads that run for ever. The first to fail ends the program, which must not seem to work without it.
pub struct Threads(mpsc::Sender<anyhow::Error>);

impl Threads {
    pub fn new(failures: mpsc::Sender<anyhow::Error>) -> Self {
        Self(failures)
    }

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

pub fn start(threads: &Threads, shared: &Arc<Shared>, terminal: &Terminal) -> anyhow::Result<()> {
    let mut desktop = device::Desktop::open()?;
    if let Some(limits) = device::limits() {
        terminal.say(limits);
    }
    watch_locks(threads, shared, terminal);

    let windows = shared.clone();
    threads.spawn("windows", move || {
        loop {
            let scene = desktop.look()?;
            windows.see(|sight| sight.see_scene(scene, Instant::now()));
            sleep(PACE);
        }
    });
    watch::<device::Focus>(threads, shared, terminal, Sight::foreground, Sight::see_text);
    watch::<device::FileManagers>(threads, shared, terminal, Sight::file_manager, Sight::see_selected);
    Ok(())
}

/// Each source is asked once before this returns, so that no report precedes the lock.
fn watch_locks(threads: &Threads, shared: &Arc<Shared>, terminal: &Terminal) {
    let mut is_known = false;
    for mut source in device::lock_sources() {
        let shared = shared.clone();
        let name = source.name;
        let mut ask = move || {
            let answer = (source.is_locked)().ok()?;
            shared.see(|sight| sight.see_lock(name, answer == Some(true)));
            answer
        };
        is_known |= ask().is_some();
        threads.spawn(name, move || {
            loop {
                sleep(ASKING_PACE);
                ask();
            }
        });
    }
    if !is_known {
        terminal.say("Nothing here says whether the screen is locked, so a lock may go unreported.");
    }
}

fn watch<R: Reader + 'static>(
    threads: &Threads,
    shared: &Arc<Shared>,
    terminal: &Terminal,
    target: fn(&Sight) -> Option<Window>,
    see: fn(&mut Sight, &Window, R::Reading, Instant),
) {
    let (shared, terminal) = (shared.clone(), terminal.clone());
    let follow = move |mut reader: R| {
        loop {
            let window = target(&shared.sight.lock());
            if let Some(window) = window {
                match reader.read(&window) {
                    Ok(reading) => shared.see(|sight| see(sight, &window, reading, Instant::now())),
                    Err(Fault::Unanswered) => {}
                    Err(Fault::Disconnected) => return,
                }
            }
            sleep(ASKING_PACE);
        }
    };
    threads.spawn(R::NAME, move || {
        let mut has_complained = false;
        loop {
            match R::open() {
                Ok(reader) => {
                    has_complained = false;
                    follow(reader);
                }
                Err(_) if has_complained => {}
                Err(error) => {
                    has_complained = true;
                    terminal.say(&format!("Cannot see {}: {error:#}", R::NAME));
                }
            }
            sleep(REOPEN_AFTER);
        }
    });
}
