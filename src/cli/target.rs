//! Decides which service a command talks to, and with which token and certificate.

use anyhow::{Result, anyhow, bail};
use app::discovery::LocalService;
use base::config::Secret;
use url::Url;

use super::common::{Common, Overrides};
use super::known_boxes::{KnownBox, KnownBoxes};

const DEFAULT_PORT: u16 = 8420;

pub struct Target {
    pub url: Url,
    pub token: Secret,
    pub kind: TargetKind,
}

pub enum TargetKind {
    /// The service is on this machine.
    Local,
    /// The box has not been seen before, or not over HTTPS.
    Unpinned,
    /// The box must show the certificate with this SHA-256.
    Pinned(String),
}

impl Target {
    pub fn find(common: &Common) -> Result<Self> {
        let wanted = common.url.as_deref().map(parse_url).transpose()?;
        let given = common.token.as_deref().map(|token| Secret::new(token.trim()));
        if let (Some(url), Some(token)) = (&wanted, &given) {
            return Self::remote(url.clone(), token.clone(), KnownBoxes::load()?.get(url));
        }
        let not_local = match find_local(common, wanted.as_ref()) {
            Ok(LocalService { url, token }) => {
                return Ok(Self {
                    url: parse_url(&url)?,
                    token: given.unwrap_or(token),
                    kind: TargetKind::Local,
                });
            }
            Err(error) => error,
        };
        let boxes = KnownBoxes::load()?;
        let known = match &wanted {
            Some(url) => boxes.get(url),
            None => boxes.only_paired().filter(|_| common.config.is_none()),
        };
        let Some(KnownBox { url, token: Some(token), .. }) = known.clone() else { return Err(not_local) };
        Self::remote(wanted.map_or_else(|| parse_url(&url), Ok)?, given.unwrap_or(Secret::new(token)), known)
    }

    fn remote(url: Url, token: Secret, known: Option<KnownBox>) -> Result<Self> {
        Ok(match known {
            Some(KnownBox { url, certificate: Some(certificate), .. }) => {
                Self { url: parse_url(&url)?, token, kind: TargetKind::Pinned(certificate) }
            }
            _ => Self { url, token, kind: TargetKind::Unpinned },
        })
    }
}

/// A local token is used only for the service that it belongs to.
fn find_local(common: &Common, wanted: Option<&Url>) -> Result<LocalService> {
    let is_wanted = |service: &LocalService| {
        wanted.is_none_or(|wanted| {
            service.url == wanted.as_str().replacen("//localhost:", "//127.0.0.1:", 1).trim_end_matches('/')
        })
    };
    if let Some(running) = LocalService::running().find(is_wanted).filter(|_| common.config.is_none()) {
        return Ok(running);
    }
    let given = common.token.as_deref().map(Secret::new);
    match (LocalService::from_config(&common.load_config(Overrides::default())?, given), wanted) {
        (Ok(service), _) if is_wanted(&service) => Ok(service),
        (Err(error), None) => bail!(
            "no service of this user's is running, and {error}.\nStart `afterimage serve`, use sudo for the system's service, or pair with a box: `afterimage pair ADDRESS CODE`."
        ),
        _ => bail!(
            "that service needs its token: run `afterimage pair ADDRESS CODE`, pass --token, or set AFTERIMAGE_TOKEN"
        ),
    }
}

/// A bare host name means the default port, and HTTPS if the box asks for it. The result ends with a slash.
pub fn parse_url(typed: &str) -> Result<Url> {
    let typed = typed.trim().trim_end_matches('/');
    let has_port = typed.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    let full = match (typed.contains("://"), has_port) {
        (true, _) => format!("{typed}/"),
        (false, true) => format!("http://{typed}/"),
        (false, false) => format!("http://{typed}:{DEFAULT_PORT}/"),
    };
    let url = Url::parse(&full).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| {
        anyhow!("the address must be like afterimage.local or https://192.168.1.20:{DEFAULT_PORT}")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_understood_as_people_type_it() {
        for (typed, meant) in [
            ("localhost", "http://localhost:8420/"),
            ("localhost:9000/", "http://localhost:9000/"),
            ("[::1]", "http://[::1]:8420/"),
            (" https://localhost/box ", "https://localhost/box/"),
        ] {
            assert_eq!(parse_url(typed).unwrap().as_str(), meant);
        }
        assert!(parse_url("ftp://localhost").is_err());
    }
}
