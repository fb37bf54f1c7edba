//! The manual: its jobs, its transcripts, its links and its diagnostic codes.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use seatunnel_api::Code;

use crate::folder::{Folder, Ran};

/// The sources and sinks that need no server.
const LOCAL_PLUGINS: [&str; 4] = ["Assert", "Console", "FakeSource", "LocalFile"];

struct Page {
    path: PathBuf,
    /// The lines outside fenced blocks.
    prose: Vec<String>,
    blocks: Vec<Block>,
}

/// A fenced block. A word after its language names the file that the reader is to save it as.
struct Block {
    language: String,
    file: Option<String>,
    text: String,
}

impl Block {
    fn is_whole_job(&self) -> bool {
        let marks: &[&str] = match self.language.as_str() {
            "hocon" => &["source {", "sink {"],
            "json" => &["\"source\":", "\"sink\":"],
            "sql" => &["'source'", "'sink'"],
            "yaml" => &["kind: SeaTunnelJob", "metadata:"],
            _ => return false,
        };
        marks.iter().all(|mark| self.text.contains(*mark))
    }
}

impl Page {
    fn read(path: &Path) -> Self {
        let text = fs::read_to_string(path).unwrap();
        let mut page = Self { path: path.to_owned(), prose: Vec::new(), blocks: Vec::new() };
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            let Some(heading) = line.strip_prefix("```") else {
                page.prose.push(line.to_owned());
                continue;
            };
            let mut words = heading.split_whitespace().map(str::to_owned);
            let body: Vec<&str> = lines.by_ref().take_while(|line| *line != "```").collect();
            page.blocks.push(Block {
                language: words.next().unwrap_or_default(),
                file: words.next(),
                text: body.join("\n") + "\n",
            });
        }
        page
    }

    /// A new folder with the files that the page names.
    fn folder(&self) -> Folder {
        let folder = Folder::in_memory();
        for block in &self.blocks {
            if let Some(file) = &block.file {
                folder.put(file, &block.text);
            }
        }
        folder
    }

    /// The targets of the links that stay in the repository.
    fn links(&self) -> Vec<String> {
        let mut links = Vec::new();
        for line in &self.prose {
            let outside_code: String = line.split('`').step_by(2).collect();
            for rest in outside_code.split("](").skip(1) {
                let target = rest.split(')').next().unwrap();
                if !target.contains("://") {
                    links.push(target.to_owned());
                }
            }
        }
        links
    }

    /// Whether GitHub gives one of the headings this anchor.
    fn has_anchor(&self, anchor: &str) -> bool {
        self.prose.iter().filter(|line| line.starts_with('#')).any(|heading| {
            let mut name = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
            name.retain(|letter| letter.is_alphanumeric() || matches!(letter, '-' | '_'));
            name == anchor
        })
    }
}

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn pages() -> Vec<Page> {
    let mut pending = Vec::from(["README.md", "charts", "docs", "examples"].map(repository));
    let mut pages = Vec::new();
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "md") {
            pages.push(Page::read(&path));
        }
    }
    pages
}

#[track_caller]
fn succeed(page: &Page, folder: &Folder, line: &str) -> Ran {
    let mut command = Command::new(env!("CARGO_BIN_EXE_seatunnel"));
    let output = command.args(line.split(' ')).current_dir(folder.path(".")).output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{}: {line}\n{stdout}{stderr}", page.path.display());
    Ran { code: 0, stdout, stderr }
}

/// Whether the job that `explain` describes ends by itself, and needs no server.
fn can_run(explained: &str) -> bool {
    let plan: serde_json::Value = serde_json::from_str(explained).unwrap();
    let pipelines = plan["pipelines"].as_array().unwrap();
    let mut vertices = pipelines.iter().flat_map(|one| one["vertices"].as_array().unwrap());
    let is_local = vertices.all(|vertex| match vertex["plugin"].as_str().unwrap() {
        "LLM" | "Embedding" => false,
        plugin => vertex["kind"] == "transform" || LOCAL_PLUGINS.contains(&plugin),
    });
    is_local && plan["mode"] == "BATCH"
}

#[test]
fn every_whole_job_runs_or_passes_its_check() {
    let (mut checked, mut run) = (0, 0);
    for page in pages() {
        for block in page.blocks.iter().filter(|block| block.is_whole_job()) {
            let (folder, file) = (page.folder(), format!("job.{}", block.language));
            folder.put(&file, &block.text.replace("\"/data/", "\"data/"));
            folder.put("data/orders.csv", "id,country,total\n1,de,120.00\n");

            let given = if block.text.contains("${token}") { " -i token=example" } else { "" };
            let said = succeed(&page, &folder, &format!("check --config {file}{given}")).stderr;
            // A job with a name is in a transcript, which may be there to show a warning.
            let is_clean = block.file.is_some() || !said.contains("warning[");
            assert!(is_clean, "{}\n{said}", page.path.display());
            checked += 1;

            let plan = succeed(&page, &folder, &format!("explain --output json --config {file}"));
            if can_run(&plan.stdout) {
                succeed(&page, &folder, &format!("run --config {file}"));
                run += 1;
            }
        }
    }
    assert!(checked >= 11 && run >= 9, "only {checked} jobs were found, and {run} run");
}

/// A transcript may leave lines out, and `...` stands for any text within one.
#[test]
fn a_page_that_gives_its_files_shows_what_its_commands_print() {
    let mut commands = 0;
    for page in pages().iter().filter(|page| page.blocks.iter().any(|one| one.file.is_some())) {
        let (folder, mut printed) = (page.folder(), String::new());
        let transcripts = page.blocks.iter().filter(|block| block.language == "console");
        for line in transcripts.flat_map(|block| block.text.lines()) {
            if let Some(arguments) = line.strip_prefix("$ seatunnel ") {
                let ran = succeed(page, &folder, arguments);
                printed = format!("{}{}", ran.stdout, ran.stderr);
                commands += 1;
            } else {
                let fits = |real: &str| line.split("...").all(|part| real.contains(part));
                let is_printed = printed.lines().any(fits);
                assert!(is_printed, "{}: `{line}` is not in\n{printed}", page.path.display());
            }
        }
    }
    assert!(commands >= 6, "only {commands} commands were found");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        for link in page.links() {
            let (file, anchor) = link.split_once('#').unwrap_or((link.as_str(), ""));
            let target = match file {
                "" => page.path.clone(),
                _ => page.path.parent().unwrap().join(file),
            };
            let resolves = match anchor {
                "" => target.exists(),
                _ => target.is_file() && Page::read(&target).has_anchor(anchor),
            };
            if !resolves {
                broken.push(format!("{}: {link}", page.path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn troubleshooting_names_every_code_and_no_other() {
    let page = Page::read(&repository("docs/troubleshooting.md"));
    let quoted = page.prose.iter().flat_map(|line| line.split('`').skip(1).step_by(2));
    let named: BTreeSet<&str> = quoted
        .filter(|word| word.starts_with(char::is_uppercase))
        .filter(|word| word.chars().all(char::is_alphabetic))
        // These are phases and conditions.
        .filter(|word| !matches!(*word, "Failed" | "Invalid" | "Ready" | "Stalled"))
        .collect();
    // No user ever sees `Deferred`.
    let shown = Code::ALL.iter().filter(|code| **code != Code::Deferred);
    let codes: BTreeSet<&str> = shown.map(|code| code.name()).collect();
    let differences: Vec<_> = named.symmetric_difference(&codes).collect();
    assert!(differences.is_empty(), "docs/troubleshooting.md lacks or invents {differences:?}");
}
