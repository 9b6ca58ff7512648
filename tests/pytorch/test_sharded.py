"""ShardedLinear on 1, 2 and 3 ranks, over gloo on the loopback interface."""

import datetime
import itertools
import sys
import weakref

import pytest
import safetensors.torch
import samebit
import torch
import torch.distributed as dist
from samebit.torch import ShardedLinear

RANKS = 3


def check_group(group, folder):
    rank, ranks = dist.get_rank(group), dist.get_world_size(group)
    formats, dtypes = [None, "i8", "q8_0", "q4_0"], [torch.float32, torch.bfloat16]
    for n, format, dtype in itertools.product([2, 385], formats, dtypes):
        torch.manual_seed(n)
        w, bias, x = (torch.randn(shape).to(dtype) for shape in [(n, 300), (n,), (2, 5, 300)])
        whole = samebit.pack(w, format)
        expected = samebit.linear(x, whole, bias=bias)
        layer = ShardedLinear(w, bias, format, group=group)
        sources = [weakref.ref(tensor.untyped_storage()) for tensor in (w, bias)]
        del w, bias
        assert [source() for source in sources] == [None, None]
        assert torch.equal(layer(x), expected)
        with torch.inference_mode():
            assert torch.equal(layer(x[0, 0]), expected[0, 0])
            assert layer(x[:0]).shape == (0, 5, n)
        assert n // ranks <= layer.local.weights.shape[0] <= n // ranks + 1
        assert n == 2 or layer.local.weights.nbytes < 1.15 * whole.nbytes / ranks

    with safetensors.safe_open(folder / "w.safetensors", "pt") as file:
        layer = ShardedLinear(file.get_slice("w"), group=group)
        assert torch.equal(layer(x), samebit.matmul(x, file.get_tensor("w").T).to(x.dtype))
    with pytest.raises(RuntimeError, match="for inference"):
        layer(x.requires_grad_()).sum().backward()

    states = [None] * ranks
    dist.all_gather_object(states, layer.state_dict(), group=group)
    layer.load_state_dict(states[rank])
    if ranks > 1:
        with pytest.raises(RuntimeError, match="but this rank has"):
            layer.load_state_dict(states[rank - 1])
    (folder / f"rank {rank} of {ranks}").touch()


def run_rank(rank, folder):
    torch.set_num_threads(rank + 1)
    dist.init_process_group(
        "gloo",
        init_method=(folder / "store").as_uri(),
        rank=rank,
        world_size=RANKS,
        timeout=datetime.timedelta(minutes=5),
    )
    for ranks in range(1, RANKS + 1):
        group = dist.new_group(range(RANKS - ranks, RANKS)) if ranks < RANKS else None
        if rank >= RANKS - ranks:
            check_group(group, folder)
        else:
            with pytest.raises(ValueError, match="not in group"):
                ShardedLinear(torch.ones(4, 4), group=group)
    dist.destroy_process_group()


def test_the_same_bits_on_1_2_and_3_ranks(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    safetensors.torch.save_file({"w": torch.randn(48, 300)}, tmp_path / "w.safetensors")
    torch.multiprocessing.spawn(run_rank, (tmp_path,), nprocs=RANKS)
    assert len(list(tmp_path.glob("rank *"))) == 1 + 2 + 3


def test_arguments_that_do_not_fit():
    with pytest.raises(ValueError, match=r"bias has shape \(3,\), but weight has 4 rows"):
        ShardedLinear(torch.ones(4, 3), torch.ones(3))
    with pytest.raises(TypeError, match="weight is of type Linear"):
        ShardedLinear(torch.nn.Linear(3, 4))
