//! libpq's files of services and of passwords.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use xsm_io::{failed, usage_error};

use super::parameters::{Parameters, Variables};
use super::{DEFAULT_HOST, Server};
use crate::Result;
use crate::output::Notify;

/// Where distributions keep the services of all users.
const SYSTEM_FOLDERS: [&str; 3] = ["/etc/postgresql-common", "/etc/sysconfig/pgsql", "/etc"];

/// One of the user's own files, by its path in the home folder, or on Windows by its name.
pub fn own(path: &str, on_windows: &str) -> Option<PathBuf> {
    if cfg!(windows) {
        let data = PathBuf::from(std::env::var_os("APPDATA")?);
        return Some(data.join("postgresql").join(on_windows));
    }
    Some(std::env::home_dir()?.join(path))
}

/// Whether a file with a secret is open to more than its owner, and the group if `root` may share it.
#[cfg(unix)]
pub fn is_exposed(file: &Metadata, root_may_share: bool) -> bool {
    use std::os::unix::fs::MetadataExt;
    let is_shared = root_may_share && file.uid() == 0;
    file.mode() & if is_shared { 0o037 } else { 0o077 } != 0
}

#[cfg(not(unix))]
pub fn is_exposed(_file: &Metadata, _root_may_share: bool) -> bool {
    false
}

/// Adds the parameters of the service that is named, if one is.
pub fn add_service(parameters: &mut Parameters, variable: Variables<'_>) -> Result<()> {
    let Some(service) = parameters.text("service").map(str::to_owned) else {
        return Ok(());
    };
    let folders = match variable("PGSYSCONFDIR") {
        Some(folder) => vec![PathBuf::from(folder)],
        None => SYSTEM_FOLDERS.map(PathBuf::from).to_vec(),
    };
    let shared = folders.iter().map(|it| it.join("pg_service.conf"));
    let users = parameters.file("servicefile", own(".pg_service.conf", ".pg_service.conf"));
    for file in users.into_iter().chain(shared.filter(|it| it.exists())) {
        if add_section(parameters, &file, &service)? {
            return Ok(());
        }
    }
    Err(parameters.fault(
        "service",
        "names a service that is neither in ~/.pg_service.conf or PGSERVICEFILE, \
         nor in pg_service.conf in PGSYSCONFDIR",
    ))
}

/// Says whether the file has the service.
fn add_section(parameters: &mut Parameters, file: &Path, service: &str) -> Result<bool> {
    let name = file.display().to_string();
    let text = fs::read(file).map_err(|cause| failed("read the services in", &name, &cause))?;
    let header = format!("[{service}]");
    let mut lines = lines(&text).map(<[u8]>::trim_ascii).zip(1..);
    if !lines.any(|(line, _)| line.starts_with(header.as_bytes())) {
        return Ok(false);
    }
    let section = lines.take_while(|(line, _)| !line.starts_with(b"["));
    for (line, number) in section.filter(|(line, _)| !matches!(line, [] | [b'#', ..])) {
        let fault = |message| usage_error(format!("PostgreSQL: {name}:{number}: {message}"));
        if line.starts_with(b"ldap") {
            return Err(fault("xsm cannot look a service up by ldap"));
        }
        let equals = line.iter().position(|&byte| byte == b'=');
        let (key, value) = line.split_at(equals.ok_or_else(|| fault("expected NAME=VALUE"))?);
        let key = String::from_utf8_lossy(key.trim_ascii());
        if key.starts_with("service") {
            return Err(fault("a service cannot name another service"));
        }
        parameters.add(
            &key,
            value[1..].to_vec(),
            format!("{key} at {name}:{number}"),
        )?;
    }
    Ok(true)
}

/// The password on the first line of `.pgpass` that is for this server, database and user.
pub fn password(parameters: &Parameters, server: &Server, notify: &Notify) -> Option<Vec<u8>> {
    let file = parameters.file("passfile", own(".pgpass", "pgpass.conf"))?;
    let about = fs::metadata(&file).ok().filter(Metadata::is_file)?;
    if is_exposed(&about, false) {
        let name = file.display();
        notify(&format!(
            "the passwords in {name} are not used, since others have access to it; chmod 600 mends that"
        ));
        return None;
    }
    let user = (parameters.text("user").map(str::to_owned)).or_else(|| whoami::username().ok())?;
    let host = Some(&*server.host).filter(|&host| host != DEFAULT_HOST);
    let wanted = [
        host.unwrap_or("localhost"),
        &server.port.to_string(),
        parameters.text("dbname").unwrap_or(&user),
        &user,
    ];
    let text = fs::read(file).ok()?;
    let found = lines(&text).find_map(|line| password_on(line, wanted));
    found.filter(|password| !password.is_empty())
}

fn password_on(mut line: &[u8], wanted: [&str; 4]) -> Option<Vec<u8>> {
    for wanted in wanted {
        let is_any = line.starts_with(b"*:");
        let (field, rest) = field(line);
        line = rest.filter(|_| is_any || field == wanted.as_bytes())?;
    }
    Some(field(line).0)
}

/// The text up to a `:`, without its escapes, and what follows.
fn field(line: &[u8]) -> (Vec<u8>, Option<&[u8]>) {
    let (mut field, mut bytes) = (Vec::new(), line.iter());
    while let Some(&byte) = bytes.next() {
        field.push(match byte {
            b':' => return (field, Some(bytes.as_slice())),
            b'\\' => bytes.next().copied().unwrap_or(byte),
            _ => byte,
        });
    }
    (field, None)
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let lines = text.split(|&byte| byte == b'\n');
    lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_of_passwords_has_wildcards_and_escapes() {
        for (line, expected) in [
            (r"\:\:1:5432:shop:me:a\:b\\", Some(r"a:b\")),
            ("*:*:*:*:any:comment", Some("any")),
            ("*:5433:*:*:other", None),
            (r"*:*:\*:*:star", None),
            ("#*:*:*:*:comment", None),
            ("*:*:*:me", None),
        ] {
            let found = password_on(line.as_bytes(), ["::1", "5432", "shop", "me"]);
            assert_eq!(found.as_deref(), expected.map(str::as_bytes), "{line}");
        }
    }
}
