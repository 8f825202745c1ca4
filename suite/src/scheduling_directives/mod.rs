//! The area `scheduling_directives`.
