"""The public names and their signatures, in a form that can be stored and compared."""

import inspect
from importlib import import_module

MODULES = "datasets exceptions kernels metrics model_selection nn plotting"


def _parameters(function):
    """Each parameter as "name" or "name=default"; a "*" starts the keyword-only."""
    found = []
    for p in inspect.signature(function).parameters.values():
        if p.kind is p.KEYWORD_ONLY and "*" not in found:
            found.append("*")
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
            found.append(p.name if p.default is p.empty else f"{p.name}={p.default!r}")
    return found


def _ours(member):
    member = getattr(member, "fget", getattr(member, "func", member))
    module = getattr(inspect.unwrap(member), "__module__", None)
    return callable(member) and str(module).startswith("sklearn_sips")


def public_signatures():
    """By dotted name: the parameters, or None for what is not called."""
    found = {}
    for path in ["sklearn_sips", *(f"sklearn_sips.{m}" for m in MODULES.split())]:
        module = import_module(path)
        for name in module.__all__:
            thing = getattr(module, name)
            is_warning = inspect.isclass(thing) and issubclass(thing, Exception)
            found[f"{path}.{name}"] = None if is_warning else _parameters(thing)
            for attribute in dir(thing) if inspect.isclass(thing) else ():
                member = getattr(thing, attribute, None)
                if not attribute.startswith("_") and _ours(member):
                    found[f"{path}.{name}.{attribute}"] = (
                        _parameters(member) if callable(member) else None
                    )
    return found


def breaks(released, offered):
    """Whether some call that suited the `released` parameters fails with `offered`."""
    if released is None or offered is None:
        return released != offered

    def positional(parameters):
        before_star = parameters[: [*parameters, "*"].index("*")]
        return [p.partition("=")[0] for p in before_star]

    old, new = (dict(p.partition("=")[::2] for p in ps) for ps in (released, offered))
    old.pop("*", None)
    new.pop("*", None)
    return (
        positional(offered)[: len(positional(released))] != positional(released)
        or any(name not in new or old[name] not in ("", new[name]) for name in old)
        or any(not new[name] for name in new if name not in old)
    )
