//! The command line's grammar. The doc comments are its help.

use std::net::SocketAddr;
use std::path::PathBuf;

use base::config::{Config, ConfigError, Flags, ScreenSource, Secret, Settings};
use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};

use super::analyze::AnalyzeArgs;
use super::backup::BackupArgs;
use super::devices::{DeviceTestArgs, GadgetCommand};
use super::eyes::EyesCommand;
use super::memory::MemoryCommand;
use super::record::RecordArgs;
use super::system::SystemCommand;
use super::task::TaskCommand;
use super::update::UpdateArgs;
use super::vault::VaultCommand;
use super::watch::{WaitArgs, WatchArgs};

/// Remembers the last minute of a screen, and answers questions about it.
#[derive(Parser)]
#[command(name = "afterimage", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// The configuration [default: /etc/afterimage/config.toml]
    #[arg(long, global = true, env = "AFTERIMAGE_CONFIG", value_name = "FILE", value_parser = OsStringValueParser::new().map(PathBuf::from))]
    pub config: Option<PathBuf>,
    /// The service to talk to [default: the one on this machine]
    #[arg(long, global = true, env = "AFTERIMAGE_URL")]
    pub url: Option<String>,
    /// Its token; for `serve`, the token to ask for
    #[arg(long, global = true, env = "AFTERIMAGE_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the service
    Serve(Overrides),
    /// Check each device and host, and name the cure for what is wrong
    Doctor {
        #[command(flatten)]
        overrides: Overrides,
        #[command(flatten)]
        trial: DeviceTestArgs,
    },
    /// Set up or take down the USB keyboard and pointer
    #[command(subcommand)]
    Gadget(GadgetCommand),
    /// Ask a question, such as "what was that error?"
    Ask(AskArgs),
    /// Show how each part is doing
    Status,
    /// Save a full-size picture of the screen
    Frame(FrameArgs),
    /// Save the last minute as an MP4
    Clip(ClipArgs),
    /// Stop capturing and forget every picture, until `resume`
    Pause,
    /// Capture again after `pause`
    Resume,
    /// Record a screen to disk; list, import and delete recordings
    Record(RecordArgs),
    /// Ask a question about a recording, such as "when did the spinner hang?"
    Analyze(AnalyzeArgs),
    /// Have the background agent work the computer, and follow it
    Task {
        #[command(subcommand)]
        command: Option<TaskCommand>,
    },
    /// List, save, search and delete memories
    Memory {
        #[command(subcommand)]
        command: Option<MemoryCommand>,
    },
    /// Add, list, search and remove documents
    Vault {
        #[command(subcommand)]
        command: Option<VaultCommand>,
    },
    /// List or change the settings
    Settings {
        #[command(subcommand)]
        command: Option<super::settings::SettingsCommand>,
    },
    /// Have the service start again, so that changed settings take effect
    Restart,
    /// Replace the token, or make one that can only look
    #[command(subcommand)]
    Token(super::access::TokenCommand),
    /// Get a short-lived code with which a browser signs in
    Pair(super::access::PairArgs),
    /// Pair the optional program on the watched computer, or show how it is doing
    Companion {
        #[command(subcommand)]
        command: Option<super::companion::CompanionCommand>,
    },
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man {
        /// Write a page for each command there instead
        folder: Option<PathBuf>,
    },
    /// Read the screen, and keep, search and forget its text
    Eyes {
        #[command(subcommand)]
        command: Option<EyesCommand>,
    },
    /// Speak, keep the clip or call a webhook when something happens; with no condition, list the watches
    Watch(WatchArgs),
    /// Wait until something happens on the screen
    Wait(WaitArgs),
    /// List the tools, or call one
    Tool(ToolArgs),
    /// Save the database, the settings, the vault and the clips to a file, or restore them
    Backup(BackupArgs),
    /// Install a signed bundle on the box, or show how the last update went
    Update(UpdateArgs),
    /// The steps that the image's units run
    #[command(subcommand, hide = true)]
    System(SystemCommand),
}

#[derive(Args, Clone, Default)]
pub struct Overrides {
    /// The first screen's source: auto, none, /dev/videoN, file:PATH or x11:DISPLAY
    #[arg(long)]
    pub source: Option<ScreenSource>,
    /// The address and port to serve on [default: 0.0.0.0:8420]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
    /// Where the token and the database are kept
    #[arg(long, value_name = "FOLDER")]
    data_dir: Option<PathBuf>,
}

impl Common {
    /// An empty variable counts as unset.
    pub fn without_blanks(self) -> Self {
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        let config = self.config.filter(|path| !path.as_os_str().is_empty());
        Self { config, url: given(self.url), token: given(self.token), ..self }
    }

    pub fn load_config(&self, overrides: Overrides) -> Result<Config, ConfigError> {
        Ok(self.load_settings(overrides, None)?.config())
    }

    pub fn load_settings(
        &self,
        Overrides { source, listen, data_dir }: Overrides,
        token: Option<Secret>,
    ) -> Result<Settings, ConfigError> {
        Settings::load(self.config.as_deref(), Flags { source, listen, data_dir, token })
    }
}

#[derive(Args)]
pub struct AskArgs {
    /// The question; quotes are optional
    #[arg(required = true)]
    pub question: Vec<String>,
    /// Start answering from the first evidence, while more is being prepared
    #[arg(long)]
    pub progressive: bool,
    /// Have the box say the answer aloud too
    #[arg(long)]
    pub speak: bool,
}

#[derive(Args)]
pub struct FrameArgs {
    /// Seconds before the last picture, not counting gaps in the signal
    #[arg(long, value_name = "SECONDS")]
    pub ago: Option<f64>,
    #[command(flatten)]
    pub saving: SaveArgs,
}

#[derive(Args)]
pub struct ClipArgs {
    /// How much to save [default: all that is kept]
    #[arg(long)]
    pub seconds: Option<f64>,
    #[command(flatten)]
    pub saving: SaveArgs,
}

#[derive(Args)]
pub struct SaveArgs {
    /// Which screen [default: the first]
    #[arg(long, value_name = "NAME")]
    pub screen: Option<String>,
    /// The file to write, or - for standard output [default: a new one, named by the time]
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct ToolArgs {
    /// The tool to call
    pub name: Option<String>,
    /// One JSON object, or pairs such as seconds=20
    pub arguments: Vec<String>,
}
