//! The area `replacement_pods`.
