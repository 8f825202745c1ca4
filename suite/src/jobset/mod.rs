//! The area `jobset`.
