"""The state machine that takes stages to gated commits."""
