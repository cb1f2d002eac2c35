//! Building the parts, each from those below it.

use std::sync::Arc;

use futures_util::future::OptionFuture;
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::{ServiceError, button, sight};
use crate::analysis::Analyst;
use crate::api::{Access, Metrics, Outbox, Parts, Site};
use crate::background::Background;
use crate::companion::Companion;
use crate::config::Settings;
use crate::control::{ActionLog, Control};
use crate::device::{Peripherals, video};
use crate::events::Events;
use crate::eyes::{Eyes, Timeline, Watches};
use crate::foreground::{Faculties, Foreground};
use crate::memory::Memory;
use crate::model::{Embedder, Models};
use crate::ocr::Ocr;
use crate::privacy::Pause;
use crate::recording::{Clips, Recordings};
use crate::replay::{Recorders, Replay};
use crate::search::Search;
use crate::speech::{Stt, Tts, Volume};
use crate::store::Store;
use crate::system::backup::Backups;
use crate::tasks::Tasks;
use crate::tools::{self, Workshop};
use crate::vault::Vault;

pub struct Assembly {
    pub parts: Arc<Parts>,
    pub recorders: Recorders,
    /// Ends after the shutdown, once it is all stored.
    pub timeline: JoinHandle<()>,
    /// Ends only if it panics.
    pub conversation: JoinHandle<()>,
    /// Ends after the shutdown. Without a model there is none.
    pub background: OptionFuture<JoinHandle<()>>,
}

impl Assembly {
    pub async fn of(
        settings: Settings,
        store: Store,
        access: Arc<Access>,
        site: Site,
        shutdown: &CancellationToken,
    ) -> Result<Self, ServiceError> {
        let config = &settings.config();
        video::init()?;
        let (events, ocr) = (Events::default(), Ocr::start(&config.ocr.languages)?);
        let models = config.model.as_ref().map(Models::new).transpose()?;
        let pause = Pause::load(store.clone(), events.clone()).await?;
        let (pressed, presses) = mpsc::channel(button::QUEUED_PRESSES);
        let peripherals = Peripherals::start(config, move |press| _ = pressed.try_send(press));

        let (replay, recorders) = Replay::start(config, pause.clone(), ocr.clone(), &events, shutdown)?;
        let replay = Arc::new(replay);
        let companion = Companion::new(&settings, replay.clone(), events.clone());
        let eyes =
            Arc::new(Eyes::new(config.eyes, replay.clone(), companion.clone(), ocr.clone(), models.clone()));
        let embedder = config.embeddings.as_ref().map(Embedder::new).transpose()?.map(Arc::new);
        let timeline =
            Arc::new(Timeline::load(config, &eyes, store.clone(), embedder.clone(), events.clone()).await?);
        let (watches, firings) = Watches::load(config, replay.clone(), store.clone()).await?;
        let watches = Arc::new(watches);
        let search = Arc::new(Search::new(store.clone(), embedder));
        let memory = Arc::new(Memory { search: search.clone() });
        let vault =
            Vault::open(config, store.clone(), search.clone(), events.clone(), shutdown.clone()).await?;
        let tasks = Tasks::load(store.clone(), events.clone()).await?;
        let (hid, light) = (peripherals.hid.clone(), peripherals.light.clone());
        let log = ActionLog { store: store.clone(), events: events.clone() };
        let control = Arc::new(Control::new(config.control.clone(), hid, light, eyes.clone(), log));

        let recordings = Recordings::open(
            config,
            replay.clone(),
            pause.clone(),
            store.clone(),
            events.clone(),
            shutdown.clone(),
        )
        .await?;
        let stt = config.speech.stt.as_ref().map(|host| Arc::new(Stt::new(host)));
        let analyst = Analyst::open(
            config,
            recordings.clone(),
            models.clone(),
            ocr.clone(),
            stt.clone(),
            store.clone(),
            shutdown.clone(),
        );
        let analyst = Arc::new(analyst.await?);

        let farewell = Arc::<Notify>::default();
        let tools = Arc::new(tools::registry(Workshop {
            analyst: analyst.clone(),
            eyes: eyes.clone(),
            timeline: timeline.clone(),
            watches: watches.clone(),
            control: control.clone(),
            memory: memory.clone(),
            vault: vault.clone(),
            tasks: models.is_some().then(|| tasks.clone()),
            volume: Volume::load(peripherals.card.clone(), store.clone()).await?,
            farewell: farewell.clone(),
        }));
        let mut background = None;
        if let Some(models) = models.clone() {
            let agent = Background::new(
                config,
                models,
                tools.clone(),
                store.clone(),
                pause.clone(),
                events.clone(),
                shutdown.clone(),
            );
            background = Some(tokio::spawn(agent.serve(tasks.clone())));
        }
        let faculties = Faculties {
            models: models.clone(),
            stt,
            tts: Arc::new(Tts::new(config.speech.tts.as_ref())),
            tools: tools.clone(),
            eyes: eyes.clone(),
            settings: settings.clone(),
            card: peripherals.card.clone(),
            pause: pause.clone(),
            tasks: tasks.clone(),
            search,
            farewell,
        };
        let (foreground, conversation) =
            Foreground::start(config, faculties, store.clone(), events.clone(), shutdown.clone()).await?;

        let parts = Arc::new(Parts {
            access,
            backups: Backups::new(settings.clone(), store.clone()),
            clips: Clips::new(&config.data_dir, replay.clone(), store.clone()),
            metrics: Metrics::default(),
            outbox: Outbox::default(),
            progressive: config.replay.progressive,
            restart: CancellationToken::new(),
            shutdown: shutdown.clone(),
            analyst,
            companion,
            control,
            events,
            eyes,
            foreground,
            memory,
            models,
            ocr,
            pause,
            peripherals,
            recordings,
            replay,
            settings,
            site,
            store,
            tasks,
            timeline,
            tools,
            vault,
            watches,
        });
        tokio::spawn(button::follow(parts.clone(), presses));
        let timeline = sight::start(&parts, firings);
        Ok(Self { parts, timeline, recorders, conversation, background: background.into() })
    }
}
