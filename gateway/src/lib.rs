//! The listener of growler: who is calling, and which service answers.
