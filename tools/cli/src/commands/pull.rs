//! `thumbnet pull`.

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<()> {
    anyhow::bail!("`thumbnet pull` is not built yet")
}
