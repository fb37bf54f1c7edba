//! What an FTP server says of its files.

use std::io::ErrorKind;

use suppaftp::list::{File, ListParser};
use suppaftp::tokio::AsyncRustlsFtpStream as Stream;
use suppaftp::{Encoding, FtpError, FtpResult, Status};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::login::Names;
use super::replies::{Flaw, code, said, unless_refused};
use crate::store::progress::Progress;
use crate::store::server::{Child, join};
use crate::store::{Kind, Stat};

/// What Pure-FTPd and vsftpd say, with a code of success, after a listing that is not whole.
const CUT_SHORT: [&str; 3] = ["output truncated", "unable to read", "failed to open directory"];

/// A file's size and time, in whole seconds since servers differ in the fractions that they give.
/// A time that is unknown is 0.
pub(super) async fn stat(ftp: &mut Stream, path: &str) -> FtpResult<Option<Stat>> {
    let Some(size) = unless_refused(ftp.size(path).await)? else { return Ok(None) };
    Progress::current().note();
    let time = unless_refused(ftp.mdtm(path).await)?;
    let seconds = time.and_then(|time| time.to_string().parse::<chrono::NaiveDateTime>().ok());
    let modified = seconds.map_or(0, |time| time.and_utc().timestamp() * 1_000_000);
    Ok(Some(Stat { size: size as u64, modified, tag: 0 }))
}

/// Does a step within a folder, unless it is none, and goes back. `LIST` with a path would take
/// brackets and a leading dash in it for a pattern or an option.
async fn within<T>(
    ftp: &mut Stream,
    folder: &str,
    step: impl AsyncFnOnce(&mut Stream) -> FtpResult<T>,
) -> FtpResult<Option<T>> {
    let home = ftp.pwd().await?;
    if unless_refused(ftp.cwd(folder).await)?.is_none() {
        return Ok(None);
    }
    let done = step(ftp).await;
    ftp.cwd(&home).await.and(done).map(Some)
}

pub(super) async fn is_folder(ftp: &mut Stream, path: &str) -> FtpResult<bool> {
    Ok(within(ftp, path, async |_| Ok(())).await?.is_some())
}

/// A refusal of `SIZE` does not say whether the file is missing. Its folder's listing does.
pub(super) async fn kind(ftp: &mut Stream, names: Names, path: &str) -> FtpResult<Kind> {
    let (above, name) = match path.rsplit_once('/') {
        Some(("", name)) => ("/", name),
        other => other.unwrap_or((".", path)),
    };
    // It may have been made between the two questions.
    for _ in 0..2 {
        // Some servers give a folder a size.
        if is_folder(ftp, path).await? {
            return Ok(Kind::Folder);
        } else if let Some(stat) = stat(ftp, path).await? {
            return Ok(Kind::File(stat));
        }
        let beside = match listed(ftp, names, above).await {
            Err(FtpError::UnexpectedResponse(reply)) if code(&reply) >= 450 => None,
            Err(error) if Flaw::of(&error).is_some() => None,
            other => other?,
        };
        if !beside.into_iter().flatten().any(|(child, _)| child.name == name) {
            return Ok(Kind::Missing);
        }
    }
    Flaw::fail(
        "it is listed, but the server refuses SIZE and CWD for it",
        "allow SIZE, give the account access, or remove it if it is a broken link",
    )
}

/// A line of `MLSD`, unless it is for the folder itself or the one above.
fn described(line: &str) -> Option<Child> {
    let (facts, name) = line.split_once(' ')?;
    let fact = |wanted: &str| {
        let mut facts = facts.split(';').filter_map(|fact| fact.split_once('='));
        facts.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
    };
    let stat = || {
        let time =
            chrono::NaiveDateTime::parse_from_str(fact("modify")?.get(..14)?, "%Y%m%d%H%M%S")
                .ok()?;
        Some(Stat {
            size: fact("size")?.parse().ok()?,
            modified: time.and_utc().timestamp() * 1_000_000,
            tag: 0,
        })
    };
    let kind = match &*fact("type").unwrap_or_default().to_ascii_lowercase() {
        "cdir" | "pdir" => return None,
        "dir" => Some(Kind::Folder),
        "file" => stat().map(Kind::File),
        _ => None,
    };
    Some(Child { name: name.to_owned(), kind })
}

/// The lines that a command lists. The library's own calls drop the reply that follows them.
async fn lines(ftp: &mut Stream, names: Names, command: &str) -> FtpResult<Vec<String>> {
    let (_, mut data) =
        ftp.custom_data_command(command, &[Status::AboutToSend, Status::AlreadyOpen]).await?;
    let mut bytes = Vec::new();
    loop {
        match data.read_buf(&mut bytes).await {
            Ok(0) => break,
            Ok(_) => Progress::current().note(),
            // Many servers close without TLS's farewell. The reply says whether all was sent.
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => break,
            Err(error) => return Err(FtpError::ConnectionError(error)),
        }
    }
    let _ = data.shutdown().await;
    // `finish` must read a reply, and hides it. So NOOP reads the listing's, and `finish` NOOP's.
    let done = [Status::ClosingDataConnection, Status::RequestedFileActionOk];
    match (ftp.custom_command("NOOP", &done).await, data.finish().await) {
        (Ok(reply), Ok(()) | Err(FtpError::UnexpectedResponse(_))) => {
            let said = said(&reply);
            if CUT_SHORT.iter().any(|words| said.to_ascii_lowercase().contains(words)) {
                return Flaw::fail(
                    format!("the listing is not whole: {said}"),
                    "let the account read the folder, and keep it within the server's limit of files",
                );
            }
        }
        // NOOP was answered first.
        (Err(FtpError::UnexpectedResponse(reply)), end) if code(&reply) == 200 => end?,
        (Err(error), _) | (_, Err(error)) => return Err(error),
    }
    Ok(names.decode(&bytes).lines().filter(|line| !line.is_empty()).map(str::to_owned).collect())
}

/// What `LIST` shows of the current folder.
async fn files(ftp: &mut Stream, names: Names) -> FtpResult<Vec<String>> {
    let mut lines = match unless_refused(lines(ftp, names, "LIST -a").await)? {
        Some(lines) => lines,
        None => lines(ftp, names, "LIST").await?,
    };
    lines.retain(|line| !line.starts_with("total "));
    Ok(lines)
}

fn parsed(line: &str) -> FtpResult<File> {
    ListParser::parse_posix(line).or_else(|_| ListParser::parse_dos(line)).or_else(|_| {
        Flaw::fail(
            format!("the line {line:?} of LIST has an unknown form"),
            "have the server answer MLSD, or list as Unix does",
        )
    })
}

/// A folder's names, each with whether it is a file whose size and time must be asked for.
async fn listed(
    ftp: &mut Stream,
    names: Names,
    folder: &str,
) -> FtpResult<Option<Vec<(Child, bool)>>> {
    within(ftp, folder, async |ftp| {
        if let Some(lines) = unless_refused(lines(ftp, names, "MLSD").await)? {
            return Ok(lines.iter().filter_map(|line| Some((described(line)?, false))).collect());
        }
        let child = |file: File| {
            let kind = file.is_directory().then_some(Kind::Folder);
            (Child { name: file.name().to_owned(), kind }, kind.is_none() && !file.is_symlink())
        };
        files(ftp, names).await?.iter().map(|line| parsed(line).map(child)).collect()
    })
    .await
}

pub(super) async fn children(
    ftp: &mut Stream,
    names: Names,
    folder: &str,
) -> FtpResult<Option<Vec<Child>>> {
    let Some(listed) = listed(ftp, names, folder).await? else { return Ok(None) };
    let mut children = Vec::new();
    for (mut child, is_file) in listed {
        // The times of `LIST` are in minutes or days, in a zone that it does not name.
        if is_file {
            child.kind = stat(ftp, &join(folder, &child.name)).await?.map(Kind::File);
        }
        children.push(child);
    }
    Ok(Some(children))
}

/// `MLSD` may describe what a link leads to, while `LIST` shows the link.
pub(super) async fn links(ftp: &mut Stream, names: Names, folder: &str) -> FtpResult<Vec<String>> {
    let lines = within(ftp, folder, async |ftp| files(ftp, names).await).await?;
    let mut links = Vec::new();
    for line in lines.iter().flatten().filter(|line| line.starts_with('l')) {
        let name = parsed(line)?.name().to_owned();
        // The name itself may have the arrow that ends it.
        if let Some(rest) = line.find(&format!(" {name} -> ")).and_then(|at| line.get(at + 1..)) {
            let starts = rest.match_indices(" -> ").filter_map(|(end, _)| rest.get(..end));
            links.extend(starts.map(str::to_owned));
        }
        links.push(name);
    }
    Ok(links)
}

#[cfg(test)]
mod tests {
    use seatunnel_fuzz::fuzz_text;

    use super::*;

    #[test]
    fn a_described_name_keeps_its_spaces_and_semicolons() {
        let file = described("Size=7;Modify=19700101000100.25;Type=file;  a; b=c.csv").unwrap();
        assert_eq!(
            (&*file.name, file.kind),
            (" a; b=c.csv", Some(Kind::File(Stat { size: 7, modified: 60_000_000, tag: 0 })))
        );
        assert_eq!(described("type=OS.unix=slink:/x; link").unwrap().kind, None);
        assert!(described("type=cdir; /in").is_none());
    }

    #[test]
    fn fuzz_mlsd_lines() {
        let samples = [
            "Size=7;Modify=19700101000100.25;Type=file;  a; b=c.csv",
            "type=dir;modify=20240131093005; in",
            "type=OS.unix=slink:/x; link",
        ];
        fuzz_text(samples, |line| described(line).ok_or("it names no child"));
    }

    #[test]
    fn fuzz_list_lines() {
        let samples = [
            "-rw-r--r-- 1 ops staff 8192 Nov 5 2018 a b.csv",
            "drwxr-xr-x 2 1000 1000 4096 Jan 31 09:30 in",
            "lrwxrwxrwx 1 ops staff 5 Nov 5 2018 link -> a.csv",
            "04-08-14  03:09PM  403 a.csv",
            "10-19-20  03:19PM <DIR> in",
        ];
        fuzz_text(samples, parsed);
    }
}
