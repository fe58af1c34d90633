//! What every growler service speaks: callers, errors and AWS's wire formats.
