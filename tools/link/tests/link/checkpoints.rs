use embedded_storage::nor_flash::NorFlash;
use thumbnet_link::checkpoint::{Checkpoints, Error};

use crate::mock::Flash;

const ID: u32 = 7;

fn block(seed: usize, len: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    (0..len).map(|_| random.u8(..)).collect()
}

fn store<F: NorFlash + Clone>(flash: &F, len: usize) -> Checkpoints<F> {
    Checkpoints::new(flash.clone(), ID, len).unwrap()
}

/// What a board that has just started finds.
fn boot(flash: &(impl NorFlash + Clone), len: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0xA5; len];
    let found = store(flash, len).load(&mut bytes).unwrap();
    assert!(found || bytes == vec![0xA5; len], "a refused checkpoint changed the block");
    found.then_some(bytes)
}

/// Cuts the power at every word and page of each of `saves` saves. Returns the number of cuts.
fn cut_everywhere<const WORD: usize, const PAGE: usize>(
    pages: usize,
    len: usize,
    saves: usize,
) -> usize {
    let (mut image, mut old, mut cuts) = (vec![0; pages * PAGE], None, 0);
    for save in 0..saves {
        let new = (save % 5 != 4).then(|| block(save, len));
        for power in 0.. {
            let flash = Flash::<WORD, PAGE>::new(image.clone());
            flash.chip().random.seed(cuts as u64);
            flash.chip().power = Some(power);
            let result = match &new {
                Some(new) => store(&flash, len).save(new),
                None => store(&flash, len).clear(),
            };
            let found = boot(&flash, len);
            if result.is_ok() {
                assert_eq!(found, new);
                (image, old) = (flash.chip().bytes.clone(), found);
                break;
            }
            cuts += 1;
            assert!(found == old || found == new, "save {save}, cut {power}");

            // A second cut loses nothing either, and then a whole save works.
            let next = block(1000, len);
            flash.chip().power = Some(cuts % (len / WORD + 2));
            let _ = store(&flash, len).save(&next);
            assert!([found, Some(next.clone())].contains(&boot(&flash, len)));
            flash.chip().power = None;
            store(&flash, len).save(&next).unwrap();
            assert_eq!(boot(&flash, len), Some(next));
        }
    }
    cuts
}

#[test]
fn a_power_cut_at_any_word_or_page_leaves_the_old_or_the_new() {
    let cuts = [
        cut_everywhere::<4, 128>(9, 301, 8),
        cut_everywhere::<1, 256>(2, 45, 14),
        cut_everywhere::<2, 128>(2, 100, 6),
        cut_everywhere::<256, 1024>(4, 600, 11),
    ];
    println!("{} cuts", cuts.iter().sum::<usize>());
    assert!(cuts.iter().all(|&cuts| cuts > 30), "{cuts:?}");
}

#[test]
fn damage_to_any_byte_is_refused() {
    let flash: Flash = Flash::new(vec![0xFF; 2048]);
    store(&flash, 40).save(&block(0, 40)).unwrap();
    store(&flash, 40).save(&block(1, 40)).unwrap();
    for byte in 0..68 {
        flash.chip().bytes[68 + byte] ^= 1 << (byte % 8);
        assert_eq!(boot(&flash, 40), Some(block(0, 40)));
        flash.chip().bytes[byte] ^= 1;
        assert_eq!(boot(&flash, 40), None);
        flash.chip().bytes[68 + byte] ^= 1 << (byte % 8);
        flash.chip().bytes[byte] ^= 1;
    }
}

#[test]
fn a_foreign_checkpoint_is_refused_and_then_replaced() {
    let flash: Flash = Flash::new(vec![0xFF; 2048]);
    Checkpoints::new(flash.clone(), ID + 1, 40).unwrap().save(&block(0, 40)).unwrap();
    assert_eq!(boot(&flash, 40), None);
    store(&flash, 40).save(&block(1, 40)).unwrap();
    assert_eq!(boot(&flash, 40), Some(block(1, 40)));
    assert_eq!(boot(&flash, 44), None);
}

#[test]
fn wear_is_even_and_stays_in_the_range() {
    let flash: Flash = Flash::new(vec![0; 6 * 1024]);
    let mut store = Checkpoints::within(flash.clone(), 1024..5 * 1024, ID, 100).unwrap();
    (0..320).for_each(|save| store.save(&block(save, 100)).unwrap());
    assert_eq!(flash.chip().erases, [0, 10, 10, 10, 10, 0]);
}

#[test]
fn worn_slots_are_passed_over_and_the_last_checkpoint_outlives_the_flash() {
    let flash: Flash = Flash::new(vec![0xFF; 3072]);
    flash.chip().worn = 100..104;
    store(&flash, 900).save(&block(0, 900)).unwrap();
    flash.chip().worn = 0..3072;
    assert_eq!(store(&flash, 900).save(&block(1, 900)), Err(Error::Worn));
    assert_eq!(boot(&flash, 900), Some(block(0, 900)));
}

#[test]
fn impossible_stores_are_errors() {
    let flash: Flash = Flash::new(vec![0xFF; 2048]);
    let error = |range, len| Checkpoints::within(flash.clone(), range, ID, len).err();
    assert_eq!(error(0..2048, 1000), Some(Error::TooSmall));
    assert_eq!(error(0..2048, usize::MAX), Some(Error::TooSmall));
    assert_eq!(error(0..2048, 0), Some(Error::Length));
    assert_eq!(error(4..2048, 4), Some(Error::Range));
    assert_eq!(error(0..4096, 4), Some(Error::Range));
    assert_eq!(store(&flash, 4).save(&[0; 5]), Err(Error::Length));
}

#[test]
fn version_1_opens() {
    let mut image = include_bytes!("checkpoint-v1.bin").to_vec();
    image.resize(2048, 0xFF);
    assert_eq!(boot(&Flash::<4, 1024>::new(image), 8).unwrap(), b"thumbnet");
}
