"""What depends on the machine: its Python, its memory limits and its devices."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from graphs import blocks, quick

from sklearn_sips.training._devices import (
    check_sparse_gradients,
    seeded_global_generator,
)
from sklearn_sips.utils import _memory

MAKE_ENV = runpy.run_path(str(Path(__file__).parents[1] / "tools/make_env.py"))


def test_an_old_python_is_refused_with_the_way_out():
    with pytest.raises(SystemExit, match="3.11 or later.* 3.9.*PYTHON="):
        MAKE_ENV["check_python"]((3, 9))


def test_each_system_gets_a_torch_that_it_can_install():
    choose = MAKE_ENV["default_torch"]
    assert choose("", "x86_64") == choose("14.5", "arm64") == "torch==2.13.0"
    assert choose("13.6", "arm64") == "torch>=2.6"
    with pytest.raises(SystemExit, match="Intel Macs"):
        choose("15.1", "x86_64")


def test_an_environment_is_made_afresh_only_when_its_torch_changes(
    tmp_path, monkeypatch
):
    main, calls = MAKE_ENV["main"], []

    def create(folder, **options):
        calls.append("afresh")
        for path in folder.glob(".*"):
            path.unlink()

    monkeypatch.chdir(Path(__file__).parents[1])
    monkeypatch.setattr("venv.create", create)
    monkeypatch.setitem(main.__globals__, "pip_install", lambda _, a: calls.extend(a))
    for torch_wanted in ("torch==1", "torch==1", "torch==2"):
        main(tmp_path, torch_wanted, ".")
    assert calls == ["afresh", "torch==1", ".", "afresh", "torch==2", "."]


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("0::/slurm/job_7/step_0", "slurm/job_7/memory.max"),
        ("0::/", "memory.max"),
        ("4:cpu,memory:/user.slice/a", "memory/user.slice/memory.limit_in_bytes"),
    ],
)
def test_a_limit_on_any_enclosing_control_group_counts(
    line, file, tmp_path, monkeypatch
):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text("1000\n")
    (tmp_path / "own").write_text(f"1:pids:/elsewhere\n{line}\n")
    monkeypatch.setattr(_memory, "_GROUPS", tmp_path)
    monkeypatch.setattr(_memory, "_OWN_GROUPS", tmp_path / "own")
    with pytest.raises(MemoryError, match="needs about 0.1 GB"):
        _memory.check_memory(1e8, "This", "")


def test_a_gpu_that_is_counted_but_unusable_is_not_used(monkeypatch):
    model = quick().fit(blocks())
    expected = model.recommend([0])
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert model.set_params(device="cuda").recommend([0]).equals(expected)
    with pytest.raises(ValueError, match="not available"):
        model.fit(blocks())


def test_mps_without_sparse_tensors_is_refused(monkeypatch):
    def lacking(*args, **kwargs):
        raise NotImplementedError("Could not run 'aten::_to_sparse' on MPS")

    monkeypatch.setattr(torch, "ones", lacking)
    with pytest.raises(ValueError, match="Upgrade to torch 2.10"):
        check_sparse_gradients(torch.device("mps"))


def test_a_devices_generator_is_seeded_and_restored(monkeypatch):
    states = ["before"]
    seeded = SimpleNamespace(manual_seed=lambda s: SimpleNamespace(get_state=lambda: s))
    monkeypatch.setattr(torch, "Generator", lambda device: seeded)
    monkeypatch.setattr(torch.mps, "get_rng_state", lambda device: states[-1])
    monkeypatch.setattr(torch.mps, "set_rng_state", lambda s, device: states.append(s))
    with seeded_global_generator(7, torch.device("mps")):
        assert states[-1] == 7
    assert states[-1] == "before"
