//! unattended.
