"""``LinkPredictor`` and its pair features. Import them from :mod:`sklearn_sips`."""

__all__: list[str] = []
