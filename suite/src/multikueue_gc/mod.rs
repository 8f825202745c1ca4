//! The area `multikueue_gc`.
