//! The area `managed_by`.
