"""A scripted chat model, for your own tests of a Groundwire set-up."""

from groundwire.orchestrator.testing import ScriptedModel, call, finish, say, together

__all__ = ["ScriptedModel", "call", "finish", "say", "together"]
