"""The embedding estimators. Import them from :mod:`sklearn_sips`."""

__all__: list[str] = []
