//! Builds the components in dependency order, and starts their tasks.

use std::sync::Arc;

use agents::background::Background;
use agents::control::{ActionLog, Control, PowerControl};
use agents::foreground::{Foreground, ForegroundDeps};
use agents::tasks::Tasks;
use agents::tools;
use agents::tools::ToolDeps;
use base::config::{Config, Settings};
use base::events::EventBus;
use base::messages::Messages;
use base::privacy::{PrivacyPause, Redactor};
use base::store::{Store, StoreError, provenance};
use capture::screen_text::ScreenText;
use capture::{Capture, Recorders};
use devices::media::VideoError;
use devices::{Peripherals, media};
use library::analysis::Analyzer;
use library::memory::Memory;
use library::recording::{Clips, RecordingError, Recordings};
use library::vault::Vault;
use models::search::Search;
use models::{Embedder, ModelError, Models};
use ocr::Ocr;
use protocol::{ChangedList, Event};
use screen::companion_link::Companion;
use screen::eyes::Eyes;
use screen::reader::Reader;
use screen::replay::Replay;
use screen::timeline::Timeline;
use screen::watch::Watches;
use speech::{Stt, Tts, Volume};
use tokio::sync::{Mutex, Notify, mpsc};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::access::AccessControl;
use crate::base_url::BaseUrl;
use crate::erasure::Erasure;
use crate::language::LanguageData;
use crate::ram::Ram;
use crate::system::backup::Backups;
use crate::{App, button, indicator, reader, screen_tasks, supervisor, upkeep};

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("GStreamer cannot start: {0}")]
    Video(#[from] VideoError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Recording(#[from] RecordingError),
    #[error("the system refused a thread or a signal handler: {0}")]
    System(#[from] std::io::Error),
}

pub struct RunningApp {
    pub app: Arc<App>,
    pub recorders: Recorders,
    /// This task ends after the shutdown, once the timeline is fully stored.
    pub timeline: JoinHandle<()>,
    /// This task ends only if it panics.
    pub conversation: JoinHandle<()>,
    /// This task ends after the shutdown.
    pub background: JoinHandle<()>,
}

impl RunningApp {
    pub async fn start(
        settings: Settings,
        store: Store,
        access: Arc<AccessControl>,
        base_url: BaseUrl,
        shutdown: &CancellationToken,
    ) -> Result<Self, StartError> {
        let mut config = settings.config();
        let language = LanguageData::find(&config).await;
        let language_fault = language.status().inspect(|it| tracing::warn!("{}. {}", it.error, it.cure));
        config.ocr.languages = language.scans;
        let config = &config;
        let ring_span = config.replay.span;
        store.write_or_defer(move |db| provenance::migrate(db, ring_span)).await?;
        let ram = Ram::start(config);
        media::init()?;
        let events = EventBus::new(Redactor::event);
        let publisher = events.clone();
        settings.observe(move || publisher.publish(Event::Changed { list: ChangedList::Settings }));
        let messages = Messages::new(config.language.as_ref());
        let ocr = Ocr::new(&language.screens);
        let (models, embedder) = connect_models(&settings)?;
        let pause = PrivacyPause::load(store.clone(), events.clone()).await?;
        let (press_sender, presses) = mpsc::channel(button::MAX_QUEUED_PRESSES);
        let peripherals = Peripherals::start(config, move |press| _ = press_sender.try_send(press));

        let (capture, mut recorders) = Capture::start(
            config,
            peripherals.hid.vnc_client(),
            ram.budget.clone(),
            pause.clone(),
            &events,
            shutdown,
        )?;
        peripherals.hid.follow_rotation(capture.first_rotation());
        let text = Arc::new(ScreenText::new(Arc::new(capture), &config.privacy, ocr.clone()));
        recorders.extend(text.start(shutdown)?);
        let replay = Arc::new(Replay::new(text.clone()));
        let companion = Companion::new(&settings, replay.clone(), events.clone());
        let eyes = Arc::new(Eyes::new(config.eyes, replay.clone(), companion.clone(), models.clone()));
        let timeline =
            Arc::new(Timeline::load(config, &eyes, store.clone(), embedder.clone(), events.clone()).await?);
        let (watches, firings) = Watches::load(config, eyes.clone(), store.clone(), events.clone()).await?;
        let watches = Arc::new(watches);
        let search = Arc::new(Search::new(store.clone(), embedder));
        let memory = Arc::new(Memory { search: search.clone(), events: events.clone(), ring_span });
        let vault = Vault::open(
            config,
            ram.budget.clone(),
            store.clone(),
            search.clone(),
            events.clone(),
            shutdown.clone(),
        )
        .await?;
        let tasks = Tasks::load(store.clone(), events.clone(), messages.clone()).await?;
        let hid = peripherals.hid.clone();
        let light = peripherals.light.clone();
        let log = ActionLog { store: store.clone(), events: events.clone() };
        let control =
            Arc::new(Control::new(config.control.clone(), hid, light, eyes.clone(), tasks.clone(), log));
        let power = Arc::new(PowerControl::new(config.power.clone(), control.clone()));

        let recordings = Recordings::open(
            config,
            text.clone(),
            pause.clone(),
            store.clone(),
            events.clone(),
            shutdown.clone(),
        )
        .await?;
        let stt = config.speech.stt.as_ref().map(|host| Arc::new(Stt::new(host, config.language.as_ref())));
        let analyzer = Analyzer::open(
            config,
            recordings.clone(),
            models.clone(),
            ocr.clone(),
            stt.clone(),
            store.clone(),
            shutdown.clone(),
        );
        let analyzer = Arc::new(analyzer.await?);

        let end_requested = Arc::<Notify>::default();
        let tools = Arc::new(tools::registry(ToolDeps {
            analyzer: analyzer.clone(),
            eyes: eyes.clone(),
            timeline: timeline.clone(),
            watches: watches.clone(),
            control: control.clone(),
            power: power.clone(),
            memory: memory.clone(),
            vault: vault.clone(),
            tasks: tasks.clone(),
            models: models.clone(),
            volume: Volume::load(peripherals.card.clone(), store.clone()).await?,
            end_requested: end_requested.clone(),
        }));
        let agent = Background::new(
            config,
            models.clone(),
            tools.clone(),
            store.clone(),
            pause.clone(),
            events.clone(),
            shutdown.clone(),
        );
        // The same agent runs again after a panic, because it knows which secrets to keep out of the store.
        let state = Arc::new((Mutex::new(agent), tasks.clone()));
        let background = supervisor::spawn("the background agent", &state, |state| async move {
            let (agent, tasks) = &*state;
            agent.lock().await.serve(tasks).await
        });
        let (reader, utterances) =
            Reader::new(config.reader.clone(), text.clone(), messages.clone(), events.clone());
        let tts = Arc::new(Tts::new(config.speech.tts.as_ref(), config.language.as_ref()));
        let deps = ForegroundDeps {
            models: models.clone(),
            stt,
            tts: tts.clone(),
            reader: reader.clone(),
            utterances,
            tools: tools.clone(),
            eyes: eyes.clone(),
            settings: settings.clone(),
            card: peripherals.card.clone(),
            pause: pause.clone(),
            tasks: tasks.clone(),
            search,
            end_requested,
        };
        let (foreground, conversation) =
            Foreground::start(config, deps, store.clone(), events.clone(), shutdown.clone()).await?;

        let app = Arc::new(App {
            access,
            backups: Backups::new(settings.clone(), store.clone(), pause.clone()),
            clips: Clips::new(&config.data_dir, text, store.clone()),
            erasure: Erasure::at_start(),
            progressive: config.replay.progressive,
            restart: CancellationToken::new(),
            shutdown: shutdown.clone(),
            analyzer,
            companion,
            control,
            events,
            eyes,
            foreground,
            language_fault,
            memory,
            messages,
            models,
            ocr,
            pause,
            peripherals,
            power,
            ram,
            reader,
            recordings,
            replay,
            settings,
            base_url,
            store,
            tasks,
            timeline,
            tools,
            vault,
            watches,
        });
        tokio::spawn(button::run(app.clone(), presses));
        supervisor::spawn("the expiry of replaced data", &app, |app| async move {
            app.backups.expire_replaced().await
        });
        supervisor::spawn("the light", &app, indicator::run);
        supervisor::spawn(
            "the watch on the model hosts",
            &app,
            |app| async move { app.models.monitor().await },
        );
        supervisor::spawn("the embedding of passages", &app.memory, |memory| async move {
            memory.search.run_indexer().await
        });
        reader::start(&app, tts);
        upkeep::start(&app);
        let timeline = screen_tasks::start(&app, firings);
        Ok(Self { app, timeline, recorders, conversation, background })
    }
}

/// Returns the clients of the model hosts, which follow the settings from now on.
fn connect_models(settings: &Settings) -> Result<(Models, Arc<Embedder>), ModelError> {
    let clients = (Models::default(), Arc::<Embedder>::default());
    let (models, embedder) = clients.clone();
    // The conversation keeps the timeout that it started with.
    let timeout = settings.config().conversation.timeout;
    let configure = move |config: &Config| {
        let model = config.model.clone().map(|model| model.with_first_token_timeouts(timeout));
        models.configure(model.as_ref()).and(embedder.configure(config.embeddings.as_ref()))
    };
    configure(&settings.config())?;
    settings.subscribe(&["model"], move |config| {
        if let Err(error) = configure(config) {
            tracing::error!("the new settings are not in use: {error}");
        }
    });
    Ok(clients)
}
