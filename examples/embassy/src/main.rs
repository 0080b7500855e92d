//! A model that shares one embassy executor with a task that must not miss a tick.

#![no_std]
#![no_main]

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use cortex_m::peripheral::syst::SystClkSource;
use cortex_m_semihosting::{debug, hprintln};
use embassy_executor::Spawner;
use embassy_sync::blocking_mutex::raw::CriticalSectionRawMutex;
use embassy_sync::signal::Signal;
use static_cell::ConstStaticCell;

thumbnet::include_model!("digits");

static ARENA: ConstStaticCell<digits::Arena> = ConstStaticCell::new(digits::Arena::new());
static TICK: Signal<CriticalSectionRawMutex, ()> = Signal::new();
static SERVED: AtomicU32 = AtomicU32::new(0);
static MISSED: AtomicU32 = AtomicU32::new(0);

#[cortex_m_rt::exception]
fn SysTick() {
    if TICK.signaled() {
        MISSED.fetch_add(1, Relaxed);
    }
    TICK.signal(());
}

/// Stands for a control loop.
#[embassy_executor::task]
async fn control() {
    loop {
        TICK.wait().await;
        SERVED.fetch_add(1, Relaxed);
    }
}

#[embassy_executor::main]
async fn main(spawner: Spawner) {
    spawner.spawn(control().unwrap());
    let mut timer = cortex_m::Peripherals::take().unwrap().SYST;
    timer.set_clock_source(SystClkSource::Core);
    timer.set_reload(2 * digits::SLICE_CYCLES);
    timer.enable_interrupt();
    timer.enable_counter();

    let arena = ARENA.take();
    // A vertical stroke.
    let picture = core::array::from_fn(|i| if matches!(i % 16, 7 | 8) { 1.0 } else { -1.0 });

    arena.set_input(&picture);
    let in_slices = *digits::run_async(arena).await;
    let (served, missed) = (SERVED.load(Relaxed), MISSED.load(Relaxed));

    arena.set_input(&picture);
    let at_once = *digits::run(arena);
    let missed_at_once = MISSED.load(Relaxed) - missed;

    hprintln!("read a {}", digits::CLASSES[thumbnet::math::argmax(&in_slices)]);
    hprintln!("in slices: {} ticks served, {} missed", served, missed);
    hprintln!("at once: {} missed", missed_at_once);
    assert!(in_slices == at_once && served > 0 && missed == 0 && missed_at_once > 0);
    debug::exit(debug::EXIT_SUCCESS);
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    hprintln!("{}", info);
    debug::exit(debug::EXIT_FAILURE);
    cortex_m::asm::udf()
}
