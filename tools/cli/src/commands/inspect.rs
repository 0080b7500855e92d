//! `thumbnet inspect`.

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<()> {
    anyhow::bail!("`thumbnet inspect` is not built yet")
}
