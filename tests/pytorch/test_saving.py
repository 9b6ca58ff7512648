"""Converted models in files and in other processes."""

import copy
import datetime
import io
import pickle
import pickletools
import sys
from pathlib import Path

import networks
import pytest
import samebit.torch
import torch
import torch.distributed as dist
from networks import TOKENS
from processes import run_python
from samebit.torch import Linear, convert, report
from torch import nn

X = torch.randn(5, 64)


def test_a_model_of_the_first_version():
    path = Path(__file__).parents[1] / "python/stored/model-b78c141.pt"
    stored = torch.load(path, weights_only=False)
    model = stored["model"]
    for each in model, pickle.loads(pickle.dumps(model)):
        assert torch.equal(each(stored["input"]), stored["result"])
        assert report(each).converted == {"1": "q8_0", "3": "q8_0"}
        assert isinstance(each[1], nn.Linear) and each[3].weight is each[0].weight
        assert list(each.state_dict()) == ["0.weight", "1.weight", "1.bias", "3.weight"]
    model[0].weight.data[0] = 0
    assert not model(stored["input"])[..., 0].any()


@pytest.mark.parametrize("make", [networks.gpt2, networks.experts])
def test_a_pickle_names_only_public_things(make):
    model = convert(make(), "q4_0", runtime=samebit.Runtime(threads=2))
    held = model, Linear(X, transposed=True), report(model)
    pickled = pickle.dumps(held, protocol=2)
    names = {name for op, name, _ in pickletools.genops(pickled) if op.name == "GLOBAL"}
    ours = [name.split() for name in names if "samebit" in name]
    assert ours and all(module in ("samebit", "samebit.torch") for module, _ in ours)
    assert all(name in sys.modules[module].__all__ for module, name in ours)
    loaded = pickle.loads(pickled)
    assert torch.equal(loaded[0](TOKENS).logits, model(TOKENS).logits)
    assert torch.equal(loaded[1](X.T), held[1](X.T)) and report(loaded[0]) == loaded[2]


def test_a_newer_version_is_refused():
    with pytest.raises(ValueError, match="newer samebit"):
        samebit.torch.unpickle_tensor(3, {})


def test_files_are_small_or_else_need_no_samebit(tmp_path):
    model, whole = convert(nn.Sequential(nn.Linear(512, 512)), "q4_0"), io.BytesIO()
    torch.save(model, whole)
    assert whole.tell() < 1.1 * report(model).nbytes
    torch.save(model.state_dict(), tmp_path / "state.pt")
    printed = run_python(f"""
        import sys, torch
        state = torch.load({str(tmp_path / "state.pt")!r})
        print(state["0.weight"][7, 7].item(), "samebit" in sys.modules)
    """)
    assert printed == f"{model[0].weight[7, 7].item()} False"


def seeded(seed):
    torch.manual_seed(seed)
    return convert(nn.Sequential(networks.tied(), nn.Linear(80, 8)), "q8_0")


@torch.no_grad()
def run_rank(rank, folder, shared):
    store, timeout = (folder / "store").as_uri(), datetime.timedelta(minutes=5)
    dist.init_process_group("gloo", init_method=store, rank=rank, world_size=2, timeout=timeout)
    model, expected = seeded(rank), seeded(0)(TOKENS)
    model(TOKENS)
    for work in [dist.broadcast(p.data, 0, async_op=True) for p in model.parameters()]:
        work.wait()
    assert torch.equal(model(TOKENS), expected)
    dist.all_reduce(model[1].weight)
    assert torch.equal(model[1].weight, 2 * seeded(0)[1].weight)
    assert torch.equal(nn.parallel.DistributedDataParallel(seeded(rank))(TOKENS), expected)

    shared(TOKENS)
    dist.barrier()
    if rank == 0:
        shared.load_state_dict(seeded(0).state_dict())
    dist.barrier()
    assert torch.equal(shared(TOKENS), expected)
    dist.destroy_process_group()


def test_collectives_and_shared_memory(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    shared = seeded(5).share_memory()
    own, before = copy.deepcopy(shared), shared(TOKENS)
    torch.multiprocessing.spawn(run_rank, (tmp_path, shared), nprocs=2)
    assert torch.equal(shared(TOKENS), seeded(0)(TOKENS))
    assert torch.equal(own(TOKENS), before)
