use thumbnet::prelude::*;

network! { type TooSmall = Input<8, 8> => Conv<2, 3> => MaxPool<2> => Conv<4, 5> => Dense<10>; }
network! { type NotSquare = Signal<50, 3> => Conv<8, 3>; }
network! { type NoUnits = Vector<4> => Dense<0>; }
network! { type NoStride = Input<8, 8> => Conv<2, 3, 0>; }
network! { type NoInput = Input<0, 8> => Dense<2>; }
network! { type Uneven = Input<8, 8, 3> => Grouped<Conv<4, 3>, 2>; }
network! { type AllDropped = Vector<4> => Dropout<100> => Dense<2>; }
network! { type NothingToFreeze = Vector<4> => Dense<2> => Frozen<Relu>; }
network! { type NothingToPad = Vector<4> => Same<Dense<2>>; }
network! { type NotALayer = Vector<4> => Dense<2> => f32; }
network! { type Headless = Dense<4> => Dense<2>; }

network! { type Sound = Vector<4> => Dense<2>; }

pub fn short_input() {
    Sound::zeroed().predict(&[0.0; 3]);
}
