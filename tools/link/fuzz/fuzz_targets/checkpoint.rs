//! Loads from, then saves to, a flash with any contents.

#![no_main]

#[path = "../../tests/link/mock.rs"]
#[allow(dead_code)]
mod mock;

use thumbnet_link::Checkpoints;

const CRC: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [len, forged, image @ ..] = data else { return };
    let (len, mut image) = (usize::from(*len % 100) + 1, image.to_vec());
    image.resize(512, 0xFF);

    // A fuzzer cannot guess checksums, so some slots are given right ones.
    let slots =
        image.chunks_mut(128).flat_map(|bank| bank.chunks_exact_mut(28 + len.next_multiple_of(4)));
    for (_, slot) in slots.enumerate().filter(|(index, _)| forged >> (index % 8) & 1 == 1) {
        slot[..12].copy_from_slice(b"TNCP\x01\0\0\0\x07\0\0\0");
        if slot[20] % 2 == 0 {
            let crc = CRC.checksum(&slot[28..][..len]);
            slot[16..20].copy_from_slice(&(len as u32).to_le_bytes());
            slot[20..24].copy_from_slice(&crc.to_le_bytes());
        }
        let crc = CRC.checksum(&slot[..24]);
        slot[24..28].copy_from_slice(&crc.to_le_bytes());
    }

    let mut store = Checkpoints::new(mock::Flash::<4, 128>::new(image), 7, len).unwrap();
    let mut block = vec![0; len];
    store.load(&mut block).unwrap();
    let new: Vec<u8> = block.iter().map(|byte| !byte).collect();
    if store.save(&new).is_ok() {
        assert!(store.load(&mut block).unwrap());
        assert_eq!(block, new);
    }
});
