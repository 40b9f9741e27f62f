"""Peak memory, for both environments."""


def peak_gigabytes() -> float:
    """The most memory that this process has held."""
    with open("/proc/self/status") as status:  # Linux's getrusage counts the parent's.
        return next(int(line.split()[1]) for line in status if "VmHWM" in line) / 1e6
