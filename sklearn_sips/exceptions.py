"""Warnings that users may want to filter or turn into errors."""

__all__ = ["LeakageWarning", "UnknownNodeWarning"]


class LeakageWarning(UserWarning):
    """Links that were trained on are being ranked, so the score may be too high."""


class UnknownNodeWarning(UserWarning):
    """A pair has a node that the model knows neither by a link nor by features."""
