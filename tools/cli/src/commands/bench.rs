//! `thumbnet bench`.

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<()> {
    anyhow::bail!("`thumbnet bench` is not built yet")
}
