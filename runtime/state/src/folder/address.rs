//! The URL of a folder.

use std::path::PathBuf;

use object_store::path::Path;
use seatunnel_api::{Code, Fault};

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Address {
    File(PathBuf),
    S3 { bucket: String, prefix: Path },
}

impl Address {
    /// A failure never repeats the URL, which may hold a key.
    ///
    /// `Url` would not do here, as it resolves `..` and drops line breaks in silence.
    pub(super) fn parse(url: &str) -> Result<Self, Fault> {
        let (scheme, rest) = url.split_once("://").ok_or_else(|| refused("has no scheme"))?;
        let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        if host.contains(['@', ':']) {
            return Err(refused("has a user, a password or a port").hint(
                "give keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, \
                 and a server in AWS_ENDPOINT_URL",
            ));
        }
        if rest.contains(['?', '#']) {
            return Err(refused("has a query or a fragment"));
        }
        let path = Path::from_url_path(path)
            .map_err(|_| refused("has `.`, `..`, `//` or an unprintable character in its path"))?;
        let in_bucket_name = |c: char| c.is_ascii_alphanumeric() || ".-_".contains(c);
        match scheme {
            "s3" if host.starts_with(char::is_alphanumeric) && host.chars().all(in_bucket_name) => {
                Ok(Self::S3 { bucket: host.to_owned(), prefix: path })
            }
            "s3" => Err(refused("does not start with a bucket's name")),
            "file" if host.is_empty() && !path.as_ref().is_empty() => {
                Ok(Self::File(format!("/{path}").into()))
            }
            "file" => Err(refused("does not name a folder by its absolute path")),
            _ => Err(refused("has a scheme other than `s3` and `file`")),
        }
    }
}

fn refused(cause: &str) -> Fault {
    Fault::new(Code::InvalidOption, format!("the state's URL {cause}"))
        .hint("write it as s3://bucket/prefix or file:///path")
}

#[cfg(test)]
mod tests {
    use seatunnel_fuzz::fuzz_text;

    use super::*;

    #[test]
    fn a_url_names_a_folder_or_a_prefix() {
        assert_eq!(Address::parse("file:///a/b%20c/"), Ok(Address::File("/a/b c".into())));
        for (url, prefix) in [("s3://b.1", ""), ("s3://b.1/", ""), ("s3://b.1/x/y/", "x/y")] {
            let expected = Address::S3 { bucket: "b.1".into(), prefix: prefix.into() };
            assert_eq!(Address::parse(url), Ok(expected));
        }
    }

    #[test]
    fn a_bad_url_is_refused_and_not_repeated() {
        for url in [
            "s3://key:hush@bucket/a",
            "s3://key:hush/more@bucket/a",
            "s3://hush@bucket",
            "s3://bucket/a?signature=hush",
            "s3://bucket/a#hush",
            "s3://bucket/hush/../b",
            "s3://../hush",
            "s3:///hush",
            "s3://bucket//hush",
            "s3://bucket/hush\n",
            "file:///hush/%2e%2E/b",
            "file://hush/a",
            "file:///",
            "hush://bucket",
            "/hush",
            "",
        ] {
            let fault = Address::parse(url).unwrap_err();
            assert!(!format!("{fault:?}").contains("hush"), "{fault:?}");
        }
    }

    #[test]
    fn fuzz_addresses() {
        fuzz_text(["file:///a/b%20c/", "s3://b.1/x/y/"], Address::parse);
    }
}
