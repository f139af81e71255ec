//! The TLS settings of an address, which libpq has and the driver lacks.

use std::path::PathBuf;
use std::{env, fs};

use native_tls::{Certificate, Identity, TlsConnector};
use percent_encoding::percent_decode_str;
use postgres::config::SslMode;

use crate::Cause;

/// Each with the variable that stands in for it, and its usual file in `~/.postgresql`.
const SETTINGS: [(&str, &str, &str); 4] = [
    ("sslmode", "PGSSLMODE", ""),
    ("sslrootcert", "PGSSLROOTCERT", "root.crt"),
    ("sslcert", "PGSSLCERT", "postgresql.crt"),
    ("sslkey", "PGSSLKEY", "postgresql.key"),
];

pub(super) struct Tls {
    pub mode: SslMode,
    pub connector: TlsConnector,
}

/// The address without these settings, and what they say.
pub(super) fn split_off(url: &str) -> Result<(String, Tls), Cause> {
    let (place, query) = url.split_once('?').unwrap_or((url, ""));
    let mut values = SETTINGS.map(|(_, variable, file)| {
        let usual = env::home_dir().map(|home| home.join(".postgresql").join(file));
        let usual = usual.filter(|path| path.is_file()).map(|path| path.display().to_string());
        env::var(variable).ok().filter(|value| !value.is_empty()).or(usual)
    });
    let mut others = Vec::new();
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        match SETTINGS.iter().position(|setting| setting.0 == name) {
            Some(at) => values[at] = Some(percent_decode_str(value).decode_utf8()?.into()),
            None => others.push(pair),
        }
    }
    let rest =
        if others.is_empty() { place.into() } else { format!("{place}?{}", others.join("&")) };
    Ok((rest, Tls::new(values)?))
}

impl Tls {
    fn new([mode, roots, certificate, key]: [Option<String>; 4]) -> Result<Self, Cause> {
        let is_system = roots.as_deref() == Some("system");
        let roots = roots.filter(|_| !is_system);
        let mode = mode.as_deref().unwrap_or(if is_system { "verify-full" } else { "prefer" });
        let mut builder = TlsConnector::builder();
        let mode = match mode {
            "disable" => return Ok(Self { mode: SslMode::Disable, connector: builder.build()? }),
            // The connection may as well be in the clear, so an unknown certificate is no worse.
            "allow" | "prefer" => {
                builder.danger_accept_invalid_certs(true);
                SslMode::Prefer
            }
            // Anybody can get a certificate from the system's authorities, for a name of their own.
            "verify-ca" if roots.is_none() => {
                return Err("sslmode=verify-ca needs the authority's certificate; name its file \
                            with sslrootcert, or use verify-full"
                    .into());
            }
            "require" | "verify-ca" | "verify-full" => {
                builder.danger_accept_invalid_hostnames(roots.is_some() && mode != "verify-full");
                SslMode::Require
            }
            _ => {
                return Err("its sslmode is none of disable, allow, prefer, require, verify-ca \
                            and verify-full"
                    .into());
            }
        };
        if let Some(roots) = roots.filter(|_| mode == SslMode::Require) {
            builder.disable_built_in_roots(true);
            for root in Certificate::stack_from_pem(&read("sslrootcert", roots)?)? {
                builder.add_root_certificate(root);
            }
        }
        if let Some(certificate) = certificate {
            let key = read("sslkey", key.ok_or("sslcert needs sslkey")?)?;
            let identity = Identity::from_pkcs8(&read("sslcert", certificate)?, &key);
            builder.identity(identity.map_err(|cause| format!("sslcert or sslkey: {cause}"))?);
        }
        Ok(Self { mode, connector: builder.build()? })
    }
}

fn read(setting: &str, path: impl Into<PathBuf>) -> Result<Vec<u8>, String> {
    let path = path.into();
    fs::read(&path).map_err(|cause| format!("its {setting} is {}: {cause}", path.display()))
}
