"""Whatever works on an nn.Linear in inference gives the right result on a converted one."""

import copy
import ctypes
import io
from concurrent.futures import ThreadPoolExecutor

import networks
import numpy as np
import peft
import pytest
import safetensors.torch
import torch
from networks import TOKENS
from samebit.torch import Linear, PackedTensor, convert, report
from torch import func, nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.utils import parametrizations, parametrize, prune
from torch.utils.flop_counter import FlopCounterMode

X, Y, W = torch.randn(3, 5, 64), torch.randn(3, 5, 64), torch.randn(96, 64) / 8
MODES = [torch.no_grad, torch.inference_mode]


class Negate(nn.Module):
    def forward(self, weight):
        return -weight

    right_inverse = forward


def through_a_pointer(weight):
    ctypes.memmove(weight.data_ptr(), W.data_ptr(), W.nbytes)


def add_to_data(weight):
    weight.data += W


def resize_and_fill(weight):
    weight.requires_grad_(False).resize_(64, 96).copy_(W.T).t_()


EDITS = {
    "in place": lambda w: w.mul_(2),
    "data": lambda w: w.data.copy_(W),
    "data +=": add_to_data,
    "data =": lambda w: setattr(w, "data", W.clone()),
    "data = its own view": lambda w: setattr(w, "data", w.data.T.reshape(96, 64)),
    "view of a view": lambda w: w.data.T[3].zero_(),
    "flat view": lambda w: w.view(-1)[100:900:7].fill_(0.1),
    "item": lambda w: w.__setitem__(0, 0.25),
    "listed rows": lambda w: w.__setitem__([7, 2], W[:2]),
    "mask": lambda w: w.masked_fill_(W > 0, 0),
    "chunk": lambda w: w.chunk(2)[1].add_(0.1),
    "diagonal": lambda w: w.fill_diagonal_(0.5),
    "broadcast": lambda w: w.copy_(W[0].double()),
    "from itself": lambda w: w[:48].copy_(w[48:]),
    "out": lambda w: torch.add(w, W, out=w),
    "out of a product": lambda w: torch.mm(W, torch.eye(64), out=w),
    "foreach": lambda w: torch._foreach_mul_([w], 2),
    "init": nn.init.xavier_uniform_,
    "orthogonal": nn.init.orthogonal_,
    "set_": lambda w: w.set_(W.clone()),
    "resize_": resize_and_fill,
    "as integers": lambda w: w.view(torch.int32).bitwise_and_(2**31 - 1),
    "numpy": lambda w: np.copyto(w.detach().numpy(), W.numpy()),
    "asarray": lambda w: np.asarray(w.detach()[5:]).fill(0),
    "dlpack": lambda w: torch.from_dlpack(w.detach().T)[:9].zero_(),
    "storage": lambda w: w.untyped_storage().copy_(W.untyped_storage()),
    "pointer": through_a_pointer,
    "data's pointer": lambda w: through_a_pointer(w.data),
}


def assert_near(actual, expected, format):
    tolerance = 0.05 if format else 1e-5
    torch.testing.assert_close(
        actual, expected, atol=tolerance * float(expected.abs().max()), rtol=0
    )


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("format", [None, "q8_0"])
@pytest.mark.parametrize("mode", MODES)
def test_a_write_reaches_the_layer(edit, format, mode):
    plain = nn.Linear(64, 96)
    layer = convert(plain, format)
    with mode():
        before = layer(X)
        for each in plain, layer:
            torch.manual_seed(1)
            EDITS[edit](each.weight)
        assert_near(layer(X), plain(X), format)
        assert_near(layer.weight.clone(), plain.weight.clone(), format)
        assert not torch.equal(layer(X), before)
    assert isinstance(layer.weight, PackedTensor) and layer.weights.format == (format or "f32")


@pytest.mark.parametrize(
    "lend",
    [lambda w: w.T.T, lambda w: torch.from_numpy(w.numpy()), torch.from_dlpack],
    ids=["view", "numpy", "dlpack"],
)
@pytest.mark.parametrize("mode", MODES)
def test_an_alias_and_its_weight_stay_in_step(lend, mode, monkeypatch):
    layer = convert(nn.Linear(64, 96, bias=False))
    with mode():
        alias = lend(layer.state_dict()["weight"])
        for scale in 1, 2:
            alias.copy_(W * scale)
            torch.testing.assert_close(layer(X), X @ W.T * scale)
        layer.weight.zero_()
        assert not alias.any()
        alias += W
        del alias
        torch.testing.assert_close(layer(X), X @ W.T)
        networks.forbid_unpacking(monkeypatch)  # Nothing is left to follow.
        layer(X)


@pytest.mark.parametrize("format", [None, "q4_0"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@torch.no_grad()
def test_looking_at_memory_changes_no_bit(format, dtype):
    layer = convert(nn.Linear(64, 96, dtype=dtype), format)
    expected, held = layer(X), torch.from_dlpack(layer.weight)
    assert layer.weight.data_ptr() == held.data_ptr()
    with ThreadPoolExecutor(3) as pool:
        assert all(torch.equal(y, expected) for y in pool.map(layer, [X] * 9))


@torch.no_grad()
def test_a_write_that_cannot_be_packed_changes_nothing():
    layer = convert(nn.Linear(64, 96), "q8_0")
    expected = layer(X)
    with pytest.raises(ValueError, match="finite"):
        layer.weight[90:].div_(0)
    with pytest.raises(ValueError, match="finite"):
        layer.weight.data = W / 0
    assert torch.equal(layer(X), expected)
    layer.weight.numpy()[0] = np.inf
    with pytest.raises(ValueError, match="finite"):
        layer(X)
    layer.weight.copy_(W)
    assert torch.equal(layer(X), Linear(W, layer.bias, "q8_0")(X))


def into_the_state_dict(model, state):
    for key, value in model.state_dict().items():
        value.copy_(state[key])


def by_swapping(model, state):
    torch.__future__.set_swap_module_params_on_conversion(True)
    try:
        model.float().load_state_dict(state)
    finally:
        torch.__future__.set_swap_module_params_on_conversion(False)


@pytest.mark.parametrize(
    "load",
    [
        into_the_state_dict,
        by_swapping,
        lambda model, state: model.load_state_dict(state, assign=True),
        lambda model, state: model.to_empty(device="cpu").load_state_dict(state),
        lambda model, state: nn.utils.vector_to_parameters(
            nn.utils.parameters_to_vector(state.values()), model.parameters()
        ),
    ],
)
@pytest.mark.parametrize("format", [None, "q4_0"])
@pytest.mark.parametrize("source_is_converted", [False, True])
@torch.no_grad()
def test_ways_to_load(load, format, source_is_converted):
    model, source = convert(networks.mlp(), format), networks.mlp()
    twin = convert(copy.deepcopy(source), format)
    load(model, (twin if source_is_converted else source).state_dict())
    assert torch.equal(model(X), twin(X))
    assert report(model) == report(twin)


@pytest.mark.parametrize(
    "give",
    [
        lambda layer, values: setattr(layer.weight, "data", values),
        lambda layer, values: setattr(layer, "weight", nn.Parameter(values)),
        lambda layer, values: layer.load_state_dict({"weight": values}, assign=True),
    ],
)
@torch.no_grad()
def test_a_tensor_that_was_given_as_the_weight_is_followed(give):
    layer, values = convert(nn.Linear(64, 96, bias=False), "q8_0"), W.clone()
    give(layer, values)
    values[3:].neg_()
    assert torch.equal(layer(X), Linear(values, None, "q8_0")(X))
    assert torch.equal(values.abs(), W.abs())


@pytest.mark.parametrize("mode", MODES)
def test_a_plain_tensor_can_take_a_weights_data(mode):
    layer, plain = convert(nn.Linear(64, 96, bias=False), "q8_0"), nn.Linear(64, 96, bias=False)
    values = torch.from_numpy(layer.weights.dequantize())
    with mode():
        for data in layer.weight.data, layer.state_dict()["weight"], layer.weight.data[5:9]:
            plain.weight.data = data
            assert torch.equal(plain(X), X @ (values if len(data) == 96 else values[5:9]).T)


@torch.no_grad()
def test_a_state_dict_that_is_kept_costs_no_time(monkeypatch):
    model = convert(networks.mlp(), "q8_0")
    state = model.state_dict()
    model.load_state_dict(networks.mlp().state_dict())
    saved, expected = safetensors.torch.load(safetensors.torch.save(state)), model(X)
    assert torch.equal(saved["0.weight"], model[0].weight)
    networks.forbid_unpacking(monkeypatch)
    assert torch.equal(model(X), expected)


def with_state(model, state=None):
    state = state or {name: -value for name, value in model.state_dict().items()}
    return func.functional_call(model, state, X)


def ensemble(model):
    other = copy.deepcopy(model)
    other[0].weight.detach().neg_()
    stacked = func.stack_module_state([model, other])
    return func.vmap(lambda state: with_state(model, state))(stacked)


def parametrized(model):
    parametrize.register_parametrization(model[0], "weight", Negate())
    parametrizations.weight_norm(model[2])
    model[2].parametrizations.weight.original0.data *= 2
    during = model(X)
    for index in 0, 2:
        parametrize.remove_parametrizations(model[index], "weight")
    return torch.stack([during, model(X)])


def pruned(model):
    prune.custom_from_mask(model[0], "weight", W > 0)
    during = model(X)
    prune.remove(model[0], "weight")
    return torch.stack([during, model(X)])


def counted(model):
    with FlopCounterMode(display=False):
        return model(X)


def on_a_default_device(model):
    with torch.device("cpu"):
        return model(X)


def jagged(model):
    x = torch.nested.nested_tensor([X[0], Y[0, :2]], layout=torch.jagged)
    return (model(x) + x[..., :40]).values()


def through_safetensors(model):
    fresh = networks.mlp()
    fresh.load_state_dict(safetensors.torch.load(safetensors.torch.save(model.state_dict())))
    return fresh(X)


def fused_with_a_norm(model):
    norm = nn.BatchNorm1d(96).eval()
    norm.running_var.fill_(4)
    return nn.utils.fuse_linear_bn_eval(model[0].eval(), norm)(X)


def averaged(model):
    mean = torch.optim.swa_utils.AveragedModel(model)
    mean.update_parameters(model)
    model[0].weight.detach().mul_(3)
    mean.update_parameters(model)
    return mean(X)


def with_lora(model):
    config = peft.LoraConfig(r=4, target_modules=["0", "2"], init_lora_weights=False)
    adapted = peft.get_peft_model(model, config).eval()
    results = [adapted(X)]
    for step in adapted.merge_adapter, adapted.unmerge_adapter:
        step()
        results.append(adapted(X))
    with adapted.disable_adapter():
        results.append(adapted(X))
    return torch.stack([*results, adapted.merge_and_unload(safe_merge=True)(X)])


def with_other_adapters(model):
    results = []
    for config in (
        peft.LoraConfig(r=4, target_modules=["0"], init_lora_weights=False, use_dora=True),
        peft.LoraConfig(r=4, target_modules=["0"], init_lora_weights="pissa"),
        peft.IA3Config(target_modules=["2"], feedforward_modules=[], init_ia3_weights=False),
    ):
        adapted = peft.get_peft_model(copy.deepcopy(model), config).eval()
        results += [adapted(X), adapted.merge_and_unload()(X)]
    return torch.stack(results)


SAME_BITS = {
    "vmap": lambda model: func.vmap(model)(X),
    "vmap on axis 1": lambda model: func.vmap(model, in_dims=1, out_dims=1)(X),
    "functionalize": lambda model: func.functionalize(lambda x: model(x[1:]))(
        torch.cat([Y[:1], X])
    ),
    "functional_call": lambda model: with_state(model, dict(model.named_parameters())),
    "make_fx": lambda model: make_fx(model)(Y)(X),
    "make_fx, pre-dispatch": lambda model: make_fx(model, pre_dispatch=True)(Y)(X),
    "make_fx, symbolic": lambda model: make_fx(
        lambda state, x: func.functional_call(model, state, x), tracing_mode="symbolic"
    )(model.state_dict(), Y)(model.state_dict(), X),
    "symbolic_trace": lambda model: torch.fx.symbolic_trace(model)(X),
    "symbolic_trace of a layer": lambda model: model[1:](torch.fx.symbolic_trace(model[0])(X)),
    "checkpoint": lambda model: torch.utils.checkpoint.checkpoint(model, X, use_reentrant=False),
    "dispatch mode": counted,
    "function mode": on_a_default_device,
    "keyword": lambda model: model[1:](model[0](input=X)),
    "sparse input": lambda model: model(X.flatten(0, 1).to_sparse()).view(3, 5, 40),
    "DataParallel": lambda model: nn.DataParallel(model)(X),
    "share_memory": lambda model: model.share_memory()(X),
}
PROGRAMS = SAME_BITS | {
    program.__name__: program
    for program in (
        with_state,
        ensemble,
        parametrized,
        pruned,
        jagged,
        through_safetensors,
        fused_with_a_norm,
        averaged,
        with_lora,
        with_other_adapters,
    )
}


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize("format", [None, "q8_0"])
@pytest.mark.parametrize("mode", [torch.no_grad, torch.enable_grad])
def test_a_program_gives_the_plain_models_result(program, format, mode):
    plain = networks.mlp()
    model = convert(copy.deepcopy(plain), format)
    results = []
    for each in plain, model:
        torch.manual_seed(1)
        with mode():
            results.append(PROGRAMS[program](each).detach())
    assert_near(results[1], results[0], format)
    assert program not in SAME_BITS or torch.equal(results[1], model(X))
    assert report(model).converted.keys() >= {"0", "2"}


def test_a_dense_weight_gives_the_bits_of_a_packed_one():
    for format in None, "q4_0":
        model, other = convert(networks.mlp(), format), networks.mlp()
        assert torch.equal(with_state(model, other.state_dict()), convert(other, format)(X))


def test_autocast_changes_nothing():
    model = convert(networks.mlp())
    expected = model(X)
    for mode in torch.no_grad, torch.enable_grad:
        with mode(), torch.autocast("cpu"):
            assert torch.equal(model(X), expected)


def forward_mode(model):
    with torch.autograd.forward_ad.dual_level():
        return model(torch.autograd.forward_ad.make_dual(X, Y))


@pytest.mark.parametrize(
    "derive",
    [
        forward_mode,
        lambda model: func.jvp(model, (X,), (Y,)),
        lambda model: func.jvp(make_fx(model)(X), (X,), (Y,)),
        lambda model: func.grad(lambda x: model(x).sum())(X),
        lambda model: func.jacrev(model)(X[0, 0]),
        lambda model: func.jacfwd(model)(X[0, 0]),
        lambda model: func.vmap(model)(X.clone().requires_grad_()).sum().backward(),
    ],
)
def test_derivatives_are_refused(derive):
    model = convert(networks.mlp().requires_grad_(False))
    expected = model(X)
    with pytest.raises(RuntimeError, match="converted by samebit is for inference"):
        derive(model)
    assert torch.equal(model(X), expected)


def test_the_module_passes_for_what_it_was():
    model = convert(networks.gpt2())
    head, conv = model.lm_head, model.transformer.h[0].mlp.c_fc
    assert isinstance(head, nn.Linear) and isinstance(Linear(W), nn.Linear)
    assert isinstance(conv, Linear) and type(conv).__name__ == "Conv1D"
    # Whatever took one of these for an nn.Linear would use its weight the wrong way round.
    assert not isinstance(conv, nn.Linear) and not isinstance(Linear(W, transposed=True), nn.Linear)
    assert type(head)(64, 3)(X).shape == (3, 5, 3)
    assert model.num_parameters() == networks.gpt2().num_parameters()


@pytest.mark.parametrize("make", [networks.gpt2, networks.llama])
@pytest.mark.parametrize("format", [None, "q8_0"])
@torch.no_grad()
def test_editing_a_transformers_model(make, format):
    plain = make()
    model = convert(copy.deepcopy(plain), format)
    config = {"r": 2, "init_lora_weights": False, "fan_in_fan_out": make is networks.gpt2}
    for each in plain, model:
        torch.manual_seed(1)
        each.resize_token_embeddings(120, mean_resizing=False)
        each.tie_weights()
        peft.get_peft_model(each, peft.LoraConfig(**config)).merge_and_unload()
    assert_near(model(TOKENS + 50).logits, plain(TOKENS + 50).logits, format)


@pytest.mark.parametrize("mode", MODES)
def test_pytorchs_attention_and_transformer(mode):
    plain = nn.Transformer(64, 4, 1, 1, 96, batch_first=True).eval()
    model = convert(copy.deepcopy(plain))
    padding = torch.arange(5) >= torch.tensor([[5], [3], [4]])
    masks = {"src_key_padding_mask": padding, "memory_key_padding_mask": padding}
    with mode():
        assert_near(model(X, Y, **masks), plain(X, Y, **masks), None)


def test_a_weight_can_be_shown_and_saved():
    layer, file = convert(nn.Linear(64, 96), "q8_0"), io.BytesIO()
    assert "format='q8_0'" in repr(layer.weight) and "format=q8_0" in repr(layer)
    assert f"{layer.weight[0, 0]:.9f}" == f"{float(layer.weights.dequantize()[0, 0]):.9f}"
    torch.save(dict(layer.named_parameters()), file)
    file.seek(0)
    assert torch.equal(torch.load(file)["weight"], layer.weight)
