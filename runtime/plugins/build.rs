//! Lists the `register` of each `seatunnel-connector-*` dependency, so that one line adds a connector.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=Cargo.toml");
    let manifest = toml_edit::Document::parse(fs::read_to_string("Cargo.toml")?)?;
    let dependencies = manifest.get("dependencies").and_then(|item| item.as_table_like());
    let mut functions = Vec::new();
    for (name, _) in dependencies.ok_or("Cargo.toml has no dependencies")?.iter() {
        if name.starts_with("seatunnel-connector-") {
            functions.push(format!("{}::register", name.replace('-', "_")));
        }
    }
    let list = format!("&[{}]", functions.join(", "));
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("connectors.rs"), list)?)
}
