"""Warnings that users may want to filter or turn into errors."""

__all__ = ["LeakageWarning", "UnknownNodeWarning"]


class LeakageWarning(UserWarning):
    """Some of the links being scored were trained on, so the score is too high."""


class UnknownNodeWarning(UserWarning):
    """A pair has a node that the model knows neither by a link nor by features."""
