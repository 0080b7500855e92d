//! A model that only runs.

use static_cell::ConstStaticCell;
use thumbnet_link::device::Model;
use thumbnet_link::protocol::Firmware;

thumbnet::include_model!("whole");

pub struct Frozen(&'static mut whole::Arena, #[cfg(stateful)] &'static mut whole::State);

pub fn take() -> Frozen {
    static ARENA: ConstStaticCell<whole::Arena> = ConstStaticCell::new(whole::Arena::new());
    #[cfg(stateful)]
    static STATE: ConstStaticCell<whole::State> = ConstStaticCell::new(whole::State::new());
    Frozen(
        ARENA.take(),
        #[cfg(stateful)]
        STATE.take(),
    )
}

impl Frozen {
    pub fn winner(&mut self, _learned: bool) -> usize {
        thumbnet::math::argmax(self.0.output())
    }
}

impl Model for Frozen {
    const FIRMWARE: Firmware = crate::FIRMWARE;

    fn inputs(&mut self, visit: impl FnMut(&mut [u8])) {
        self.0.inputs_mut(visit);
    }

    fn run(&mut self, _learned: bool) {
        whole::run(
            self.0,
            #[cfg(stateful)]
            self.1,
        );
    }

    fn outputs(&mut self, _learned: bool, visit: impl FnMut(&[u8])) {
        self.0.outputs(visit);
    }
}
