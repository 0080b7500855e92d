//! Today's firmware finds what a board learned under the first release.

use std::path::Path;
use std::process::Stdio;

use thumbnet_build::Model;
use thumbnet_firmware::Board;
use thumbnet_link::host::{Link, Patience};

use super::session::Place;
use super::{Learn, Session, build};

/// Where the micro:bit's `memory.x` had the checkpoints, and so where they must stay.
const CHECKPOINTS: u32 = 0x38000;

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn every_kind_of_checkpoint_outlives_an_upgrade() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../host-tests/released");
    let open = |name: String| Model::open(folder.join(name).with_extension("safetensors")).unwrap();
    for (checkpoint, model, learn) in [
        ("integer-head", "net5-int8", Learn::Integer),
        ("float-head", "net5-int8", Learn::Float),
        ("network", "net5-f32", Learn::Auto),
    ] {
        let model = open(format!("models/{model}"));
        let elf = build(&Board::find("microbit-v1").unwrap(), &model, learn).unwrap();
        let flash = format!("loader,file=checkpoints/{checkpoint}.bin,addr={CHECKPOINTS}");
        let mut command = thumbnet_firmware::qemu("microbit", elf.path()).unwrap();
        command.current_dir(&folder).args(["-serial", "stdio", "-device", &flash]);
        let mut qemu = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (reader, writer) = (qemu.stdout.take().unwrap(), qemu.stdin.take().unwrap());
        let link = Link::new(reader, writer, Patience::default());
        let found = Session::open(link, &model, Place::Desk).and_then(|mut board| board.model());
        qemu.kill().and_then(|()| qemu.wait()).unwrap();
        let learned = open(format!("checkpoints/{checkpoint}"));
        assert!(learned != model && found.unwrap() == learned, "{checkpoint}");
    }
}
